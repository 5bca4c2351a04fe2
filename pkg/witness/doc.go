// Package witness finds and replays runs that are as slow as possible. A
// certificate bounds ρ from above; a witness bounds it from below.
//
// A witness runs a real Jacobian (I + M)J(I + N)ᵀ with ‖M‖ ≤ δ₁/2 and ‖N‖ ≤ δ₂, or,
// for a result of Theorem 3, that theorem's first-order model. It has one of three forms.
//
// One or two modes move under a perturbation that repeats a pattern. That run
// has no noise. It is the mean of the noisy run, whose mean square can only be
// larger, so it bounds the rate at every batch size. Its gap is computed to 32
// digits from the matrix of one period.
//
// With [Noise], all modes move under a constant perturbation and minibatches.
// Its gap is the exact rate in mean square of that fixed Jacobian.
//
// For smooth strongly convex functions, [FindSmooth] also tries a [Cycle] or a
// spiral in the plane, which is checked in float64 and replayed on a [Function].
//
// No witness is checked rigorously, as a certificate is.
package witness
