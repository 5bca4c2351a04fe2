// Package quadratic is the loss ½|Jθ|², given by a spectrum or by data.
//
// The two differ in their model of the minibatch noise, which package modal or
// rows supplies. All else is here: the cases admitted, the meaning of a gap, the
// claim, the slowest run and the words.
package quadratic

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/result"
)

// Loss implements [model.Loss].
type Loss struct {
	// Rows is the noise model of data, and nil for a spectrum.
	Rows *rows.Model
	// Labels has one row for each sample of Rows, or is nil.
	Labels *mat.Dense

	noise model.Model
	// epochs measures shuffled epochs on Rows.
	epochs  edgeModel
	summary model.Summary
	// zeroBelow is the size up to which an eigenvalue was taken for zero, if known.
	zeroBelow float64
	// gram marks a loss from a Gram matrix, which has no coordinates and may have zero modes.
	gram bool
	// leading is Rows without its faint modes, if that is to stand in for it under minibatches.
	leading *rows.Model
	// caveats are what every answer about the loss must add.
	caveats []result.Fact
	// paper marks the paper's own model, which is of first order.
	paper bool
	// unbinned is the loss that was rounded down into so many bins to give this one, or nil.
	unbinned *Loss
	bins     int
	// uncut is the loss with the real directions that zeroBelow cut off, or nil if there are none.
	uncut *Loss
	// labelled says that there may be labels, whether or not Labels has them.
	labelled bool
}

// Of returns the quadratic loss of a handle, or nil if it holds another kind.
func Of(h *model.Handle) *Loss {
	l, _ := h.Loss().(*Loss)
	return l
}

// Summary implements [model.Loss].
func (l *Loss) Summary() model.Summary { return l.summary }

// Admit implements [model.Loss].
func (l *Loss) Admit(c *model.Case) error {
	switch samples := l.summary.Samples; {
	case c.Sensitivity:
		return fault.Input("the sensitivity is for smooth strongly convex functions; for a spectrum or data, give label noise")
	case samples == 0 && (c.Batch != 0 || c.LabelNoise != 0):
		return fault.Input("a batch size or label noise needs the sample count, which the spectrum does not give")
	case c.Batch < 0 || c.Batch > samples:
		return fault.Input("the batch size is %d; it must be between 1 and the sample count, %d", c.Batch, samples)
	case c.Sampling == sampling.Shuffled && l.Rows == nil:
		return fault.Input("shuffled epochs are measured on the samples themselves, so they need data, and no bins")
	case c.Sampling == sampling.Shuffled && (c.Uncertain() || c.LabelNoise != 0):
		return fault.Input("shuffled epochs are measured with a fixed Jacobian and no label noise; for those, choose fixed-size batches")
	}
	c.Batch = cmp.Or(c.Batch, l.summary.Samples, l.summary.Dimension)
	c.FirstOrder = c.FirstOrder || l.paper
	return nil
}

// measured reports whether the case has no small exact theory, so that its gap comes from runs.
func (l *Loss) measured(c model.Case) bool {
	return c.Sampling.Measured(c.Batch, l.summary.Samples)
}

// couplesZeroModes reports whether N can feed directions that nothing damps.
// Dropping them would then certify falsely.
func (l *Loss) couplesZeroModes(c model.Case) bool {
	return (l.summary.ZeroModes > 0 || l.gram) && c.Delta2 > 0 && !c.RangeOnly
}

const zeroModesReason = "δ₂ > 0 couples the directions of zero curvature to the others, and the loss does not damp them; " +
	"restrict the perturbation to the range of J (range-only) if that fits the problem"

// Assess implements [model.Loss].
func (l *Loss) Assess(ctx context.Context, c model.Case, o model.Options) (model.Finding, error) {
	f, err := l.assess(ctx, c, o)
	if err != nil {
		f = model.Finding{Ceiling: cmp.Or(f.Ceiling, 1), Reason: err.Error()}
	}
	return f, ctx.Err()
}

func (l *Loss) assess(ctx context.Context, c model.Case, o model.Options) (model.Finding, error) {
	if l.measured(c) {
		return l.measure(ctx, c, o)
	}
	fixed, err := l.noise.Locate(ctx, c.Nominal(), o)
	if f, ok := model.TooSmall(c, fixed, l.summary.Smallest); ok || err != nil {
		return f, err
	}
	f := model.Finding{Estimate: fixed, Verdict: model.Converges, Ceiling: min(fixed.Gap+math.Abs(fixed.Gap)*o.Tol, 1)}
	unproved := func(reason string) (model.Finding, error) {
		f.Verdict, f.Gap, f.Reason = model.Unproved, 0, reason
		return f, nil
	}
	if fixed.Gap <= 0 {
		f.Verdict, f.Reason = model.Diverges, "the expected loss does not fall, even with a fixed Jacobian"
		return f, nil
	}
	if f, diverges, err := l.hiddenDivergence(ctx, c, o); diverges || err != nil {
		return f, err
	}
	if offset := model.Offset(c.Plain, l.summary.Smallest); offset > certificate.MaxOffset && !decays(c) {
		return unproved(model.OffsetReason(offset)) // A rounding error would pass for convergence.
	}
	if l.couplesZeroModes(c) {
		return unproved(zeroModesReason)
	}
	if !c.Uncertain() {
		return f, nil
	}
	o.Final = true
	perturbed, err := l.noise.Locate(ctx, c, o)
	switch {
	case err != nil || perturbed.Gap > 0:
		f.Estimate = perturbed
		return f, err
	case perturbed.Heuristic:
		return unproved("it converges with a fixed Jacobian, but the search found no rate below 1 for this much uncertainty; " + l.heuristicWords() + ", so it can miss one")
	}
	return unproved("it converges with a fixed Jacobian, but " + theorem(c) + " has no rate below 1 for this much uncertainty")
}

func (l *Loss) measure(ctx context.Context, c model.Case, o model.Options) (model.Finding, error) {
	if l.uncut != nil { // Its faint modes leave a gap that is within its own error of 0.
		if at, err := l.uncut.epochs.Locate(ctx, c, o); at.Gap < -3*at.StdErr || err != nil {
			return model.Finding{Estimate: at, Verdict: model.Diverges, Ceiling: at.Gap + 3*at.StdErr, Reason: uncutReason + "; this is measured, not proved"}, err
		}
	}
	at, err := l.epochs.Locate(ctx, c, o)
	f := model.Finding{Estimate: at, Verdict: model.Converges, Ceiling: min(at.Gap+3*at.StdErr, 1)}
	if !(at.Gap > 0) {
		f.Verdict, f.Reason = model.Diverges, "a typical run does not converge; this is measured, not proved"
	}
	return f, err
}

// decays reports whether A misses the eigenvalue 1 by design, as with weight
// decay, and not by the rounding of its entries.
func decays(c model.Case) bool {
	size := math.Pow(max(1, floats.Norm(c.Plain.A, math.Inf(1))), float64(c.Plain.Order()))
	return math.Abs(transfer.Of(c.Plain).Den[0].Hi) > 1e-13*size
}

// Untunable implements [model.Loss].
func (l *Loss) Untunable(c model.Case, converges func(model.Case) bool) model.Finding {
	f := model.Finding{Verdict: model.Unproved, Ceiling: 1}
	switch {
	case !converges(c.Nominal()):
		f.Verdict, f.Reason = model.Diverges, "the search found no learning rate that converges, even with a fixed Jacobian"
	case l.couplesZeroModes(c):
		f.Reason = zeroModesReason
	default:
		f.Reason = theorem(c) + " has no rate below 1 at any learning rate for this much uncertainty"
	}
	return f
}

// Claim implements [model.Loss].
func (l *Loss) Claim(c model.Case, proof certificate.Proof) certificate.Problem {
	var p certificate.Problem
	if spectrum, ok := l.noise.(*modal.Model); ok {
		p = spectrum.State()
	} else {
		p = l.Rows.Claim(proof)
	}
	p.Optimizer = c.Stated()
	p.Batch, p.Delta1, p.Delta2, p.RangeOnly = float64(c.Batch), c.Delta1, c.Delta2, c.RangeOnly
	p.FixedSize, p.WeightDecay, p.JacobianSet, p.Bins = c.Sampling == sampling.Fixed, c.WeightDecay, c.Uncertain() && !c.FirstOrder, l.bins
	return p
}
