package modal

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
)

// Model is a spectrum under isotropic noise. It implements [model.Model].
type Model struct {
	values, counts     []float64
	zeros              int
	samples, dimension float64
	// fixedNoise, if positive, is a whatever the batch size.
	fixedNoise float64
}

// New takes positive eigenvalues, largest first, with their counts, the number
// of zero eigenvalues left out, and the sample count.
func New(values, counts []float64, zeros int, samples float64) *Model {
	m := &Model{values: values, counts: counts, zeros: zeros, samples: samples}
	for _, count := range counts {
		m.dimension += count
	}
	return m
}

// State implements [model.Model].
func (m *Model) State() certificate.Problem {
	return certificate.Problem{
		Noise: certificate.Isotropic, Eigenvalues: slices.Clone(m.values), Counts: slices.Clone(m.counts),
		ZeroModes: float64(m.zeros), Samples: m.samples,
	}
}

// Locate implements [model.Model]. With δ > 0 its Hint is the multipliers, as a [3]float64.
func (m *Model) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	l := m.newLoop(ctx, c, o)
	if c.Uncertain() {
		return newRobust(l).locate()
	}
	gap, err := search.Gap(ctx, o.Tol, l.reaches)
	if err != nil {
		return model.Estimate{}, err
	}
	return model.Estimate{Gap: gap, Limit: l.limitingMode(gap, l.weigh)}, nil
}

// Reaches implements [model.Model].
func (m *Model) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	l := m.newLoop(ctx, c, o)
	gap = max(gap, search.Tiny)
	return gap < 1 && l.reaches(gap) && (!c.Uncertain() || newRobust(l).reaches(gap)), ctx.Err()
}

// WithMargin returns the spectrum under noise of another strength: that which c,
// with a fixed Jacobian, would just survive if it were margin times stronger.
// Such a model locates gaps, but its proofs fit no certificate.
func (m *Model) WithMargin(ctx context.Context, c model.Case, margin float64, o model.Options) (*Model, error) {
	l := m.newLoop(ctx, c, o)
	most, _, err := search.Bisect(ctx, search.Tiny, 1/search.Tiny, o.Tol, func(noise float64) bool {
		l.noise = dd.Of(noise)
		return l.reaches(0)
	})
	other := *m
	other.fixedNoise = most / margin
	return &other, err
}

// loop is a spectrum in feedback with one optimizer.
type loop struct {
	*Model
	model.Case
	ctx      context.Context
	options  model.Options
	transfer transfer.Function
	// noise is a = (1/b − 1/N)·d/(d + 2).
	noise dd.Float
}

func (m *Model) newLoop(ctx context.Context, c model.Case, o model.Options) *loop {
	// A proof for a larger δ covers a smaller one, whose square might underflow.
	for _, delta := range []*float64{&c.Delta1, &c.Delta2} {
		if *delta > 0 {
			*delta = max(*delta, 1e-30)
		}
	}
	b := float64(c.Batch)
	noise := dd.Product(m.samples-b, m.dimension).Div(dd.Product(m.samples, b).Scale(m.dimension + 2))
	if m.fixedNoise > 0 {
		noise = dd.Of(m.fixedNoise)
	}
	return &loop{Model: m, Case: c, ctx: ctx, options: o, transfer: transfer.Of(c.Optimizer), noise: noise}
}

// chunk is the number of modes in one piece of work. It is fixed, so that sums
// do not depend on the number of threads.
const chunk = 256

func (l *loop) chunks() int { return (len(l.values) + chunk - 1) / chunk }

// eachChunk calls work on consecutive ranges of modes, and returns the first error.
func (l *loop) eachChunk(work func(from, to int) error) error {
	chunks := l.chunks()
	threads := min(cmp.Or(l.options.Threads, runtime.GOMAXPROCS(0)), chunks)
	share := func(ctx context.Context, thread int) error {
		for c := thread; c < chunks; c += threads {
			if err := cmp.Or(ctx.Err(), work(c*chunk, min((c+1)*chunk, len(l.values)))); err != nil {
				return err
			}
		}
		return nil
	}
	if threads == 1 {
		return share(l.ctx, 0)
	}
	group, ctx := errgroup.WithContext(l.ctx)
	for thread := range threads {
		group.Go(func() error { return share(ctx, thread) })
	}
	return group.Wait()
}

// weigher writes each mode's w at a gap, with τ = 1. It returns a mode that has
// none, or −1.
type weigher func(gap float64, w dd.Vector) int

// limitingMode returns the eigenvalue of a mode that fails just past the gap.
// If only their sum fails, it is the mode whose share grows fastest.
func (l *loop) limitingMode(gap float64, weigh weigher) float64 {
	size := max(gap, -gap, search.Tiny)
	near, far := make(dd.Vector, len(l.values)), make(dd.Vector, len(l.values))
	if failed := weigh(min(gap+2*l.options.Tol*size, 1), near); failed >= 0 {
		return l.values[failed]
	}
	weigh(gap-1e-3*size, far)
	limit, most := 0, 0.0
	for i, count := range l.counts {
		if growth := count * near[i].Sub(far[i]).Hi; growth > most {
			limit, most = i, growth
		}
	}
	return l.values[limit]
}
