package simulate

import (
	"context"
	"math"

	"github.com/optcert/optcert/pkg/objective"

	"github.com/optcert/optcert/internal/fault"
)

const (
	// allowedBias is the bias that pilots accept, in standard errors of the real run.
	allowedBias = 0.5
	// allowedError is the relative error that they accept however small those are.
	allowedError = 2e-7
	// windows is the number of stretches of time over which they pool evidence.
	windows   = 4
	maxPilots = 16
)

// refine shortens a plan's steps until a pilot finds no bias that matters.
//
// After a steep start, the bias may lie in the few steps that get halved or in
// the many that do not. One kind is shortened for as long as that helps, and then the other.
func (j *job) refine(ctx context.Context, p plan) (plan, *Estimate, error) {
	inHalved, hoped := true, math.Inf(1)
	for round := range maxPilots {
		if p.steps > maxSteps {
			return p, nil, fault.Input("time %g takes over %g steps of this system; shorten the time", j.Time, float64(maxSteps))
		}
		halved := p
		halved.forced, halved.tightening = 1, 2*p.tightening
		excess, bias, err := j.runPilot(ctx, p, halved, j.order(p))
		if err != nil || excess <= 1 {
			return p, &bias, err
		}
		factor := math.Ceil(min(1.2*math.Pow(excess, 1/j.order(p)), 16))
		if excess > hoped {
			inHalved = !inHalved
		}
		hoped = excess / math.Pow(factor, j.order(p)/2)
		switch {
		case p.steep && inHalved:
			p.tightening *= factor
		case p.steep || round == 0:
			p.steps *= int(factor)
		default: // A bias that outlasts a shorter step lies in the steps that get halved too.
			p.steps, p.tightening = p.steps*int(factor), p.tightening*factor
		}
	}
	return p, nil, fault.Input("no step down to %.3g makes the bias smaller than the standard error; shorten the time, use fewer paths, or set the step", j.Time/float64(p.steps))
}

// order returns the weak order that a plan is sure to have.
func (j *job) order(p plan) float64 {
	if p.integrator == EulerMaruyama || p.integrator == Metropolis || j.gain != nil {
		return 1
	}
	return 2
}

// runPilot runs some paths by a plan and by one with half its step, on the same
// Brownian paths. Given the order of the bias, it returns the largest that it is
// sure of, as a multiple of what is allowed, and that of the last mean of h.
func (j *job) runPilot(ctx context.Context, p, halved plan, order float64) (excess float64, last Estimate, err error) {
	paths := min(max(j.Paths/16, 64), 8192)
	if j.noiseless() {
		paths = 2 // All are the same.
	}
	coarse, err := j.trial(ctx, p, paths)
	if err != nil {
		return 0, last, err
	}
	fine, err := j.trial(ctx, halved, paths)
	if err != nil {
		return 0, last, err
	}
	h, v2 := j.newComparison(order, coarse.h, fine.h), j.newComparison(order, coarse.v2, fine.v2)
	var halfway float64
	for k, n := 0, j.checkpoints(); k <= n; k++ {
		j.report(0, j.Records)
		for _, c := range []*crowd{coarse, fine} {
			if err := c.advanceTo(k * (p.steps / n)); err != nil {
				return 0, last, err
			}
		}
		closesWindow := k > 0 && k*windows/n > (k-1)*windows/n
		last = h.add(closesWindow)
		if v2.add(closesWindow); k == n/2 {
			halfway = h.mean
		}
	}
	// Steps that stay put slow the clock. Halving the step removes too little of
	// that to measure, so it is bounded by the rate at which h still changes.
	slowed := coarse.rejectionRate() * (h.mean - halfway) / math.Ln2
	h.judge(Estimate{Mean: slowed}, 0, h.allowed)
	return max(h.excess, v2.excess), last, nil
}

// A comparison follows one quantity through a pilot.
type comparison struct {
	coarse, fine []float64
	richardson   float64 // Turns the difference of two runs into the coarse one's bias.
	shrink       float64 // Turns the pilot's standard error into the real run's.
	faint        float64 // The share of the peak below which values do not matter.

	bias, pooled                 []float64 // For each path: now, and summed over the window.
	mean, allowed, pooledAllowed float64
	peak, excess                 float64
	ceiling                      float64 // On the peak.
}

func (j *job) newComparison(order float64, coarse, fine []float64) *comparison {
	c := &comparison{
		coarse: coarse, fine: fine, bias: make([]float64, len(fine)), pooled: make([]float64, len(fine)),
		richardson: 1 / (1 - math.Exp2(-order)), faint: 1e-20, ceiling: math.Inf(1),
		shrink: math.Sqrt(float64(len(fine)) / float64(max(j.Paths, fewestPaths))),
	}
	// Without noise, and once a schedule has died away, h decays to its own rounding.
	if j.langevin.Noise.Covariance == 0 || j.gain != nil {
		c.faint = 1e-12
	}
	// Beside the boundary h is huge for an instant, which says nothing of that rounding.
	if _, lqr := j.langevin.Objective.(*objective.LQR); lqr && j.about.Minimum > 0 {
		c.ceiling = j.about.Minimum
	}
	return c
}

// add looks at the present time, and returns the bias there.
func (c *comparison) add(closesWindow bool) Estimate {
	for i, x := range c.fine {
		c.bias[i] = c.richardson * (c.coarse[i] - x)
		c.pooled[i] += c.bias[i]
	}
	value, _ := estimate(c.fine)
	bias, _ := estimate(c.bias)
	if math.IsNaN(bias.StdErr) {
		return bias
	}
	c.mean, c.peak = value.Mean, max(c.peak, min(math.Abs(value.Mean), c.ceiling))
	c.allowed = max(allowedBias*c.shrink*value.StdErr, allowedError*math.Abs(value.Mean), c.faint*c.peak)
	// One time among many needs stronger evidence than one of a few windows.
	c.judge(bias, 5, c.allowed)
	if c.pooledAllowed += c.allowed; closesWindow {
		pooled, _ := estimate(c.pooled)
		c.judge(pooled, 2, c.pooledAllowed)
		clear(c.pooled)
		c.pooledAllowed = 0
	}
	return bias
}

func (c *comparison) judge(bias Estimate, doubt, allowed float64) {
	if sure := math.Abs(bias.Mean) - doubt*bias.StdErr; sure > allowed && allowed > 0 {
		c.excess = max(c.excess, sure/allowed)
	}
}
