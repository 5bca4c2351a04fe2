// Package columns rescales the columns of a matrix that is stored by rows.
package columns

import (
	"math"
	"slices"
)

// Standardize gives each column mean 0 and variance 1, as a population, in place.
// A constant column stays as it is. The result is the same on every processor,
// because the conversions to float64 forbid a fused multiply-add.
func Standardize[T float32 | float64](values []T, cols int) {
	n := float64(len(values) / cols)
	// Each column is summed in units of a power of two near its largest entry,
	// which is exact, and lets no square overflow or vanish.
	unit, varies := make([]float64, cols), make([]bool, cols)
	for row := range slices.Chunk(values, cols) {
		for j, v := range row {
			if size := math.Abs(float64(v)); size > unit[j] {
				unit[j] = size
			}
			varies[j] = varies[j] || v != values[j]
		}
	}
	for j, largest := range unit {
		_, exponent := math.Frexp(largest)
		unit[j] = math.Ldexp(1, min(-exponent, 1023))
	}
	mean := make([]float64, cols)
	for row := range slices.Chunk(values, cols) {
		for j, v := range row {
			mean[j] += float64(float64(v) * unit[j])
		}
	}
	for j := range mean {
		mean[j] /= n
	}
	// The deviations' own mean is the rounding error of the first pass.
	rest, deviation := make([]float64, cols), make([]float64, cols)
	for row := range slices.Chunk(values, cols) {
		for j, v := range row {
			d := float64(float64(v)*unit[j]) - mean[j]
			rest[j] += d
			deviation[j] += float64(d * d)
		}
	}
	for j := range rest {
		rest[j] /= n
		deviation[j] = math.Sqrt(deviation[j]/n - float64(rest[j]*rest[j]))
	}
	for row := range slices.Chunk(values, cols) {
		for j, v := range row {
			if varies[j] {
				row[j] = T((float64(float64(v)*unit[j]) - mean[j] - rest[j]) / deviation[j])
			}
		}
	}
}
