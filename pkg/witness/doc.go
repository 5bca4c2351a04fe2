// Package witness finds and replays runs that are as slow as possible. A
// certificate bounds ρ from above; a witness bounds it from below.
//
// A witness moves one or two of the Hessian's modes, under a Jacobian that
// repeats a fixed pattern within the bounds δ₁ and δ₂. As in Theorem 3 of paper A,
// the perturbation is of first order: with H = diag(eigenvalues), the gradient is
//
//	(H + √H·(M + Mᵀ)·√H + N·H + H·Nᵀ)·θ.
//
// The run has no noise. It is the mean of the noisy run, whose mean square can
// only be larger, so it bounds the rate at every batch size.
//
// A witness's gap is computed to 32 digits from the matrix of one period. It is
// not checked in exact arithmetic, as a certificate is.
//
// For smooth strongly convex functions, [FindSmooth] also tries a [Cycle] or a
// spiral in the plane, which is checked in float64 and replayed on a [Function].
package witness
