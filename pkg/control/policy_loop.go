package control

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// OptimalLoop is all that the gap depends on, for the state x with Basis·x the
// plant's own. At the gain K, with Δ = (K − K*)·Basis and L = A − FΔ,
//
//	continuous   LY + YLᵀ + Σ₀ = 0   LᵀD + DL + ΔᵀWΔ = 0   E = WΔ − FᵀD
//	sampled      LYLᵀ + Σ₀ = Y       LᵀDL + ΔᵀWΔ = D       E = WΔ − FᵀDL
//
// give J − J* = tr(ΔᵀWΔY) and ∇J = 2EY·Basisᵀ. Its matrices are shared, and must not be changed.
type OptimalLoop struct {
	// A is the closed loop, and Y the covariance, at K*. W is R, or R + FᵀP*F if the plant is sampled.
	A, F, W, Sigma0, Y *mat.Dense
	// Gain is K*, and Basis is lower triangular.
	Gain, Basis *mat.Dense
	Poles       []complex128
	Discrete    bool
	// Minimum is J*.
	Minimum float64
}

// Loop returns the optimal closed loop in the plant's own states.
func (c *PolicyCost) Loop() OptimalLoop {
	if c == nil {
		return OptimalLoop{}
	}
	return c.loop
}

// WhiteLoop returns the optimal closed loop in the states that make Y the identity.
func (c *PolicyCost) WhiteLoop() OptimalLoop {
	if c == nil {
		return OptimalLoop{}
	}
	return c.white
}

// setLoops refuses a loop that float64 cannot hold. The Riccati equation is solved
// in 32 digits, but rounding a large FK* may change A − FK* beyond recognition.
// A change of basis rounds as much again, so Y must come out alike in both.
func (c *PolicyCost) setLoops(ctx context.Context, e *kernel.Engine) error {
	const allowed = 1e-3 // A tenth of the margin that proved tolerances have.
	unresolved := fault.Input("the optimal closed loop is too ill-conditioned for its cost to be found in float64; the plant is nearly unstabilizable, or Sigma0 is nearly singular")
	best, err := c.At(ctx, c.best.K)
	if err != nil {
		return cmp.Or(ctx.Err(), unresolved)
	}
	n, basis := c.a.Rows, dense.Clone(best.y)
	if !e.Cholesky(basis) {
		return unresolved
	}
	for i := range n {
		clear(dense.Row(basis, i)[i+1:])
	}
	whiten := func(g blas64.General) *mat.Dense {
		g = dense.Clone(g)
		e.Trsm(blas.Left, blas.Lower, plain, 1, basis, g)
		return asDense(g)
	}
	c.loop = OptimalLoop{
		A: asDense(best.loop), F: asDense(c.f), W: asDense(c.weight), Sigma0: asDense(c.sigma), Y: asDense(best.y),
		Gain: mat.DenseCopyOf(c.best.K), Basis: asDense(dense.Identity(n)), Poles: best.Poles, Discrete: c.discrete, Minimum: c.minimum,
	}
	c.white = c.loop
	c.white.Y, c.white.Basis = c.loop.Basis, asDense(basis)
	c.white.A, c.white.F = whiten(dense.Product(e, plain, plain, best.loop, basis)), whiten(c.f)
	c.white.Sigma0 = whiten(dense.Transposed(e, whiten(c.sigma).RawMatrix()))
	dense.Symmetrize(c.white.Sigma0.RawMatrix())
	again, err := solveLyapunov(ctx, c.white.A, c.white.Sigma0, c.discrete)
	if err != nil || !(floats.Distance(again.RawSymmetric().Data, c.white.Y.RawMatrix().Data, 2) <= allowed) {
		return cmp.Or(ctx.Err(), unresolved)
	}
	return nil
}
