// Package rows finds rates, and their proofs, for least squares
// on a data matrix, with the minibatch noise of its own rows.
//
// # Notation
//
// Sample j of N has a block Xⱼ of rows, H = XᵀX/N has the positive eigenvalues
// hᵢ, and Uⱼ is sample j's block of the left singular vectors, so ΣⱼUⱼᵀUⱼ = I.
// Signals are whitened: yᵢ = √hᵢ·θᵢ, so the loss is ½|y|² and the data's scale
// drops out. Mode i has the closed loop Aᵢ = A + hᵢBC. Bernoulli batches of size b
// add to the gradient a noise of covariance c·𝒩(E yyᵀ), where
//
//	c = N/b − 1,  𝒩(W) = Σⱼ UⱼᵀUⱼ W UⱼᵀUⱼ = ΦᵀΦW,  ΦW = (UⱼWUⱼᵀ)ⱼ.
//
// Fixed-size batches have a slightly larger c, and take a multiple of E yyᵀ off.
// Only 𝒩 couples the modes. It is applied by two half matrix products, or, for
// few modes and many samples, through a Cholesky factor in place of Φ (noise.go).
// The rank is that of the data with its rows and columns brought to one scale (rank.go).
// Faint eigenvalues get a Gram matrix of their own, and data small enough for an exact
// proof is diagonalised again in double-double arithmetic (decompose.go, refine.go).
//
// # A fixed Jacobian
//
// Noise of covariance Q returns as outputs of covariance K∘Q, where
//
//	Kᵢₗ = hᵢhₗ Σₜ (CAᵢᵗB)(CAₗᵗB) ρ^(−2t−2).
//
// So ρ is feasible exactly when it exceeds the spectral radius of every Aᵢ, and
// the eigenvalues of M = c·Φ diag(K) Φᵀ are below 1. The sums come from
// polynomials in z − 1, mapped to the half plane in double-double arithmetic,
// after which nothing cancels (loop.go).
//
// M is symmetric and maps semidefinite blocks to semidefinite blocks, so a Krylov
// space grown from the identity finds its largest eigenvalue in a few passes over
// the data (krylov.go). The space does not depend on K. One space therefore serves
// a whole search for the gap (locate.go) or for the largest learning rate
// (edge.go), whose steps need no pass at all.
//
// A design changes the optimizer too, thousands of times. It tests only the quotients of
// a few eigenvectors from earlier cases, which bound every gap from above (relaxed.go).
//
// The steady-state risk and a proof both come from one linear system in I − M.
// Its solution gives the slack R = ρ²P − AᵀPA, and P follows from a small Lyapunov
// equation for each pair of modes (lyapunov.go).
//
// # An uncertain Jacobian
//
// The Jacobian set and Theorem 3 are each a list of quadratic constraints on a few
// inputs to every mode (perturbation.go). docs/internals/certificates-data.md derives the
// inequality. With R as the variable, and each mode's Gramian made the identity, it has
// entries of order 1 however small the gap is (inequality.go). It has the form
//
//	S(x, τ) = F(x) − τ·D(x) ≻ 0,  τ = 1 − ρ²,
//
// and one primal-dual path, with τ among its variables, finds the largest τ in a
// dozen or two Newton steps (path.go, frame.go). The backend then solves the inequality
// at the gap to be proved, scaled by the slack at the path's end (pencil.go). The
// least bound on the risk is a second problem of the same form (risk.go).
//
// That costs the sixth power of the rank. At given multipliers, though, the least P
// solves a Riccati equation. Each mode's own part of it is solved exactly (riccati.go),
// and the rest by an iteration whose steps cost rank³ and one pass over the data
// (coupled.go). So larger ranks take the multipliers from the same path on a few of
// the modes, which each solution of the Riccati equation corrects (reduction.go, rounds.go).
// That can miss the best multipliers, so a final answer may get a second search (uncertain.go).
//
// # Proofs
//
// Small data with a fixed Jacobian, and Theorem 3, are checked exactly. All else is
// checked in float64, and the searches leave room for that check's bounds on its
// rounding (prove.go, claim.go).
package rows
