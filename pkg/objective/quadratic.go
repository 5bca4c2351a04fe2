package objective

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/comparison"
)

// Quadratic is J(z) = zᵀHz/2 for a positive definite H.
type Quadratic struct {
	h      mat.Dense
	lo, hi float64 // The extreme eigenvalues.
}

// NewQuadratic returns the quadratic with the symmetric positive definite Hessian h.
func NewQuadratic(h mat.Matrix) (*Quadratic, error) {
	if err := checkFinite("the Hessian", h); err != nil {
		return nil, err
	}
	n, cols := h.Dims()
	if n != cols {
		return nil, fault.Input("the Hessian is %d×%d; it must be square", n, cols)
	}
	q := &Quadratic{}
	q.h.Add(h, h.T())
	q.h.Scale(0.5, &q.h)
	var skew mat.Dense
	if skew.Sub(h, &q.h); mat.Norm(&skew, 1) > 1e-10*mat.Norm(&q.h, 1) {
		return nil, fault.Input("the Hessian is not symmetric")
	}
	q.lo, q.hi = eigenRange(q.Hessian(nil))
	if !(q.lo > float64(n)*epsilon*q.hi) {
		return nil, fault.Input("the Hessian has eigenvalues from %.3g to %.3g; it must be positive definite", q.lo, q.hi)
	}
	return q, nil
}

// Dim implements [Objective].
func (q *Quadratic) Dim() int { return orZero(q).h.RawMatrix().Rows }

// Optimum implements [Objective]. The minimiser is the origin.
func (q *Quadratic) Optimum() (z []float64, value float64) { return make([]float64, q.Dim()), 0 }

// Gap implements [Objective].
func (q *Quadratic) Gap(z, grad []float64) float64 {
	if !fits(q.Dim(), z, grad) {
		return math.NaN()
	}
	sum := 0.0
	for i, zi := range z {
		g := kernel.Dot(q.h.RawRowView(i), z)
		if grad != nil {
			grad[i] = g
		}
		sum += g * zi
	}
	return sum / 2
}

// Hessian implements [Objective]. It returns a copy of H, and ignores z.
func (q *Quadratic) Hessian([]float64) *mat.SymDense {
	if q.Dim() == 0 {
		return nil
	}
	return mat.NewSymDense(q.Dim(), slices.Clone(q.h.RawMatrix().Data))
}

// Shape implements [Objective]: μ(h) = √(2·λmin·h) and L = λmax.
func (q *Quadratic) Shape() Shape {
	if q.Dim() == 0 {
		return Shape{}
	}
	return Shape{
		PL: comparison.Power(math.Sqrt(2*q.lo), 0.5), Curvature: comparison.Constant(q.hi),
		Radius: comparison.Powers{{Coefficient: math.Sqrt(2 / q.lo), Power: 0.5}}, Convex: true, Proved: true,
	}
}
