package objective

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/comparison"
)

// Objective is a twice differentiable, coercive function J with one minimiser.
// Its methods may be called from several goroutines at once. Slices passed to
// them have length Dim, and are not kept. For another length, this package's
// objectives have the gap NaN.
type Objective interface {
	// Dim returns the number of variables.
	Dim() int
	// Optimum returns a copy of the minimiser z*, and J*.
	Optimum() (z []float64, value float64)
	// Gap returns h = J(z) − J*, and writes the gradient to grad unless that is
	// nil. Outside the domain it returns +Inf and leaves grad undefined.
	Gap(z, grad []float64) float64
	// Hessian returns the Hessian at z, or nil outside the domain.
	Hessian(z []float64) *mat.SymDense
	// Shape returns what is known of J over its whole domain.
	Shape() Shape
}

// fits reports whether z has n > 0 values, and grad too unless it is nil.
func fits(n int, z, grad []float64) bool {
	return n > 0 && len(z) == n && (grad == nil || len(grad) == n)
}

// orZero lets a nil objective act as the zero one, which has no variables.
func orZero[T any](o *T) *T {
	if o == nil {
		return new(T)
	}
	return o
}

// Shape lists the global properties of an objective that the stability
// theorems need. The zero value claims nothing.
type Shape struct {
	// PL is a function μ with |∇J(z)| ≥ μ(h) everywhere.
	PL comparison.Func
	// Curvature is a nondecreasing L with ‖∇²J(z)‖ ≤ L(h) everywhere. A constant
	// one is a Lipschitz constant of the gradient.
	Curvature comparison.Powers
	// Radius is a concave R, so with powers from 0 to 1, with |z − z*| ≤ R(h) everywhere.
	Radius comparison.Powers
	// Convex says that J is convex on all of Rⁿ.
	Convex bool
	// Proved says that the library derived these properties. Otherwise they are
	// the user's assumptions.
	Proved bool
}

func (s Shape) clone() Shape {
	s.Curvature, s.Radius = slices.Clone(s.Curvature), slices.Clone(s.Radius)
	return s
}

// Validate checks the form of the curvature and the radius, where they are given.
func (s Shape) Validate() error {
	if c := s.Curvature; c != nil {
		if err := c.Validate(); err != nil {
			return fault.Input("Shape.Curvature: %w", err)
		}
		if !c.Nondecreasing() {
			return fault.Input("Shape.Curvature is %v; it bounds the Hessian over sublevel sets, so no term may fall as h grows", c)
		}
	}
	if r := s.Radius; r != nil {
		if err := r.Validate(); err != nil {
			return fault.Input("Shape.Radius: %w", err)
		}
		if _, power := r.Growth(); !r.Nondecreasing() || power > 1 {
			return fault.Input("Shape.Radius is %v; it must be concave, with powers from 0 to 1", r)
		}
	}
	return nil
}

// HessianNorm returns the spectral norm of the Hessian at z, or +Inf outside the domain.
// It is NaN if o is nil or z has the wrong length.
func HessianNorm(o Objective, z []float64) float64 {
	if o == nil || !fits(o.Dim(), z, nil) {
		return math.NaN()
	}
	hessian := o.Hessian(z)
	if hessian == nil {
		return math.Inf(1)
	}
	lo, hi := eigenRange(hessian)
	return max(-lo, hi)
}

// eigenRange returns the extreme eigenvalues of the symmetric s, or ∓Inf if it is not finite.
func eigenRange(s mat.Matrix) (lo, hi float64) {
	n, _ := s.Dims()
	values := make([]float64, n)
	if !kernel.New(1).SymEigen(mat.DenseCopyOf(s).RawMatrix(), values, false) {
		return math.Inf(-1), math.Inf(1)
	}
	return values[0], values[len(values)-1]
}

// checkFinite refuses a matrix that is missing, empty or not finite.
func checkFinite(name string, m mat.Matrix) error {
	if !valid.Matrix(m) {
		return fault.Input("%s is missing or empty", name)
	}
	rows, cols := m.Dims()
	for i := range rows {
		for j := range cols {
			if x := m.At(i, j); !valid.Finite(x) {
				return fault.Input("%s has %v in row %d, column %d; all values must be finite", name, x, i+1, j+1)
			}
		}
	}
	return nil
}
