// Package search has the searches over one to three numbers: bisection, regula
// falsi and differential evolution.
package search

import "math"

// Boundary returns adjacent floats, from lo ≥ 0 up, between which past turns
// true. It takes past to be false at lo and true at +Inf, and calls it at most
// 63 times.
func Boundary(lo float64, past func(float64) bool) (below, above float64) {
	return BoundaryIn(lo, math.Inf(1), past)
}

// BoundaryIn is [Boundary] where past is known to be true at hi.
func BoundaryIn(lo, hi float64, past func(float64) bool) (below, above float64) {
	// Positive floats are ordered as their bits are.
	a, b := math.Float64bits(math.Abs(lo)), math.Float64bits(hi)
	for a+1 < b {
		if mid := a + (b-a)/2; past(math.Float64frombits(mid)) {
			b = mid
		} else {
			a = mid
		}
	}
	return math.Float64frombits(a), math.Float64frombits(b)
}
