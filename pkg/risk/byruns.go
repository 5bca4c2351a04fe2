package risk

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/certify"
)

// The work of a series of learning rates, in nanoseconds of one core. It is roughRuns in a survey and
// usualRuns in the end. That rises to waryRuns if rare batches are to be feared, and to mostRuns
// while the error is large.
const roughRuns, usualRuns, waryRuns, mostRuns = 2e7, 2e8, 8e8, 2e9

// fewRuns are the fewest whose spread says anything.
const fewRuns = 4

// seriesCost is that of one run of a series of learning rates.
func (t *tuner) seriesCost() float64 {
	return float64(t.Steps)*t.task.StepCost(minibatch.Width) + float64(t.task.Population())
}

// exposed is [Plan.Exposed]. One gradient moves θ by lr/(1 − β) of itself in all, which multiplies the
// error along a row of curvature h by about 1 − lr·h/(1 − β).
func (t *tuner) exposed(plan *Plan) bool {
	if t.task == nil || t.task.LastBatch() == 0 || !t.task.Wary() {
		return false
	}
	const harmful = 10 // That multiplies its loss by about a hundred.
	most, _ := t.task.Lengths()
	o, last := plan.Optimizer, t.task.LastBatch()
	return 2*last < t.task.Batch && o.LR*most/float64(last) > harmful*(1-o.Momentum)
}

// lastSteps are spread over the last seventh of a run. At a constant learning rate the steepest
// modes make the loss of one run jump by several percent, which a mean over those steps evens out.
func lastSteps(steps int) (last []int) {
	const count = 16
	for i := count - 1; i >= 0; i-- {
		last = append(last, steps-i*steps/(7*count))
	}
	return last
}

// swarmOf is the size of the swarms that so many runs form. It is 1 unless rare batches are to be
// feared and there are runs enough for a few swarms, whose spread gives the standard error.
func swarmOf(t *minibatch.Task, paths int) int {
	const least = 8
	if paths < least*fewRuns || t.Sampling != certify.Shuffled || t.X.Start != nil || !t.Wary() {
		return 1
	}
	return paths / fewRuns
}

// byRuns returns the mean losses of so many runs. While more says so of the trials, it doubles their number.
func (t *tuner) byRuns(ctx context.Context, s shape, paths int, more func(trials []Trial, paths int) bool) func([]Trial) error {
	schedules, swarm := Settings{LR: s.schedule(t.Steps)}, swarmOf(t.task, paths)
	paths -= paths % swarm
	return func(trials []Trial) error {
		runs := minibatch.Runs{Records: []int{t.Steps}, Threads: t.settings.Threads}
		if paths == 1 && t.hurried && !t.Schedule {
			runs.Records, runs.Staggered = lastSteps(t.Steps), true
		}
		runs.Swarm = swarm
		for _, trial := range trials {
			runs.Lanes = append(runs.Lanes, schedules.lane(s.at(trial.LR)))
		}
		for curves := runs.NewCurves(); ; paths *= 2 {
			if err := t.task.Measure(ctx, runs, curves, paths/swarm); err != nil {
				return err
			}
			for i, c := range curves {
				if trials[i].Loss = floats.Sum(c.Loss); paths > 1 {
					trials[i].StdErr = c.StdErr[0]
				}
			}
			if more == nil || !more(trials, paths) {
				more = nil // Later trials have the same batches.
				return nil
			}
		}
	}
}

func (t *tuner) finishByRuns(ctx context.Context, s shape, plan *Plan, top, ceiling float64) *line {
	if t.task.Sampling != certify.Shuffled {
		top = min(top, ceiling)
	}
	plan.Engine, plan.Runs = Measured, 1
	work := usualRuns
	if t.task.Wary() { // Swarms need some size, even where that is dear.
		work = max(waryRuns, min(2*mostRuns, 128*t.seriesCost()))
	}
	paths := affordable(work, t.seriesCost(), 1, 1024)
	if !t.hurried {
		paths = max(paths, affordable(mostRuns, t.seriesCost(), fewRuns, 2*fewRuns))
	}
	var l *line
	if paths >= fewRuns {
		l = t.scan(t.rough(ctx, s), top, min(ceiling, top), wideRatio)
		t.refineRoughly(l)
		l = t.repeat(ctx, s, plan, l, paths)
	} else { // One run chooses, and the curve repeats the choice.
		l = t.scan(t.byRuns(ctx, s, 1, nil), top, min(ceiling, top), narrowRatio)
		l.refine(minibatch.Width, 1, 0.08)
	}
	plan.Range = l.goodRange(0, 0)
	return l
}

// repeat covers with many runs the range that few have found, and goes below it if they meet rarer batches.
func (t *tuner) repeat(ctx context.Context, s shape, plan *Plan, few *line, paths int) *line {
	first, last := few.near()
	low, high := few.trials[max(first-1, 0)].LR, few.trials[min(last+1, len(few.trials)-1)].LR
	if swarmOf(t.task, paths) > 1 { // Swarms see trouble well below where a few runs do.
		low /= 3
	}
	ratio := max(1.02, math.Pow(high/low, 1.0/(minibatch.Width-1)))
	if few.err != nil {
		return few
	}
	l := t.newLine(t.byRuns(ctx, s, paths, func(trials []Trial, paths int) bool {
		const wanted = 0.005
		best := (&line{trials: trials}).best()
		plan.Runs = paths
		return best.StdErr > wanted*best.Loss+few.floor && !best.wild() && paths < 4096 && 2*float64(paths)*t.seriesCost() <= mostRuns
	}), few.top)
	l.add(series(low, ratio, minibatch.Width))
	l.enclose(max(ratio, 1.15))
	l.refine(minibatch.Width/2, 1, 1e-2)
	low, high = l.trials[0].LR, l.trials[len(l.trials)-1].LR
	if swarmOf(t.task, paths) > 1 {
		high = math.Inf(1)
	}
	plan.Trials = slices.DeleteFunc(few.trials, func(trial Trial) bool { return low <= trial.LR && trial.LR <= high })
	return l
}

func (t *tuner) traceRuns(ctx context.Context, plan *Plan) error {
	schedules := Settings{LR: plan.Schedule}
	runs := minibatch.Runs{Lanes: []minibatch.Lane{schedules.lane(plan.Optimizer)}, Records: Spread(t.Steps, 50), Threads: t.settings.Threads}
	if t.task.Loss == nil { // These records share one pass over the data.
		runs.Records = Spread(t.Steps, 8)
	}
	curves := runs.NewCurves()
	err := t.task.Measure(ctx, runs, curves, max(fewRuns, min(plan.Runs, 16)))
	if last := len(runs.Records) - 1; plan.Runs < fewRuns {
		// The one run's losses were taken a little before the end, so they are scaled to meet this one.
		scale := curves[0].Loss[last] / plan.Loss
		for i := 0; i < len(plan.Trials) && scale > 0 && valid.Finite(scale); i++ {
			plan.Trials[i].Loss *= scale
		}
		plan.Loss, plan.StdErr = curves[0].Loss[last], curves[0].StdErr[last]
	}
	plan.Curve.Steps, plan.Curve.Risk, plan.Curve.StdErr, plan.Curve.Runs = runs.Records, curves[0].Loss, curves[0].StdErr, curves[0].Paths
	return err
}
