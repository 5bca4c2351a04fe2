package mosekbackend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/sdp"
)

// Options say where MOSEK is and how it runs. The zero value works.
type Options struct {
	// Library is the library's file, its folder, the folder that MOSEK is installed
	// in, or a Python or conda environment that has it. Empty means MOSEKBINDIR, or
	// else the usual places.
	Library string
	// License is the licence file, or port@host. Empty leaves the search to MOSEK.
	License string
	// Preset is a named set of parameters.
	Preset Preset
	// Parameters are values by MOSEK's names, such as "MSK_IPAR_PRESOLVE_USE":
	// "MSK_PRESOLVE_MODE_OFF". They override the preset and [sdp.Settings].
	Parameters map[string]string
}

// Backend is a loaded and licensed MOSEK. It is safe for concurrent use: each
// solve is a task of its own in one shared environment.
type Backend struct {
	library       string
	preset, named map[string]string
	env           *environment
}

// environment is apart from Backend so that it can be released after a Backend is dropped.
type environment struct {
	*api
	// mu is held for reading by each solve.
	mu     sync.RWMutex
	handle handle // 0 once closed
}

// Open loads MOSEK, checks out its licence, and tries it on a small problem. Of
// several installations it takes the newest that works. An error matches one of
// this package's Err values if that is its cause.
func Open(o Options) (*Backend, error) {
	preset, err := o.Preset.Parameters()
	if err != nil {
		return nil, err
	}
	named, err := checkParameters(o.Parameters)
	if err != nil {
		return nil, err
	}
	if !hasLoader {
		return nil, fmt.Errorf("%w: this program cannot load it, being built with the tag nomosek or for a system without MOSEK", ErrNoLibrary)
	}
	paths, err := findLibraries(o.Library)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(o.License); err != nil && o.License != "" && !strings.Contains(o.License, "@") {
		return nil, fault.Input("%w: %w", ErrNoLicense, err)
	}
	var first error
	for _, path := range paths {
		b := &Backend{library: path, preset: preset, named: named}
		if err := b.start(o.License); err != nil {
			first = cmp.Or(first, err)
			continue
		}
		runtime.AddCleanup(b, func(e *environment) { _ = e.close() }, b.env)
		return b, nil
	}
	return nil, first
}

func (b *Backend) start(license string) (err error) {
	a, err := loadAPI(b.library)
	if err != nil {
		return err
	}
	e := &environment{api: a}
	if err := a.failure(a.makeenv(&e.handle, nil)); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = e.close() // The first error is the one to report.
		}
	}()
	b.env = e
	if license != "" {
		if err := a.failure(a.putlicensepath(e.handle, license)); err != nil {
			return err
		}
	}
	if err := a.failure(a.checkoutlicense(e.handle, a.featureBase)); err != nil {
		return err
	}
	if err := e.probe(); err != nil {
		return err
	}
	return e.withTask(func(t *task) error {
		if err := cmp.Or(t.set(b.preset), t.set(b.named)); err != nil {
			return fault.Input("%w", err)
		}
		return nil
	})
}

// probe finds the largest eigenvalue of [1 2; 2 −2], with a bound x ≤ 5. That takes
// whichever features of the licence a semidefinite program needs, and calls every
// function that states a problem or reads a solution.
func (e *environment) probe() error {
	p := &sdp.Problem{C: []float64{1}, Blocks: []sdp.Block{{
		Size:     2,
		Constant: []sdp.Entry{{Value: 1}, {Row: 1, Value: 2}, {Row: 1, Col: 1, Value: -2}},
		Terms:    []sdp.Term{{Entries: []sdp.Entry{{Value: 1}, {Row: 1, Col: 1, Value: 1}}}},
	}, {
		Size: 1, Diagonal: true, Constant: []sdp.Entry{{Value: -5}}, Terms: []sdp.Term{{Entries: []sdp.Entry{{Value: -1}}}},
	}}}
	s := sdp.Settings{Tol: 1e-4, Threads: 1}
	r, err := e.solve(context.Background(), p, s, parametersFor(s, nil, nil))
	if err == nil && (r.Status != sdp.Optimal || math.Abs(r.X[0]-2) > 1e-3) {
		return fmt.Errorf("MOSEK %s failed a small test problem: the status is %v, and x is %v instead of 2", e.version, r.Status, r.X[0])
	}
	return err
}

// Name returns "mosek".
func (*Backend) Name() string { return "mosek" }

// String gives MOSEK's version and the path of its library.
func (b *Backend) String() string {
	if b == nil || b.env == nil {
		return "MOSEK, not opened"
	}
	return fmt.Sprintf("MOSEK %s at %s", b.env.version, b.library)
}

var errClosed = errors.New("the MOSEK backend is not open; get one from mosekbackend.Open")

// Solve implements [sdp.Backend]. A cancellation takes effect when MOSEK next reports its progress.
func (b *Backend) Solve(ctx context.Context, p *sdp.Problem, s sdp.Settings) (*sdp.Result, error) {
	if err := cmp.Or(s.Validate(), p.Validate(), ctx.Err()); err != nil {
		return nil, err
	}
	if b == nil || b.env == nil {
		return nil, errClosed
	}
	defer runtime.KeepAlive(b) // Its cleanup would close the environment.
	r, err := b.env.solve(ctx, p, s, parametersFor(s, b.preset, b.named))
	if err != nil {
		return nil, err
	}
	r.Backend = b.Name()
	return r, nil
}

// Close waits for running solves, and returns the licence. It also happens some
// time after the backend becomes unreachable.
func (b *Backend) Close() error {
	if b == nil || b.env == nil {
		return nil
	}
	return b.env.close()
}

func (e *environment) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.handle == 0 {
		return nil
	}
	err := errors.Join(e.failure(e.checkinall(e.handle)), e.failure(e.deleteenv(&e.handle)))
	e.handle = 0
	return err
}
