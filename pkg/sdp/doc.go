// Package sdp states semidefinite programs, reads and writes them as SDPA
// files, and checks what a solver returns.
//
// The form and the signs are SDPA's. With ⟨A, B⟩ = tr(AB),
//
//	primal:  minimise c'x       subject to  S = x₁F₁ + … + xₘFₘ − F₀ ⪰ 0
//	dual:    maximise ⟨F₀, Y⟩   subject to  ⟨Fᵢ, Y⟩ = cᵢ,  Y ⪰ 0
//
// All matrices share one block-diagonal shape. Indices start at 0 in Go, and at
// 1 in files.
//
// A [Backend] solves a [Problem]. Its status should come from the checks here,
// which use only the problem's data: [Problem.Assess] for a solution, and
// [Problem.PrimalInfeasibility] and [Problem.DualInfeasibility] for a ray. They
// work in floating point, so they are evidence and not proof.
package sdp
