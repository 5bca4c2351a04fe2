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
	"github.com/optcert/optcert/internal/numeric/schur"
)

// ErrNotStabilizing is matched by the error for a gain K with which A − FK is not stable.
var ErrNotStabilizing = errors.New("the gain does not stabilize the plant")

// Plant is a linear plant with the weights of its quadratic cost.
type Plant struct {
	// The plant is dx/dt = Ax + Fu, and the cost is the integral of xᵀQx + uᵀRu.
	A, F, Q, R mat.Matrix
	// Sigma0 is the covariance Σ₀ of the initial state, which is positive definite. Nil means I.
	Sigma0 mat.Matrix
	// Discrete makes it a sampled plant, x⁺ = Ax + Fu, and the cost a sum.
	Discrete bool
}

// PolicyCost is the mean LQR cost of the feedback u = −Kx, as a function of K.
// With the closed loop L = A − FK it is J = tr PΣ₀, and ∇J = 2EY, where
//
//	continuous   LᵀP + PL + Q + KᵀRK = 0    LY + YLᵀ + Σ₀ = 0    E = RK − FᵀP
//	sampled      LᵀPL + Q + KᵀRK = P        LYLᵀ + Σ₀ = Y        E = RK − FᵀPL
//
// It is safe for concurrent use.
type PolicyCost struct {
	a, f, q, sigma blas64.General
	weight         blas64.General // W of [OptimalLoop].
	discrete       bool
	best           *Regulator
	minimum        float64
	loop, white    OptimalLoop
	engines        sync.Pool // For a small plant, an engine's buffers cost as much as a solve.
}

// NewPolicyCost is [Plant.PolicyCost] in continuous time, with Σ₀ = I.
func NewPolicyCost(ctx context.Context, a, f, q, r mat.Matrix) (*PolicyCost, error) {
	return Plant{A: a, F: f, Q: q, R: r}.PolicyCost(ctx)
}

// PolicyCost solves the plant's [LQR] or [DiscreteLQR] problem, and returns its cost.
func (p Plant) PolicyCost(ctx context.Context) (*PolicyCost, error) {
	solve := LQR
	if p.Discrete {
		solve = DiscreteLQR
	}
	best, err := solve(ctx, p.A, p.F, p.Q, p.R)
	if err != nil {
		return nil, err
	}
	raw := func(m mat.Matrix) blas64.General { return mat.DenseCopyOf(m).RawMatrix() }
	c := &PolicyCost{a: raw(p.A), f: raw(p.F), q: raw(p.Q), weight: raw(p.R), discrete: p.Discrete, best: best}
	c.engines.New = func() any { return kernel.New(1) }
	e := kernel.New(1)
	if c.sigma, err = readCovariance(e, p.Sigma0, c.a.Rows); err != nil {
		return nil, err
	}
	if p.Discrete {
		e.Gemm(transposed, plain, 1, c.f, dense.Product(e, plain, plain, raw(best.P), c.f), 1, c.weight)
	}
	dense.Symmetrize(c.q)
	dense.Symmetrize(c.weight)
	c.minimum = kernel.Dot(raw(best.P).Data, c.sigma.Data)
	if err := c.setLoops(ctx, e); err != nil {
		return nil, err
	}
	return c, nil
}

func readCovariance(e *kernel.Engine, sigma mat.Matrix, n int) (blas64.General, error) {
	if sigma == nil || sigma == mat.Matrix((*mat.Dense)(nil)) {
		return dense.Identity(n), nil
	}
	g, err := readSymmetric("Sigma0", sigma, n)
	if err != nil {
		return g, err
	}
	// Shrinking the diagonal tests for a margin that no choice of units changes.
	shrunk := dense.Clone(g)
	for i := range n {
		shrunk.Data[i*n+i] *= 1 - 100*schur.Eps*float64(n)
	}
	if !e.Cholesky(shrunk) {
		return g, fault.Input("the covariance Sigma0 of the initial state is singular or indefinite; it must be positive definite, or a gain that leaves an unexcited mode unstable would cost nothing")
	}
	return g, nil
}

// Optimum returns the optimal regulator, which is shared and must not be changed.
func (c *PolicyCost) Optimum() *Regulator {
	if c == nil {
		return nil
	}
	return c.best
}

// Policy is the cost at one stabilizing gain.
type Policy struct {
	// Cost is J(K), and Gap is J(K) − J*. The gap is computed as
	// tr((K − K*)ᵀW(K − K*)Y), so it keeps its digits near the optimum.
	Cost, Gap float64
	// Y is the state's covariance, integrated or summed over time.
	Y *mat.SymDense
	// Poles are the eigenvalues of A − FK.
	Poles []complex128

	of     *PolicyCost
	loop   blas64.General // A − FK.
	delta  blas64.General // K − K*.
	pushed blas64.General // W(K − K*).
	y      blas64.General
}

// At evaluates the cost at the gain k, which has a row for each input.
func (c *PolicyCost) At(ctx context.Context, k mat.Matrix) (*Policy, error) {
	if c.Optimum() == nil {
		return nil, fault.Input("the policy cost has no plant; make it with NewPolicyCost")
	}
	gain, err := readMatrix("K", k, c.f.Cols, c.a.Rows)
	if err != nil {
		return nil, err
	}
	e := c.engines.Get().(*kernel.Engine)
	defer c.engines.Put(e)
	p := &Policy{of: c, loop: dense.Clone(c.a), delta: gain}
	e.Gemm(plain, plain, -1, c.f, gain, 1, p.loop)
	op, err := newLyapunovOperator(ctx, e, dense.Clone(p.loop), c.discrete)
	if err != nil {
		return nil, err
	}
	p.Poles = op.poles
	if worst := worstExcess(op.poles, c.discrete); !(worst < 0) || op.checkUnique() != nil {
		if c.discrete {
			return nil, fault.Input("%w: A − FK has an eigenvalue of modulus %.6g, and all must be clearly below 1", ErrNotStabilizing, 1+worst)
		}
		return nil, fault.Input("%w: A − FK has an eigenvalue with real part %.6g, and all must be clearly negative", ErrNotStabilizing, worst)
	}
	if p.y, err = op.solve(e, dense.Clone(c.sigma)); err != nil {
		return nil, err
	}
	kernel.Axpy(-1, mat.DenseCopyOf(c.best.K).RawMatrix().Data, p.delta.Data)
	p.pushed = dense.Product(e, plain, plain, c.weight, p.delta)
	p.Gap = max(kernel.Dot(p.pushed.Data, dense.Product(e, plain, plain, p.delta, p.y).Data), 0)
	p.Cost, p.Y = c.minimum+p.Gap, asSymmetric(dense.Clone(p.y))
	return p, nil
}

// slope holds what the derivatives share. It works with D = P − P*, whose
// equation has the source (K − K*)ᵀW(K − K*).
type slope struct {
	*Policy
	e        *kernel.Engine
	op       lyapunovOperator // Solves for a cost matrix.
	change   blas64.General   // D.
	residual blas64.General   // E.
}

// slope borrows an engine, which the caller gives back unless there is an error.
func (p *Policy) slope(ctx context.Context) (s slope, err error) {
	if p == nil || p.of == nil {
		return s, fault.Input("the policy has no plant; make it with PolicyCost.At")
	}
	s = slope{Policy: p, e: p.of.engines.Get().(*kernel.Engine), residual: dense.Clone(p.pushed)}
	if s.op, err = newLyapunovOperator(ctx, s.e, dense.Transposed(s.e, p.loop), p.of.discrete); err != nil {
		return s, err
	}
	source := dense.Product(s.e, transposed, plain, p.delta, p.pushed)
	dense.Symmetrize(source)
	if s.change, err = s.op.solve(s.e, source); err != nil {
		return s, err
	}
	kernel.Axpy(-1, s.felt(s.change).Data, s.residual.Data)
	return s, nil
}

// felt returns what a change D of the cost matrix takes from E: FᵀD, or FᵀDL if sampled.
func (s slope) felt(change blas64.General) blas64.General {
	product := dense.Product(s.e, transposed, plain, s.of.f, change)
	if s.of.discrete {
		return dense.Product(s.e, plain, plain, product, s.loop)
	}
	return product
}

// Gradient returns ∇J, which has the shape of K.
func (p *Policy) Gradient(ctx context.Context) (*mat.Dense, error) {
	s, err := p.slope(ctx)
	if err != nil {
		return nil, err
	}
	defer p.of.engines.Put(s.e)
	gradient := dense.New(s.residual.Rows, s.residual.Cols)
	s.e.Gemm(plain, plain, 2, s.residual, p.y, 0, gradient)
	return asDense(gradient), nil
}

// Hessian returns ∇²J, with K indexed row by row. It takes one Lyapunov solve
// for each entry of K: with P′ the derivative of P along X, ∇²J[X, X] is
//
//	continuous   2⟨X, RXY⟩ − 4⟨X, FᵀP′Y⟩
//	sampled      2⟨X, (R + FᵀPF)XY⟩ − 4⟨X, FᵀP′LY⟩
func (p *Policy) Hessian(ctx context.Context) (*mat.SymDense, error) {
	s, err := p.slope(ctx)
	if err != nil {
		return nil, err
	}
	e := s.e
	defer p.of.engines.Put(e)
	m, n := p.delta.Rows, p.delta.Cols
	if m*n > 4*MaxStates {
		return nil, fault.Input("the gain has %d entries; a Hessian is formed for at most %d", m*n, 4*MaxStates)
	}
	weight := dense.Clone(p.of.weight)
	if p.of.discrete {
		e.Gemm(transposed, plain, 1, p.of.f, dense.Product(e, plain, plain, s.change, p.of.f), 1, weight)
	}
	hessian := dense.New(m*n, m*n)
	for entry := range m * n {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		i, j := entry/n, entry%n
		row := dense.Of(m, n, dense.Row(hessian, entry))
		if residual := dense.Row(s.residual, i); dense.MaxAbs(residual) != 0 { // At the optimum P′ is 0.
			source := dense.New(n, n)
			kernel.Scale(2, residual, dense.Row(source, j))
			dense.Symmetrize(source)
			change, err := s.op.solve(e, source)
			if err != nil {
				return nil, err
			}
			e.Gemm(plain, plain, -4, s.felt(change), p.y, 0, row)
		}
		for k := range m {
			kernel.Axpy(2*weight.Data[k*m+i], dense.Row(p.y, j), dense.Row(row, k))
		}
	}
	dense.Symmetrize(hessian)
	if math.IsNaN(dense.MaxAbs(hessian.Data)) {
		return nil, errors.New("the Hessian of the policy cost overflows")
	}
	return asSymmetric(hessian), nil
}
