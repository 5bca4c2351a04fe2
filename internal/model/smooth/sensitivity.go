package smooth

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/sdp"
)

// Risk implements [model.Model]. For a class it is the sensitivity to gradient
// noise, √(BᵀPB): a minimised bound that accept has accepted. If the bound could
// not be minimised, it comes with an error.
func (m *Model) Risk(ctx context.Context, c model.Case, o model.Options, accept model.Accept) (float64, error) {
	d := descent{lifted: m.lift(c.Optimizer, 0, true), options: o}
	start, ok := m.firstBound(ctx, c.Optimizer, d.lifted)
	if !ok {
		return 0, errors.New("no bound on the sensitivity was found")
	}
	d.b = make(dd.Vector, d.order)
	d.b.SetFloats(c.Optimizer.B)
	found := d.run(ctx, start)
	for i, at := range slices.Backward(found) {
		if bound := math.Sqrt(d.cost(at)) * (1 + 1e-15); accept(bound, at.proof()) {
			if i == 0 || d.cost(at) < d.cost(found[i-1])*(1-max(o.Tol, 1e-2)) {
				return bound, errors.New("the backend stopped short of the least bound on the sensitivity")
			}
			return bound, nil
		}
	}
	return 0, errors.New("every proof of the sensitivity failed")
}

// firstBound takes the weights of the shortest history that proves convergence,
// and scales them until they also pay for θ².
func (m *Model) firstBound(ctx context.Context, o control.Realization, l *lifted) (point, bool) {
	for n := range m.history + 1 {
		circle := (&Model{m.mu, m.lipschitz, n}).newCircle(o)
		if !(circle.margin(ctx, 0) > 0) {
			continue
		}
		short, unused := circle.weights(), make(dd.Vector, m.history-n)
		for scale := 1.0; scale < 1e40 && ctx.Err() == nil; scale *= 16 {
			weights := slices.Concat(short[:1+n], unused, short[1+n:], unused)
			weights.Scale(dd.Of(scale))
			if at, ok := l.anchor(weights); ok {
				if _, ok := l.factor(at); ok {
					return at, true
				}
			}
		}
	}
	return point{}, false
}

// descent minimises bᵀPb by a series of programs, each rescaled around the last solution.
type descent struct {
	*lifted
	b       dd.Vector
	options model.Options
	// roomiest bounds the slack's trace, which is unbounded along states that no input reaches.
	roomiest float64
}

// reach is the factor by which one program may grow the slack.
const reach = 1e4

func (d *descent) cost(at point) float64 { return at.p.Form(d.b).Hi }

func (d *descent) slackTrace(at point) (sum dd.Float) {
	excess := d.excess(at)
	for i := range excess.Rows {
		sum = sum.Sub(excess.At(i, i))
	}
	return sum
}

// run returns ever better strict solutions. Near the edge of the feasible set a
// program sees only a sliver of it, so each step down starts from well inside.
func (d *descent) run(ctx context.Context, at point) []point {
	found := []point{at}
	d.roomiest = reach * d.slackTrace(at).Hi
	for range 20 {
		for range 8 {
			inner, growth, ok := d.step(ctx, at, inward)
			if !ok {
				inner, growth, ok = d.step(ctx, at, inwardByP)
			}
			if ok {
				at = inner
			}
			if growth < reach/20 {
				break
			}
		}
		lower, _, ok := d.step(ctx, at, downward)
		if !ok {
			break
		}
		before := d.cost(found[len(found)-1])
		if d.cost(lower) < before {
			found = append(found, lower)
		}
		if !(d.cost(lower) < before*(1-d.options.Tol)) {
			break
		}
		at = lower
	}
	return found
}

type direction int

const (
	downward  direction = iota // Lower the cost.
	inward                     // Enlarge the slack at no higher cost.
	inwardByP                  // The same with the weights fixed.
)

// step also returns the growth of the slack's trace, in the units where it was I.
func (d *descent) step(ctx context.Context, at point, way direction) (next point, growth float64, ok bool) {
	g, err := d.around(at, way == inwardByP)
	if err != nil {
		return at, 0, false
	}
	origin := d.slackTrace(point{dd.NewMatrix(d.order, d.order), make(dd.Vector, len(at.weights))})
	bounded := limit{max(d.roomiest-d.slackTrace(at).Hi, 0), g.slopes(func(move, _ dd.Matrix, weights dd.Vector) dd.Float {
		return origin.Sub(d.slackTrace(point{move, weights}))
	})}
	cost := g.slopes(func(move, _ dd.Matrix, _ dd.Vector) dd.Float { return move.Form(d.b) })
	var problem *sdp.Problem
	shares := []float64{0.999, 0.99, 0.9, 0.5}
	if way != downward {
		floats.Scale(-1, cost)
		problem, shares = g.problem(g.shrinkage(), reach, bounded, limit{0, cost}), shares[3:]
	} else {
		problem = g.problem(cost, reach, bounded)
	}
	x, err := solve(ctx, problem, d.options)
	if err != nil {
		return at, 0, false
	}
	for _, share := range shares {
		next = g.moved(x, share)
		if _, ok := d.factor(next); ok {
			return next, -floats.Dot(g.shrinkage(), x) / float64(d.order+1), true
		}
	}
	return at, 0, false
}
