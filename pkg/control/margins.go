package control

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/search"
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
	poles, err := eigenvalues(context.Background(), a)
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

// crossingNoise is the size below which the sign of |L| − 1, or of L's sine, means nothing.
const crossingNoise = 1e-13

func (m *Margins) findCrossovers(f factored, dt float64) {
	p := newProduct(f, 0)
	at := func(w float64) complex128 { return p.at(complex(0, w)) }
	frequency := func(w float64) float64 {
		if dt > 0 {
			return 2 * math.Atan(w) / dt
		}
		return w
	}
	end := func(w, value float64) {
		if value < 0 && valid.Finite(1/value) && valid.Finite(value) {
			m.PhaseCrossovers = append(m.PhaseCrossovers, Crossover{frequency(w), -1 / value})
		}
		if math.Abs(value+1) <= crossingNoise {
			m.GainCrossovers = append(m.GainCrossovers, Crossover{frequency(w), 0})
		}
	}
	grid := f.brackets()
	values := make([]complex128, len(grid))
	for i, w := range grid {
		values[i] = at(w)
	}
	end(0, real(f.at(0)))
	for _, w := range crossings(grid, values, at, gainError) {
		margin := cmplx.Phase(-at(w)) * 180 / math.Pi
		if margin == -180 {
			margin = 180
		}
		m.GainCrossovers = append(m.GainCrossovers, Crossover{frequency(w), margin})
	}
	for _, w := range crossings(grid, values, at, phaseError) {
		// At an undamped root the phase jumps, and L passes through 0 or infinity.
		undamped := func(r complex128) bool { return taxicab(r-complex(0, w)) <= 1e-7*w && math.Abs(real(r)) <= 1e-7*w }
		if v := at(w); real(v) < 0 && !slices.ContainsFunc(f.poles, undamped) && !slices.ContainsFunc(f.zeros, undamped) {
			m.PhaseCrossovers = append(m.PhaseCrossovers, Crossover{frequency(w), 1 / cmplx.Abs(v)})
		}
	}
	end(math.Inf(1), f.atInfinity())
}

// gainError has the sign of |v| − 1, and is bounded.
func gainError(v complex128) float64 { return 1 - 2/(1+real(v)*real(v)+imag(v)*imag(v)) }

// phaseError has the sign of v's imaginary part, and is bounded.
func phaseError(v complex128) float64 { return imag(v) / taxicab(v) }

// crossings returns a root of measure(at(w)) for each change of sign along the grid,
// and two for each dip that turns out to reach across 0.
func crossings(grid []float64, values []complex128, at func(float64) complex128, measure func(complex128) float64) (roots []float64) {
	f := func(w float64) float64 { return measure(at(w)) }
	var before, last sample
	for i, w := range grid {
		next := sample{w, measure(values[i])}
		if !(math.Abs(next.y) > crossingNoise) {
			continue
		}
		if next.y*last.y < 0 {
			roots = append(roots, refineRoot(f, last.w, next.w, last.y, next.y))
		} else if before.y/last.y > 1 && next.y/last.y >= 1 {
			if deep, ok := descend(f, before, last, next); ok {
				roots = append(roots, refineRoot(f, before.w, deep.w, before.y, deep.y), refineRoot(f, deep.w, next.w, deep.y, next.y))
				last = sample{}
			}
		}
		before, last = last, next
	}
	return roots
}

type sample struct{ w, y float64 }

// descend searches a dip of |f| by golden sections for a point of the other sign.
// It gives up once the dip is shallow beside its distance from 0.
func descend(f func(float64) float64, left, low, right sample) (sample, bool) {
	for step := 0; step < 60 && (step < 4 || max(left.y/low.y, right.y/low.y) > 1.1); step++ {
		near, far := &left, &right
		if low.w/left.w > right.w/low.w {
			near, far = far, near
		}
		w := low.w * math.Pow(far.w/low.w, 0.382)
		switch probe := (sample{w, f(w)}); {
		case probe.y*low.y < 0:
			return probe, math.Abs(probe.y) > crossingNoise
		case probe.y/low.y < 1:
			*near, low = low, probe
		default:
			*far = probe
		}
	}
	return low, false
}

// refineRoot narrows the bracket 0 < a < b, by geometric bisection while it is wide.
func refineRoot(f func(float64) float64, a, b, fa, fb float64) float64 {
	sign := math.Copysign(1, fa)
	for bracket := search.NewBracket(a, b, sign*fa, sign*fb); ; {
		x := bracket.Next()
		if bracket.Hi > 4*bracket.Lo {
			x = math.Sqrt(bracket.Lo) * math.Sqrt(bracket.Hi)
		}
		fx := f(x)
		if !(math.Abs(fx) > schur.Eps && bracket.Hi-bracket.Lo > 4*schur.Eps*x) {
			return x
		}
		bracket.Narrow(x, sign*fx)
	}
}

// brackets returns ascending frequencies that separate the crossovers of a continuous loop.
//
// Both kinds are roots in x = ω². |L|² is Π(x + zeros²)/Π(x + poles²) times gain², and
// Im L(iω) = −ω·C(xI + A²)⁻¹B. Squaring blurs roots far below the largest, so
// the loop's own corners and asymptotes are added.
func (f factored) brackets() []float64 {
	marks := make([]float64, 0, 6*(len(f.zeros)+len(f.poles))+8)
	hint := func(a blas64.General) {
		roots, _ := eigenvalues(context.Background(), a) // Without them, the corners still serve.
		for _, x := range roots {
			if real(x) > 0 && imag(x) >= 0 {
				marks = append(marks, math.Sqrt(real(x)))
			}
		}
	}
	squared, low, slope := factored{gain: f.gain * f.gain}, math.Log(math.Abs(f.gain)), 0.0
	for side, roots := range [][]complex128{f.zeros, f.poles} {
		squares, sign := make([]complex128, len(roots)), float64(1-2*side)
		for i, r := range roots {
			squares[i] = -r * r
			if r == 0 {
				slope += sign
				continue
			}
			size := cmplx.Abs(r)
			if low += sign * math.Log(size); imag(r) >= 0 {
				marks = append(marks, size)
			}
			if width := max(math.Abs(real(r)), 1e-10*size); width < imag(r)/10 {
				marks = append(marks, imag(r)-width, imag(r)+width)
			}
		}
		squared.zeros, squared.poles = squared.poles, squares
	}
	a, _ := newLocus(squared, false).matrix(-1)
	hint(a)
	if s := newLocus(f, false).states; s.a.Rows > 1 {
		e := engineFor(s.a.Rows)
		defer e.Close()
		s.a, s.d = plusProduct(e, dense.New(s.a.Rows, s.a.Rows), -1, s.a, s.a), dense.New(1, 1)
		a, _, _ = s.zeroDynamics(0)
		hint(a)
	}
	marks = append(marks, 1, math.Exp(-low/slope), math.Pow(math.Abs(f.gain), 1/float64(len(f.poles)-len(f.zeros))))
	marks = slices.DeleteFunc(marks, func(w float64) bool { return !(1e-290 < w && w < 1e290) })
	slices.Sort(marks)
	marks = slices.Compact(marks)
	grid := append(make([]float64, 0, 2*len(marks)+3), marks[0]/1e6, marks[0]/3)
	for i, w := range marks {
		next := 9 * w
		if i+1 < len(marks) {
			next = marks[i+1]
		}
		grid = append(grid, w, math.Sqrt(w)*math.Sqrt(next))
	}
	return append(grid, 1e6*marks[len(marks)-1])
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
