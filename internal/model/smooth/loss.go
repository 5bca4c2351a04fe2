package smooth

import (
	"context"
	"fmt"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/witness"
)

// The limits of a class: powers of L stay within float64, and m stays above the rounding of L.
const (
	maxScale     = 1e50
	maxCondition = 1e14
)

// Class is every m-strongly convex, l-smooth function, for proofs with so many steps of history.
func Class(m, l float64, history int) (*Model, error) {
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
	return &Model{m, l, history}, nil
}

// Summary implements [model.Loss].
func (m *Model) Summary() model.Summary {
	words := fmt.Sprintf("every %g-strongly convex, %g-smooth function, with history %d", m.mu, m.lipschitz, m.history)
	return model.Summary{Words: words, Smallest: m.mu, Largest: m.lipschitz}
}

// Admit implements [model.Loss].
func (m *Model) Admit(c *model.Case) error {
	for _, setting := range []struct {
		name  string
		given bool
	}{
		{"a batch size", c.Batch != 0}, {"a way of sampling", c.Sampling != ""}, {"weight decay", c.WeightDecay != 0},
		{"delta1", c.Delta1 != 0}, {"delta2", c.Delta2 != 0}, {"range-only", c.RangeOnly}, {"label noise", c.LabelNoise != 0},
	} {
		if setting.given {
			return fault.Input("%s needs a quadratic loss, from a spectrum or data; for smooth strongly convex functions, ask for the sensitivity to gradient noise", setting.name)
		}
	}
	if _, err := c.Optimizer.Rest(); err != nil {
		return fault.Input("%w, or it cannot converge to the minimiser of every function", err)
	}
	return nil
}

// Search implements [model.Loss].
func (m *Model) Search(model.Case) (model.Model, float64) { return m, 0 }

// Assess implements [model.Loss].
func (m *Model) Assess(ctx context.Context, c model.Case, o model.Options) (model.Finding, error) {
	at, err := m.Locate(ctx, c, o)
	if f, ok := model.TooSmall(c, at, m.mu); ok && at.Limit > 0 {
		return f, err
	}
	f := model.Finding{Ceiling: 1, Verdict: model.Unproved}
	switch offset := model.Offset(c.Optimizer, m.mu); {
	case at.Gap > 0 && offset > certificate.MaxOffset:
		f.Reason = model.OffsetReason(offset)
	case at.Gap > 0:
		f.Verdict, f.Estimate = model.Converges, at
	case at.Limit > 0:
		f.Verdict, f.Estimate, f.Reason = model.Diverges, at, "it does not converge on a quadratic of the class"
	default:
		f.Reason = "no Lyapunov function with this history proves a rate below 1; a longer history may"
	}
	return f, err
}

// Claim implements [model.Loss].
func (m *Model) Claim(c model.Case, _ certificate.Proof) certificate.Problem {
	class := &certificate.Class{Mu: m.mu, Lipschitz: m.lipschitz, History: m.history, Offset: model.Offset(c.Optimizer, m.mu)}
	return certificate.Problem{Noise: certificate.Additive, Optimizer: c.Stated(), Class: class}
}

// Challenge implements [model.Loss].
func (m *Model) Challenge(_ context.Context, c model.Case, _ model.Options, f *model.Finding) {
	if f.Verdict != model.Diverges && !model.Witnessable(c, m.mu) {
		return
	}
	w, err := witness.FindSmooth(c.Optimizer.Optimizer(), m.mu, m.lipschitz, max(f.Gap, 0))
	if err != nil {
		return
	}
	f.Witness, f.Ceiling = w, w.Gap
	if f.Verdict == model.Unproved && w.Gap <= 0 {
		f.Verdict, f.Gap, f.Reason = model.Diverges, w.Gap, "it does not converge on one of the functions of the class"
	}
}

// Untunable implements [model.Loss].
func (m *Model) Untunable(model.Case, func(model.Case) bool) model.Finding {
	return model.Finding{Verdict: model.Unproved, Ceiling: 1, Reason: "no Lyapunov function with this history proves a rate below 1 at any learning rate"}
}

// Word implements [model.Loss].
func (m *Model) Word(c model.Case) model.Statement {
	return model.Statement{
		Loss: m.Summary().Words, Batches: "exact gradients", Offset: model.Offset(c.Optimizer, m.mu),
		Sense: "from every start", Falls: "the bound on the excess loss",
		Inequality: `\|\xi_t - \bar\xi\| \le K \cdot ` + model.Rho + `^t\, \|\xi_0 - \bar\xi\| \quad \text{with one } K \text{ for the whole class}`,
	}
}

// Stated words the problem of a checked certificate, if it is about a class.
func Stated(p certificate.Problem, c model.Case) (model.Statement, bool) {
	if p.Class == nil {
		return model.Statement{}, false
	}
	s := (&Model{p.Class.Mu, p.Class.Lipschitz, p.Class.History}).Word(c)
	s.Offset = p.Class.Offset
	return s, true
}
