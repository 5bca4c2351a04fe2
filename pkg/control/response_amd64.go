//go:build !purego

package control

import (
	"math"

	"golang.org/x/sys/cpu"
)

// constants are the numbers that the assembly reads.
type constants struct {
	halfStep, one, minusTwo, least, most float64
	// widest is just below (π/2)².
	widest                      float64
	sign, tanEighth, eighthTurn float64
	halfTurn                    float64
	// taylor has the coefficients of sin(h)/h and cos(h) in h², in pairs, from the highest power down.
	taylor [24]float64
	// arctan is Chebyshev's fit of atan(t)/t in t², in degrees, for |t| ≤ tan(π/8).
	arctan [11]float64
}

func newConstants(dt float64) constants {
	c := constants{
		halfStep: dt / 2, one: 1, minusTwo: -2, least: 1e-280, most: 1e280, widest: 2.4674,
		sign: math.Copysign(0, -1), tanEighth: math.Sqrt2 - 1, eighthTurn: 45, halfTurn: 180,
		arctan: [...]float64{
			1.2108208402048346, -2.491130501368252, 3.2591425222293617, -3.8045658593153537,
			4.406017886690659, -5.208629232142075, 6.3661948958275225, -8.185111298932718,
			11.459155901959637, -19.098593171024632, 57.295779513082316,
		},
	}
	for k, term := 0, 1.0; dt > 0 && k < 12; k++ {
		c.taylor[23-2*k] = term
		term /= float64(2*k + 1)
		c.taylor[22-2*k] = term
		term /= -float64(2*k + 2)
	}
	return c
}

// vectorPart is how many of n values the assembly takes, four at a time.
func vectorPart(n int) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return 0
	}
	return n &^ 3
}

// fill computes the values before index done. From index first on, it may leave
// NaN where a product left the safe range or the frequency is not below Nyquist's.
func (p *product) fill(values []complex128, frequencies []float64, dt float64) (first, done int) {
	done = vectorPart(len(values))
	if c := newConstants(dt); done > 0 && respondAVX2(values, frequencies[:done], p, &c, dt > 0) {
		return done, done
	}
	return 0, done
}

// fill is like the product's, with NaN in the magnitude, also for a negative frequency.
func (p *phaser) fill(magnitude, phase, frequencies []float64, dt float64) (first, done int) {
	if 1e-100 < p.gain && p.gain < 1e100 {
		done = vectorPart(len(phase))
	}
	if c := newConstants(dt); done > 0 && bodeAVX2(magnitude, phase, frequencies[:done], p, &c, dt > 0) {
		return done, done
	}
	return 0, done
}

// respondAVX2 reports whether it left no NaN.
//
//go:noescape
func respondAVX2(values []complex128, frequencies []float64, p *product, c *constants, discrete bool) bool

// bodeAVX2 reports whether it left no NaN.
//
//go:noescape
func bodeAVX2(magnitude, phase, frequencies []float64, p *phaser, c *constants, discrete bool) bool
