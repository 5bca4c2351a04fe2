package simulate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
)

// Strong noise takes stiff modes far from the quadratic model, and then even
// exponential steps must resolve them. But they are at equilibrium long before
// anyone looks. For a constant, positive definite M,
//
//	dz = −ηM∇J dt + √(sM) dB
//
// has the same stationary law as for M = I. In the Hessian's eigenbasis, take
// M = min(1, Λ/λ) for a mode that relaxes at the rate λ. That slows it to Λ, and
// changes the law at time t by a share of order 1/Λt, which pilots measure.

const (
	// firstCeiling is Λ at the first try, in relaxations for each checkpoint.
	firstCeiling = 5
	// affordableTries is the work for each checkpoint, over both swarms of a probe,
	// beyond which modes are slowed.
	affordableTries = 128
)

// relaxation returns the rate λ at which each mode of a frame settles. Under
// strong noise that is far below its curvature at the optimum. If h reaches 4s
// within the distance d, the rate is 8ηs/d², both for a parabola and for a wedge.
func (j *job) relaxation(f *frame) []float64 {
	o, level := j.langevin.Objective, 4*j.langevin.Noise.Covariance
	optimum, _ := o.Optimum()
	eta, _ := j.resting()
	point, rates := make([]float64, j.n), slices.Clone(f.rates)
	for i := range rates {
		gap := func(d float64) float64 {
			return o.Gap(floats.AddScaledTo(point, optimum, d, f.axes.Data[i*f.axes.Stride:][:j.n]), nil)
		}
		for ; rates[i] > j.lowestCeiling(); rates[i] *= 0.8 {
			if d := math.Sqrt(2 * eta * level / rates[i]); min(gap(d), gap(-d)) >= 0.8*level {
				break
			}
		}
	}
	return rates
}

// slowed returns the plan with no mode that relaxes faster than the ceiling. The
// axes of its frame are scaled by √M, so the noise is isotropic there too.
func (p plan) slowed(relaxation []float64, ceiling float64) plan {
	f := &frame{axes: p.frame.axes, rates: slices.Clone(p.frame.rates), start: slices.Clone(p.frame.start)}
	f.axes.Data = slices.Clone(f.axes.Data)
	for i, rate := range relaxation {
		if rate > ceiling {
			scale := math.Sqrt(ceiling / rate)
			floats.Scale(scale, f.axes.Data[i*f.axes.Stride:][:f.axes.Cols])
			f.rates[i], f.start[i], f.ceiling = f.rates[i]*scale*scale, f.start[i]/scale, ceiling
		}
	}
	if p.frame = f; p.integrator == Heun {
		clear(f.rates)
	}
	return p
}

func (j *job) lowestCeiling() float64 { return firstCeiling * float64(j.checkpoints()) / j.Time }

// maySlow reports whether a plan has modes worth slowing. The domain must have no
// boundary, and the start no descent, which slowed modes would take too long over.
func (j *job) maySlow(p plan) bool {
	return j.Integrator == Auto && j.reversible() && !j.walledIn() && !j.mayDiffuseOut() &&
		p.frame.rate(j.n-1) > 4*j.lowestCeiling() &&
		j.langevin.Objective.Gap(j.start, nil) <= j.langevin.Noise.Covariance
}

// slowDown raises the ceiling until doubling it makes no difference that matters,
// and then refines the step. The bias that it returns is that of both.
func (j *job) slowDown(ctx context.Context, exponential plan) (plan, *Estimate, error) {
	relaxation, ceiling, heun := j.relaxation(exponential.frame), j.lowestCeiling(), exponential
	heun.integrator = Heun
	for range maxPilots {
		p, err := j.cheapest(ctx, []plan{exponential.slowed(relaxation, ceiling), heun.slowed(relaxation, ceiling)}, math.MaxInt64)
		if err != nil {
			return p, nil, err
		}
		if p.frame.ceiling == 0 || p.steps > maxSteps {
			return j.refine(ctx, p)
		}
		faster := p
		faster.frame, faster.forced = exponential.frame, 1
		faster = faster.slowed(relaxation, 2*ceiling)
		excess, slowing, err := j.runPilot(ctx, p, faster, 1)
		if err != nil {
			return p, nil, err
		}
		if excess <= 1 {
			p, bias, err := j.refine(ctx, p)
			if err != nil {
				return p, nil, err
			}
			return p, &Estimate{Mean: bias.Mean + slowing.Mean, StdErr: math.Hypot(bias.StdErr, slowing.StdErr)}, nil
		}
		ceiling *= min(max(2, excess), 8)
	}
	return plan{}, nil, fault.Input("modes faster than %.3g still matter over time %g; shorten the time, or rescale the variables", ceiling, j.Time)
}
