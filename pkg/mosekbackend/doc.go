// Package mosekbackend solves semidefinite programs with MOSEK 10 or later.
//
// It loads MOSEK's C library at run time, so a program that imports it builds
// without cgo and runs without MOSEK. It has been tested against a stand-in for
// that library, and never against MOSEK itself.
//
// MOSEK is given the dual of an [sdp.Problem]:
//
//	minimise ⟨−F₀, Y⟩ subject to ⟨Fᵢ, Y⟩ = cᵢ, Y ⪰ 0.
//
// Diagonal blocks become nonnegative scalars. Then x is minus MOSEK's y, S is its
// dual slack, and its "primal infeasible" is [sdp.DualInfeasible]. MOSEK's own
// verdict is not trusted: every status is recomputed from the problem's data.
//
// On Linux, importing this package links a program to the C library. The build
// tag nomosek leaves the loader out, and [Open] then fails with [ErrNoLibrary].
package mosekbackend
