// Package certificate reads, writes and checks proofs of an optimizer's rate.
//
// A [Certificate] states a problem, a gap = 1 − ρ, and a Lyapunov function
// V(ξ) = ξᵀPξ with multipliers. [Check] rebuilds from the problem the matrix
// inequality of Bao, Simpson-Porco and Grosse (A Robust Control Framework for
// Stochastic Neural Network Training, equation 32) and decides it in exact
// arithmetic. Acceptance proves that, without label noise,
//
//	E V(ξₜ) ≤ ρ²ᵗ V(ξ₀),
//
// so the state shrinks by ρ per step and the loss by ρ². The model is a
// quadratic loss under Bernoulli minibatches, with a Jacobian that is perturbed
// to first order. docs/certificates.md has the format and the exact claims.
//
// A certificate can instead be about a [Class]: every smooth strongly convex
// function. Its mathematics is in smooth.go.
//
// The package imports only the standard library and shares no code with the
// search for proofs. To review it, read check.go, inequality.go, isotropic.go and
// rows.go for the mathematics, matrix.go and definite.go for the arithmetic, and
// validate.go for the ranges that they rely on.
package certificate
