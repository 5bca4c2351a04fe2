//go:build !purego

package control

import "golang.org/x/sys/cpu"

// fill computes the values before index done, four at a time. From index first on,
// it may leave NaN where a product left the safe range or the frequency is past Nyquist's.
func (p product) fill(values []complex128, frequencies []float64, dt float64) (first, done int) {
	if done = len(values) &^ 3; done == 0 || !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return 0, 0
	}
	// The layout is the assembly's: scalars, then Taylor coefficients of sine and cosine in pairs.
	table := [8 + 2*12]float64{p.gain, dt / 2, 1, -2, 1e-280, 1e280, 2.4675}
	for k, term := 0, 1.0; k < 12; k++ {
		table[len(table)-1-2*k] = term
		term /= float64(2*k + 1)
		table[len(table)-2-2*k] = term
		term /= -float64(2*k + 2)
	}
	if respondAVX2(values[:done], frequencies[:done], p.tops, p.bottoms, &table, dt > 0) {
		return done, done
	}
	return 0, done
}

// respondAVX2 reports whether it left no NaN.
//
//go:noescape
func respondAVX2(values []complex128, frequencies []float64, tops, bottoms []section, table *[32]float64, discrete bool) bool
