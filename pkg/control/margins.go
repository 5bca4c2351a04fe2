package control

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/result"
)

// Margins say how far a loop L under negative feedback is from instability. A
// margin with no crossover is +Inf, and its frequency is NaN.
type Margins struct {
	// Stable reports whether the closed loop is stable. If not, the gain and phase
	// margins only measure the distance to the nearest crossing.
	Stable bool
	// Gain is the factor on L that puts a pole on the boundary, and of several the
	// one nearest 1 in decibels. Below 1, it is a fall in gain that does so.
	Gain, GainFrequency float64
	// Phase is the lag in degrees, in (−180, 180], that does the same, and of several the least in size.
	Phase, PhaseFrequency float64
	// Delay is the least delay that destabilizes the loop, in units of time, which
	// need not be a whole number of samples. It is 0 for an unstable loop.
	Delay float64
	// GainCrossovers are where |L| = 1, each with its phase margin. PhaseCrossovers
	// are where L is negative, each with its gain margin. Both ascend in frequency.
	GainCrossovers, PhaseCrossovers []Crossover
}

// Crossover is a frequency, in radians per unit of time, with the margin there.
type Crossover struct{ Frequency, Margin float64 }

// Margins returns the stability margins of the loop s under negative feedback.
//
// Eigenvalues locate the crossovers, and each is then bracketed and refined on the
// response itself. Frequency 0 and the Nyquist or infinite frequency count too. A
// stretch along which L stays real, or |L| stays 1, is not a crossover.
func (s *System) Margins() (*Margins, error) {
	loop, err := s.scalarForm()
	if err != nil {
		return nil, err
	}
	m, axis := &Margins{}, loop.onAxis(s.dt > 0)
	if loop.gain != 0 {
		m.findCrossovers(axis, s.dt)
	}
	m.Gain, m.GainFrequency = least(m.PhaseCrossovers, func(gain float64) float64 { return math.Abs(math.Log(gain)) })
	m.Phase, m.PhaseFrequency = least(m.GainCrossovers, math.Abs)
	if math.Abs(m.Gain-1) > crossingNoise && math.Abs(m.Phase) > crossingNoise*degrees && !loop.hidesUnstableMode(s.dt > 0) {
		if m.Stable, err = axis.stabilizes(); err != nil {
			return nil, err
		}
	}
	if m.Stable && (s.dt > 0 || math.Abs(axis.atInfinity()) < 1) {
		m.Delay = math.Inf(1)
		for _, c := range m.GainCrossovers {
			m.Delay = min(m.Delay, math.Mod(c.Margin+360, 360)*math.Pi/180/c.Frequency)
		}
	}
	return m, nil
}

// hidesUnstableMode reports whether a zero cancels a pole that is not stable.
func (f factored) hidesUnstableMode(discrete bool) bool {
	return slices.ContainsFunc(f.poles, func(p complex128) bool {
		return (f.gain == 0 || slices.Contains(f.zeros, p)) && !allStable([]complex128{p}, discrete)
	})
}

// stabilizes reports whether the continuous loop f is stable when closed. No pole is
// moved to 0 here: a tiny gain on an integrator gives a slow loop, but a stable one.
func (f factored) stabilizes() (bool, error) {
	if f.gain == 0 {
		return true, nil // The open loop's poles have been checked.
	}
	a, lead := newLocus(f, false).matrix(1)
	if !valid.Finite(dense.MaxAbs(a.Data)) {
		return false, fault.Input("the closed loop overflows; its gain %v is too large", f.gain)
	}
	poles, err := eigenvalues(a)
	return lead != 0 && allStable(poles, false), err
}

func least(list []Crossover, size func(float64) float64) (margin, frequency float64) {
	margin, frequency = math.Inf(1), math.NaN()
	for _, c := range list {
		if size(c.Margin) < size(margin) {
			margin, frequency = c.Margin, c.Frequency
		}
	}
	return margin, frequency
}

func (f factored) atInfinity() float64 {
	switch {
	case len(f.zeros) < len(f.poles):
		return 0
	case len(f.zeros) > len(f.poles):
		return math.Inf(1)
	}
	return f.gain
}

// Describe says whether the closed loop is stable, and gives the three margins.
func (m *Margins) Describe() result.Description {
	if m == nil {
		return result.Description{Headline: "no margins"}
	}
	d := result.Description{Headline: "The closed loop is stable.", Values: result.Values{
		"stable": m.Stable, "delay_margin": m.Delay,
		"gain_margin": m.Gain, "gain_margin_frequency": m.GainFrequency, "phase_margin": m.Phase, "phase_margin_frequency": m.PhaseFrequency,
	}}
	if !m.Stable {
		d.Headline, d.Tone = "The closed loop is unstable.", result.Failed
	}
	say := func(name string, margin float64, format string, args ...any) {
		if math.IsInf(margin, 0) {
			format, args = "infinite", nil
		}
		d.Say(name, "margin "+format, args...)
	}
	say("gain", m.Gain, "%.6g (%.4g dB) at frequency %.6g", m.Gain, 20*math.Log10(m.Gain), m.GainFrequency)
	say("phase", m.Phase, "%.6g° at frequency %.6g", m.Phase, m.PhaseFrequency)
	say("delay", m.Delay, "%.6g", m.Delay)
	return d
}

// String is the description as text.
func (m *Margins) String() string { return m.Describe().String() }
