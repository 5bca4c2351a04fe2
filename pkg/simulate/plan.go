package simulate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
)

// A plan says how to step.
type plan struct {
	integrator Integrator
	frame      *frame // For the exponential integrator.
	steps      int
	forced     int // Halvings that every step gets.
	// A step is halved while its error ratio exceeds tolerance/tightening.
	tolerance, tightening float64
	// steep says that the start needs far shorter steps than the rest, so that a bias is sought in the halvings first.
	steep bool
	probe *probe // Set while a step is being chosen.
}

const (
	// fewestSteps is where the search for a step starts.
	fewestSteps = 100
	// Smaller ensembles get the accuracy of fewestPaths.
	fewestPaths = 256
	probePaths  = 32
	// Paths that leave the domain so often, or in so many intervals, are not just
	// settling from their start.
	manyExits, manyIntervals = 10_000, 8
	// steepness is how much shorter the first step of a steep start is.
	steepness = 16
	// maxFrame is the most variables for which Auto forms the Hessian.
	maxFrame = 500
)

// choosePlan picks the integrator and the step. A probe finds the step that few
// paths need to halve, and pilot runs shorten it until they show no bias.
func (j *job) choosePlan(ctx context.Context) (plan, *Estimate, error) {
	candidates, err := j.candidates()
	if err != nil {
		return plan{}, nil, err
	}
	p := candidates[0]
	if j.Step > 0 {
		if p.steps = stepsFor(j.Time, j.Step); j.FixedStep {
			p.tolerance = math.Inf(1)
		}
		p.integrator = cmp.Or(j.Integrator, p.integrator)
		return p, nil, nil
	}
	if p.integrator == Exponential {
		candidates[0].frame = j.typicalFrame(ctx, p)
	}
	budget := int64(math.MaxInt64)
	if j.maySlow(p) {
		budget = affordableTries * int64(j.checkpoints())
	}
	switch {
	case p.integrator == Harmonic && len(candidates) > 1:
		p, err = j.harmonicOrNot(ctx, candidates)
	case j.Integrator != Metropolis:
		p, err = j.cheapest(ctx, candidates, budget)
	}
	if errors.Is(err, errOverBudget) {
		return j.slowDown(ctx, candidates[0])
	}
	if j.Integrator == Metropolis || errors.Is(err, errWalls) {
		p = plan{integrator: Metropolis, tolerance: candidates[0].tolerance, tightening: 1}
		p.steps, err = j.probeMetropolis(ctx, p)
	}
	if err != nil {
		return plan{}, nil, err
	}
	p.integrator = cmp.Or(j.Integrator, p.integrator)
	return j.refine(ctx, p)
}

// cheapest returns the candidate that needs the fewest steps, or errOverBudget if
// the first one takes more tries than the budget.
func (j *job) cheapest(ctx context.Context, candidates []plan, budget int64) (best plan, err error) {
	for _, p := range candidates {
		p.probe = &probe{budget: budget}
		p.steps, p.steep, err = j.runProbe(ctx, p)
		// Threads race to name the reason why a later candidate fails, so all count alike.
		if best.steps > 0 && err != nil && ctx.Err() == nil {
			continue
		}
		if err != nil {
			return best, err
		}
		if budget, p.probe = p.probe.tries.Load(), nil; best.steps == 0 || p.steps < best.steps {
			best = p
		}
		if best.steps == j.checkpoints() {
			break
		}
	}
	return best, nil
}

// candidates lists the halving schemes to consider, the preferred one first.
func (j *job) candidates() ([]plan, error) {
	// The relative bias is about the squared tolerance at most, and the relative
	// standard error of a quadratic's mean is √(2/nP).
	p := plan{integrator: Heun, tightening: 1}
	p.tolerance = math.Sqrt(0.7 * math.Sqrt(2/(float64(j.n)*float64(max(j.Paths, fewestPaths)))))
	if j.underdamped() {
		return j.underdampedCandidates(p)
	}
	// Entry times need steps that follow the path, which long exponential ones do not.
	if j.Integrator != Exponential && (j.Integrator != Auto || !j.isotropicGradient() || j.Level > 0 || j.n > maxFrame) {
		return []plan{p}, nil
	}
	exponential := p
	exponential.integrator, exponential.frame = Exponential, j.newFrame()
	switch {
	case exponential.frame == nil && j.Integrator == Auto:
		return []plan{p}, nil
	case exponential.frame == nil:
		return nil, fault.Input("the integrator exponential needs a finite Hessian and learning rate at the optimum; use heun")
	case j.Integrator == Auto:
		return []plan{exponential, p}, nil
	}
	return []plan{exponential}, nil
}

// checkpoints returns the number of times at which trial runs look at the paths.
// They include the recorded times, and chosen steps divide them.
func (j *job) checkpoints() int { return (fewestSteps + j.Records - 1) / j.Records * j.Records }

// trial returns a crowd for choosing the step, which has no need of entry times.
func (j *job) trial(ctx context.Context, p plan, paths int) (*crowd, error) {
	unwatched := *j
	unwatched.Level = 0
	return unwatched.newCrowd(ctx, p, paths)
}

// A probe counts the work of a small run in which halving alone sets the step.
type probe struct {
	tries, exits atomic.Int64
	budget       int64
	canReflect   bool // Whether Metropolis steps may take over.
}

// The reasons for which a probe ends early.
var (
	errOverBudget = errors.New("the probe cost more than its budget")
	errWalls      = errors.New("paths keep meeting the boundary of the domain")
)

func (p *probe) spend() error {
	if p.tries.Add(1) > p.budget {
		return errOverBudget
	}
	if p.canReflect && p.exits.Load() > manyExits {
		return errWalls
	}
	return nil
}

// runProbe returns the fewest steps that seldom need halving, and whether the start is steep.
func (j *job) runProbe(ctx context.Context, p plan) (steps int, steep bool, err error) {
	p.steps = j.checkpoints()
	p.probe.canReflect = j.Integrator == Auto && j.Level == 0 && j.reversible() && j.walledIn()
	c, err := j.trial(ctx, p, probePaths)
	for k, intervals := 1, 0; k <= p.steps && err == nil; k++ {
		j.report(0, j.Records)
		before := p.probe.exits.Load()
		if err = c.advanceTo(k); p.probe.exits.Load() > before {
			intervals++
		}
		if err == nil && p.probe.canReflect && intervals >= manyIntervals {
			err = errWalls
		}
	}
	if err != nil {
		return 0, false, err
	}
	steps = c.stepsNeeded()
	return steps, slices.ContainsFunc(c.workers, func(w *worker) bool {
		return w != nil && math.Ldexp(float64(p.steps), w.opening) >= steepness*float64(steps)
	}), nil
}

// stepsNeeded reads a finished probe. Halving must stay rare, because a step that
// is much too long sometimes passes by chance, and because changing the step
// disturbs an underdamped path's energy. Leaving the domain must be rarer
// still: for each rough path that is seen to, about one more leaves and comes
// back within a step, and misses the push that it should have had.
func (c *crowd) stepsNeeded() int {
	const rare = 0.08
	var passed, left [maxDepth + 1]float64 // Shares of the time, by depth.
	whole := float64(probePaths * c.steps)
	for d := range passed {
		passed[d] = math.Ldexp(c.total(func(w *worker) int { return w.passed[d] }), -d) / whole
		left[d] = math.Ldexp(c.total(func(w *worker) int { return w.left[d] }), -d) / whole
	}
	steps, halved := c.steps, floats.Sum(passed[1:])
	for d := 0; steps <= maxSteps; d++ {
		rough := !c.underdamped() || c.langevin.Damping*c.Time > float64(steps)
		if halved <= rare && (!rough || left[d] <= c.tolerance*c.tolerance/4) {
			break
		}
		steps, halved = 2*steps, halved-passed[d+1]
	}
	return steps
}

// total adds up a count that the workers keep.
func (c *crowd) total(count func(*worker) int) (sum float64) {
	for _, w := range c.workers {
		if w != nil {
			sum += float64(count(w))
		}
	}
	return sum
}
