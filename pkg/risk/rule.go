package risk

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
)

// A rule is an optimizer in coordinates whose first is θ, at any learning rate and momentum.
type rule struct {
	// optimizer has learning rate 1, and a and b are its matrices.
	optimizer  control.Optimizer
	a, b, rest []float64
	update     moments.Update
}

// newRule gives a momentum method a buffer even at momentum 0, if scheduled says that this will change.
func newRule(o control.Optimizer, scheduled bool) (*rule, error) {
	o.LR = 1
	system, err := o.Realize()
	if err != nil {
		return nil, err
	}
	k := system.Order()
	if scheduled {
		k = 2
	}
	r := &rule{optimizer: o, a: make([]float64, k*k), b: make([]float64, k), rest: make([]float64, k)}
	r.update = moments.Update{A: make([]float64, k*k), B: make([]float64, k)}
	r.rest[0] = 1
	if o.Kind == control.KindCustom {
		return r, r.setCustom(system)
	}
	r.setBuiltIn(system)
	return r, nil
}

// setBuiltIn moves the look-ahead of a position and velocity into the position.
func (r *rule) setBuiltIn(s control.Realization) {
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
func (r *rule) setCustom(s control.Realization) error {
	k := s.Order()
	size := floats.Dot(s.C, s.C)
	if size == 0 {
		return fault.Input("the optimizer's matrix C is zero, so it has no parameter to start from")
	}
	rest, err := s.Rest()
	if err != nil { // As with weight decay. The smallest state with the right θ stands in.
		rest = floats.ScaleTo(make([]float64, k), 1/size, s.C)
	}
	pivot := floats.MaxIdx(floats.MulTo(make([]float64, k), rest, s.C))
	change, c := dd.NewMatrix(k, k), dd.VectorOf(s.C)
	copy(change.Row(0), c)
	for i, from := range slices.Delete(indices(k), pivot, pivot+1) {
		change.Set(i+1, from, dd.Of(1))
		change.Row(i+1).AddScaled(dd.Of(-rest[from]), c)
	}
	inverse, half, a := dd.NewMatrix(k, k), dd.NewMatrix(k, k), dd.NewMatrix(k, k)
	inverse.SetIdentity()
	if !change.Clone().Solve(inverse) {
		return fault.Input("the optimizer's matrix C is %v; rescale it to entries nearer 1", s.C)
	}
	half.Mul(change, dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(s.A)})
	a.Mul(half, inverse)
	for i, v := range a.Data {
		r.a[i] = v.Hi
	}
	for i := range k {
		r.b[i] = change.Row(i).Dot(dd.VectorOf(s.B)).Hi
	}
	return nil
}

func indices(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// isMomentum reports whether the rule has the form of [moments.System.Momentum].
func (r *rule) isMomentum() bool {
	return r.a[0] == 1 && (len(r.b) == 1 || len(r.b) == 2 && r.a[2] == 0)
}

// set fills in the update's matrices.
func (r *rule) set(lr, momentum float64) {
	if momentum != r.optimizer.Momentum {
		r.optimizer.Momentum = momentum
		system, _ := r.optimizer.Realize() // The schedule was checked.
		r.setBuiltIn(system)
	}
	u := &r.update
	copy(u.A, r.a)
	if r.optimizer.Kind == control.KindCustom {
		floats.ScaleTo(u.B, lr, r.b)
		return
	}
	copy(u.B, r.b)
	if u.B[0] *= lr; len(u.B) == 2 {
		u.A[1] *= lr
	}
}
