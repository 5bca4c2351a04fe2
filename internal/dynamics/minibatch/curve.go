package minibatch

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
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

// add takes in one path by Welford's method.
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
		switch c.Paths {
		case 1:
			c.StdErr[i] = math.NaN()
		case 2:
			c.StdErr[i] = math.Abs(change) / n
		default:
			c.StdErr[i] = math.Hypot(c.StdErr[i]*math.Sqrt((n-2)/n), change/n)
		}
	}
}

// Describe gives the last loss.
func (c *LossCurve) Describe() (d result.Description) {
	if c == nil || len(c.Steps) == 0 || len(c.Loss) != len(c.Steps) || len(c.StdErr) != len(c.Steps) {
		return result.Description{Headline: "no runs"}
	}
	last := len(c.Steps) - 1
	d.Headline = fmt.Sprintf("measured loss %.6g after %d steps", c.Loss[last], c.Steps[last])
	if math.IsInf(c.Loss[last], 1) {
		d.Headline, d.Tone = fmt.Sprintf("diverges: a run overflows within %d steps", c.Steps[last]), result.Failed
	}
	d.Say("optimizer", "%v", c.Optimizer)
	d.Say("runs", "%d", c.Paths)
	if c.Paths > 1 {
		d.Say("std. error", "%.2g", c.StdErr[last])
	}
	d.Values = result.Values{"steps": c.Steps, "loss": c.Loss, "stderr": c.StdErr, "paths": c.Paths}
	return d
}

// String is the answer in a few lines.
func (c *LossCurve) String() string { return c.Describe().String() }

// Gap is the measured 1 − ρ: a line is fitted to the logarithm of the loss, which
// falls as ρ^(2·steps), over the second half of the run. It is negative if the run
// diverges. The run counts only until it overflows or reaches the floor of
// rounding, and the gap is NaN if that leaves fewer than two records.
//
// It is a rate only if the least loss is 0, as without Targets.
func (c *LossCurve) Gap() float64 {
	if c == nil {
		return math.NaN()
	}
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
