// Package certificate reads, writes and checks proofs of an optimizer's rate.
//
// A [Certificate] states a problem, a gap = 1 − ρ, and a Lyapunov function
// V(ξ) = ξᵀPξ with multipliers. [Check] rebuilds a matrix inequality from the
// problem and decides it, exactly or with bounds on every rounding error. For a
// quadratic loss, acceptance proves that, without label noise,
//
//	E V(ξₜ) ≤ ρ²ᵗ V(ξ₀),
//
// so the state shrinks by ρ per step and the loss by ρ². docs/internals/certificates.md has
// the format, the exact claims, and why each test suffices.
//
// # Reviewing the checker
//
// It imports only the standard library and Gonum, and shares no code with the search
// for proofs. A verdict depends on these files and on no others.
//
// The mathematics, in the order to read it:
//
//   - certificate.go: what a certificate states.
//   - check.go: the steps of a check, and the list of the kinds of loss.
//   - quadratic.go: the inequality for a quadratic loss, and its two claims.
//   - jacobian.go: the two models of an uncertain Jacobian.
//   - spectrum.go: a loss given by its eigenvalues.
//   - rows.go and digest.go: a loss given by data, and how the data is named.
//   - rows_modes.go and rows_whiten.go: data that is large or has an uncertain Jacobian.
//   - class.go: every smooth strongly convex function.
//
// The bookkeeping:
//
//   - validate.go: the tests of ranges and shapes that those files call.
//   - json.go: a strict reader, so that a file has one meaning.
//   - internal/exact: matrices of fractions (matrix.go, sum.go, product.go), the test of
//     definiteness (definite.go), and their storage, limits and loops (workspace.go, parallel.go).
//   - internal/rounded: float64 with bounds on its rounding, for rows_modes.go alone.
//
// In the mathematics, a signal such as θ or the gradient is a matrix: the linear
// map that gives it from the inequality's variables. A quadratic form is a
// symmetric matrix in the same variables. So Gram(a) is a·a, Cross(a, b) is a·b,
// and Congruence(a, P) is aᵀPa. Sums pad the smaller term with zeros.
package certificate
