package certify

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/sdp"
)

// Problem is an optimizer on a loss. Only the optimizer is required.
type Problem struct {
	Optimizer control.Optimizer
	// Loss is [PaperSpectrum] if nil.
	Loss *Loss
	// WeightDecay times θ is added to each gradient, as in PyTorch's SGD. It is no part of the loss.
	WeightDecay float64
	// Batch is the batch size b, or with Bernoulli batches its mean. Zero means the full batch.
	Batch int
	// Sampling says how batches are drawn. The zero value is [Bernoulli].
	Sampling Sampling
	// DropLast leaves out the short last batch of a [Shuffled] epoch.
	DropLast bool
	// At each step the Jacobian may be any (I + M)J(I + N)ᵀ with ‖M‖ ≤ Delta1/2 and ‖N‖ ≤ Delta2.
	Delta1, Delta2 float64
	// FirstOrder replaces that set by the model of Theorem 3 as printed, which drops terms
	// of second order and leaves the noise unperturbed. It claims nothing about the set.
	FirstOrder bool
	// RangeOnly promises that the Jacobian changes within its own range. Without it, a
	// loss with zero modes has no certificate for Delta2 > 0, and the gap on data is
	// held below that of an M which loads the longest rows.
	RangeOnly bool
	// LabelNoise V adds Jᵀε to the gradient, with Cov ε = V·I/b. It leaves the
	// rate as it is, and sets the steady-state risk.
	LabelNoise float64
	// Sensitivity asks for [Result.Sensitivity]. It needs a loss from [Smooth].
	Sensitivity bool
}

// Sampling is a way to draw batches.
type Sampling = sampling.Kind

// The ways to draw batches of b from N samples.
const (
	Bernoulli = sampling.Bernoulli // Each sample joins each batch with probability b/N.
	FixedSize = sampling.Fixed     // Each batch is b different samples, drawn afresh.
	Shuffled  = sampling.Shuffled  // Epochs, as PyTorch's DataLoader draws them. They are measured, never certified.
)

// Method says where proofs come from.
type Method string

// The methods. The zero value means MethodAuto.
const (
	// MethodAuto takes the quickest way to a proof, and estimates where none takes only seconds.
	MethodAuto Method = "auto"
	// MethodProve is MethodAuto, but also makes a proof on large data that takes minutes.
	MethodProve Method = "prove"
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
	Progress result.Progress
}

// Model checks the problem, and returns what a result about it assumes.
func (p Problem) Model() (Model, error) {
	t, err := newTask(p, Settings{})
	if err != nil {
		return Model{}, err
	}
	return t.model(), nil
}

// conditions are all of the problem but the optimizer and the loss.
func (p Problem) conditions() model.Case {
	return model.Case{
		WeightDecay: p.WeightDecay, Batch: p.Batch, Sampling: p.Sampling, DropLast: p.DropLast, Delta1: p.Delta1, Delta2: p.Delta2,
		FirstOrder: p.FirstOrder, RangeOnly: p.RangeOnly, LabelNoise: p.LabelNoise, Sensitivity: p.Sensitivity,
	}
}

func (p Problem) validate() error {
	return cmp.Or(p.Sampling.Validate(p.DropLast), nonnegative("weight decay", p.WeightDecay),
		nonnegative("delta1", p.Delta1), nonnegative("delta2", p.Delta2), nonnegative("label noise", p.LabelNoise))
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
	case !slices.Contains([]Method{"", MethodAuto, MethodProve, MethodSDP, MethodEstimate}, s.Method):
		return fault.Input("method %q is unknown; choose auto, prove, sdp or estimate", s.Method)
	case s.Threads < 0:
		return fault.Input("the thread count is %d; it must be positive, or 0 for all cores", s.Threads)
	}
	return nil
}
