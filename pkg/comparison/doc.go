// Package comparison holds the scalar functions in which stability results are
// stated.
//
// A [Func] is a comparison function on [0, ∞) together with its class:
//
//	PD   f(0) = 0 and f(r) > 0 for r > 0
//	K    also continuous and strictly increasing
//	K∞   also unbounded
//
// A [Powers] is a sum of terms c·(a + h)^p with c > 0. Learning rates η(h) and
// curvature bounds L(h) take this form, so that a theorem's limit at infinity
// is read off the exponents, and not guessed from samples.
package comparison
