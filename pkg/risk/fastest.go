package risk

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certify"
)

func (r *run) withLR(lr float64) *run {
	other := *r
	other.Optimizer.LR = lr
	return &other
}

// fastest finds the learning rate that reaches the goal in the fewest steps.
func (r *run) fastest(ctx context.Context, g Goal) (Point, error) {
	edge, err := certify.MaxLR(ctx, r.Problem, certify.Settings{Threads: r.Threads})
	if err != nil || edge == 0 {
		return Point{Batch: r.batch(), Outcome: Diverges, Steady: math.Inf(1)}, err
	}
	const costly = 2e4 // Nanoseconds a step.
	if states, product := r.stepCost(); product > 0 && states+product >= costly {
		if p, agreed, err := r.fastestByClosure(ctx, g, edge); agreed || err != nil {
			return p, err
		}
	}
	return r.sprint(ctx, g, edge, g.Target)
}

// fastestByClosure lets the closure choose, and reports whether the exact recursion
// then agrees on the steps, and settles below the target.
func (r *run) fastestByClosure(ctx context.Context, g Goal, edge float64) (p Point, agreed bool, err error) {
	const agreement = 0.03
	slack := func(steps int) int { return 1 + int(agreement*float64(steps)) }
	closed, lenient := *r, g
	closed.closed, lenient.MaxSteps = true, g.MaxSteps+slack(g.MaxSteps)
	floor := g.Target
	for range 2 {
		rough, err := closed.sprint(ctx, lenient, edge, floor)
		if err != nil || rough.Outcome != Reached {
			return rough, true, err
		}
		exact := r.withLR(rough.LR)
		steady, err := exact.steady(ctx)
		if err != nil || math.IsInf(steady, 1) {
			return p, false, ctx.Err() // It fails only at the very edge.
		}
		if steady >= g.Target { // The closure's noise is too low. If by little, it gets that much less room, and some to spare.
			share := (rough.Steady - r.atRest()) / (steady - r.atRest())
			if share < 1-agreement {
				break
			}
			floor = r.atRest() + (share-agreement/10)*(g.Target-r.atRest())
			continue
		}
		p, _, err = exact.reach(ctx, Goal{Target: g.Target, MaxSteps: rough.Steps + slack(rough.Steps)}, steady)
		agreed = p.Outcome == Reached && p.Steps >= rough.Steps-slack(rough.Steps)
		if p.Steps > g.MaxSteps {
			p = r.tooSlow()
		}
		return p, agreed, err
	}
	return p, false, nil
}

// tooSlow is the answer of a search in which no learning rate reaches the goal in time.
func (r *run) tooSlow() Point { return Point{Batch: r.batch(), Outcome: TooSlow, Steady: math.NaN()} }

// topLR is the largest learning rate, up to the edge, that settles below the floor.
func (r *run) topLR(ctx context.Context, edge, floor float64) (float64, error) {
	if r.quiet() || r.Average.Kind == Uniform {
		return edge, nil
	}
	top, _, stopped := search.Bisect(ctx, edge*1e-30, edge, 1e-4, func(lr float64) bool {
		steady, err := r.withLR(lr).steady(ctx)
		return err == nil && steady < floor // It fails only at the very edge.
	})
	return top, stopped
}

// A sprint looks for the fewest steps over x = log(lr/(top − lr)), which resolves both
// small learning rates and those near the top. No run goes on past the best so far.
type sprint struct {
	*run
	goal     Goal
	top      float64
	best     Point
	x, score float64
	err      error
}

// try reports whether x is the best so far.
func (t *sprint) try(ctx context.Context, x float64) bool {
	if t.err != nil {
		return false
	}
	var p Point
	var score float64
	lr := round.Nearest(t.top/(1+math.Exp(-x)), 6) // So the printed value is the one that was run.
	if p, score, t.err = t.withLR(lr).reach(ctx, t.goal, 0); lr > t.top || !(score < t.score) {
		return false
	}
	if t.x, t.score = x, score; p.Outcome == Reached {
		t.best, t.goal.MaxSteps = p, p.Steps
	}
	return true
}

// sprint searches the learning rates below the edge that settle below the floor.
func (r *run) sprint(ctx context.Context, g Goal, edge, floor float64) (Point, error) {
	t := sprint{run: r, goal: g, score: math.Inf(1), best: r.tooSlow()}
	t.top, t.err = r.topLR(ctx, edge, floor)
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
	if t.err == nil && t.best.Outcome == Reached {
		t.best.Steady, t.err = r.withLR(t.best.LR).steady(ctx)
	}
	return t.best, t.err
}
