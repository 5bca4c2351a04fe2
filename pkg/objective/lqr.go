package objective

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

// LQR is the cost of a linear feedback as a function of its gain K, whose rows,
// end to end, are the variables. Its domain is the gains that stabilize the plant.
type LQR struct {
	cost  *control.PolicyCost
	shape Shape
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
	shape, err := policyShape(ctx, cost)
	if err != nil {
		return nil, err
	}
	return &LQR{cost, shape}, nil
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
func (l *LQR) Dim() int {
	if l.Cost() == nil {
		return 0
	}
	inputs, states := l.cost.Optimum().K.Dims()
	return inputs * states
}

// at evaluates the cost at a point of the right length.
func (l *LQR) at(z []float64) (*control.Policy, error) {
	inputs, states := l.cost.Optimum().K.Dims()
	return l.cost.At(context.Background(), mat.NewDense(inputs, states, z))
}

// Optimum implements [Objective].
func (l *LQR) Optimum() (z []float64, value float64) {
	if l.Dim() == 0 {
		return nil, 0
	}
	return mat.DenseCopyOf(l.cost.Optimum().K).RawMatrix().Data, l.cost.Loop().Minimum
}

// Gap implements [Objective].
func (l *LQR) Gap(z, grad []float64) float64 {
	if !fits(l.Dim(), z, grad) {
		return math.NaN()
	}
	if slices.Equal(z, l.cost.Loop().Gain.RawMatrix().Data) { // Every verdict asks for this several times.
		clear(grad)
		return 0
	}
	policy, err := l.at(z)
	if err != nil {
		return math.Inf(1)
	}
	if grad != nil {
		gradient, err := policy.Gradient(context.Background())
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
	policy, err := l.at(z)
	if err != nil {
		return nil
	}
	hessian, _ := policy.Hessian(context.Background()) // It is nil on an error.
	return hessian
}

// Shape implements [Objective]. In the paper's setting it has μ₅ and L₃ of
// [control.PolicyBounds], and otherwise the bounds that docs/internals/errata-nss.md derives.
func (l *LQR) Shape() Shape { return orZero(l).shape.clone() }
