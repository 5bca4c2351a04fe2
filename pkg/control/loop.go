package control

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
)

// Transfer is the optimizer as a system G from the gradient to θ, with sampling
// time 1. Its sign is negative: gradient descent is −lr/(z − 1).
func (o Optimizer) Transfer() (*System, error) {
	r, err := o.Realize()
	if err != nil {
		return nil, err
	}
	k := r.Order()
	return StateSpace(mat.NewDense(k, k, r.A), mat.NewDense(k, 1, r.B), mat.NewDense(1, k, r.C), nil, 1)
}

// Loop is L = −curvature·G, the optimizer on the loss ½·curvature·θ², with the sign
// that [Feedback], [System.Margins] and [System.RootLocus] expect. Its gain margin
// is the factor by which the learning rate or the curvature can grow.
func (o Optimizer) Loop(curvature float64) (*System, error) {
	if !(curvature > 0) || math.IsInf(curvature, 0) {
		return nil, fault.Input("curvature is %v; it must be positive and finite", curvature)
	}
	g, err := o.Transfer()
	if err != nil {
		return nil, err
	}
	return g.Scale(-curvature)
}

// PID is an optimizer written for the point u where it takes the gradient g:
//
//	u⁺ = u + Momentum·(u − u⁻) − Integral·g − Derivative·(g − g⁻)
//
// Heavy ball has no derivative term. Nesterov's is lr·β (Bao et al., eq. 35).
type PID struct{ Momentum, Integral, Derivative float64 }

// PID returns the PID form of an optimizer with one or two states.
func (o Optimizer) PID() (PID, error) {
	r, err := o.Realize()
	if err != nil {
		return PID{}, err
	}
	if _, err := r.Rest(); err != nil {
		return PID{}, err
	}
	a, b, c := r.A, r.B, r.C
	switch r.Order() {
	case 1:
		return PID{Integral: -c[0] * b[0]}, nil
	case 2:
		// G = (CB·z + constant)/((z − 1)(z − det A))
		constant := c[0]*(a[1]*b[1]-a[3]*b[0]) + c[1]*(a[2]*b[0]-a[0]*b[1])
		return PID{Momentum: a[0]*a[3] - a[1]*a[2], Integral: -(c[0]*b[0] + c[1]*b[1]) - constant, Derivative: constant}, nil
	}
	return PID{}, fault.Input("the optimizer has %d states; only one with 1 or 2 has a PID form", r.Order())
}
