package objective

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

// LQR is the cost of a linear feedback as a function of its gain K, whose rows,
// end to end, are the variables. Its domain is the gains that stabilize the plant.
type LQR struct {
	cost           *control.PolicyCost
	inputs, states int
	minimum        float64
	shape          Shape
}

// NewLQR returns the policy cost for dx/dt = Ax + Fu, u = −Kx, with the weights
// Q and R and standard normal initial states. Q may be singular.
func NewLQR(ctx context.Context, a, f, q, r mat.Matrix) (*LQR, error) {
	return NewPlantLQR(ctx, control.Plant{A: a, F: f, Q: q, R: r})
}

// NewPlantLQR is [NewLQR] for a plant that may be sampled, or have another
// covariance of its initial state.
func NewPlantLQR(ctx context.Context, plant control.Plant) (*LQR, error) {
	cost, err := plant.PolicyCost(ctx)
	if err != nil {
		return nil, err
	}
	l := &LQR{cost: cost, minimum: cost.Loop().Minimum}
	l.inputs, l.states = cost.Optimum().K.Dims()
	if l.shape, err = policyShape(ctx, cost); err != nil {
		return nil, err
	}
	return l, nil
}

// Cost returns the policy cost, which has K* and P*.
func (l *LQR) Cost() *control.PolicyCost { return orZero(l).cost }

// Point returns the gain k as a point of the objective. The error matches
// [control.ErrNotStabilizing] if k is outside the domain.
func (l *LQR) Point(ctx context.Context, k mat.Matrix) ([]float64, error) {
	if _, err := l.Cost().At(ctx, k); err != nil {
		return nil, err
	}
	return mat.DenseCopyOf(k).RawMatrix().Data, nil
}

// Dim implements [Objective].
func (l *LQR) Dim() int { return orZero(l).inputs * orZero(l).states }

// Optimum implements [Objective].
func (l *LQR) Optimum() (z []float64, value float64) {
	if l.Dim() == 0 {
		return nil, 0
	}
	return mat.DenseCopyOf(l.cost.Optimum().K).RawMatrix().Data, l.minimum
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
	if !fits(l.Dim(), z, nil) {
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

// Shape implements [Objective]. In the paper's setting it has μ₅ and L₃ of
// [control.PolicyBounds], and otherwise the bounds that docs/internals/errata-nss.md derives.
func (l *LQR) Shape() Shape { return orZero(l).shape.clone() }
