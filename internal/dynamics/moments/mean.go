package moments

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A vector is an optimizer's state in many lanes: one row for each of its entries.
type vector = steprule.State[float64]

// atRest returns the state at rest at a copy of y.
func atRest(u *steprule.Rule, y []float64) vector {
	x := make(vector, len(u.B))
	for i := range x {
		x[i] = kernel.Aligned(len(y))
	}
	copy(x[0], y)
	return x
}

// advance sets x = Ax + B·h(x₀ + extra), where extra may be nil. The scratch has x's shape.
func advance(x vector, u *steprule.Rule, h, extra []float64, scratch vector) {
	gradient := scratch[len(x)-1]
	if extra == nil {
		kernel.Mul(h, x[0], gradient)
	} else {
		kernel.Axpy(1, x[0], extra)
		kernel.Mul(h, extra, gradient)
	}
	x.Step(u, 0, gradient, scratch)
}

// mean is the state of a run without noise. Each mode is scaled by the root of its count.
type mean struct {
	h          []float64
	x, scratch vector
	// shown is x[0] or its average.
	shown, least []float64
	averaged     bool
}

func newMean(u *steprule.Rule, s System) *mean {
	y := slices.Clone(s.Start)
	for i := range y {
		y[i] *= math.Sqrt(s.Counts[i%len(s.H)])
	}
	m := &mean{h: slices.Repeat(s.curvatures(), len(y)/len(s.H)), x: atRest(u, y), scratch: atRest(u, y), shown: y, averaged: s.Averaged}
	if !s.Averaged {
		m.shown = m.x[0]
	}
	if s.Labels != nil && s.WeightDecay != 0 {
		m.least = s.Labels.Least
	}
	return m
}

func (m *mean) step(u *steprule.Rule, weight float64) {
	if advance(m.x, u, m.h, nil, m.scratch); m.averaged {
		kernel.Axpby(weight, m.x[0], 1-weight, m.shown)
	}
}

// fromLeast measures y from the least loss. The result lasts until the next call or step.
func (m *mean) fromLeast(y []float64) []float64 {
	if m.least == nil {
		return y
	}
	copy(m.scratch[0], y)
	kernel.Axpy(-1, m.least, m.scratch[0])
	return m.scratch[0]
}

func (m *mean) squares() float64 {
	y := m.fromLeast(m.shown)
	return kernel.Dot(y, y)
}

func (m *mean) flush() {
	m.x.Flush(tinyMean)
	vector{m.shown}.Flush(tinyMean)
}

// impulse is the share of label noise in a full batch with constant settings: the
// sum of the squares of the response to one kick.
type impulse struct {
	System
	response *mean
	sum      float64
}

func (p *impulse) step(u *steprule.Rule, weight float64) {
	if p.response == nil {
		kernel.Scale(math.Sqrt(p.Label), p.H, p.Start)
		p.Labels = nil
		p.response = newMean(u, p.System)
		kick := slices.Clone(p.response.x[0])
		for i, b := range u.B {
			kernel.Scale(b, kick, p.response.x[i])
		}
	} else {
		p.response.step(u, weight)
	}
	p.sum += p.response.squares()
}

func (p *impulse) squares() float64 { return p.sum }
func (p *impulse) flush()           { p.response.flush() }
