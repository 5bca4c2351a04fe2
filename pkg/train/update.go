package train

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// A rule is an optimizer in the basis whose first state is the weight w = Cξ,
// and whose others, v, are zero at rest:
//
//	w⁺ = w + Carry·v + Gain·g,  v⁺ = Decay·v + Push·g.
//
// No rounded coefficient multiplies w, so float32 keeps the pole at 1 exact.
type rule struct {
	Gain        float64
	Carry, Push []float64
	Decay       [][]float64
}

func newRule(o control.Optimizer) (rule, error) {
	r, err := o.Realize()
	if err != nil {
		return rule{}, err
	}
	rest, err := r.Rest()
	if err != nil {
		return rule{}, err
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
	u := rule{Decay: make([][]float64, k-1)}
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

// An update is a rule with its states v, each laid out as the weights.
type update struct {
	rule
	// scale turns a batch's summed gradient into its mean.
	scale  float64
	states [][]kernel.Tile
}

func newUpdate(r rule, batch, tiles int) *update {
	u := &update{rule: r, scale: 1 / float64(batch), states: make([][]kernel.Tile, len(r.Push))}
	for i := range u.states {
		u.states[i] = kernel.NewTiles(tiles)
	}
	return u
}

// fused reports whether the kernel that forms the gradient can take the step too.
func (u *update) fused() bool { return len(u.states) <= 1 }

// velocity returns tile t of the one state. Without one, a scratch tile stands in and stays zero.
func (u *update) velocity(t int, scratch []kernel.Tile) *kernel.Tile {
	if len(u.states) == 0 {
		return &scratch[scratchState]
	}
	return &u.states[0][t]
}

// step is the fused update of weights whose learning rate is multiplied by rate.
func (u *update) step(rate float64) kernel.Step {
	s := kernel.Step{Gain: float32(u.Gain * rate * u.scale)}
	if len(u.states) == 1 {
		s.Carry, s.Decay, s.Push = float32(u.Carry[0]), float32(u.Decay[0][0]), float32(u.Push[0]*rate*u.scale)
	}
	return s
}

// apply takes a step on the first rows of w, which is tile t, for any number of states.
func (u *update) apply(e *kernel.Engine, w *kernel.Tile, t int, rate float64, g *kernel.Tile, rows int, next []kernel.Tile) {
	combine := func(into *kernel.Tile, ofGradient float64, ofStates []float64) {
		kernel.Scale(float32(ofGradient*rate*u.scale), g.Values(rows), into.Values(rows))
		for i, c := range ofStates {
			kernel.Axpy(float32(c), u.states[i][t].Values(rows), into.Values(rows))
		}
	}
	combine(&next[0], u.Gain, u.Carry)
	kernel.Axpy(1, next[0].Values(rows), w.Values(rows))
	for i := range u.states {
		combine(&next[i], u.Push[i], u.Decay[i])
	}
	var unused kernel.Masks
	for i, state := range u.states {
		e.TileGate(&next[i], nil, unused[:rows])
		copy(state[t][:rows], next[i][:rows])
	}
}
