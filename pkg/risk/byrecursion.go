package risk

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/jobs"
)

// The shares of the moments whose noise the exact recursion may hold back. They cost the
// loss about 1e-4 and 1e-8 of itself, and save nine and seven products in ten.
const searchHeld, finalHeld = 0.05, 1e-5

// An exact loss is always worth cheapExact nanoseconds of one core. It is worth dearExact
// for the winning shape, where the closure is in doubt.
const cheapExact, dearExact = 3e8, 1.2e10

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

// thorough searches a line of recursions, and sets the plan's range.
func (t *tuner) thorough(try func([]Trial) error, plan *Plan, top float64) *line {
	l := t.scan(try, top, min(top, 2*plan.MaxLR), wideRatio)
	if t.dear() {
		l.refine(2, 12, 1e-4)
		plan.Range = l.goodRange(1, 3)
		return l
	}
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

// exactCost is that of one exact loss in a search. It is 0 where the rough losses are exact.
func (t *tuner) exactCost() float64 {
	const products = 80 // A run needs about so many, however long it is.
	switch states, product := t.run.stepCost(); {
	case product == 0:
		return 0
	case len(t.run.H) > maxRank:
		return math.Inf(1)
	default:
		return float64(t.Steps)*states + float64(min(t.Steps, products))*product
	}
}

// finishByRecursion corrects the closure by exact losses, if one costs at most the given work.
func (t *tuner) finishByRecursion(ctx context.Context, s shape, plan *Plan, top, ceiling, work float64) *line {
	exact, rough := *t.run, t.rough(ctx, s)
	exact.held, plan.Engine = searchHeld, Exact
	switch cost := t.exactCost(); {
	case cost == 0:
		return t.thorough(rough, plan, top)
	case cost <= work:
		return t.corrected(rough, &line{try: t.byRecursion(ctx, s, &exact), top: top}, plan)
	}
	plan.Engine = Closure
	return t.thorough(rough, plan, min(top, ceiling))
}

// doubted reports whether a plan comes near an edge that the closure does not see. That edge
// is set by a few long rows, each of which feeds its own noise.
func (t *tuner) doubted(ctx context.Context, plan *Plan) (bool, error) {
	const beyond, steps, blownUp = 1.15, 4000, 10
	if plan.Engine != Closure || plan.Optimizer.LR < plan.MaxLR/2 {
		return false, nil
	}
	r := *t.run
	r.Optimizer, r.closed = plan.Optimizer, true
	losses, err := r.withLR(beyond*plan.MaxLR).recurse(ctx, []int{steps})
	return err == nil && losses[0] < blownUp*t.start, err
}

// corrected searches the closure's losses, scaled to agree with exact ones at the best
// learning rate and at the ends of its range. It repeats that until those stay put.
func (t *tuner) corrected(closure func([]Trial) error, exact *line, plan *Plan) (l *line) {
	rounds, agreement, dear := 8, 1e-3, t.exactCost() > cheapExact
	if dear {
		rounds, agreement = 3, 1e-2
	}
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
		wanted := []float64{l.best().LR, plan.Range[1], plan.Range[0]}
		if dear && round == 0 { // The closure's own choice is beyond the edge.
			wanted = []float64{0.7 * plan.MaxLR, 0.9 * plan.MaxLR}
		} else if dear {
			wanted = wanted[:1]
		}
		// Where the ratio barely changes between the exact losses on both sides, it is known.
		if !exact.add(slices.DeleteFunc(wanted, func(lr float64) bool { return lr == 0 || variation(ratios, lr) < agreement })) {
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
