package control

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/schur"
)

// at evaluates f at any point, slowly and without needless overflow.
func (f factored) at(s complex128) complex128 {
	value, order := complex(f.gain, 0), 0 // Zeros at s, less poles there.
	for i := range max(len(f.zeros), len(f.poles)) {
		if i < len(f.zeros) && f.zeros[i] == s {
			order++
		} else if i < len(f.zeros) {
			value *= s - f.zeros[i]
		}
		if i < len(f.poles) && f.poles[i] == s {
			order--
		} else if i < len(f.poles) {
			value /= s - f.poles[i]
		}
	}
	switch {
	case order > 0 || f.gain == 0:
		return 0
	case order < 0:
		return cmplx.Inf()
	}
	return value
}

// At is the transfer function at a point s, or z in discrete time. It is infinite at a pole.
func (s *System) At(point complex128) (complex128, error) {
	f, err := s.scalarForm()
	if err == nil && !isFinite(taxicab(point)) {
		err = fault.Input("the point is %v; it must be finite", point)
	}
	if err != nil {
		return 0, err
	}
	return f.at(point), nil
}

// Response is the frequency response of a system with one input and one output:
// G(iω), or G(exp(iω·dt)). Frequencies are in radians per unit of time.
func (s *System) Response(frequencies []float64) ([]complex128, error) {
	f, err := s.scalarForm()
	if err != nil {
		return nil, err
	}
	if size := schur.MaxAbs(frequencies); !isFinite(size * max(1, s.dt)) {
		return nil, fault.Input("a frequency is %v; each must be finite", size)
	}
	shift := origin(s.dt > 0)
	p := newProduct(f, shift)
	values := make([]complex128, len(frequencies))
	for i, w := range frequencies {
		x := complex(0, w)
		if s.dt > 0 { // z − 1, without cancellation.
			sin, cos := math.Sincos(w * s.dt / 2)
			x = complex(-2*sin*sin, 2*sin*cos)
		}
		var ok bool
		if values[i], ok = p.at(x); !ok {
			values[i] = f.at(x + complex(shift, 0))
		}
	}
	return values, nil
}

// product evaluates a factored system quickly, two roots at a time.
type product struct {
	gain          float64
	tops, bottoms []section
}

func newProduct(f factored, shift float64) product {
	return product{f.gain, sections(f.zeros, shift), sections(f.poles, shift)}
}

// at reports false if the numerator or the denominator left the safe range.
func (p product) at(x complex128) (complex128, bool) {
	square := x * x
	num, den := multiply(p.tops, x, square), multiply(p.bottoms, x, square)
	top, bottom := taxicab(num), real(den)*real(den)+imag(den)*imag(den)
	ratio, scale := num*cmplx.Conj(den), 1/bottom
	return complex(real(ratio)*scale*p.gain, imag(ratio)*scale*p.gain), 1e-140 < top && top < 1e140 && 1e-280 < bottom && bottom < 1e280
}

func multiply(list []section, x, square complex128) complex128 {
	value := complex(1, 0)
	for _, s := range list {
		value *= complex(s.a*real(square)+s.b*real(x)+s.c, s.a*imag(square)+s.b*imag(x))
	}
	return value
}

// Bode returns the magnitude (not in decibels) and the phase in degrees, at
// frequencies from 0 to the Nyquist frequency π/dt, in any order.
//
// The phase comes from the poles and zeros, so it does not depend on the other
// frequencies. It starts at −90° for each integrator and +90° for each
// differentiator, less 180° if the low-frequency gain is negative, and is
// continuous from there. An undamped root counts as slightly damped.
func (s *System) Bode(frequencies []float64) (magnitude, phase []float64, err error) {
	values, err := s.Response(frequencies)
	if err != nil {
		return nil, nil, err
	}
	f, _ := s.factors()
	angle := newPhaser(f.onAxis(s.dt > 0))
	magnitude, phase = make([]float64, len(values)), make([]float64, len(values))
	for i, w := range frequencies {
		if w < 0 || w*s.dt > math.Pi*(1+1e-12) {
			return nil, nil, fault.Input("frequency %v is out of range; it must be from 0 to %v", w, math.Pi/s.dt)
		}
		if s.dt > 0 {
			w = math.Tan(min(w*s.dt, math.Pi) / 2)
		}
		magnitude[i], phase[i] = cmplx.Abs(values[i]), angle.at(w)
	}
	return magnitude, phase, nil
}

// onAxis returns a continuous system with the same response. A discrete one gets
// z = (1 + s)/(1 − s), which takes the frequency ω to tan(ω·dt/2).
func (f factored) onAxis(discrete bool) factored {
	if !discrete {
		return f
	}
	// z − r = (1 + r)(s − (r − 1)/(r + 1))/(1 − s), and z + 1 = 2/(1 − s).
	move := func(roots []complex128, ones int) (moved []complex128, scale float64) {
		moved, scale = make([]complex128, 0, len(roots)+max(0, ones)), 1
		for _, r := range roots {
			switch w := (r - 1) / (r + 1); {
			case r == -1:
				scale *= 2
			case imag(r) == 0:
				moved, scale = append(moved, complex(real(w), 0)), scale*(1+real(r))
			case imag(r) > 0:
				moved, scale = append(moved, w, cmplx.Conj(w)), scale*real((1+r)*cmplx.Conj(1+r))
			}
		}
		for range ones {
			moved, scale = append(moved, 1), -scale
		}
		return moved, scale
	}
	zeros, top := move(f.zeros, len(f.poles)-len(f.zeros))
	poles, bottom := move(f.poles, len(f.zeros)-len(f.poles))
	return factored{zeros, poles, f.gain * top / bottom}
}

// phaser gives the continuous phase of a continuous system. Each factor is scaled
// to be positive at frequency 0, and then turns one way by less than 180°.
type phaser struct {
	start     float64
	lead, lag []section
}

func newPhaser(f factored) phaser {
	var p phaser
	negative := f.gain < 0
	for side, roots := range [][]complex128{f.zeros, f.poles} {
		for _, r := range roots {
			re, im := real(r), imag(r)
			s := section{0, 1, math.Abs(re)}
			switch {
			case r == 0:
				p.start += 90 * float64(1-2*side)
				continue
			case im < 0:
				continue
			case im > 0:
				s = section{1, 2 * math.Abs(re), re*re + im*im}
			case re > 0:
				negative = !negative
			}
			// Rounding moves a double root on the axis by √eps.
			if right := re > 1e-7*im; right == (side == 1) {
				p.lead = append(p.lead, s)
			} else {
				p.lag = append(p.lag, s)
			}
		}
	}
	if negative {
		p.start -= 180
	}
	return p
}

func (p phaser) at(w float64) float64 {
	return p.start + (turn(p.lead, w)-turn(p.lag, w))*180/math.Pi
}

// turn sums the angles of sections at iw with one arctangent: it multiplies them,
// and takes out half a turn whenever the product leaves the upper half-plane.
func turn(list []section, w float64) float64 {
	value, halves := complex(1, 0), 0.0
	for _, s := range list {
		factor := complex(s.c-s.a*w*w, s.b*w)
		if imag(factor) == 0 {
			if real(factor) < 0 {
				halves++
			}
			continue
		}
		if value *= factor; imag(value) < 0 {
			value, halves = -value, halves+1
		}
		if size := taxicab(value); size < 1e-50 || size > 1e50 {
			value = complex(real(value)/size, imag(value)/size)
		}
	}
	return halves*math.Pi + math.Atan2(math.Abs(imag(value)), real(value))
}

// Frequencies returns about n frequencies for a plot: evenly spaced in the
// logarithm past every pole, zero and crossover, with more at each resonance.
func (s *System) Frequencies(n int) ([]float64, error) {
	if n < 2 || n > 10_000_000 {
		return nil, fault.Input("%d frequencies were asked for; the number must be from 2 to 10,000,000", n)
	}
	m, err := s.Margins()
	if err != nil {
		return nil, err
	}
	f, _ := s.factors()
	var features, list []float64
	for _, c := range slices.Concat(m.GainCrossovers, m.PhaseCrossovers) {
		features = append(features, c.Frequency)
	}
	for _, r := range slices.Concat(f.zeros, f.poles) {
		if s.dt > 0 {
			r = cmplx.Log(r) / complex(s.dt, 0)
		}
		features = append(features, cmplx.Abs(r))
		if width := max(math.Abs(real(r)), 1e-4*imag(r)); width < imag(r)/10 {
			for i := range 40 { // A resonance traces a circle, which these steps divide evenly.
				list = append(list, imag(r)+width*math.Tan((float64(i)-19.5)*math.Pi/41))
			}
		}
	}
	if features = slices.DeleteFunc(features, func(w float64) bool { return !(w > 0) || math.IsInf(w, 0) }); len(features) == 0 {
		features = []float64{1}
	}
	lo, hi := slices.Min(features)/30, slices.Max(features)*30
	if s.dt > 0 {
		hi = math.Pi / s.dt
		lo = min(lo, hi/100)
	}
	list = slices.DeleteFunc(list, func(w float64) bool { return w <= lo || w >= hi })
	for i := range n - 1 {
		list = append(list, lo*math.Pow(hi/lo, float64(i)/float64(n-1)))
	}
	slices.Sort(list)
	return slices.Compact(append(list, hi)), nil
}
