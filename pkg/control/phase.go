package control

import (
	"math"
	"math/cmplx"
	"slices"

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
		if !(w >= 0 && w*s.dt <= math.Pi*(1+1e-12)) { // An infinite one gives NaN in continuous time.
			return nil, nil, fault.Input("a frequency is %v, which is out of range; each must be finite, and from 0 to %v", w, math.Pi/s.dt)
		}
	}
	p := newPhaser(f.onAxis(s.dt > 0))
	magnitude, phase = make([]float64, len(frequencies)), make([]float64, len(frequencies))
	for i, w := range frequencies {
		point := w
		if s.dt > 0 {
			point = math.Tan(min(w*s.dt, math.Pi) / 2)
		}
		var ok bool
		if magnitude[i], phase[i], ok = p.quickly(math.Abs(point)); ok {
			continue
		}
		magnitude[i], phase[i] = cmplx.Abs(f.at(offset(w, s.dt)+complex(origin(s.dt > 0), 0))), p.slowly(math.Abs(point))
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
	start, gain  float64
	zeros, poles []section
}

func newPhaser(f factored) phaser {
	p := phaser{gain: math.Abs(f.gain), zeros: arcs(f.zeros, 1), poles: arcs(f.poles, -1)}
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

// quickly returns the magnitude and the phase from one arc tangent, unless a
// product is zero or leaves the range of float64.
func (p *phaser) quickly(w float64) (magnitude, phase float64, ok bool) {
	top, up := turn(p.zeros, w)
	bottom, down := turn(p.poles, w)
	above, below := real(top)*real(top)+imag(top)*imag(top), real(bottom)*real(bottom)+imag(bottom)*imag(bottom)
	ok = 1e-150 < min(above, below) && max(above, below) < 1e150
	return p.gain * math.Sqrt(above/below), p.start + up + down + cmplx.Phase(top*bottom)*degrees, ok
}

// turn multiplies sections at iω. It keeps their product in the right half-plane, by
// half turns whose degrees it returns.
func turn(sections []section, w float64) (product complex128, phase float64) {
	product = 1
	for _, s := range sections {
		factor := complex(s.c-s.a*w*w, s.b*w)
		if real(factor) < 0 {
			phase, factor = phase+math.Copysign(180, s.b), -factor
		}
		side := imag(product)
		if product *= factor; real(product) < 0 {
			phase, product = phase+math.Copysign(180, side), -product
		}
	}
	return product, phase
}

// slowly returns the phase at any frequency, from an arc tangent for each section.
func (p *phaser) slowly(w float64) float64 {
	phase, w := p.start, min(w, 1e150)
	for _, s := range slices.Concat(p.zeros, p.poles) {
		switch re, im := s.c-s.a*w*w, s.b*w; {
		case re != 0 || im != 0:
			phase += math.Copysign(math.Atan2(im, re), s.b) * degrees
		case s.c != 0: // An undamped root has not turned yet at its own frequency.
		case s.b != 0: // Roots at the origin have.
			phase += math.Copysign(90, s.b)
		default:
			phase += math.Copysign(180, s.b)
		}
	}
	return phase
}
