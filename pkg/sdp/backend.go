package sdp

import "context"

// Backend solves semidefinite programs. It is safe for concurrent use.
//
// Solve must not modify the problem. It returns an error for an invalid
// problem, a cancelled context or a solver that cannot run. Numerical trouble
// is not an error: it is a Result whose status is Inaccurate or Undecided.
type Backend interface {
	Name() string
	Solve(ctx context.Context, p *Problem, s Settings) (*Result, error)
}

// Settings control one solve. The zero value works.
type Settings struct {
	// Tol bounds the relative residuals and duality gap of an Optimal result. Zero means 1e-7.
	Tol float64
	// MaxIterations limits the iterations. Zero means the backend's default.
	MaxIterations int
	// Threads limits the threads used. Zero means all cores.
	Threads int
}
