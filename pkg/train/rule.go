package train

import (
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/pkg/control"
)

// A rule is an optimizer whose further states v are velocities:
//
//	w⁺ = w + Carry·v + Gain·g,  v⁺ = Decay·v + Push·g.
type rule struct {
	Gain        float64
	Carry, Push []float64
	Decay       [][]float64
}

func newRule(o control.Optimizer) (rule, error) {
	r, err := steprule.New(o)
	if err != nil {
		return rule{}, err
	}
	r.Set(1, o.Momentum)
	k := len(r.B)
	u := rule{Gain: o.LR * r.B[0], Carry: r.A[1:k]}
	for i := 1; i < k; i++ {
		u.Push, u.Decay = append(u.Push, o.LR*r.B[i]), append(u.Decay, r.A[i*k+1:(i+1)*k])
	}
	if s, _ := o.Realize(); k == 2 && o.Kind != control.KindCustom {
		// The keys of saved cells print these, so their rounding must never change.
		u.Gain, u.Carry[0], u.Push[0] = floats.Dot(s.C, s.B), floats.Dot(s.C, []float64{s.A[1] - s.C[1], s.A[3]}), s.B[1]
	}
	return u, nil
}
