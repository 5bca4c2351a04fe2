package sdp

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Status says what a solve established. The zero value is Undecided.
type Status int

// The outcomes of a solve.
const (
	// Undecided establishes nothing.
	Undecided Status = iota
	// Optimal means that all six recomputed errors meet the tolerance.
	Optimal
	// Inaccurate means that they miss it, but are at most [InaccurateTol].
	Inaccurate
	// PrimalInfeasible means that no x satisfies the inequality. Result.Y is the evidence.
	PrimalInfeasible
	// DualInfeasible means that c'x is unbounded below if any x is feasible. Result.X is the evidence.
	DualInfeasible
)

// InaccurateTol is the largest error of an Inaccurate result.
const InaccurateTol = 1e-3

// String returns the status as the command line prints it.
func (s Status) String() string {
	names := [...]string{Undecided: "undecided", Optimal: "optimal", Inaccurate: "inaccurate", PrimalInfeasible: "primal-infeasible", DualInfeasible: "dual-infeasible"}
	if 0 <= s && int(s) < len(names) {
		return names[s]
	}
	return fmt.Sprintf("Status(%d)", int(s))
}

// MarshalText encodes the status as its name.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Result is the outcome of a solve.
type Result struct {
	Status Status
	// Reason says why a solve ended Inaccurate or Undecided.
	Reason string
	// Backend names the solver.
	Backend string
	// X is the best point found, one value per variable. If the status is
	// DualInfeasible, it is a ray: ΣxᵢFᵢ ⪰ 0 and c'x = −1.
	X []float64
	// Y is the dual matrix, by block. If the status is PrimalInfeasible, it is a
	// ray: Y ⪰ 0, every ⟨Fᵢ, Y⟩ = 0 and ⟨F₀, Y⟩ = 1.
	Y []mat.Symmetric
	// Slack is the solver's S ≈ ΣxᵢFᵢ − F₀, by block. A backend may leave it nil.
	Slack []mat.Symmetric
	// PrimalObjective is c'x and DualObjective is ⟨F₀, Y⟩. Both are +Inf if the
	// status is PrimalInfeasible, and −Inf if it is DualInfeasible.
	PrimalObjective, DualObjective float64
	// Errors are those of X, Slack and Y, unless the result is a ray.
	Errors Errors
	// RayError is that of [Problem.PrimalInfeasibility] or [Problem.DualInfeasibility], for a ray.
	RayError   float64
	Iterations int
}

// Errors are the six DIMACS error measures, in their usual order. Below,
// |c| and |F₀| are largest magnitudes, and g = 1 + |c'x| + |⟨F₀, Y⟩|.
type Errors struct {
	// DualResidual is ‖(⟨Fᵢ, Y⟩ − cᵢ)ᵢ‖₂ / (1 + |c|).
	DualResidual float64 `json:"dual_residual"`
	// DualCone is max(0, −λmin(Y)) / (1 + |c|).
	DualCone float64 `json:"dual_cone"`
	// PrimalResidual is the Frobenius norm of ΣxᵢFᵢ − F₀ − S, over 1 + |F₀|.
	PrimalResidual float64 `json:"primal_residual"`
	// PrimalCone is max(0, −λmin(S)) / (1 + |F₀|).
	PrimalCone float64 `json:"primal_cone"`
	// Gap is (c'x − ⟨F₀, Y⟩) / g. It may be negative.
	Gap float64 `json:"gap"`
	// Complementarity is ⟨S, Y⟩ / g.
	Complementarity float64 `json:"complementarity"`
}

// Max returns the largest magnitude among the errors, or NaN if one is NaN.
func (e Errors) Max() float64 {
	return max(e.DualResidual, e.DualCone, e.PrimalResidual, e.PrimalCone, math.Abs(e.Gap), math.Abs(e.Complementarity))
}

// status returns Optimal, Inaccurate or Undecided, as the errors deserve.
func (e Errors) status(tol float64) Status {
	switch worst := e.Max(); {
	case worst <= tol:
		return Optimal
	case worst <= InaccurateTol:
		return Inaccurate
	}
	return Undecided
}
