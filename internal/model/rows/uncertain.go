package rows

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// tauOf is 1 − ρ², and gapOf its inverse.
func tauOf(gap float64) float64 { return gap * (2 - gap) }
func gapOf(tau float64) float64 { return tau / (1 + math.Sqrt(1-tau)) }

// finestPath is the finest relative accuracy asked of a path.
const finestPath = 1e-10

// gapSlack turns an accuracy relative to the gap into one in τ.
func gapSlack(tol float64) func(float64) float64 {
	return func(tau float64) float64 { return max(tol, finestPath) * 2 * math.Abs(gapOf(tau)) * math.Sqrt(1-tau) }
}

// maxPencilRank is the largest rank at which a dense inequality, whose cost grows
// with the sixth power of it, is solved in seconds for an optimizer of k states.
func maxPencilRank(k int) int { return min(48, 62/k) }

func (m *Model) checkPencilSize(c model.Case) error {
	if k := c.Optimizer.Order(); len(m.h) > maxPencilRank(k) {
		return fmt.Errorf("%w: the data has rank %d, and the semidefinite program for its rows takes at most %d with this optimizer; "+
			"its spectrum, with isotropic noise, has no such limit", model.ErrOutOfReach, len(m.h), maxPencilRank(k))
	}
	return nil
}

// A climb is where the interior-point method ended on Theorem 3.
type climb struct {
	*inequality
	// nominal is the answer without uncertainty.
	nominal model.Estimate
	best    point
}

// climb maximises τ. If even the nominal gap is not positive, best is 0.
func (m *Model) climb(ctx context.Context, e *kernel.Engine, c model.Case, g goal) (out climb, err error) {
	if out.nominal, err = m.locateNominal(ctx, e, c, 1e-12); err != nil || out.nominal.Gap <= 0 {
		return out, err
	}
	if err := m.checkPencilSize(c); err != nil {
		return out, err
	}
	if out.inequality, err = m.newInequality(c, 0); err != nil {
		return out, err
	}
	out.ceiling = tauOf(out.nominal.Gap)
	x, err := out.guess(ctx, e, m.factor(e), m.noise(c))
	if err != nil {
		return out, err
	}
	// Start twice as far from the ceiling as the guess needs, so that it is well inside.
	distance := out.ceiling / 2
	for ; !out.holds(e, point{x, out.ceiling - distance}); distance *= 2 {
		if math.IsInf(distance, 0) {
			return out, errNotFinite
		}
	}
	out.best, err = out.maximise(ctx, e, point{x, out.ceiling - 2*distance}, g)
	return out, err
}

func (m *Model) locateUncertain(ctx context.Context, e *kernel.Engine, c model.Case, tol float64) (model.Estimate, error) {
	end, err := m.climb(ctx, e, c, goal{enough: math.Inf(1), slack: gapSlack(tol)})
	if err != nil || end.best.tau <= 0 {
		return model.Estimate{Limit: end.nominal.Limit}, err
	}
	return model.Estimate{Gap: gapOf(end.best.tau), Limit: m.h[end.limit(e)].Hi, Hint: end.best}, nil
}

// limit returns the mode on which the inequality is tightest: the one with the
// largest share of tr(S⁻¹D), the Lyapunov function's mean in the worst case.
func (c climb) limit(e *kernel.Engine) (limit int) {
	big, v := c.blocks[0], c.at(e, c.best.x)[0]
	kernel.Axpy(-c.best.tau, v.decay, v.fixed)
	if !e.Cholesky(big.square(v.fixed)) {
		return 0
	}
	e.CholeskyInverse(big.square(v.fixed))
	largest, run := 0.0, c.width*big.size
	for i := range c.modes {
		if share := kernel.Dot(v.fixed[i*run:(i+1)*run], v.decay[i*run:]); share > largest {
			largest, limit = share, i
		}
	}
	return limit
}

func (m *Model) reachesUncertain(ctx context.Context, e *kernel.Engine, c model.Case, gap, tol float64) (bool, error) {
	tau := tauOf(gap)
	end, err := m.climb(ctx, e, c, goal{needed: tau, enough: tau, slack: gapSlack(tol)})
	return err == nil && end.best.tau > tau, err
}

// boundRisk minimises the bound tr W/b on the risk under uncertainty.
func (m *Model) boundRisk(ctx context.Context, e *kernel.Engine, c model.Case, nominal float64, o model.Options, accept model.Accept) (float64, error) {
	end, err := m.climb(ctx, e, c, goal{slack: gapSlack(o.Tol)})
	if err != nil {
		return 0, err
	}
	if end.best.tau <= 0 {
		return 0, errors.New("no bound on the risk was found, as no rate below 1 was")
	}
	batch := float64(c.Batch)
	p := end.riskPencil(1 / (batch * nominal))
	// Any solution leaves room for a small enough multiple of the loss.
	trace := kernel.Dot(end.trace, end.best.x)
	start := point{x: append(end.best.x, trace*p.ceiling)}
	loss := &start.x[p.vars-1]
	for *loss > 0 && !p.holds(e, start) {
		*loss /= 2
	}
	*loss /= 2
	start.tau = *loss / trace / 2
	tol := max(o.Tol, finestPath)
	best, err := p.maximise(ctx, e, start, goal{enough: math.Inf(1), slack: func(tau float64) float64 { return tau * tol / 2 }})
	if err != nil {
		return 0, err
	}
	for retreat := tol / 2; retreat < 1 && ctx.Err() == nil; retreat *= 30 {
		tau := best.tau * (1 - retreat)
		x, err := p.solve(ctx, e, best, tau, o)
		if err != nil {
			continue
		}
		kernel.Scale(1/x[p.vars-1], x, x)
		if proof, err := end.proof(ctx, x, m.exact); err == nil && accept(1/(batch*tau), proof) {
			return 1 / (batch * tau), nil
		}
	}
	return 0, errors.Join(ctx.Err(), errors.New("every proof of a bound on the risk failed"))
}
