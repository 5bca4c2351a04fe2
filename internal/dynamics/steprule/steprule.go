// Package steprule writes any optimizer as a rule for updating weights in place.
package steprule

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/pkg/control"
)

// A Rule is an optimizer in the basis whose first state is the weight w = Cξ,
// and whose others, v, are zero at rest:
//
//	w⁺ = w + Carry·v + Gain·g,  v⁺ = Decay·v + Push·g.
//
// No rounded coefficient multiplies w, so float32 keeps the pole at 1 exact.
type Rule struct {
	Gain        float64
	Carry, Push []float64
	Decay       [][]float64
}

// New returns the optimizer's rule.
func New(o control.Optimizer) (Rule, error) {
	r, err := o.Realize()
	if err != nil {
		return Rule{}, err
	}
	rest, err := r.Rest()
	if err != nil {
		return Rule{}, err
	}
	// v is ξ − w·rest without its entry p, which Cv = 0 determines.
	k, p := r.Order(), 0
	for i, c := range r.C {
		if math.Abs(c*rest[i]) > math.Abs(r.C[p]*rest[p]) {
			p = i
		}
	}
	split := func(xi []float64) (w float64, v []float64) {
		w = floats.Dot(r.C, xi)
		for i := range k {
			if i != p {
				v = append(v, xi[i]-w*rest[i])
			}
		}
		return w, v
	}
	u := Rule{Decay: make([][]float64, k-1)}
	u.Gain, u.Push = split(r.B)
	for j := range k {
		if j == p {
			continue
		}
		image := make([]float64, k) // Of the state with w = 0 and entry j of v at 1.
		for i := range k {
			image[i] = r.A[i*k+j] - r.A[i*k+p]*r.C[j]/r.C[p]
		}
		w, v := split(image)
		u.Carry = append(u.Carry, w)
		for i := range v {
			u.Decay[i] = append(u.Decay[i], v[i])
		}
	}
	return u, nil
}
