package stability

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/internal/dynamics/batch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

const (
	groups = 4 // Of chains. It is fixed, so that threads change nothing.
	// Between tunings of τ and of the proposal, each chain takes this many steps.
	tuningSteps = 8
	// Rounds double in length, from the first number of steps to the last.
	firstRound, lastRound = 64, 1 << 14
	// The rounds end at this relative standard error, or at four times it from the long round on.
	wantedError, longRound = 0.005, 1 << 11
	// wantedAcceptance is that of Roberts and Rosenthal (1998) for such proposals, 0.574,
	// raised for the short ones.
	wantedAcceptance = 0.65
	// maxMeasured is the most variables, for a Hessian that is quick to decompose.
	maxMeasured = 2000
)

// A sampler runs Markov chains on the stationary law of the diffusion.
type sampler struct {
	gibbs
	engine *kernel.Engine
	groups [groups]*chainGroup
}

// A reading is what the chains showed at one τ. The errors come from the spread
// between chains, which allows for the correlation along each.
type reading struct {
	mean, meanError     float64 // Of h.
	virial, virialError float64
	response            float64 // The derivative of log mean in log τ.
	acceptance          float64
}

// measure returns the s at which the stationary mean of h is the target, with its
// standard error. Each round tunes τ and then reads the mean at a fixed τ. The
// answer needs two rounds that agree, and the virial identity to hold.
func measure(ctx context.Context, o objective.Objective, d Dynamics, s Settings) (covariance, stdErr float64, err error) {
	c, err := newSampler(o, d, s)
	if err != nil {
		return 0, 0, err
	}
	defer c.engine.Close()
	var before, beforeError float64
	for steps := firstRound; steps <= lastRound; steps *= 2 {
		for done := 0; done < steps/2 && ctx.Err() == nil; done += tuningSteps {
			// The gain falls, so that τ settles where the mean over the round is the target.
			r, gain := c.read(ctx, tuningSteps), 1/(2+float64(done)/(2*tuningSteps))
			c.tau *= math.Exp(gain * min(max(1-r.mean/s.Target, -1), 1))
			c.pull = min(c.pull*math.Exp(8*gain*(r.acceptance-wantedAcceptance)), 1)
		}
		r := c.read(ctx, steps)
		if s.Progress != nil {
			s.Progress(steps, 0)
		}
		if err := ctx.Err(); err != nil {
			return 0, 0, err
		}
		miss := math.Log(s.Target/r.mean) / r.response
		covariance = 2 * d.friction() * c.tau * math.Exp(miss)
		stdErr = covariance * r.meanError / r.mean / r.response
		settled := math.Abs(covariance-before) < 2.5*math.Hypot(stdErr, beforeError) &&
			math.Abs(r.virial-float64(o.Dim())) < 4*r.virialError && math.Abs(miss) < 0.1 // So the correction is of first order.
		if relative := stdErr / covariance; settled && (relative < wantedError || steps >= longRound && relative < 4*wantedError || steps == lastRound) {
			return covariance, stdErr, nil
		}
		before, beforeError = covariance, stdErr
	}
	return 0, 0, fault.Input("samples of the stationary law did not settle at the target %g; J is too far from quadratic there, or the target is below its rounding", s.Target)
}

func newSampler(o objective.Objective, d Dynamics, s Settings) (*sampler, error) {
	n := o.Dim()
	switch _, power := d.rate().Growth(); {
	case d.Tuned || d.NoiseGain != nil:
		return nil, fault.Input("the tolerance is measured from the stationary law, which has a formula only for G = I, and not for tuned dynamics")
	case power < 0:
		return nil, fault.Input("the tolerance is measured from the stationary law, which need not exist when the learning rate %v fades", d.Rate)
	case n > maxMeasured:
		return nil, fault.Input("the objective has %d variables; the tolerance is measured for at most %d", n, maxMeasured)
	}
	c := &sampler{gibbs: gibbs{dynamics: d, tau: 2 * d.rate().Integral(s.Target) / float64(n), pull: 1}}
	c.optimum, _ = o.Optimum()
	values := make([]float64, n)
	if hessian := o.Hessian(c.optimum); hessian != nil {
		c.axes = mat.DenseCopyOf(hessian).RawMatrix()
	}
	if c.axes.Data == nil || !kernel.New(1).SymEigen(c.axes, values, true) || !(values[0] > 0) {
		return nil, fault.Input("measuring the tolerance needs a Hessian at the optimum that is positive definite in float64; rescale the variables")
	}
	for i, value := range values {
		axis := c.axes.Data[i*n:][:n]
		kernel.Scale(math.Sqrt(2*s.Target/(float64(n)*value)), axis, axis)
	}
	if err := batch.Afford(o); err != nil {
		return nil, err
	}
	c.engine = kernel.New(s.Threads)
	evaluator, seeds := batch.Compile(o), rand.New(rand.NewPCG(s.Seed, 0x6d656173757265))
	for i := range c.groups {
		own := kernel.New(1)
		c.groups[i] = newChainGroup(&c.gibbs, own, evaluator(own), rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())))
	}
	return c, nil
}

// read moves all chains by so many steps.
func (c *sampler) read(ctx context.Context, steps int) (r reading) {
	c.engine.For(groups, func(e *kernel.Engine, i int) {
		g := c.groups[i]
		g.tally, g.accepted = [lanes]tally{}, 0
		for k := 0; k < steps && ctx.Err() == nil; k++ {
			g.step(&c.gibbs, e)
		}
	})
	const chains = groups * lanes
	var means, virials []float64
	var energy, product float64
	count := float64(steps)
	for _, g := range c.groups {
		r.acceptance += g.accepted / count / chains
		for _, t := range g.tally {
			means, virials = append(means, t.h/count), append(virials, t.virial/count)
			energy, product = energy+t.energy/count/chains, product+t.product/count/chains
		}
	}
	r.mean, r.meanError = stat.MeanStdDev(means, nil)
	r.virial, r.virialError = stat.MeanStdDev(virials, nil)
	r.meanError, r.virialError = stat.StdErr(r.meanError, chains), stat.StdErr(r.virialError, chains)
	r.response = product/r.mean - energy // Cov(h, U/τ)/mean.
	return r
}
