// Package steprule writes any optimizer as a rule for updating weights in place.
package steprule

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
)

// A Rule is an optimizer as x⁺ = Ax + Bg, in a basis whose first state is the
// weight θ at which the gradient g is taken. At rest the other states are zero.
//
// A momentum method's second state is a buffer of gradients, as in PyTorch, so a
// new learning rate rescales the whole velocity at once.
type Rule struct {
	// A is stored by rows.
	A, B []float64
	// Rests says that θ stays put without a gradient. A's first column is then
	// exactly (1, 0, …), so float32 keeps the pole at 1.
	Rests bool

	// unit is the optimizer at learning rate 1, and a and b are its matrices.
	unit control.Optimizer
	a, b []float64
}

// New returns the rule of an optimizer that has a state of rest.
func New(o control.Optimizer) (*Rule, error) {
	system, err := o.Realize()
	if err != nil {
		return nil, err
	}
	if _, err := system.Rest(); err != nil {
		return nil, err
	}
	return Any(o, false)
}

// Any is [New] for an optimizer that may lack a state of rest, as one with its own
// weight decay does. With buffered, a momentum method has a buffer even at momentum 0.
func Any(o control.Optimizer, buffered bool) (*Rule, error) {
	r := &Rule{unit: o, Rests: true}
	r.unit.LR = 1
	system, err := r.unit.Realize()
	if err != nil {
		return nil, err
	}
	k := system.Order()
	if buffered && o.Kind != control.KindCustom {
		k = 2
	}
	r.A, r.a, r.B, r.b = make([]float64, k*k), make([]float64, k*k), make([]float64, k), make([]float64, k)
	if o.Kind != control.KindCustom {
		r.setBuiltIn(system)
	} else if err := r.setCustom(system); err != nil {
		return nil, err
	}
	r.Set(o.LR, o.Momentum)
	return r, nil
}

// Set changes the learning rate, which may be 0, and the momentum, which must suit the optimizer.
func (r *Rule) Set(lr, momentum float64) {
	if momentum != r.unit.Momentum {
		r.unit.Momentum = momentum
		system, _ := r.unit.Realize() // The caller has checked the momentum.
		r.setBuiltIn(system)
	}
	copy(r.A, r.a)
	if r.unit.Kind == control.KindCustom {
		floats.ScaleTo(r.B, lr, r.b)
		return
	}
	copy(r.B, r.b)
	if r.B[0] *= lr; len(r.B) == 2 {
		r.A[1] *= lr
	}
}

// setBuiltIn moves the look-ahead of a position and velocity into the position.
func (r *Rule) setBuiltIn(s control.Realization) {
	if s.Order() == 1 {
		copy(r.a, []float64{1, 0, 0, 0})
		copy(r.b, []float64{s.B[0], s.B[0]})
		return
	}
	look, beta := s.C[1], s.A[3]
	r.a[0], r.a[1], r.a[3] = 1, math.FMA(look, beta-1, s.A[1]), beta
	r.b[0], r.b[1] = s.B[0]+look*s.B[1], s.B[1]
}

// setCustom takes as coordinates θ = Cξ and all but one entry of ξ − rest·θ. Those
// vanish at rest, so a small velocity is not the difference of two large states.
func (r *Rule) setCustom(s control.Realization) error {
	k := s.Order()
	size := floats.Dot(s.C, s.C)
	if size == 0 {
		return fault.Input("the optimizer's matrix C is zero, so it has no parameter to start from")
	}
	rest, err := s.Rest()
	if err != nil { // The smallest state with the right θ stands in.
		rest, r.Rests = floats.ScaleTo(make([]float64, k), 1/size, s.C), false
	}
	pivot := floats.MaxIdx(floats.MulTo(make([]float64, k), rest, s.C))
	change, c := dd.NewMatrix(k, k), dd.VectorOf(s.C)
	copy(change.Row(0), c)
	for i := 1; i < k; i++ {
		from := i
		if i <= pivot {
			from--
		}
		change.Set(i, from, dd.Of(1))
		change.Row(i).AddScaled(dd.Of(-rest[from]), c)
	}
	inverse := dd.NewMatrix(k, k)
	inverse.SetIdentity()
	if !change.Clone().Solve(inverse) {
		return fault.Input("the optimizer's matrix C is %v; rescale it to entries nearer 1", s.C)
	}
	for i, v := range dd.MatMul(dd.MatMul(change, dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(s.A)}), inverse).Data {
		r.a[i] = v.Hi
	}
	for i := range k {
		if r.b[i] = change.Row(i).Dot(dd.VectorOf(s.B)).Hi; r.Rests {
			r.a[i*k] = 0
		}
	}
	if r.Rests {
		r.a[0] = 1
	}
	return nil
}
