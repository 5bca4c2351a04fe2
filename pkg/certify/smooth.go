package certify

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/smooth"
	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/witness"
)

// maxCondition is the largest L/m. Beyond it, a spectrum would count m as zero.
const maxCondition = 1 / zeroTo

// Smooth is every m-strongly convex function with an l-Lipschitz gradient, in
// any dimension, with exact gradients. Its proofs remember one past step.
func Smooth(m, l float64) (*Loss, error) { return SmoothWithHistory(m, l, 1) }

// SmoothWithHistory is [Smooth] with proofs that remember the given number of past
// steps, from 0 to 8. A longer history is slower, and never proves less.
func SmoothWithHistory(m, l float64, history int) (*Loss, error) {
	switch {
	case !(m > 0):
		return nil, fault.Input("the strong convexity m is %v; it must be positive, or no linear rate holds", m)
	case !(l >= 1/maxScale && l <= maxScale):
		return nil, fault.Input("the Lipschitz constant L is %v; it must be between %g and %g", l, 1/maxScale, maxScale)
	case m > l:
		return nil, fault.Input("the strong convexity m = %v is above the Lipschitz constant L = %v; no function has that, so m must be at most L", m, l)
	case l/m > maxCondition:
		return nil, fault.Input("the condition number L/m is %g; it must be at most %g", l/m, maxCondition)
	case history < 0 || history > certificate.MaxHistory:
		return nil, fault.Input("the history is %d steps; it must be from 0 to %d", history, certificate.MaxHistory)
	}
	return &Loss{
		model: smooth.New(m, l, history), values: []float64{l, m}, counts: []float64{1, 1},
		description: fmt.Sprintf("every %g-strongly convex, %g-smooth function, with history %d", m, l, history),
	}, nil
}

// IsSmooth reports whether the loss is a class from [Smooth]. Its eigenvalues are then L and m.
func (l *Loss) IsSmooth() bool {
	_, ok := l.model.(*smooth.Model)
	return ok
}

func (p Problem) validateSmooth() error {
	for _, setting := range []struct {
		name  string
		given bool
	}{
		{"a batch size", p.Batch != 0}, {"delta1", p.Delta1 != 0}, {"delta2", p.Delta2 != 0},
		{"range-only", p.RangeOnly}, {"label noise", p.LabelNoise != 0},
	} {
		if setting.given {
			return fault.Input("%s needs a quadratic loss, from a spectrum or data; for smooth strongly convex functions, ask for the sensitivity to gradient noise", setting.name)
		}
	}
	system, err := p.Optimizer.Realize()
	if err != nil {
		return err
	}
	if _, err := system.Rest(); err != nil {
		return fault.Input("%w, or it cannot converge to the minimiser of every function", err)
	}
	return nil
}

// offset is how far from the minimiser the optimizer rests, as a share of the minimiser's length.
func (t *task) offset() float64 {
	values := t.Loss.values // The flattest mode is pulled the least, so a quadratic has the offset of its class.
	return smooth.New(values[len(values)-1], values[0], 0).Offset(t.setting.Optimizer)
}

// decays reports whether A misses the eigenvalue 1 by design, as with weight
// decay, and not by the rounding of its entries.
func (t *task) decays() bool {
	system := t.setting.Optimizer
	size := math.Pow(max(1, floats.Norm(system.A, math.Inf(1))), float64(system.Order()))
	return math.Abs(transfer.Of(system).Den[0].Hi) > 1e-13*size
}

func offsetReason(offset float64) string {
	return fmt.Sprintf("A misses the eigenvalue 1, so the optimizer rests up to %.2g·|θ*| from the minimiser θ*; "+
		"write it with the position as its first state, and differences as the others", offset)
}

func (t *task) locateSmooth(ctx context.Context, r *Result) (model.Estimate, error) {
	at, err := t.Loss.model.Locate(ctx, t.setting, t.locating())
	switch {
	case err != nil:
	case at.Gap > 0 && r.Model.Offset > certificate.MaxOffset:
		r.Status, r.Reason = NoCertificate, offsetReason(r.Model.Offset)
	case at.Gap > 0:
		r.Status, r.Gap, r.Limit = Estimated, at.Gap, at.Limit
	case at.Limit > 0 && at.Gap == 0 && t.gain()*t.Loss.values[1] < 1e10*search.Tiny:
		r.Reason = "the steps are too small to tell the rate from 1"
	case at.Limit > 0:
		r.Status, r.Gap, r.Limit, r.Reason = Unstable, at.Gap, at.Limit, "it does not converge on a quadratic of the class"
	default:
		r.Status, r.Reason = NoCertificate, "no Lyapunov function with this history proves a rate below 1; a longer history may"
	}
	return at, err
}

// addSmoothCeiling is addCeiling for a class.
func (t *task) addSmoothCeiling(r *Result) {
	w, err := witness.FindSmooth(t.Optimizer, t.Loss.values[1], t.Loss.values[0], max(r.Gap, 0))
	if err != nil {
		return
	}
	r.Witness, r.Ceiling = w, w.Gap
	if r.Status == NoCertificate && w.Gap <= 0 {
		r.Status, r.Gap, r.Reason = Unstable, w.Gap, "it does not converge on one of the functions of the class"
	}
}

// addSensitivity bounds the effect of gradient noise, with a proof of its own.
func (t *task) addSensitivity(ctx context.Context, r *Result) error {
	r.Sensitivity = math.Inf(1)
	_, err := t.Loss.model.Risk(ctx, t.setting, t.options, func(bound float64, proof certificate.Proof) bool {
		if r.Certificate != nil {
			c := *r.Certificate
			c.Sensitivity = &certificate.Sensitivity{Bound: bound, Proof: proof}
			if certificate.Check(ctx, &c) != nil {
				return false
			}
			r.Certificate = &c
		}
		r.Sensitivity, r.Backend = bound, t.options.Backend.Name()
		return true
	})
	if err != nil && r.Reason == "" {
		r.Reason = err.Error()
	}
	return ctx.Err()
}

// smoothFacts are the lines that only a class has.
func (r *Result) smoothFacts() []Fact {
	var facts []Fact
	if math.IsInf(r.Sensitivity, 1) {
		facts = append(facts, Fact{Name: "sensitivity", Text: "no bound was found"})
	} else if r.Sensitivity > 0 {
		facts = append(facts, Fact{Name: "sensitivity", Text: "gradient noise of RMS size σ leaves an RMS distance of at most " + round.Up(r.Sensitivity, 6) + "·σ in the long run"})
	}
	if r.Model.Offset > 0 && r.Converges() {
		text := "within " + round.Up(r.Model.Offset, 2) + "·|θ*| of the minimiser θ*, because A misses the eigenvalue 1"
		if r.Model.Offset > certificate.MaxOffset {
			text += "; this answer is for θ* = 0"
		}
		facts = append(facts, Fact{Name: "rests", Text: text})
	}
	return facts
}
