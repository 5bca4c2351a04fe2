package simulate

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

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
	probe                 *probe // Set while a step is being chosen.
}

const (
	// fewestSteps is where the search for a step starts.
	fewestSteps = 100
	// Smaller ensembles get the accuracy of fewestPaths.
	fewestPaths = 256
	probePaths  = 32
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
	if j.Step > 0 {
		p := candidates[0]
		p.steps = stepsFor(j.Time, j.Step)
		if j.Integrator != Auto {
			p.integrator = j.Integrator
		}
		if j.FixedStep {
			p.tolerance = math.Inf(1)
		}
		return p, nil, nil
	}
	var best plan
	budget := int64(math.MaxInt64)
	for _, p := range candidates {
		if best.steps == j.checkpoints() {
			break
		}
		p.probe = &probe{budget: budget}
		steps, err := j.runProbe(ctx, p)
		if errors.Is(err, errOverBudget) {
			continue
		}
		if err != nil {
			return plan{}, nil, err
		}
		if budget = p.probe.tries.Load(); best.steps == 0 || steps < best.steps {
			best, best.steps, best.probe = p, steps, nil
		}
	}
	if j.Integrator == EulerMaruyama {
		best.integrator = EulerMaruyama
	}
	return j.refine(ctx, best)
}

// candidates lists the halving schemes to consider, the preferred one first.
func (j *job) candidates() ([]plan, error) {
	// The relative bias is about the squared tolerance at most, and the relative
	// standard error of a quadratic's mean is √(2/nP).
	p := plan{integrator: Heun, tightening: 1}
	p.tolerance = math.Sqrt(0.7 * math.Sqrt(2/(float64(j.n)*float64(max(j.Paths, fewestPaths)))))
	if j.underdamped() {
		p.integrator = BAOAB
		return []plan{p}, nil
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

// A probe counts the work of a small run in which halving alone sets the step.
type probe struct {
	tries  atomic.Int64
	budget int64
}

var errOverBudget = errors.New("the probe cost more than another scheme's")

func (p *probe) spend() error {
	if p.tries.Add(1) > p.budget {
		return errOverBudget
	}
	return nil
}

// runProbe returns the fewest steps that seldom need halving. Halving must stay
// rare, because a step that is much too long sometimes passes by chance, and
// because changing the step disturbs an underdamped path's energy.
func (j *job) runProbe(ctx context.Context, p plan) (int, error) {
	const rare = 0.08
	p.steps = j.checkpoints()
	unwatched := *j
	unwatched.Level = 0
	c, err := unwatched.newCrowd(ctx, p, probePaths)
	for k := 1; k <= p.steps && err == nil; k++ {
		j.report(0, j.Records)
		err = c.advanceTo(k)
	}
	if err != nil {
		return 0, err
	}
	var time [maxDepth + 1]float64
	total := 0.0
	for depth := range time {
		for _, w := range c.workers {
			if w != nil {
				time[depth] += math.Ldexp(float64(w.accepted[depth]), -depth)
			}
		}
		total += time[depth]
	}
	steps, halved := p.steps, total-time[0]
	for depth := 1; halved > rare*total && steps <= MaxSteps; depth++ {
		steps, halved = 2*steps, halved-time[depth]
	}
	return steps, nil
}
