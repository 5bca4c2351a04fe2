package simulate

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

// Integrator names a time-stepping scheme. [Heun], [Exponential] and [BAOAB]
// halve a path's step, along the same Brownian path, where it is too long.
type Integrator string

// The integrators. The orders are weak ones; state-dependent noise lowers them to 1.
const (
	// Auto is BAOAB for underdamped dynamics, and otherwise whichever of
	// Exponential and Heun needs fewer steps. It is Metropolis for LQR gains that
	// keep meeting the boundary of stability, unless η decays and lets them reach it.
	// It may slow the stiffest modes of a logistic loss: see [Ensemble.SlowedTo].
	Auto Integrator = ""
	// EulerMaruyama has order 1 and a fixed step. It loses the paths that a step
	// throws out of the domain.
	EulerMaruyama Integrator = "euler"
	// Heun is the stochastic trapezoidal predictor-corrector, of order 2.
	Heun Integrator = "heun"
	// Exponential is Heun with the Hessian at the optimum integrated exactly. It
	// has order 2, and is exact for quadratics at any step. It needs overdamped
	// Langevin dynamics with isotropic noise.
	Exponential Integrator = "exponential"
	// Metropolis has order 1 and the exact stationary law at any step. It never
	// loses a path, even one that the diffusion would. It needs overdamped
	// Langevin dynamics with a constant Covariance.
	Metropolis Integrator = "metropolis"
	// BAOAB is the splitting of order 2 for underdamped dynamics.
	BAOAB Integrator = "baoab"
)

// The limits of a run.
const (
	MaxPaths   = 10_000_000
	MaxRecords = 1_000_000
	MaxSteps   = 1_000_000_000
	// maxValues bounds the numbers that a run holds, at 4 GB.
	maxValues = 500_000_000
)

// Settings control a simulation. The zero value works.
type Settings struct {
	// Time is the horizon T. The default is 10.
	Time float64
	// Paths is the size of the ensemble. The default is 1000.
	Paths int
	// Seed selects the noise. Results do not depend on Threads.
	Seed uint64
	// Integrator is the scheme.
	Integrator Integrator
	// Step is the longest step. If it is zero, trial runs choose one whose bias
	// is well below the standard error. A given step is not checked.
	Step float64
	// FixedStep turns off halving for accuracy. A step that leaves the domain
	// is still halved.
	FixedStep bool
	// Records is the number of times after 0 at which results are recorded,
	// evenly spaced and at most one for each step. The default is 100.
	Records int
	// Quantiles lists the probabilities to report. The default is 0.01, 0.1,
	// 0.5, 0.9 and 0.99.
	Quantiles []float64
	// Level, if positive, defines the set h ≤ Level for [Ensemble.Entry].
	Level float64
	// Keep is the number of paths to return in [Ensemble.Kept].
	Keep int
	// Threads is the most threads to use. The default is all cores.
	Threads int
	// Progress, if set, is called on the caller's goroutine. Trial runs report
	// done = 0.
	Progress func(done, total int)
}

// complete checks the settings against a model, and fills in the defaults.
func (s Settings) complete(m *model) (Settings, error) {
	s.Time, s.Paths, s.Records = cmp.Or(s.Time, 10), cmp.Or(s.Paths, 1000), cmp.Or(s.Records, 100)
	if s.Quantiles == nil {
		s.Quantiles = []float64{0.01, 0.1, 0.5, 0.9, 0.99}
	}
	switch {
	case !nonNegative(s.Time) || s.Time < 1e-200:
		return s, fault.Input("the time is %v; it must be finite and at least 1e-200", s.Time)
	case s.Paths < 0 || s.Paths > MaxPaths:
		return s, fault.Input("the number of paths is %d; it must be from 1 to %d", s.Paths, MaxPaths)
	case s.Records < 0 || s.Records > MaxRecords:
		return s, fault.Input("the number of records is %d; it must be from 1 to %d", s.Records, MaxRecords)
	case !nonNegative(s.Step):
		return s, fault.Input("the step is %v; it must be positive, or 0 to have it chosen", s.Step)
	case s.Step > 0 && s.Time/s.Step > MaxSteps:
		return s, fault.Input("time %g at step %g takes %.3g steps; the limit is %g", s.Time, s.Step, s.Time/s.Step, float64(MaxSteps))
	case s.FixedStep && s.Step == 0:
		return s, fault.Input("a fixed step needs a length; set the step")
	case !nonNegative(s.Level):
		return s, fault.Input("the level is %v; it must be positive and finite", s.Level)
	case s.Keep < 0 || s.Keep > s.Paths:
		return s, fault.Input("%d paths cannot be kept; the number must be from 0 to %d", s.Keep, s.Paths)
	case s.Threads < 0:
		return s, fault.Input("the number of threads is %d; it must be positive, or 0 for all cores", s.Threads)
	case slices.ContainsFunc(s.Quantiles, func(p float64) bool { return !(p >= 0 && p <= 1) }):
		return s, fault.Input("the quantiles are %v; each must be from 0 to 1", s.Quantiles)
	}
	values := float64(3*len(m.start)+6) * (float64(s.Paths) + float64(s.Keep)*float64(s.Records)/3)
	if values > maxValues {
		return s, fault.Input("%d paths of %d variables need %.3g GB; the limit is 4 GB, so use fewer paths", s.Paths, len(m.start), values*8e-9)
	}
	return s, cmp.Or(memory.Budget(0).Afford(values, "its paths"), s.Integrator.check(m))
}

func (i Integrator) check(m *model) error {
	switch i {
	case Auto, EulerMaruyama:
	case BAOAB:
		if !m.underdamped() {
			return fault.Input("the integrator baoab is for underdamped dynamics; set a damping, or use heun, exponential or euler")
		}
	case Metropolis:
		if !m.reversible() {
			return fault.Input("the integrator metropolis needs overdamped Langevin dynamics with a constant, positive covariance")
		}
	case Heun, Exponential:
		if m.underdamped() {
			return fault.Input("the integrator %s is for overdamped dynamics; use baoab or euler", i)
		}
		if i == Exponential && !m.isotropicGradient() {
			return fault.Input("the integrator exponential needs Langevin dynamics without Sigma or G; use heun or euler")
		}
	default:
		return fault.Input("the integrator %q is unknown; use euler, heun, exponential, metropolis or baoab", string(i))
	}
	return nil
}

// isotropicGradient reports whether the model keeps its form in any orthonormal basis.
func (m *model) isotropicGradient() bool {
	return m.evaluator != nil && m.gain == nil && m.langevin.Noise.Sigma == nil
}

// stepsFor returns the fewest equal steps of at most the given length. The slack
// keeps 0.3/0.1 from becoming four.
func stepsFor(time, step float64) int { return max(1, int(math.Ceil(time/step*(1-1e-12)))) }
