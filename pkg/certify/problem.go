package certify

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

// Problem is an optimizer on a loss. Only the optimizer is required.
type Problem struct {
	Optimizer control.Optimizer
	// Loss is [PaperSpectrum] if nil.
	Loss *Loss
	// Batch is the expected batch size b. Zero means the full batch.
	Batch int
	// Delta1 bounds ‖M + Mᵀ‖ and Delta2 bounds ‖N‖ in J′ = (I + M)J(I + N)ᵀ.
	Delta1, Delta2 float64
	// RangeOnly promises that N leaves the directions of zero curvature alone.
	// Without it, a loss that has any cannot be certified with Delta2 > 0.
	RangeOnly bool
	// LabelNoise V adds Jᵀε to the gradient, with Cov ε = V·I/b. It leaves the
	// rate as it is, and sets the steady-state risk.
	LabelNoise float64
	// Sensitivity asks for [Result.Sensitivity]. It needs a loss from [Smooth].
	Sensitivity bool
}

// Method says where proofs come from.
type Method string

// The methods. The zero value means MethodAuto.
const (
	// MethodAuto solves Lyapunov equations when δ = 0, and an SDP otherwise.
	MethodAuto Method = "auto"
	// MethodSDP sends every theorem through the backend.
	MethodSDP Method = "sdp"
	// MethodEstimate computes the rate and skips the proof. Its results are never Certified.
	MethodEstimate Method = "estimate"
)

// Settings control how an answer is found. The zero value works.
type Settings struct {
	// Tol is how far the gap may fall short of the theorem's best, relative to
	// it: from 1e-12 to 0.5. Zero means 1e-6.
	Tol    float64
	Method Method
	// Backend solves the semidefinite programs. Nil means the native solver.
	Backend sdp.Backend
	// Threads limits the threads used. Zero means all cores.
	Threads int
	// Progress, if set, is told how far Tune or Sweep has come, by one goroutine at a time.
	Progress func(done, total int)
}

// task is a validated problem with its settings.
type task struct {
	Problem
	setting model.Case
	options model.Options
	method  Method
}

func newTask(p Problem, s Settings) (*task, error) {
	if p.Loss == nil {
		p.Loss = PaperSpectrum()
	}
	if err := cmp.Or(p.validate(), s.validate()); err != nil {
		return nil, err
	}
	system, err := p.Optimizer.Realize()
	if err != nil {
		return nil, err
	}
	t := &task{Problem: p, method: s.Method}
	t.setting = model.Case{Optimizer: system, Batch: cmp.Or(p.Batch, p.Loss.samples, p.Loss.dimension()), Delta1: p.Delta1, Delta2: p.Delta2}
	t.options = model.Options{Tol: cmp.Or(s.Tol, 1e-6), Backend: s.Backend, ForceSDP: s.Method == MethodSDP, Threads: s.Threads}
	if s.Backend == nil {
		t.options.Backend = nativesdp.Backend{}
	}
	return t, nil
}

func (p Problem) validate() error {
	samples := p.Loss.samples
	switch {
	case p.Loss.model == nil:
		return fault.Input("the loss is empty; make one with Spectrum, Data or Smooth")
	case p.Loss.IsSmooth():
		return p.validateSmooth()
	case p.Sensitivity:
		return fault.Input("the sensitivity is for smooth strongly convex functions; for a spectrum or data, give label noise")
	case samples == 0 && (p.Batch != 0 || p.LabelNoise != 0):
		return fault.Input("a batch size or label noise needs the sample count, which the spectrum does not give")
	case p.Batch < 0 || p.Batch > samples:
		return fault.Input("the batch size is %d; it must be between 1 and the sample count, %d", p.Batch, samples)
	}
	return cmp.Or(nonnegative("delta1", p.Delta1), nonnegative("delta2", p.Delta2), nonnegative("label noise", p.LabelNoise))
}

func nonnegative(name string, value float64) error {
	if !(value >= 0) || math.IsInf(value, 0) {
		return fault.Input("%s is %v; it must be finite and at least 0", name, value)
	}
	return nil
}

func (s Settings) validate() error {
	switch {
	case s.Tol != 0 && !(s.Tol >= 1e-12 && s.Tol <= 0.5):
		return fault.Input("the tolerance is %v; it must be between 1e-12 and 0.5", s.Tol)
	case s.Method != "" && s.Method != MethodAuto && s.Method != MethodSDP && s.Method != MethodEstimate:
		return fault.Input("method %q is unknown; choose auto, sdp or estimate", s.Method)
	case s.Threads < 0:
		return fault.Input("the thread count is %d; it must be positive, or 0 for all cores", s.Threads)
	}
	return nil
}

// dimension is the number of positive eigenvalues, with their counts.
func (l *Loss) dimension() int {
	d := 0
	for _, count := range l.counts {
		d += int(count)
	}
	return d
}

// locating returns the options for locating a gap, which gets a small share of
// the tolerance. The rest is the room that a proof needs.
func (t *task) locating() model.Options {
	o := t.options
	o.Tol /= 16
	return o
}

// gain is about the step that a unit gradient causes.
func (t *task) gain() float64 {
	return floats.Norm(t.setting.Optimizer.B, 2) * floats.Norm(t.setting.Optimizer.C, 2)
}

// couplesZeroModes reports whether N can feed directions that nothing damps.
// Dropping them would then certify falsely.
func (t *task) couplesZeroModes() bool {
	return t.Loss.zeros > 0 && t.Delta2 > 0 && !t.RangeOnly
}
