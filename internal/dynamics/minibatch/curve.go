package minibatch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/pkg/control"
)

// LossCurve is the training loss of one optimizer. It is plain data.
type LossCurve struct {
	Optimizer control.Optimizer
	Paths     int
	// Loss[i] is the mean loss over the paths after Steps[i] steps, at the point where
	// the gradient is taken. It is +Inf once a path has overflowed.
	Steps []int
	Loss  []float64
	// StdErr is the standard error of Loss. It is NaN for one path.
	StdErr []float64
}

func newLossCurve(o control.Optimizer, steps []int) *LossCurve {
	return &LossCurve{Optimizer: o, Steps: slices.Clone(steps), Loss: make([]float64, len(steps)), StdErr: make([]float64, len(steps))}
}

// add takes in one path by Welford's method. Until finish, StdErr is the root of the sum of squares.
func (c *LossCurve) add(losses []float64) {
	c.Paths++
	n := float64(c.Paths)
	for i, loss := range losses {
		change := loss - c.Loss[i]
		if !(math.Abs(change) <= math.MaxFloat64) {
			c.Loss[i], c.StdErr[i] = math.Inf(1), math.Inf(1)
			continue
		}
		c.Loss[i] += change / n
		c.StdErr[i] = math.Hypot(c.StdErr[i], change*math.Sqrt((n-1)/n))
	}
}

func (c *LossCurve) finish() {
	n := float64(c.Paths)
	for i := range c.StdErr {
		c.StdErr[i] /= math.Sqrt(n * (n - 1))
	}
}

// Gap is the measured 1 − ρ: a line is fitted to the logarithm of the loss, which
// falls as ρ^(2·steps), over the second half of the run. It is negative if the run
// diverges. The run counts only until it overflows or reaches the floor of
// rounding, and the gap is NaN if that leaves fewer than two records.
//
// It is a rate only if the least loss is 0, as without Targets.
func (c *LossCurve) Gap() float64 {
	var steps, logs []float64
	for i, loss := range c.Loss[:min(len(c.Loss), len(c.Steps))] {
		if !(loss > 1e-26*c.Loss[0]) || math.IsInf(loss, 0) {
			break
		}
		steps, logs = append(steps, float64(c.Steps[i])), append(logs, math.Log(loss))
	}
	if len(steps) < 2 {
		return math.NaN()
	}
	half := (len(steps) - 1) / 2
	_, slope := stat.LinearRegression(steps[half:], logs[half:], nil, false)
	return -math.Expm1(slope / 2)
}
