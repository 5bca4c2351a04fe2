// Package rows applies Theorems 1 to 3 of Bao, Simpson-Porco and Grosse to least
// squares on a data matrix, with the minibatch noise of its own rows.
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
// Only 𝒩 couples the modes. It is applied by two half matrix products, or, for
// few modes and many samples, through a Cholesky factor in place of Φ (noise.go).
// Faint eigenvalues get a Gram matrix of their own, and data small enough for a
// proof is diagonalised again in double-double arithmetic (decompose.go).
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
// The steady-state risk and the proof both come from one linear system in I − M.
// Its solution gives the slack R = ρ²P − AᵀPA, and P follows from a small Lyapunov
// equation for each pair of modes (lyapunov.go).
//
// # An uncertain Jacobian
//
// The three channels of Theorem 3 merge into one input for each mode. With R as the
// variable, and each mode's Gramian made the identity, the inequality has entries
// of order 1 however small the gap is (inequality.go). It has the form
//
//	S(x, τ) = F(x) − τ·D(x) ≻ 0,  τ = 1 − ρ²,
//
// and one primal-dual path, with τ among its variables, finds the largest τ in about
// a dozen Newton steps (path.go, frame.go). The backend then solves the inequality
// at the gap to be proved, scaled by the slack at the path's end (pencil.go). The
// least bound on the risk is a second problem of the same form.
//
// A full batch has no noise, so there the spectrum decides alone (fullbatch.go).
package rows
