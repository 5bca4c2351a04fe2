// Package modal searches for proofs under isotropic minibatch noise, where
// Theorem 3 splits into one small inequality per eigenvalue.
//
// Mode i has eigenvalue h, count n, closed loop Aₕ = A + hBC and response
// G(z) = C(zI − Aₕ)⁻¹B. With w = h·BᵀPB and τ ≥ Σ n·w, it needs
//
//	ρ²P ⪰ AₕᵀPAₕ + q·CᵀC + AₕᵀPB(1/γ − BᵀPB)⁻¹BᵀPAₕ,
//	γ = h/λ₁ + 1/λ₂ + h²/λ₃,
//	q = λ₁δ₁²h + δ₂²(λ₂h² + λ₃) + a·h(τ + 2w),
//
// where a = (1/b − 1/N)·d/(d + 2). The work has three steps.
//
// Locate: the smallest w follows from G on the circle |z| = ρ, with no matrices
// (factor.go). So one gap is tested by a sum if δ = 0 (nominal.go), and
// otherwise by a convex search over log λ (uncertain.go). Bisection finds the best.
//
// Anchor: a little below that gap, each mode's Lyapunov or Riccati equation is
// solved in double-double, in a basis where P is near I (riccati.go). With δ = 0
// this is already a proof.
//
// Solve: the inequality is rescaled so that its slack at the anchor is I, and the
// backend maximises its margin (program.go). As printed in the paper, it is too
// thin for a float64 solver.
package modal
