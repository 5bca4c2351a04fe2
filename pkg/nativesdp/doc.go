// Package nativesdp solves semidefinite programs in pure Go.
//
// It is an infeasible primal-dual interior-point method, in the notation of
// package sdp. Write A(W) for the vector of ⟨Fᵢ, W⟩, and R = ΣxᵢFᵢ − F₀ − S.
// Each iteration solves twice for the HKM direction towards SY = μI:
//
//	M dx = A(μS⁻¹ − S⁻¹RY − Q) − c,   Mᵢⱼ = ⟨Fᵢ, S⁻¹FⱼY⟩
//	dS   = Σ dxᵢFᵢ + R
//	dY   = μS⁻¹ − Y − sym(S⁻¹ dS Y + Q)
//
// The predictor has μ = 0 and Q = 0. The corrector takes μ from the predictor's
// progress, and Q = S⁻¹ dS dY from its direction, as Mehrotra's method does.
//
// solver.go has the loop, step.go one iteration, and start.go the starting points.
// A badly scaled problem may need several of those. cone.go says what each step
// asks of a block.
//
// The solver finds the structure itself. Blocks are split into independent parts,
// and dependent variables are fixed at 0. Each Fᵢ gets a dense, sparse or low-
// rank formula for M, and a sparse S gets a sparse Cholesky factor. If most
// variables are local to a few blocks, M is stored as a block arrow plus rank-one
// terms for long linear rows, and the cost is linear in the number of blocks.
//
// Iterations allocate no vectors or matrices, and results are the same to the bit
// at any thread count. Every status comes from the checks in package sdp.
package nativesdp
