package objective

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/control"
)

// LQR is the cost of a linear feedback as a function of its gain K, whose rows,
// end to end, are the variables. Its domain is the gains that stabilize the plant.
type LQR struct {
	cost           *control.PolicyCost
	inputs, states int
	shape          Shape
	unbounded      error // Why the shape is empty.
}

// NewLQR returns the policy cost for dx/dt = Ax + Fu, u = −Kx, with the weights
// Q and R. A singular Q is allowed, but leaves the [Shape] empty.
func NewLQR(ctx context.Context, a, f, q, r mat.Matrix) (*LQR, error) {
	cost, err := control.NewPolicyCost(ctx, a, f, q, r)
	if err != nil {
		return nil, err
	}
	l := &LQR{cost: cost}
	l.inputs, l.states = cost.Optimum().K.Dims()
	b, err := cost.Bounds(ctx)
	if errors.Is(err, fault.ErrInput) {
		l.shape.Proved, l.unbounded = true, err
		return l, nil
	}
	if err != nil {
		return nil, err
	}
	l.shape = Shape{
		PL: comparison.Saturating(b.B1, b.B2), Proved: true,
		Radius: comparison.Powers{{Coefficient: b.A1, Power: 1}, {Coefficient: b.Reach, Power: 0.5}},
	}
	for i, power := range []float64{1, 2.5, 3} {
		if b.Curvature[i] > 0 {
			l.shape.Curvature = append(l.shape.Curvature, comparison.Term{Coefficient: b.Curvature[i], Shift: b.Minimum, Power: power})
		}
	}
	return l, nil
}

// Cost returns the policy cost, which has the plant, K* and P*.
func (l *LQR) Cost() *control.PolicyCost { return l.cost }

// Point returns the gain k as a point of the objective. The error matches
// [control.ErrNotStabilizing] if k is outside the domain.
func (l *LQR) Point(ctx context.Context, k mat.Matrix) ([]float64, error) {
	if _, err := l.cost.At(ctx, k); err != nil {
		return nil, err
	}
	return mat.DenseCopyOf(k).RawMatrix().Data, nil
}

// Dim implements [Objective].
func (l *LQR) Dim() int { return l.inputs * l.states }

// Optimum implements [Objective].
func (l *LQR) Optimum() (z []float64, value float64) {
	best := l.cost.Optimum()
	return mat.DenseCopyOf(best.K).RawMatrix().Data, mat.Trace(best.P)
}

// Gap implements [Objective].
func (l *LQR) Gap(z, grad []float64) float64 {
	if !fits(l.Dim(), z, grad) {
		return math.NaN()
	}
	ctx := context.Background()
	policy, err := l.cost.At(ctx, mat.NewDense(l.inputs, l.states, z))
	if err != nil {
		return math.Inf(1)
	}
	if grad != nil {
		gradient, err := policy.Gradient(ctx)
		if err != nil {
			return math.Inf(1)
		}
		copy(grad, gradient.RawMatrix().Data)
	}
	return policy.Gap
}

// Hessian implements [Objective].
func (l *LQR) Hessian(z []float64) *mat.SymDense {
	if len(z) != l.Dim() {
		return nil
	}
	ctx := context.Background()
	policy, err := l.cost.At(ctx, mat.NewDense(l.inputs, l.states, z))
	if err != nil {
		return nil
	}
	hessian, _ := policy.Hessian(ctx) // It is nil on an error.
	return hessian
}

// Shape implements [Objective], with μ₅ and L₃ of [control.PolicyBounds].
func (l *LQR) Shape() Shape {
	shape := l.shape
	shape.Curvature, shape.Radius = slices.Clone(shape.Curvature), slices.Clone(shape.Radius)
	return shape
}

// ShapeError says why the shape is empty, or is nil.
func (l *LQR) ShapeError() error { return l.unbounded }
