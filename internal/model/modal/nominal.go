package modal

import (
	"errors"
	"math"

	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
)

// errInfeasible means that the inequality has no solution at the gap asked for.
var errInfeasible = errors.New("the inequality has no solution at this gap")

// gain returns r = h²E/(1 − own·h²E), where E is the mode's energy, and whether
// it is finite. With δ = 0 the smallest w is r·(shared·τ + ½ of any weight on the loss).
func (l *loop) gain(c *transfer.Circle, h float64) (dd.Float, bool) {
	energy, stable := c.Energy(l.curvature(h))
	energy = energy.Scale(h).Scale(h)
	room := dd.Of(1).Sub(energy.Mul(l.own))
	return energy.Div(room), stable && room.Hi > 0
}

// totalGain returns Σ n·r, and whether every r is finite.
func (l *loop) totalGain(gap float64) (dd.Float, bool) {
	c := l.transfer.On(gap, 1)
	var total dd.Float
	// Most gaps that fail do so at the flattest mode, which the loop reaches last.
	if _, ok := l.gain(&c, l.values[len(l.values)-1]); !ok {
		return total, false
	}
	sums := make(dd.Vector, l.chunks())
	err := l.eachChunk(func(from, to int) error {
		var sum dd.Float
		for i := from; i < to; i++ {
			r, ok := l.gain(&c, l.values[i])
			if !ok {
				return errInfeasible
			}
			sum = sum.Add(r.Scale(l.counts[i]))
		}
		sums[from/chunk] = sum
		return nil
	})
	for _, sum := range sums {
		total = total.Add(sum)
	}
	return total, err == nil
}

// reaches reports whether Theorems 1 and 2 hold at the gap: shared·Σ n·r < 1.
func (l *loop) reaches(gap float64) bool {
	// A sum of positive terms in float64 is right to this, for the longest spectrum.
	const doubt = 1e-9
	if l.transfer.K <= 2 && len(l.values) > 1 {
		if load := l.roughLoad(gap); math.Abs(load-1) > doubt {
			return load < 1
		}
	}
	total, ok := l.totalGain(gap)
	return ok && dd.Of(1).Sub(total.Mul(l.shared)).Hi > 0
}

// roughLoad is shared·Σ n·r in float64, for one or two states, or +Inf if some r is not finite.
//
// A mode's polynomial d is linear in h. So it is a positive mixture of those of the two
// extreme modes, in which nothing cancels, and it is stable if they are. Routh's table
// gives the energy (n₁²/d₂ + n₀²/d₀)/d₁, where one state has n₁ = 0.
func (l *loop) roughLoad(gap float64) float64 {
	c, stiff, flat := l.transfer.On(gap, 1), l.values[0], l.values[len(l.values)-1]
	ends := [2][3]float64{{2: 1}, {2: 1}}
	for end, h := range [2]float64{stiff, flat} {
		var d transfer.Polynomial
		c.Closed(l.curvature(h), &d)
		for j := range c.K + 1 {
			if ends[end][j] = d[j].Hi; !(d[j].Hi > 0) {
				return math.Inf(1)
			}
		}
	}
	if l.shared.Hi == 0 {
		return 0
	}
	a, b, n0, n1 := ends[0], ends[1], c.Reduced[0].Hi, c.Reduced[1].Hi
	total, inverse, own := 0.0, 1/(stiff-flat), l.own.Hi
	for i, h := range l.values {
		up, down := (h-flat)*inverse, (stiff-h)*inverse
		d0, d1, d2 := up*a[0]+down*b[0], up*a[1]+down*b[1], up*a[2]+down*b[2]
		top := square(h*n1)*d0 + square(h*n0)*d2
		room := d0*d1*d2 - own*top
		if room < 0 {
			return math.Inf(1)
		}
		total += l.counts[i] * top / room
	}
	return l.shared.Hi * total
}

// weigh is the [weigher] for δ = 0.
func (l *loop) weigh(gap float64, w dd.Vector) int {
	c := l.transfer.On(gap, 1)
	for i := len(l.values) - 1; i >= 0; i-- {
		r, ok := l.gain(&c, l.values[i])
		if !ok {
			return i
		}
		w[i] = r.Mul(l.shared)
	}
	return -1
}

// nominalTau returns τ = Σ n·w when V falls by exactly the loss at each step.
// Label noise raises V by τ/b a step, so that is the steady-state loss.
func (l *loop) nominalTau() (float64, error) {
	total, ok := l.totalGain(0)
	room := dd.Of(1).Sub(total.Mul(l.shared))
	if !ok || !(room.Hi > 0) {
		return 0, errInfeasible
	}
	return total.Div(room).Hi / 2, nil
}
