package train

import (
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// An update is a rule with its states v, each laid out as the weights.
type update struct {
	rule
	// scale turns a batch's summed gradient into its mean.
	scale       float64
	weightDecay float64
	states      [][]kernel.Tile
	// unused takes each thread's masks of the states.
	unused []kernel.Masks
}

func newUpdate(p plan, threads int, a *arena) *update {
	u := &update{rule: p.rule, weightDecay: p.WeightDecay, states: make([][]kernel.Tile, len(p.rule.Push)), unused: make([]kernel.Masks, threads)}
	for i := range u.states {
		u.states[i] = a.take(p.net.tiles)
	}
	return u
}

// fused reports whether the kernel that forms the gradient can take the step too.
func (u *update) fused() bool { return len(u.states) <= 1 && u.weightDecay == 0 }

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
	if u.weightDecay > 0 { // Neither factor on the gradient applies to the decay.
		kernel.Axpy(float32(u.weightDecay/(rate*u.scale)), w.Values(rows), g.Values(rows))
	}
	combine(&next[0], u.Gain, u.Carry)
	kernel.Axpy(1, next[0].Values(rows), w.Values(rows))
	if u.weightDecay > 0 { // A weight without a gradient would decay into the subnormal range.
		e.TileGate(w, nil, u.unused[e.Worker()][:rows])
	}
	for i := range u.states {
		combine(&next[i], u.Push[i], u.Decay[i])
	}
	for i, state := range u.states {
		e.TileGate(&next[i], nil, u.unused[e.Worker()][:rows])
		copy(state[t][:rows], next[i][:rows])
	}
}
