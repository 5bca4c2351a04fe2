package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas/blas64"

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

// A task is one case's matrix inequality, before a way to solve it is chosen.
type task struct {
	*system
	perturbation
	e     *kernel.Engine
	data  *Model
	h     []float64
	noise batchNoise
	phi   factor
	// image is scratch space for phi.
	image []float64
	// pole is the τ without noise or uncertainty.
	pole float64
	// spare is a margin beyond the least.
	spare float64
	// risk says that the inequality is for the steady-state risk.
	risk bool
	// linear leaves the term of second order out of a reduction.
	linear bool
}

// newTask describes P about the given gap, at which every mode's mean must contract.
func (m *Model) newTask(ctx context.Context, e *kernel.Engine, c model.Case, gap float64) (*task, error) {
	s, err := newSystem(c.Optimizer, m.h, gap)
	if err != nil {
		return nil, err
	}
	t := &task{system: s, perturbation: m.perturbation(c), e: e, data: m, h: m.Modes(), noise: m.noise(c), pole: math.Inf(1)}
	if t.noisy() {
		t.phi = m.factor(e)
		t.image = make([]float64, t.phi.size())
	}
	if c.Uncertain() {
		pole, _, err := s.loop.pole(ctx)
		t.pole = tauOf(pole)
		return t, err
	}
	return t, nil
}

func (t *task) noisy() bool { return t.noise.gain > 0 }

// floatMargin is what a solution must keep spare if it is found or checked in float64.
// The errors grow with the square of the order.
func (t *task) floatMargin() float64 {
	order := float64(len(t.h) * (t.k + t.inputs))
	return t.spare + 1e-10 + 10*t.rounding.skew + 1e-14*order*order
}

// apply returns 𝒩(w), packed, for a packed w.
func (t *task) apply(w []float64) []float64 {
	z := make([]float64, len(w))
	t.phi.gather(t.image, w)
	t.phi.spread(z, t.image)
	return z
}

// noiseOf returns the packed weight that the minibatch noise puts on the residuals.
func (t *task) noiseOf(y young, w blas64.General, omega, chi float64) []float64 {
	_, outer := t.blends(y)
	q := make([]float64, packedLen(len(t.h)))
	pack(q, w)
	kernel.Scale(outer.w, q, q)
	for i, h := range t.h {
		q[pairIndex(i, i)] += outer.omega*omega*h + outer.chi*chi
	}
	z := t.apply(q)
	for i := range t.h {
		z[pairIndex(i, i)] += t.roundedNoise(y) * chi
	}
	kernel.Scale(t.noise.gain, z, z)
	return z
}

// roundedNoise, times χ, covers what the checker adds to the diagonal of 𝒩(Q) for its rounding.
func (t *task) roundedNoise(y young) float64 {
	_, outer := t.blends(y)
	return t.rounding.onNoise() * (1 + y.m + outer.chi)
}

// The whole inequality is solved if a Newton step takes up to quickWork multiplications, about a
// millisecond, or for a final answer up to finalWork. For a backend, its coefficients may hold maxEntries numbers.
const quickWork, finalWork, maxEntries = 1e7, 3e8, 1.7e7

// wholeSize returns the entries of the whole inequality's coefficients, and the work of a Newton step.
func (m *Model) wholeSize(c model.Case) (entries, work float64) {
	k, d, p := c.Optimizer.Order(), len(m.h), m.perturbation(c)
	vars, order, blocks := float64(packedLen(k*d)), float64(d*(k+p.inputs)), 1.0
	if c.Batch == m.Population() {
		vars, order, blocks = float64(d*packedLen(k)), float64(k+p.inputs), float64(d)
	}
	entries = vars * order * order * blocks
	return entries, entries * max(order, vars)
}

// solvesWhole reports whether only the whole inequality is to be solved, or refuses one that is too large for a backend.
func (m *Model) solvesWhole(c model.Case, o model.Options) (bool, error) {
	entries, work := m.wholeSize(c)
	if o.ForceSDP && entries > maxEntries {
		return false, fmt.Errorf("%w: at rank %d, the semidefinite program for the data's rows would hold %.2g numbers, and the limit is %.2g; "+
			"method auto needs no such program", model.ErrOutOfReach, len(m.h), entries, maxEntries)
	}
	return o.ForceSDP || work <= quickWork, nil
}

// An optimum is where a search ended.
type optimum struct {
	tau float64
	// limit is the mode that limits the rate.
	limit int
	// A search of the whole inequality ends at its variables x, and any other at a solution.
	x []float64
	young
	*solution
	// heuristic says that other multipliers may reach a larger τ.
	heuristic bool
}

// climb maximises τ from a guess.
func (q *inequality) climb(ctx context.Context, g goal) (point, error) {
	x, err := q.guess(ctx)
	if err != nil {
		return point{}, err
	}
	// Start twice as far from the ceiling as the guess needs, so that it is well inside.
	distance := q.ceiling / 2
	for ; !q.holds(q.e, point{x, q.ceiling - distance}); distance *= 2 {
		if math.IsInf(distance, 0) {
			return point{}, errNotFinite
		}
	}
	return q.maximise(ctx, q.e, point{x, q.ceiling - 2*distance}, g)
}

// climbWhole maximises τ in the whole inequality. A rough solution first shows how to weigh the noise's terms.
func (t *task) climbWhole(ctx context.Context, g goal) (optimum, error) {
	const roughly = 1e-2
	best, y := optimum{tau: math.Inf(-1)}, young{t.delta, t.mu}
	goals := []goal{g}
	if t.mu > 0 && t.noisy() {
		goals = []goal{{needed: math.Inf(-1), enough: g.enough, slack: gapSlack(roughly)}, g}
	}
	for _, g := range goals {
		q, err := t.whole(y)
		if err != nil {
			return best, err
		}
		end, err := q.climb(ctx, g)
		if err != nil {
			return best, err
		}
		sigma, limit := q.moments(end)
		if end.tau > best.tau {
			best = optimum{tau: end.tau, limit: limit, x: end.x, young: y}
		}
		if best.tau > g.enough || len(goals) == 1 {
			break
		}
		y = t.tune(t.h, t.spread(sigma), q.gains(end.x), valueOf(end.x, q.omega), valueOf(end.x, q.chi))
	}
	return best, nil
}

// spread is 𝒩 on a dense matrix.
func (t *task) spread(a blas64.General) blas64.General {
	packed := make([]float64, packedLen(a.Rows))
	pack(packed, a)
	return unpack(t.apply(packed), a.Rows)
}

// A final answer gets a second search, unless it is sure to have the share nearBest
// of the best gap, or its rank is above maxSecondRank, where one takes over a second.
const nearBest, maxSecondRank = 0.97, 200

// search maximises τ for a case that is stable with a fixed Jacobian.
func (m *Model) search(ctx context.Context, e *kernel.Engine, c model.Case, g goal, o model.Options) (optimum, error) {
	t, err := m.newTask(ctx, e, c, 0)
	if err != nil {
		return optimum{}, err
	}
	if whole, _ := m.solvesWhole(c, o); whole { // Propose refuses what is too large for a backend.
		return t.climbWhole(ctx, g)
	}
	end, err := t.climbInRounds(ctx, g, 0)
	end.heuristic = t.noisy()
	if !end.heuristic || !o.Final || len(m.h) > maxSecondRank {
		return end, err
	}
	if mayGain, _ := m.survivesScaling(ctx, e, c, gapOf(max(end.tau, 0))/nearBest); err == nil && !mayGain {
		return end, ctx.Err()
	}
	// A second search is the whole inequality, or else rounds of another kind, which go wrong on other problems.
	var second optimum
	var failure error
	if _, work := m.wholeSize(c); work <= finalWork {
		second, failure = t.climbWhole(ctx, g)
	} else {
		t.linear = true
		second, failure = t.climbInRounds(ctx, g, 0)
	}
	if failure == nil && (err != nil || second.tau > end.tau) {
		end, err = second, nil
	}
	end.heuristic = t.linear || failure != nil
	return end, cmp.Or(err, ctx.Err())
}

// survivesScaling reports whether the gap is reached under the two constant perturbations
// that scale every curvature most. Nothing can be proved otherwise.
func (m *Model) survivesScaling(ctx context.Context, e *kernel.Engine, c model.Case, gap float64) (bool, error) {
	least, most := c.Extremes()
	l := newLoop(c.Optimizer, m.h)
	for _, factor := range []float64{least, most} {
		if _, stable := l.response(gap, factor); !stable {
			return false, ctx.Err()
		}
	}
	if !c.FirstOrder { // There the noise is scaled too.
		c = c.Scaled(most)
	}
	return m.reachesNominal(ctx, e, c.Nominal(), gap, model.Options{})
}

func (m *Model) locateUncertain(ctx context.Context, e *kernel.Engine, c model.Case, o model.Options) (model.Estimate, error) {
	if ok, err := m.survivesScaling(ctx, e, c, o.Floor); !ok || err != nil {
		return model.Estimate{}, err
	}
	end, err := m.search(ctx, e, c, goal{needed: tauOf(o.Floor), enough: math.Inf(1), slack: gapSlack(o.Tol)}, o)
	if err != nil || end.tau <= tauOf(o.Floor) {
		return model.Estimate{Heuristic: end.heuristic}, ignoreInfeasible(err)
	}
	return model.Estimate{Gap: gapOf(end.tau), Limit: m.h[end.limit].Hi, Heuristic: end.heuristic, Hint: end}, nil
}

func (m *Model) reachesUncertain(ctx context.Context, e *kernel.Engine, c model.Case, gap float64, o model.Options) (bool, error) {
	if ok, err := m.survivesScaling(ctx, e, c, gap); !ok || err != nil {
		return false, err
	}
	tau := tauOf(gap)
	end, err := m.search(ctx, e, c, goal{needed: tau, enough: tau, slack: gapSlack(o.Tol)}, o)
	return err == nil && end.tau > tau, ignoreInfeasible(err)
}

// ignoreInfeasible drops the error that says that even a fixed Jacobian has no rate.
func ignoreInfeasible(err error) error {
	if errors.Is(err, errNotFeasible) {
		return nil
	}
	return err
}
