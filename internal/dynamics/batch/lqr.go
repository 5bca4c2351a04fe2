package batch

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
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

// A Loop is a plant's optimal closed loop, in the basis of states that makes its
// covariance Y the identity. For a gain K, with Δ = (K − K*)·Basis and L = A − FΔ,
//
//	continuous   LY + YLᵀ + Σ₀ = 0   LᵀD + DL + ΔᵀWΔ = 0   E = WΔ − FᵀD
//	sampled      LYLᵀ + Σ₀ = Y       LᵀDL + ΔᵀWΔ = D       E = WΔ − FᵀDL
//
// give h = tr(ΔᵀWΔY) and ∇J = 2EY·Basisᵀ.
type Loop struct {
	control.OptimalLoop
	Basis *mat.TriDense
	Poles []complex128
	gain  *mat.Dense // K*.
}

// NewLoop returns nil if the covariance is too ill-conditioned.
func NewLoop(cost *control.PolicyCost) *Loop {
	gain := mat.DenseCopyOf(cost.Optimum().K)
	best, err := cost.At(context.Background(), gain)
	var factor mat.Cholesky
	if err != nil || !factor.Factorize(best.Y) {
		return nil
	}
	l := &Loop{OptimalLoop: cost.Loop(), Basis: &mat.TriDense{}, Poles: best.Poles, gain: gain}
	var inverse mat.TriDense
	if factor.LTo(l.Basis); inverse.InverseTri(l.Basis) != nil {
		return nil
	}
	var a, f, sigma mat.Dense
	a.Product(&inverse, l.A, l.Basis)
	f.Mul(&inverse, l.F)
	sigma.Product(&inverse, l.Sigma0, inverse.T())
	l.A, l.F, l.Sigma0 = &a, &f, &sigma
	return l
}

// policy evaluates an LQR cost by the fastest method for its size. Each method
// gives h = NaN outside the domain, and h = +Inf where it is in doubt.
func policy(o *objective.LQR, loop *Loop) func(*kernel.Engine) Evaluator {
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
