// Package modal searches for proofs under isotropic minibatch noise, where the
// inequality splits into a small one for each eigenvalue.
//
// Mode i has the eigenvalue h, the count n and the closed loop Aₕ = A + hBC. With
// θ = Cξ, the mean gradient g = hθ + v and W = BᵀPB, it needs
//
//	(Aₕξ + Bv)ᵀP(Aₕξ + Bv) − ρ²ξᵀPξ + shared·τ·θg + own·W·g² + bounds ≤ 0.
//
// The bounds are those of the Jacobian set or of Theorem 3 (sector.go). The modes share
// only their multipliers and τ, which is Σ n·h·W, or for the set a bound on its
// perturbed value. The work has three steps.
//
// Locate: the smallest W follows from the response θ/v on the circle |z| = ρ, with no
// matrices (factor.go). So one gap is tested by a sum if δ = 0 (nominal.go), and otherwise
// by a convex search over the shared scalars (uncertain.go, cone.go). Bisection finds the best.
//
// Anchor: a little below that gap, each mode's Lyapunov or Riccati equation is
// solved in double-double, in a basis where P is near I (propose.go, riccati.go).
// With δ = 0 this is already a proof.
//
// Solve: the inequality is rescaled so that its slack at the anchor is I (block.go), and
// the backend maximises its margin (program.go). As it is printed, it is too thin for a
// float64 solver.
package modal
