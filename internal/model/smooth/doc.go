// Package smooth searches for proofs about every m-strongly convex, L-smooth function.
//
// Write the gradient as mθ + (L − m)u, and let e = θ − u. With a history of n
// steps, a proof is a quadratic V of the lifted state z and weights c, aⱼ, bⱼ with
//
//	V(z⁺) − ρ²V(z) + c·u·e + Σ aⱼ·u·(e − ρ²ʲeⱼ) + Σ bⱼ·e·(u − ρ²ʲuⱼ) < 0.
//
// This is the lifted inequality of Van Scoy and Lessard, with the interpolation
// inequalities of equal lag merged, which loses nothing. By the Kalman–Yakubovich–Popov
// lemma V exists exactly when, on the circle z = ρ·exp(iω),
//
//	Re[(c + Σ aⱼ(1 − ρʲexp(−ijω)) + Σ bⱼ(1 − ρʲexp(ijω)))·D_L(z)/D_m(z)] > 0,
//
// where D_h is the characteristic polynomial of A + hBC. So the rate is located by
// linear programs in the weights (circle.go), V comes from a Riccati equation
// (lifted.go), and the backend improves on that point (program.go).
package smooth
