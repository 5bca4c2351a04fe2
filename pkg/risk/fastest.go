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
	top, err := r.topLR(ctx, g.Target)
	switch {
	case err != nil:
		return Point{}, err
	case top == 0:
		return Point{Batch: r.batch(), Outcome: Diverges, Steady: math.Inf(1)}, nil
	}
	p, err := r.fastestBelow(ctx, g, top)
	if err == nil && p.LR > 0 {
		p.Steady, err = r.withLR(p.LR).steady(ctx)
	}
	return p, err
}

// fastestBelow lets the closure choose where the exact recursion is costly, provided
// that the two then agree on the steps.
func (r *run) fastestBelow(ctx context.Context, g Goal, top float64) (Point, error) {
	const costly, agreement = 2e4, 0.03
	if states, product := r.stepCost(); product == 0 || states+product < costly {
		return r.sprint(ctx, g, top)
	}
	closed, lenient := *r, g
	closed.closed, lenient.MaxSteps = true, g.MaxSteps+int(agreement*float64(g.MaxSteps))+1
	rough, err := closed.sprint(ctx, lenient, top)
	if err != nil || rough.Outcome != Reached {
		return rough, err
	}
	slack := 1 + int(agreement*float64(rough.Steps))
	check := g
	check.MaxSteps = min(g.MaxSteps, rough.Steps+slack)
	p, _, err := r.withLR(rough.LR).reach(ctx, check, 0)
	if err != nil || p.Outcome == Reached && p.Steps >= rough.Steps-slack {
		return p, err
	}
	return r.sprint(ctx, g, top)
}

// topLR is the largest learning rate that settles below the target, or 0 if none converges.
func (r *run) topLR(ctx context.Context, target float64) (float64, error) {
	edge, err := certify.MaxLR(ctx, r.Problem, certify.Settings{Threads: r.Threads})
	if quiet := r.LabelNoise == 0 && (r.Labels == nil || !r.sampled()); err != nil || edge == 0 || quiet || r.Average.Kind == Uniform {
		return edge, err
	}
	if top, ok := r.nearTop(ctx, edge, target); ok {
		return top, nil
	}
	top, _, stopped := search.Bisect(ctx, edge*1e-30, edge, 1e-4, func(lr float64) bool {
		floor, err := r.withLR(lr).steady(ctx)
		return err == nil && floor < target // It fails only at the very edge.
	})
	return top, stopped
}

// nearTop is topLR to a few parts in a thousand of the noise, for data whose steady loss is costly. The
// noise is nearly proportional to u = lr/(1 − lr/edge), so scaling u comes near in a few steps.
func (r *run) nearTop(ctx context.Context, edge, target float64) (top float64, ok bool) {
	const costlyRank, tries, aim, enough = 64, 6, 0.997, 0.994
	u := edge
	for i := 0; i < tries && r.data != nil && len(r.H) > costlyRank; i++ {
		top = u / (1 + u/edge)
		floor, err := r.withLR(top).steady(ctx)
		share := (floor - r.atRest()) / (target - r.atRest())
		if err != nil || !(share > 0) || math.IsInf(share, 0) {
			break
		}
		if enough < share && share < 1 {
			return top, true
		}
		u *= aim / share
	}
	return 0, false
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

// sprint searches the learning rates below top, which all settle below the target.
func (r *run) sprint(ctx context.Context, g Goal, top float64) (Point, error) {
	t := sprint{run: r, goal: g, top: top, score: math.Inf(1), best: Point{Batch: r.batch(), Outcome: TooSlow, Steady: math.NaN()}}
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
