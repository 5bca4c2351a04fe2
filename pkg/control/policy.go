package control

import (
	"context"
	"errors"
	"math"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// ErrNotStabilizing is matched by the error for a gain K with which A − FK is not stable.
var ErrNotStabilizing = errors.New("the gain does not stabilize the plant")

// PolicyCost is the LQR cost of the feedback u = −Kx on dx/dt = Ax + Fu, as a
// function of K, averaged over standard normal initial states:
//
//	J(K) = tr P,  (A − FK)ᵀP + P(A − FK) + Q + KᵀRK = 0
//	∇J = 2(RK − FᵀP)Y,  (A − FK)Y + Y(A − FK)ᵀ + I = 0
//
// It is safe for concurrent use.
type PolicyCost struct {
	a, f, q, r blas64.General
	best       *Regulator
	engines    sync.Pool // For a small plant, an engine's buffers cost as much as a solve.
}

// NewPolicyCost solves the [LQR] problem whose cost it describes.
func NewPolicyCost(ctx context.Context, a, f, q, r mat.Matrix) (*PolicyCost, error) {
	best, err := LQR(ctx, a, f, q, r)
	if err != nil {
		return nil, err
	}
	raw := func(m mat.Matrix) blas64.General { return mat.DenseCopyOf(m).RawMatrix() }
	c := &PolicyCost{a: raw(a), f: raw(f), q: raw(q), r: raw(r), best: best}
	c.engines.New = func() any { return kernel.New(1) }
	dense.Symmetrize(c.q)
	dense.Symmetrize(c.r)
	return c, nil
}

// Plant returns copies of A, F, Q and R.
func (c *PolicyCost) Plant() (a, f, q, r *mat.Dense) {
	return asDense(dense.Clone(c.a)), asDense(dense.Clone(c.f)), asDense(dense.Clone(c.q)), asDense(dense.Clone(c.r))
}

// Optimum returns the optimal regulator, which is shared and must not be
// changed. The least cost J* is the trace of its P.
func (c *PolicyCost) Optimum() *Regulator { return c.best }

// Policy is the cost at one stabilizing gain.
type Policy struct {
	// Cost is J(K), and Gap is J(K) − J*. The gap is computed as
	// tr((K − K*)ᵀR(K − K*)Y), so it keeps its digits near the optimum.
	Cost, Gap float64
	// Y is the state's covariance, integrated over time.
	Y *mat.SymDense
	// Poles are the eigenvalues of A − FK.
	Poles []complex128

	of     *PolicyCost
	loop   blas64.General // A − FK.
	delta  blas64.General // K − K*.
	pushed blas64.General // R(K − K*).
	y      blas64.General
}

// At evaluates the cost at the gain k, which has a row for each input.
func (c *PolicyCost) At(ctx context.Context, k mat.Matrix) (*Policy, error) {
	gain, err := readMatrix("K", k, c.f.Cols, c.a.Rows)
	if err != nil {
		return nil, err
	}
	e := c.engines.Get().(*kernel.Engine)
	defer c.engines.Put(e)
	p := &Policy{of: c, loop: dense.Clone(c.a), delta: gain}
	e.Gemm(plain, plain, -1, c.f, gain, 1, p.loop)
	op, err := newLyapunovOperator(ctx, e, dense.Clone(p.loop), false)
	if err != nil {
		return nil, err
	}
	p.Poles = op.poles
	if worst := worstExcess(op.poles, false); !(worst < 0) || op.checkUnique() != nil {
		return nil, fault.Input("%w: A − FK has an eigenvalue with real part %.6g, and all must be clearly negative", ErrNotStabilizing, worst)
	}
	if p.y, err = op.solve(e, dense.Identity(c.a.Rows)); err != nil {
		return nil, err
	}
	kernel.Axpy(-1, mat.DenseCopyOf(c.best.K).RawMatrix().Data, p.delta.Data)
	p.pushed = dense.Product(e, plain, plain, c.r, p.delta)
	p.Gap = max(kernel.Dot(p.pushed.Data, dense.Product(e, plain, plain, p.delta, p.y).Data), 0)
	p.Cost, p.Y = mat.Trace(c.best.P)+p.Gap, asSymmetric(dense.Clone(p.y))
	return p, nil
}

// residual returns RK − FᵀP, and the operator that solves for a cost matrix. It
// works with P − P*, whose equation has the source (K − K*)ᵀR(K − K*).
func (p *Policy) residual(ctx context.Context, e *kernel.Engine) (blas64.General, lyapunovOperator, error) {
	residual := dense.Clone(p.pushed)
	op, err := newLyapunovOperator(ctx, e, dense.Transposed(e, p.loop), false)
	if err != nil {
		return residual, op, err
	}
	source := dense.Product(e, transposed, plain, p.delta, p.pushed)
	dense.Symmetrize(source)
	change, err := op.solve(e, source)
	if err == nil {
		e.Gemm(transposed, plain, -1, p.of.f, change, 1, residual)
	}
	return residual, op, err
}

// Gradient returns ∇J, which has the shape of K.
func (p *Policy) Gradient(ctx context.Context) (*mat.Dense, error) {
	e := p.of.engines.Get().(*kernel.Engine)
	defer p.of.engines.Put(e)
	residual, _, err := p.residual(ctx, e)
	if err != nil {
		return nil, err
	}
	gradient := dense.New(residual.Rows, residual.Cols)
	e.Gemm(plain, plain, 2, residual, p.y, 0, gradient)
	return asDense(gradient), nil
}

// Hessian returns ∇²J, with K indexed row by row. It takes one Lyapunov solve
// for each entry of K: with P′ the derivative of P along X,
//
//	∇²J[X, X] = 2⟨X, RXY⟩ − 4⟨X, FᵀP′Y⟩
func (p *Policy) Hessian(ctx context.Context) (*mat.SymDense, error) {
	m, n := p.delta.Rows, p.delta.Cols
	if m*n > 4*MaxStates {
		return nil, fault.Input("the gain has %d entries; a Hessian is formed for at most %d", m*n, 4*MaxStates)
	}
	e := p.of.engines.Get().(*kernel.Engine)
	defer p.of.engines.Put(e)
	residual, op, err := p.residual(ctx, e)
	if err != nil {
		return nil, err
	}
	hessian := dense.New(m*n, m*n)
	for entry := range m * n {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		i, j := entry/n, entry%n
		source := dense.New(n, n)
		kernel.Scale(2, dense.Row(residual, i), dense.Row(source, j))
		dense.Symmetrize(source)
		change, err := op.solve(e, source)
		if err != nil {
			return nil, err
		}
		row := blas64.General{Rows: m, Cols: n, Stride: n, Data: dense.Row(hessian, entry)}
		e.Gemm(plain, plain, -4, dense.Product(e, transposed, plain, p.of.f, change), p.y, 0, row)
		for k := range m {
			kernel.Axpy(2*p.of.r.Data[k*m+i], dense.Row(p.y, j), dense.Row(row, k))
		}
	}
	dense.Symmetrize(hessian)
	if math.IsNaN(dense.MaxAbs(hessian.Data)) {
		return nil, errors.New("the Hessian of the policy cost overflows")
	}
	return asSymmetric(hessian), nil
}
