package batch

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

const (
	// maxLaneStates is the largest plant whose Lyapunov equations are solved across
	// lanes. That costs n⁶/24 operations, and doubling about 40n³ for each path.
	maxLaneStates = 11
	// nearBoundary is the trace of Y from which K − K* keeps under six digits of the
	// distance to the boundary. Schur solves with A − FK itself then take over.
	nearBoundary = 1e10
)

// policy evaluates an LQR cost by the fastest method for its size. Each method
// gives h = NaN outside the domain, and h = +Inf where it is in doubt.
func policy(o *objective.LQR) func(*kernel.Engine) Evaluator {
	loop := o.Cost().WhiteLoop()
	method := func(e *kernel.Engine) Evaluator { return oneByOne(o.Dim(), newDoubling(loop, e).gap) }
	if len(loop.Poles) <= maxLaneStates {
		program := newPolicyProgram(loop)
		method = func(*kernel.Engine) Evaluator { return program.evaluator() }
	}
	return func(e *kernel.Engine) Evaluator {
		fast, exact, spare := method(e), oneLane(o.Dim(), o.Gap), make([]float64, MaxWidth)
		return func(z blas64.General, count int, grad, h []float64) {
			if h == nil {
				h = spare
			}
			fast(z, count, grad, h)
			for j, gap := range h[:count] {
				if math.IsInf(gap, 1) {
					h[j] = exact(z, j, grad)
				}
				for i := j; math.IsNaN(gap) && i < len(grad); i += z.Cols {
					grad[i] = gap
				}
			}
		}
	}
}
