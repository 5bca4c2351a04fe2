package smooth

import (
	"context"
	"errors"
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
)

// Model is the class with a length of history. It implements [model.Loss].
type Model struct {
	mu, lipschitz float64
	history       int
}

// Locate implements [model.Model]. The gap is negative if the flattest or the
// stiffest quadratic diverges, and otherwise 0 if there is no proof. The limit is
// 0 unless one of those two sets the rate.
func (m *Model) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	circle := m.newCircle(c.Optimizer)
	if o.Floor > 0 && !(circle.margin(ctx, o.Floor) > 0) {
		return model.Estimate{}, ctx.Err()
	}
	top, err := search.Gap(ctx, o.Tol/4, func(gap float64) bool { return within(circle.flat, gap) && within(circle.stiff, gap) })
	at := model.Estimate{Gap: top, Limit: m.mu, Hint: circle}
	if within(circle.flat, top+math.Abs(top)*o.Tol) {
		at.Limit = m.lipschitz
	}
	if err != nil || top <= 0 {
		return at, err
	}
	if at.Gap = circle.best(ctx, top, o.Tol); at.Gap < top*(1-2*o.Tol) {
		at.Limit = 0
	}
	return at, ctx.Err()
}

// Reaches implements [model.Model].
func (m *Model) Reaches(ctx context.Context, c model.Case, gap float64, _ model.Options) (bool, error) {
	return gap < 1 && m.newCircle(c.Optimizer).margin(ctx, gap) > 0, ctx.Err()
}

// Propose implements [model.Model].
func (m *Model) Propose(ctx context.Context, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	circle, ok := at.Hint.(*circle)
	if !ok {
		circle = m.newCircle(c.Optimizer)
	}
	if !(circle.margin(ctx, gap) > 0) {
		return certificate.Proof{}, errors.New("no weights were found for the interpolation inequalities")
	}
	l := m.lift(c.Optimizer, gap, false)
	solution, ok := l.anchor(circle.weights())
	if !ok {
		return certificate.Proof{}, errors.New("the Riccati equation was not solved")
	}
	if o.ForceSDP {
		var err error
		if solution, err = l.widest(ctx, solution, false, o); err != nil {
			return certificate.Proof{}, err
		}
	}
	return solution.proof(), nil
}
