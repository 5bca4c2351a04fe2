package risk

import (
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/round"
)

// rough returns the cheapest way to the losses of a shape.
func (t *tuner) rough(ctx context.Context, s shape) func([]Trial) error {
	if t.task != nil {
		return t.byRuns(ctx, s, affordable(roughRuns, t.seriesCost(), 1, 8), nil)
	}
	r := *t.run
	r.closed = r.data != nil && r.sampled()
	return t.byRecursion(ctx, s, &r)
}

// dear reports whether even a series of rough losses takes long.
func (t *tuner) dear() bool {
	if t.task != nil {
		return t.seriesCost() > 2*roughRuns
	}
	const longBudget = 20_000 // A step of the closure, or of a spectrum, takes about a microsecond.
	return t.Steps > longBudget
}

// refineRoughly comes near enough to the best learning rate to rank it, or to centre further runs on it.
// Runs try a series for the price of few, and recursions pay for each.
func (t *tuner) refineRoughly(l *line) {
	switch {
	case !t.dear():
		l.refine(minibatch.Width, 2, 3e-3)
	case t.task != nil:
		l.refine(minibatch.Width, 1, 0.03)
	default:
		l.refine(2, 4, 3e-3)
	}
}

// finish finds the best learning rate of a shape, and all that a plan says of the search.
// An exact loss may cost so much work.
func (t *tuner) finish(ctx context.Context, s shape, work float64) (*Plan, error) {
	edge, err := t.edge(ctx, s.optimizer)
	plan := &Plan{Steps: t.Steps, Optimizer: s.optimizer, Schedule: s.schedule(t.Steps), MaxLR: edge, Start: t.start, Loss: math.Inf(1)}
	if err != nil || edge == 0 {
		return plan, err
	}
	// A short run may do best above the edge. Only a peak, or a loss that misses rare batches, is held below it.
	ceiling, err := t.ceiling(ctx, s.optimizer, edge, t.Steps)
	if err != nil {
		return nil, err
	}
	top, ceiling := math.Inf(1), round.Nearest(ceiling, 4)
	if s.decay != "" || work > cheapExact || t.binned {
		top = round.Nearest(margin*edge, 4)
	}
	var l *line
	if t.task != nil {
		l = t.finishByRuns(ctx, s, plan, top, ceiling)
	} else {
		l = t.finishByRecursion(ctx, s, plan, top, ceiling, work)
	}
	best := l.best()
	if t.task == nil && plan.Range[1] < edge { // The picture shows the way to the edge.
		l.add(append(between(plan.Range[1], 0.9*edge, 6), 0.9*edge, 0.95*edge, 0.98*edge))
	}
	plan.Optimizer.LR, plan.Loss, plan.StdErr = best.LR, best.Loss, best.StdErr
	plan.Trials = slices.SortedFunc(slices.Values(append(plan.Trials, l.trials...)), byLR)
	plan.Range = [2]float64{min(plan.Range[0], best.LR), max(plan.Range[1], best.LR)}
	return plan, l.err
}

// confirm finishes a plan again with exact losses, if the closure that chose it is in doubt.
// If those cost too much, the plan only gets a warning.
func (t *tuner) confirm(ctx context.Context, plan *Plan) error {
	var err error
	if plan.Doubtful, err = t.doubted(ctx, plan); !plan.Doubtful || t.exactCost() > dearExact {
		return err
	}
	s := shape{optimizer: plan.Optimizer}
	s.decay, s.warmUp = plan.Schedule.decay()
	exact, err := t.finish(ctx, s, dearExact)
	if err == nil {
		*plan = *exact
	}
	return err
}

// trace adds the loss curve at the choice. That also gives an exact loss all its digits.
func (t *tuner) trace(ctx context.Context, plan *Plan) error {
	if plan.MaxLR == 0 {
		return nil
	}
	plan.Curve = &Curve{Steady: math.NaN()}
	if t.task != nil {
		return t.traceRuns(ctx, plan)
	}
	r := *t.run
	r.Optimizer, r.LR, r.held, r.closed = plan.Optimizer, plan.Schedule, finalHeld, plan.Engine == Closure
	if t.exactCost() > cheapExact {
		r.held = searchHeld
	}
	steps := Spread(t.Steps, 100)
	losses, err := r.recurse(ctx, steps)
	if err == nil {
		plan.Curve.Steps, plan.Curve.Risk, plan.Loss = steps, losses, losses[len(losses)-1]
	}
	return err
}

// Spread returns steps from 0 to last that make a smooth curve on either kind of axis: about
// n evenly spaced, and n in a geometric series.
func Spread(last, n int) []int {
	steps := []int{0, last}
	for i := range n {
		share := float64(i) / float64(n)
		steps = append(steps, int(share*float64(last)), min(last, int(math.Pow(float64(last), share))))
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}
