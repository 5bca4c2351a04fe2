package modal

import (
	"errors"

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
	total, ok := l.totalGain(gap)
	return ok && dd.Of(1).Sub(total.Mul(l.shared)).Hi > 0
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
