// Package poly works with short polynomials, whose coefficients are listed from
// the constant up. Nothing here allocates.
package poly

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/search"
)

// MaxTerms bounds the length of a polynomial. It leaves room for the product of
// two of degree 8.
const MaxTerms = 18

// At returns p(x). An overflow keeps the sign.
func At(p []float64, x float64) (sum float64) {
	for i := len(p) - 1; i >= 0; i-- {
		sum = sum*x + p[i]
	}
	return sum
}

// The range in which roots are sought.
const lowest, highest = 1e-100, 1e60

// PositiveRoots writes the positive points where p changes sign, in rising order, and counts them.
func PositiveRoots(roots *[MaxTerms]float64, p []float64) (count int) {
	keep := func(x float64) {
		if x > lowest && x < highest {
			roots[count] = x
			count++
		}
	}
	if len(p) <= 3 {
		var c [3]float64
		copy(c[:], p)
		q := -(c[1] + math.Copysign(math.Sqrt(c[1]*c[1]-4*c[0]*c[2]), c[1])) / 2
		keep(min(q/c[2], c[0]/q))
		keep(max(q/c[2], c[0]/q))
		return count
	}
	var turns [MaxTerms]float64
	n := TurningPoints(&turns, p)
	turns[n] = highest
	from := lowest
	for _, to := range turns[:n+1] { // Between two turning points, p is monotone.
		if sign := At(p, from) > 0; sign != (At(p, to) > 0) {
			root, _ := search.BoundaryIn(from, to, func(x float64) bool { return sign != (At(p, x) > 0) })
			keep(root)
		}
		from = to
	}
	return count
}

// TurningPoints is [PositiveRoots] for the derivative of p.
func TurningPoints(turns *[MaxTerms]float64, p []float64) int {
	var slope [MaxTerms]float64
	for i, c := range p[1:] {
		slope[i] = float64(i+1) * c
	}
	return PositiveRoots(turns, slope[:len(p)-1])
}
