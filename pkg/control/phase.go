package control

import (
	"math"
	"math/cmplx"

	"github.com/optcert/optcert/internal/fault"
)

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
	p := newPhaser(f.onAxis(s.dt > 0))
	magnitude, phase = make([]float64, len(values)), make([]float64, len(values))
	for i, w := range frequencies {
		if w < 0 || w*s.dt > math.Pi*(1+1e-12) {
			return nil, nil, fault.Input("frequency %v is out of range; it must be from 0 to %v", w, math.Pi/s.dt)
		}
		re, im := real(values[i]), imag(values[i])
		if magnitude[i] = math.Sqrt(re*re + im*im); !(1e-150 < magnitude[i] && magnitude[i] < 1e150) {
			magnitude[i] = math.Hypot(re, im)
		}
	}
	p.fill(phase, values, frequencies, s.dt)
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

// at also returns the sum of all the factors' turns, which grows with the frequency.
func (p phaser) at(w, dt float64) (phase, travel float64) {
	if dt > 0 {
		w = math.Tan(min(w*dt, math.Pi) / 2)
	}
	lead, lag := turn(p.lead, w)*degrees, turn(p.lag, w)*degrees
	return p.start + lead - lag, lead + lag
}

const degrees = 180 / math.Pi

// fill sets the phases. Where the factors turn less than 80° in all across a
// stretch of frequencies, the responses' own angles leave no doubt.
func (p phaser) fill(phase []float64, values []complex128, frequencies []float64, dt float64) {
	const stretch = 64
	if n := len(phase); n > 2 && n <= stretch {
		lo, hi := frequencies[0], frequencies[0]
		for _, w := range frequencies {
			if w < lo {
				lo = w
			} else if w > hi {
				hi = w
			}
		}
		base, before := p.at(lo, dt)
		if _, after := p.at(hi, dt); after-before < 80 {
			back := cmplx.Rect(1, -base/degrees)
			for i, v := range values {
				if v *= back; real(v) > 1e-290 && real(v) < 1e290 {
					phase[i] = base + math.Atan(imag(v)/real(v))*degrees
				} else {
					phase[i], _ = p.at(frequencies[i], dt)
				}
			}
			return
		}
	}
	if half := len(phase) / 2; half > 1 {
		p.fill(phase[:half], values[:half], frequencies[:half], dt)
		p.fill(phase[half:], values[half:], frequencies[half:], dt)
		return
	}
	for i, w := range frequencies {
		phase[i], _ = p.at(w, dt)
	}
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
