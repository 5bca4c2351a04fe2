package risk

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certify"
)

// The shares of the moments whose noise the exact recursion may hold back. They cost the
// loss about 1e-4 and 1e-8 of itself, and save nine and seven products in ten.
const searchHeld, finalHeld = 0.05, 1e-5

// The work, in nanoseconds of one core, that decides between engines and sets the number of runs.
const (
	// An exact loss is always worth cheapExact. Near the edge, where the closure errs most, it is worth dearExact.
	cheapExact, dearExact = 3e8, 4e9
	// A series of learning rates gets roughRuns in a survey, and usualRuns in the end. That rises
	// to waryRuns if rare batches are to be feared, and to mostRuns while the error is large.
	roughRuns, usualRuns, waryRuns, mostRuns = 2e7, 2e8, 8e8, 2e9
)

// fewRuns are the fewest whose spread says anything.
const fewRuns = 4

// rough returns the cheapest way to the losses of a shape.
func (t *tuner) rough(ctx context.Context, s shape) func([]Trial) error {
	if t.task != nil {
		return t.byRuns(ctx, s, affordable(roughRuns, t.seriesCost(), 1, 8), nil)
	}
	r := *t.run
	r.closed = r.data != nil && r.sampled()
	return t.byRecursion(ctx, s, &r)
}

// dear reports whether even rough losses take long.
func (t *tuner) dear() bool { return t.task != nil && t.seriesCost() > 2*roughRuns }

// refineRoughly comes near enough to the best learning rate to rank it, or to centre further runs on it.
func (t *tuner) refineRoughly(l *line) {
	if t.dear() {
		l.refine(minibatch.Width, 1, 0.03)
	} else {
		l.refine(minibatch.Width, 2, 3e-3)
	}
}

// byRecursion returns the losses of r's recursion, and remembers them.
func (t *tuner) byRecursion(ctx context.Context, s shape, r *run) func([]Trial) error {
	var known sync.Map
	return func(trials []Trial) error {
		atOnce, each := jobs.Share(r.Threads, len(trials))
		return jobs.Run(ctx, len(trials), atOnce, nil, func(ctx context.Context, i int) error {
			if loss, ok := known.Load(trials[i].LR); ok {
				trials[i].Loss = loss.(float64)
				return nil
			}
			one := *r
			one.Optimizer, one.LR, one.Threads = s.at(trials[i].LR), s.schedule(t.Steps), each
			losses, err := one.recurse(ctx, []int{t.Steps})
			if err == nil {
				trials[i].Loss = losses[0]
				known.Store(trials[i].LR, losses[0])
			}
			return err
		})
	}
}

// seriesCost is that of one run of a series of learning rates.
func (t *tuner) seriesCost() float64 { return float64(t.Steps) * t.task.StepCost(minibatch.Width) }

// byRuns returns the mean losses of so many runs. While more says so of the trials, it doubles their number.
func (t *tuner) byRuns(ctx context.Context, s shape, paths int, more func(trials []Trial, paths int) bool) func([]Trial) error {
	schedules := Settings{LR: s.schedule(t.Steps)}
	return func(trials []Trial) error {
		runs := minibatch.Runs{Records: []int{t.Steps}, Threads: t.settings.Threads}
		for _, trial := range trials {
			runs.Lanes = append(runs.Lanes, schedules.lane(s.at(trial.LR)))
		}
		for curves := runs.NewCurves(); ; paths *= 2 {
			if err := t.task.Measure(ctx, runs, curves, paths); err != nil {
				return err
			}
			for i, c := range curves {
				if trials[i].Loss = c.Loss[0]; paths > 1 {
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

// finish finds the best learning rate of a shape, and all that a plan says of the search.
func (t *tuner) finish(ctx context.Context, s shape) (*Plan, error) {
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
	if s.decay != "" {
		top = round.Nearest(margin*edge, 4)
	}
	var l *line
	if t.task != nil {
		l = t.finishByRuns(ctx, s, plan, top, ceiling)
	} else {
		l = t.finishByRecursion(ctx, s, plan, top, ceiling)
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

// thorough searches a line whose trials are cheap, and sets the plan's range.
func (t *tuner) thorough(try func([]Trial) error, plan *Plan, top float64) *line {
	l := t.scan(try, top, min(top, 2*plan.MaxLR), wideRatio)
	// Modes that still swing at the end give the loss dips, so all that is not far above the best is swept.
	const farAbove, sweep = 2, 1.1
	if first, last := l.around(l.bestAt(), farAbove*l.best().Loss); l.err == nil {
		low, high := l.trials[max(first-1, 0)].LR, l.trials[min(last+1, len(l.trials)-1)].LR
		l.add(between(low, high, min(64, max(minibatch.Width, int(math.Log(high/low)/math.Log(sweep))))))
	}
	l.refine(6, 6, 1e-7)
	plan.Range = l.goodRange(4, 3)
	return l
}

func (t *tuner) finishByRecursion(ctx context.Context, s shape, plan *Plan, top, ceiling float64) *line {
	exact, rough := *t.run, t.rough(ctx, s)
	exact.held, plan.Engine = searchHeld, Exact
	states, product := exact.stepCost()
	if product == 0 {
		return t.thorough(rough, plan, top)
	}
	const products = 80 // A search's run needs about so many, however long it is.
	cost := float64(t.Steps)*states + float64(min(t.Steps, products))*product
	if cost > cheapExact {
		l := t.thorough(rough, plan, min(top, ceiling))
		if cost > dearExact || plan.Range[1] < plan.MaxLR/2 || len(exact.H) > maxRank {
			plan.Engine = Closure
			return l
		}
	}
	return t.corrected(rough, &line{try: t.byRecursion(ctx, s, &exact), top: top}, plan)
}

// corrected searches the closure's losses, scaled to agree with exact ones at the best
// learning rate and at the ends of its range. It repeats that until those stay put.
func (t *tuner) corrected(closure func([]Trial) error, exact *line, plan *Plan) (l *line) {
	const rounds, agreement = 8, 1e-3
	var ratios []Trial
	try := func(trials []Trial) error {
		err := closure(trials)
		for i := range trials {
			trials[i].Loss *= interpolate(ratios, trials[i].LR)
		}
		return err
	}
	for round := 0; ; round++ {
		if l = t.thorough(try, plan, exact.top); l.err != nil || round == rounds {
			break
		}
		// Where the ratio barely changes between the exact losses on both sides, it is known.
		wanted := slices.DeleteFunc([]float64{l.best().LR, plan.Range[1], plan.Range[0]}, func(lr float64) bool { return lr == 0 || variation(ratios, lr) < agreement })
		if !exact.add(wanted) {
			break
		}
		ratios = slices.Clone(exact.trials)
		exact.err = closure(ratios)
		for i, trial := range exact.trials {
			const most = 2 // A loss that blew up would hide all below it.
			ratios[i].Loss = min(most, finiteOrInf(cmp.Or(trial.Loss, 1e-300)/cmp.Or(ratios[i].Loss, 1e-300)))
		}
	}
	l.err = cmp.Or(l.err, exact.err)
	return l
}

// bracket returns the trials on both sides of a learning rate, which are the same beyond the ends.
func bracket(trials []Trial, lr float64) (low, high Trial) {
	i, found := slices.BinarySearchFunc(trials, lr, func(t Trial, lr float64) int { return cmp.Compare(t.LR, lr) })
	if found {
		return trials[i], trials[i]
	}
	return trials[max(i-1, 0)], trials[min(i, len(trials)-1)]
}

// interpolate is linear in the logarithms, and 1 without trials.
func interpolate(trials []Trial, lr float64) float64 {
	if len(trials) == 0 {
		return 1
	}
	low, high := bracket(trials, lr)
	if low == high {
		return low.Loss
	}
	return low.Loss * math.Pow(high.Loss/low.Loss, math.Log(lr/low.LR)/math.Log(high.LR/low.LR))
}

// variation is about the share by which interpolate may err.
func variation(trials []Trial, lr float64) float64 {
	if len(trials) == 0 {
		return math.Inf(1)
	}
	low, high := bracket(trials, lr)
	nearest := min(math.Abs(math.Log(lr/low.LR)), math.Abs(math.Log(lr/high.LR)))
	if low == high {
		return nearest * (0.02 + 10*math.Abs(math.Log(low.Loss)))
	}
	return 2 * nearest * math.Abs(math.Log(high.Loss/low.Loss)/math.Log(high.LR/low.LR))
}

func (t *tuner) finishByRuns(ctx context.Context, s shape, plan *Plan, top, ceiling float64) *line {
	if t.task.Sampling != certify.Shuffled {
		top = min(top, ceiling)
	}
	plan.Engine, plan.Runs = Measured, 1
	work := usualRuns
	if t.task.Wary() {
		work = waryRuns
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
		l.refine(minibatch.Width, 1, 0.04)
	}
	plan.Range = l.goodRange(0, 0)
	return l
}

// repeat covers with many runs the range that few have found, and goes below it if they meet rarer batches.
func (t *tuner) repeat(ctx context.Context, s shape, plan *Plan, few *line, paths int) *line {
	first, last := few.near()
	low, high := few.trials[max(first-1, 0)].LR, few.trials[min(last+1, len(few.trials)-1)].LR
	ratio := max(1.02, math.Pow(high/low, 1.0/(minibatch.Width-1)))
	if few.err != nil {
		return few
	}
	l := &line{top: few.top, start: t.start, try: t.byRuns(ctx, s, paths, func(trials []Trial, paths int) bool {
		const wanted = 0.005
		best := (&line{trials: trials}).best()
		plan.Runs = paths
		return best.StdErr > wanted*best.Loss && paths < 4096 && 2*float64(paths)*t.seriesCost() <= mostRuns
	})}
	l.add(series(low, ratio, minibatch.Width))
	l.enclose(max(ratio, 1.1))
	l.refine(minibatch.Width/2, 1, 1e-2)
	low, high = l.trials[0].LR, l.trials[len(l.trials)-1].LR
	plan.Trials = slices.DeleteFunc(few.trials, func(trial Trial) bool { return low <= trial.LR && trial.LR <= high })
	return l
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
	steps := Spread(t.Steps, 100)
	losses, err := r.recurse(ctx, steps)
	if err == nil {
		plan.Curve.Steps, plan.Curve.Risk, plan.Loss = steps, losses, losses[len(losses)-1]
	}
	return err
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
		plan.Loss, plan.StdErr = curves[0].Loss[last], curves[0].StdErr[last]
	}
	plan.Curve.Steps, plan.Curve.Risk, plan.Curve.StdErr, plan.Curve.Runs = runs.Records, curves[0].Loss, curves[0].StdErr, curves[0].Paths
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
