package control

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
)

// PolicyBounds are bounds on a [PolicyCost] that hold at every stabilizing gain,
// in terms of h = J(K) − J*. The first two are Lemmas 5.1 and 5.3 of Cui, Jiang
// and Sontag, and can be loose by many orders of magnitude.
type PolicyBounds struct {
	// Minimum is J*.
	Minimum float64
	// A1 and A2 are the constants of eq. 93, and Curvature holds the
	// coefficients of J, J^2.5 and J³ in [PolicyBounds.L3].
	A1, A2    float64
	Curvature [3]float64
	// B1 and B2 are the constants of [PolicyBounds.Mu5].
	B1, B2 float64
	// Reach is such that ‖K − K*‖ ≤ A1·h + Reach·√h, in the Frobenius norm.
	Reach float64
}

// Bounds returns the bounds. They need the paper's setting: continuous time,
// Σ₀ = I, a positive definite Q and an F that is not zero.
func (c *PolicyCost) Bounds(ctx context.Context) (PolicyBounds, error) {
	if c.Optimum() == nil || c.discrete || !slices.Equal(c.sigma.Data, dense.Identity(c.a.Rows).Data) {
		return PolicyBounds{}, fault.Input("the paper's bounds on the policy cost need a plant in continuous time, with standard normal initial states")
	}
	if err := ctx.Err(); err != nil {
		return PolicyBounds{}, err
	}
	e := kernel.New(1)
	qMin, qMax := symmetricRange(e, c.q)
	rMin, rMax := symmetricRange(e, c.weight)
	yMin, yMax := symmetricRange(e, c.loop.Y.RawMatrix())
	f := spectralNorm(e, c.f)
	switch rounding := 8 * schur.Eps * float64(c.a.Rows); {
	case !(qMin > rounding*qMax):
		return PolicyBounds{}, fault.Input("the state weight Q is singular (least eigenvalue %.3g); the bounds on the policy cost need it positive definite", qMin)
	case f == 0:
		return PolicyBounds{}, fault.Input("the input matrix is zero; the bounds on the policy cost need an input that moves the state")
	case !(yMin > rounding*yMax && rMin > rounding*rMax):
		return PolicyBounds{}, fault.Input("R or the optimal closed loop is too ill-conditioned for the bounds on the policy cost; rescale the inputs or the states")
	}
	b := PolicyBounds{
		Minimum: c.minimum,
		A1:      2 * f / rMin,
		A2:      math.Sqrt(2 * spectralNorm(e, c.a) / rMin),
		B1:      f * math.Sqrt(2*(yMin+yMax)/yMin) / rMin,
		B2:      math.Pow(mat.Norm(c.loop.A, 2), 2) * math.Sqrt(yMin*(yMin+yMax)/2) / f,
		Reach:   math.Sqrt(2 * spectralNorm(e, c.loop.A.RawMatrix()) / rMin),
	}
	b.Curvature = [3]float64{2 * rMax / qMin, 8 * b.A2 * f * rMax / (qMin * qMin), 8 * f * (b.A1*rMax + f) / (qMin * qMin)}
	return b, nil
}

// L3 bounds the Hessian's spectral norm wherever J(K) − J* is at most h (eq. 92).
func (b PolicyBounds) L3(h float64) float64 {
	j := b.Minimum + h
	return j * (b.Curvature[0] + j*(b.Curvature[1]*math.Sqrt(j)+b.Curvature[2]*j))
}

// Mu5 returns h/(B1·h + B2), a lower bound on the gradient's Frobenius norm (eq. 94).
func (b PolicyBounds) Mu5(h float64) float64 { return 1 / (b.B1 + b.B2/h) }

// symmetricRange returns the extreme eigenvalues of g, or NaN.
func symmetricRange(e *kernel.Engine, g blas64.General) (least, greatest float64) {
	values := make([]float64, g.Rows)
	if !e.SymEigen(dense.Clone(g), values, false) {
		return math.NaN(), math.NaN()
	}
	return values[0], values[g.Rows-1]
}

func spectralNorm(e *kernel.Engine, g blas64.General) float64 {
	_, greatest := symmetricRange(e, dense.Product(e, transposed, plain, g, g))
	return math.Sqrt(greatest)
}
