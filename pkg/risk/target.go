package risk

import (
	"cmp"
	"context"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/search"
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
	first := 0.0
	for i, y := range r.start {
		first += r.counts[i] * y * y / 2
	}
	if first <= g.Target {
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
	if g.BestLR {
		return r.tune(ctx, g)
	}
	p, _, err := r.reach(ctx, g)
	return p, err
}

// reach runs at the run's own learning rate. The score ranks runs: it is the
// fractional step at which the loss crosses the target, or for a run that is too
// slow, MaxSteps and a term that grows with its last loss.
func (r *run) reach(ctx context.Context, g Goal) (p Point, score float64, err error) {
	p, score = Point{Batch: r.batch(), LR: r.Optimizer.LR, Outcome: TooSlow}, math.Inf(1)
	if p.Steady, err = r.steady(ctx); err != nil {
		return p, score, err
	}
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

func (r *run) withLR(lr float64) *run {
	other := *r
	other.Optimizer.LR = lr
	return &other
}

// topLR is the largest learning rate that settles below the target, or 0 if none converges.
func (r *run) topLR(ctx context.Context, target float64) (float64, error) {
	edge, err := certify.MaxLR(ctx, r.Problem, certify.Settings{Threads: r.Threads})
	if err != nil || edge == 0 || r.LabelNoise == 0 || r.Average.Kind == Uniform {
		return edge, err
	}
	top, _, stopped := search.Bisect(ctx, edge*1e-30, edge, 1e-4, func(lr float64) bool {
		floor, err := r.withLR(lr).steady(ctx)
		return err == nil && floor < target // It fails only at the very edge.
	})
	return top, stopped
}

// A tuner looks for the fewest steps over x = log(lr/(top − lr)), which resolves both
// small learning rates and those near the top. No run goes on past the best so far.
type tuner struct {
	*run
	goal     Goal
	top      float64
	best     Point
	x, score float64
	err      error
}

// try reports whether x is the best so far.
func (t *tuner) try(ctx context.Context, x float64) bool {
	if t.err != nil {
		return false
	}
	var p Point
	var score float64
	lr := round.Nearest(t.top/(1+math.Exp(-x)), 6) // So the printed value is the one that was run.
	if p, score, t.err = t.withLR(lr).reach(ctx, t.goal); !(score < t.score) {
		return false
	}
	if t.x, t.score = x, score; p.Outcome == Reached {
		t.best, t.goal.MaxSteps = p, p.Steps
	}
	return true
}

func (r *run) tune(ctx context.Context, g Goal) (Point, error) {
	t := tuner{run: r, goal: g, score: math.Inf(1), best: Point{Batch: r.batch(), Outcome: TooSlow, Steady: math.NaN()}}
	if t.top, t.err = r.topLR(ctx, g.Target); t.top == 0 {
		t.best.Outcome, t.best.Steady = Diverges, math.Inf(1)
		return t.best, t.err
	}
	// Each way, the scan ends after a few strides that bring nothing.
	const stride, patience, highest, lowest = 1.0, 3, 11, -40
	t.try(ctx, 0)
	for _, way := range []float64{stride, -stride} {
		for x, failures := way, 0; failures < patience && lowest <= x && x <= highest; x += way {
			if failures++; t.try(ctx, x) {
				failures = 0
			}
		}
	}
	for width := stride / 2; width > 0.01; width /= 2 {
		if !t.try(ctx, t.x+width) {
			t.try(ctx, t.x-width)
		}
	}
	return t.best, t.err
}
