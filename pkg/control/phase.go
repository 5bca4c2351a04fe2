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
	f, err := s.scalarForm()
	if err != nil {
		return nil, nil, err
	}
	for _, w := range frequencies {
		if w < 0 || w*s.dt > math.Pi*(1+1e-12) {
			return nil, nil, fault.Input("frequency %v is out of range; it must be from 0 to %v", w, math.Pi/s.dt)
		}
	}
	values, err := s.Response(frequencies)
	if err != nil {
		return nil, nil, err
	}
	p := newPhaser(f.onAxis(s.dt > 0))
	magnitude, phase = make([]float64, len(frequencies)), make([]float64, len(frequencies))
	for i, w := range frequencies {
		magnitude[i], phase[i] = cmplx.Abs(values[i]), p.at(w, s.dt)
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

// phaser gives the continuous phase of a continuous system, as a sum over sections.
// At iω each is positive for ω = 0, and then turns by at most half a turn. It turns
// the way of b's sign, even where b is zero.
type phaser struct {
	start    float64
	sections []section
}

func newPhaser(f factored) phaser {
	p := phaser{sections: append(arcs(f.zeros, 1), arcs(f.poles, -1)...)}
	negative := f.gain < 0
	for _, roots := range [][]complex128{f.zeros, f.poles} {
		for _, r := range roots {
			negative = negative != (imag(r) == 0 && real(r) > 0)
		}
	}
	if negative {
		p.start = -180
	}
	return p
}

// arcs turns the roots on the left in the given direction, and the others against it.
func arcs(roots []complex128, direction float64) (list []section) {
	for _, sign := range []float64{direction, -direction} {
		var mirrored []complex128
		for _, r := range roots {
			// Rounding moves a double root on the axis by √eps.
			if right := real(r) > 1e-7*math.Abs(imag(r)); right == (sign != direction) {
				mirrored = append(mirrored, complex(-math.Abs(real(r)), imag(r)))
			}
		}
		for _, s := range sections(mirrored, 0) {
			list = append(list, section{s.a, math.Copysign(s.b, sign), s.c})
		}
	}
	return list
}

const degrees = 180 / math.Pi

func (p *phaser) at(w, dt float64) float64 {
	if dt > 0 {
		w = math.Tan(min(w*dt, math.Pi) / 2)
	}
	w = min(math.Abs(w), 1e150)
	// One arc tangent serves all: their product is kept in the right half-plane, by half turns that are counted.
	phase, product := p.start, complex(1, 0)
	for _, s := range p.sections {
		re, im := s.c-s.a*w*w, s.b*w
		switch size := math.Abs(re) + math.Abs(im); {
		case 1e-300 < size && size < 1e300:
			if re < 0 {
				phase, size = phase+math.Copysign(180, s.b), -size
			}
			side, scale := imag(product), 1/size
			if product *= complex(re*scale, im*scale); real(product) < 0 {
				phase, product = phase+math.Copysign(180, side), -product
			}
		case size != 0:
			phase += math.Copysign(math.Atan2(im, re), s.b) * degrees
		case s.c != 0: // An undamped root has not turned yet at its own frequency.
		case s.b != 0: // Roots at the origin have.
			phase += math.Copysign(90, s.b)
		default:
			phase += math.Copysign(180, s.b)
		}
	}
	return phase + cmplx.Phase(product)*degrees
}
