package sdp

// Status says what a solve established. The zero value is Undecided.
type Status int

// The outcomes of a solve.
const (
	Undecided Status = iota
	Optimal
	Inaccurate
	PrimalInfeasible
	DualInfeasible
)

// Result is the outcome of a solve.
type Result struct {
	Status Status
	// Backend names the solver.
	Backend string
	// X is the best point found, one value per variable.
	X []float64
	// PrimalObjective is c'x and DualObjective is ⟨F₀, Y⟩.
	PrimalObjective, DualObjective float64
	Iterations                     int
}
