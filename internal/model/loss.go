package model

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// Loss is a kind of loss. It is immutable and safe for concurrent use.
type Loss interface {
	// Summary is what is known of the loss, whatever the optimizer.
	Summary() Summary
	// Admit refuses a case that makes no sense for this loss, and fills in its defaults.
	Admit(c *Case) error
	// Search returns the search for the rates of a case and of those that differ
	// from it in the optimizer, with the least tolerance that it can meet.
	Search(c Case) (m Model, tol float64)
	// Assess locates the gap, and says what it means. It fails only with the context.
	Assess(ctx context.Context, c Case, o Options) (Finding, error)
	// Claim states the problem of a proof for the checker, in storage of its own.
	Claim(c Case, proof certificate.Proof) certificate.Problem
	// Challenge looks for the slowest run, and lowers f's ceiling to it. A run
	// that diverges settles a verdict of [Unproved].
	Challenge(ctx context.Context, c Case, o Options, f *Finding)
	// Untunable explains why no learning rate has a gap. Converges reports
	// whether one has in another case.
	Untunable(c Case, converges func(Case) bool) Finding
	// Word says what an answer about the case assumes.
	Word(c Case) Statement
}

// Summary describes a loss.
type Summary struct {
	// Words describe the loss and its noise.
	Words string
	// Smallest and Largest bound the positive curvature.
	Smallest, Largest float64
	// Eigenvalues, largest first, and their Counts are those of the Hessian, if it is constant.
	Eigenvalues, Counts []float64
	// Dimension counts the directions of positive curvature, and ZeroModes the others.
	Dimension, ZeroModes int
	// Samples is the size of the training set, or 0 if there is none.
	Samples int
	Source  result.Source
}

// Verdict is what a search found out.
type Verdict int

// The verdicts.
const (
	Unknown   Verdict = iota // The search failed.
	Converges                // There is a gap, which is yet to be proved.
	Diverges                 // Some run of the model does not converge.
	Unproved                 // The sufficient condition has no ρ < 1.
)

// Finding is a verdict with its evidence.
type Finding struct {
	// Estimate has a Gap of 0 unless the verdict is Converges or Diverges.
	Estimate
	Verdict Verdict
	// Reason explains any verdict but Converges.
	Reason string
	// Notes say what the searches gave up or left untried.
	Notes []string
	// Ceiling is at least the true gap.
	Ceiling float64
	// Witness is the slowest run found, as a *witness.Witness, or nil. That package lies above this one.
	Witness fmt.Stringer
}

// TooSmall is the finding when steps vanish beside the distance, and whether they do.
func TooSmall(c Case, at Estimate, smallest float64) (Finding, bool) {
	const resolved = 1e10 * search.Tiny
	return Finding{Ceiling: 1, Reason: "the steps are too small to tell the rate from 1"}, at.Gap == 0 && c.Gain()*smallest < resolved
}

// Witnessable reports whether a witness's 32 digits resolve a step on the given curvature.
func Witnessable(c Case, curvature float64) bool { return c.Gain()*curvature >= 1e-24 }

// Witnessed is what a witness with noise claims for a computed gap. Rounding the
// eigenvalues moves a gap at critical damping by the root of their own error.
func Witnessed(gap float64) float64 { return min(gap+1e-6*math.Abs(gap), 1) }

// Statement is what an answer assumes and promises, as plain data.
type Statement struct {
	// Loss describes the loss and its noise, and Batches how gradients are sampled.
	Loss, Batches string
	// Samples is 0 for a full batch of unstated size.
	Samples int
	// ZeroModes counts the directions of zero curvature, which are left out.
	ZeroModes int
	// Gram says that the loss comes from a Gram matrix, so that θ has no coordinates.
	Gram bool
	// Offset is that of [Offset]. It is 0 if A has the eigenvalue 1 exactly.
	Offset float64
	// Uncertainty names the model of the Jacobian's change, whatever its size.
	Uncertainty string
	// Caveats are the further assumptions.
	Caveats []result.Fact
	// Source names the data's columns.
	Source result.Source
	// Sense completes "proves convergence", and Falls names what falls by ρ² a step.
	// Lag ends that sentence, if the loss can be slower.
	Sense, Falls, Lag string
	// Inequality is what a certificate proves, in LaTeX, with [Rho] in place of the rate.
	Inequality string
}

// Rho stands for the rate in a [Statement].
const Rho = `\rho`

// Handle is the content of a certify.Loss. Converting to it gives this module's
// other packages the Loss, and keeps that out of the public API.
type Handle struct{ loss Loss }

// NewHandle wraps a loss.
func NewHandle(l Loss) *Handle { return &Handle{l} }

// Loss returns nil for a nil or zero handle.
func (h *Handle) Loss() Loss {
	if h == nil {
		return nil
	}
	return h.loss
}

// Stated is the part of a [Loss.Claim] that every kind states alike.
func (c Case) Stated() certificate.Optimizer {
	o := certificate.Optimizer{B: slices.Clone(c.Plain.B), C: slices.Clone(c.Plain.C)}
	o.A = slices.Collect(slices.Chunk(slices.Clone(c.Plain.A), c.Plain.Order()))
	return o
}

// CaseOf returns the case that a checked certificate is about.
func CaseOf(cert *certificate.Certificate) Case {
	p := cert.Problem
	c := Case{
		Batch: int(p.Batch), WeightDecay: p.WeightDecay, Delta1: p.Delta1, Delta2: p.Delta2,
		RangeOnly: p.RangeOnly, Sensitivity: cert.Sensitivity != nil,
	}
	c.FirstOrder = c.Uncertain() && !p.JacobianSet
	if p.FixedSize {
		c.Sampling = sampling.Fixed
	}
	if cert.Risk != nil {
		c.LabelNoise = cert.Risk.LabelNoise
	}
	return c.With(control.Realization{A: slices.Concat(p.Optimizer.A...), B: p.Optimizer.B, C: p.Optimizer.C})
}
