package simulate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/result"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

// Integrator names a time-stepping scheme. All but [EulerMaruyama] and
// [Metropolis] halve a path's step, along the same Brownian path, where it is too long.
type Integrator string

// The integrators. The orders are weak ones; state-dependent noise lowers them to 1.
const (
	// Auto is whichever needs fewer steps of Exponential and Heun or, if
	// underdamped, of Harmonic and BAOAB. It is Metropolis for LQR gains that
	// keep meeting the boundary of stability, unless η decays and lets them reach it.
	// It may slow the stiffest modes of a logistic loss: see [Ensemble.SlowedTo].
	Auto Integrator = ""
	// EulerMaruyama is the noisy iteration itself, at a fixed step, and has order 1.
	// It loses the paths that a step throws out of the domain.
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
	// Harmonic is Exponential for underdamped dynamics: the oscillation about the
	// optimum is integrated exactly. It needs a constant Covariance.
	Harmonic Integrator = "harmonic"
)

// The limits of a run.
const (
	maxPaths   = 10_000_000
	maxRecords = 1_000_000
	maxSteps   = 1_000_000_000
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
	// EulerMaruyama takes it exactly, and rounds Time up to whole steps.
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
	Progress result.Progress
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
	case s.Paths < 0 || s.Paths > maxPaths:
		return s, fault.Input("the number of paths is %d; it must be from 1 to %d", s.Paths, maxPaths)
	case s.Records < 0 || s.Records > maxRecords:
		return s, fault.Input("the number of records is %d; it must be from 1 to %d", s.Records, maxRecords)
	case !nonNegative(s.Step):
		return s, fault.Input("the step is %v; it must be positive, or 0 to have it chosen", s.Step)
	case s.Step > 0 && s.Time/s.Step > maxSteps:
		return s, fault.Input("time %g at step %g takes %.3g steps; the limit is %g", s.Time, s.Step, s.Time/s.Step, float64(maxSteps))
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
	if s.Integrator == EulerMaruyama && s.Step > 0 {
		if whole := float64(stepsFor(s.Time, s.Step)) * s.Step; whole > s.Time*(1+1e-12) {
			s.Time = whole
		}
	}
	what := fmt.Sprintf("%d paths of %d variables and %d records", s.Paths, len(m.start), s.Records)
	return s, cmp.Or(s.Integrator.check(m), memory.Budget(0).Afford(s.values(m), what))
}

// values counts the numbers that a run holds at its end.
func (s Settings) values(m *model) float64 {
	const (
		statistics = 12 // For each path: h, |v|², the entry times, and copies to sort.
		series     = 7  // For each record, beside the quantiles: the time, two estimates and two counts.
		growth     = 6  // A series, its copy while it grows, and the cells of its table.
	)
	state, records := float64(len(m.start)), float64(s.Records+1)
	if s.Step > 0 {
		records = min(records, s.Time/s.Step+2)
	}
	return float64(s.Paths)*(2*state+float64(2*m.n+notes+statistics)) +
		records*(float64(s.Keep)*(state+1)+growth*float64(series+len(s.Quantiles)))
}

func (i Integrator) check(m *model) error {
	switch i {
	case Auto, EulerMaruyama:
	case BAOAB:
		if !m.underdamped() {
			return fault.Input("the integrator baoab is for underdamped dynamics; set a damping, or use heun, exponential or euler")
		}
	case Harmonic:
		if !m.oscillates() {
			return fault.Input("the integrator harmonic needs underdamped Langevin dynamics with a constant, positive covariance")
		}
	case Metropolis:
		if !m.reversible() {
			return fault.Input("the integrator metropolis needs overdamped Langevin dynamics with a constant, positive covariance")
		}
	case Heun, Exponential:
		if m.underdamped() {
			return fault.Input("the integrator %s is for overdamped dynamics; use baoab, harmonic or euler", i)
		}
		if i == Exponential && !m.isotropicGradient() {
			return fault.Input("the integrator exponential needs Langevin dynamics without Sigma or G; use heun or euler")
		}
	default:
		return fault.Input("the integrator %q is unknown; use euler, heun, exponential, metropolis, baoab or harmonic", string(i))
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
