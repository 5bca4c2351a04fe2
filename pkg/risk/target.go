package risk

import (
	"cmp"
	"context"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
)

// Goal is a loss to train down to.
type Goal struct {
	// Target is the expected loss to reach.
	Target float64
	// BestLR searches for the constant learning rate that needs the fewest steps,
	// and ignores the optimizer's own.
	BestLR bool
	// MaxSteps is where a run is given up. Zero means a million.
	MaxSteps int
}

// minTarget is well above the level at which moments are flushed to zero.
const minTarget = 1e-200

// prepare checks a goal with its problem, and fills in the defaults.
func (g *Goal) prepare(p certify.Problem, s Settings) (*run, error) {
	switch g.MaxSteps = cmp.Or(g.MaxSteps, 1_000_000); {
	case !(g.Target >= minTarget) || math.IsInf(g.Target, 0):
		return nil, fault.Input("the target loss is %v; it must be finite and at least %g", g.Target, minTarget)
	case g.MaxSteps < 0 || g.MaxSteps > MaxSteps:
		return nil, fault.Input("the most steps allowed is %d; it must be between 1 and %d", g.MaxSteps, MaxSteps)
	case g.BestLR && (s.LR != nil || s.Momentum != nil):
		return nil, fault.Input("the best learning rate is sought among constant settings; leave out the schedules, or fix the learning rate")
	case g.BestLR:
		p.Optimizer.LR = 1
	}
	r, err := newRun(p, s)
	if err != nil {
		return nil, err
	}
	if err := r.checkSize(1); err != nil {
		return nil, err
	}
	if len(r.H) > highRank { // That moves the loss by far less than a step does.
		r.held = searchHeld
	}
	if r.Labels != nil && g.Target <= r.Labels.Floor {
		return nil, fault.Input("the target loss is %v, but no θ fits the labels better than %.6g; the target must be above that", g.Target, r.Labels.Floor)
	}
	if first := r.atStart(); first <= g.Target {
		return nil, fault.Input("the target loss is %v, but the loss starts at %.6g; the target must be below that", g.Target, first)
	}
	return r, nil
}

// StepsTo finds the first step at which the expected loss is at most the target.
//
// Once the schedules have ended, a run counts only if it converges to a loss below
// the target. A target below that floor is an error; a run that diverges is a result.
func StepsTo(ctx context.Context, p certify.Problem, g Goal, s Settings) (*Arrival, error) {
	r, err := g.prepare(p, s)
	if err != nil {
		return nil, err
	}
	point, err := r.solve(ctx, g)
	if err != nil {
		return nil, err
	}
	if point.Outcome == Floor {
		return nil, belowFloor(g, point)
	}
	a := &Arrival{Goal: g, Point: point, Setup: r.setup()}
	a.Setup.Model.Optimizer.LR = point.LR
	return a, nil
}

func belowFloor(g Goal, p Point) error {
	return fault.Input("the target loss %v is below the noise floor %.6g of batch size %d at lr %v; raise the target, lower the learning rate, or average the iterates", g.Target, p.Steady, p.Batch, p.LR)
}

// solve answers a goal at the run's batch size.
func (r *run) solve(ctx context.Context, g Goal) (Point, error) {
	switch {
	case r.measured():
		return r.race(ctx, g)
	case g.BestLR:
		return r.fastest(ctx, g)
	}
	steady, err := r.steady(ctx)
	if err != nil {
		return Point{}, err
	}
	p, _, err := r.reach(ctx, g, steady)
	return p, err
}

// reach runs at the run's own learning rate, whose steady loss is given. The score ranks runs: it is the
// fractional step at which the loss crosses the target, or for a run that is too
// slow, MaxSteps and a term that grows with its last loss.
func (r *run) reach(ctx context.Context, g Goal, steady float64) (p Point, score float64, err error) {
	p, score = Point{Batch: r.batch(), LR: r.Optimizer.LR, Outcome: TooSlow, Steady: steady}, math.Inf(1)
	limit := g.MaxSteps
	if !(p.Steady < g.Target) && r.settled() <= limit {
		switch limit = r.settled(); {
		case math.IsInf(p.Steady, 1):
			p.Outcome = Diverges
		case math.IsNaN(p.Steady) && r.Average.Kind != "": // The average goes on moving.
			limit = g.MaxSteps
		case math.IsNaN(p.Steady):
			p.Outcome = Stopped
		default:
			p.Outcome = Floor
		}
	}
	w := r.begin(0)
	defer w.engine.Close()
	for before := w.Loss(); w.step < limit; {
		if err := w.advance(ctx); err != nil {
			return p, score, err
		}
		loss := w.Loss()
		if loss <= g.Target {
			p.Steps, p.Outcome = w.step, Reached
			return p, float64(w.step) - (g.Target-loss)/(before-loss), nil
		}
		if before = loss; math.IsInf(loss, 1) {
			p.Outcome = Diverges
			break
		}
	}
	if p.Outcome == TooSlow {
		score = float64(limit) + math.Log(w.Loss()) - math.Log(g.Target)
	}
	return p, score, ctx.Err()
}
