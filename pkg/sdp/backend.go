package sdp

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/result"
)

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
	// TimeLimit ends the solve with the best point so far. Zero means no limit.
	TimeLimit time.Duration
	// MaxMemory is the most bytes that a problem may need. Zero means the machine's memory.
	MaxMemory int64
	// Log, if not nil, receives a line for each iteration.
	Log io.Writer
	// Progress, if not nil, is told the number of iterations done, with a total of 0.
	Progress result.Progress
}

// Tolerance returns Tol, or its default.
func (s Settings) Tolerance() float64 { return cmp.Or(s.Tol, 1e-7) }

// Validate reports a setting that is out of range.
func (s Settings) Validate() error {
	switch {
	case !(s.Tol >= 0 && s.Tol < 1):
		return fault.Input("the tolerance is %v; it must be above 0 and below 1, or 0 for the default", s.Tol)
	case s.MaxIterations < 0:
		return fault.Input("the iteration limit is %d; it must be positive, or 0 for the default", s.MaxIterations)
	case s.Threads < 0:
		return fault.Input("the thread count is %d; it must be positive, or 0 for all cores", s.Threads)
	case s.TimeLimit < 0:
		return fault.Input("the time limit is %v; it must be positive, or 0 for none", s.TimeLimit)
	case s.MaxMemory < 0:
		return fault.Input("the memory limit is %d; it must be positive, or 0 for the machine's memory", s.MaxMemory)
	}
	return nil
}
