package minibatch

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/control"
)

// Task is training on the loss |XΘ − Y|²/(2N), less the optimizer. Its fields have been checked.
type Task struct {
	X Matrix
	// Y has a row for each row of X. Without columns it stands for one of zeros.
	Y blas64.General
	// Outputs is the number of consecutive rows that make one sample.
	Outputs int
	// Unseen counts further samples, for which those of X stand in by turns.
	Unseen int
	// Start is the first value of each column of Θ. Nil means zeros.
	Start []float64

	Batch    int
	Sampling sampling.Kind
	DropLast bool
	// LabelNoise is the variance of a noise on the labels that is new at each step, and no part of the loss.
	WeightDecay, LabelNoise float64
	// Average, if set, moves the loss to a running average, and gives iterate t's share of it.
	Average func(t int) float64
	// Loss, if set, is a cheaper way to the loss at Θ than a pass over X. It has one column after another.
	Loss func(theta []float64) float64
	Seed uint64
}

// Samples is the number of samples in X.
func (t *Task) Samples() int { return t.X.Rows / t.Outputs }

// Population is the number of samples that batches are drawn from. Unseen ones past
// longEpoch batches would only cost memory, so whole batches of them are left out.
func (t *Task) Population() int {
	const longEpoch = 10_000
	if t.Batch > 0 && t.Unseen/t.Batch > longEpoch {
		return t.Samples() + longEpoch*t.Batch + t.Unseen%t.Batch
	}
	return t.Samples() + t.Unseen
}

// Epoch is the number of steps in a shuffled epoch.
func (t *Task) Epoch() int {
	if t.DropLast {
		return t.Population() / t.Batch
	}
	return (t.Population()-1)/t.Batch + 1
}

func (t *Task) labels() int { return max(1, t.Y.Cols) }

// A Lane is one of the settings that run side by side.
type Lane struct {
	Optimizer control.Optimizer
	// At, if set, gives the learning rate and the momentum of each step.
	At func(step int) (lr, momentum float64)
	// Buffered says that At may raise a momentum of 0.
	Buffered bool
}

// A Path is one sequence of batches, on which several lanes are trained.
type Path interface {
	// Step takes one step in each lane.
	Step()
	// Record asks for each lane's present training loss.
	Record()
	// RecordRows asks for the share of it that rows first up to end make.
	RecordRows(first, end int)
	// Losses returns those of the records since the last call, one record after another.
	Losses() []float64
	// Rescale divides each lane's state by its length, and returns the logarithms of those.
	// It is for a task without labels.
	Rescale() []float64
}

// States below these sizes are flushed, so that their squares are not subnormal or soon to be.
const tinySingle, tinyDouble = 1e-30, 1e-145

// NewPath starts the lanes at rest. Each stream has batches of its own.
func (t *Task) NewPath(e *kernel.Engine, lanes []Lane, stream int) (Path, error) {
	sampler, err := NewSampler(t.Sampling, t.Population(), t.Batch, t.Seed, uint64(stream))
	if err != nil {
		return nil, err
	}
	sampler.DropLast = t.DropLast
	c := &common{Task: t, lanes: lanes, sampler: sampler, noise: batchStream(^t.Seed, uint64(stream))}
	for _, lane := range lanes {
		rule, err := steprule.Any(lane.Optimizer, lane.Buffered)
		if err != nil {
			return nil, err
		}
		c.rules = append(c.rules, rule)
	}
	switch {
	case t.X.Start != nil:
		return newSparsePath(e, c), nil
	case t.X.Single != nil:
		return newDensePath[float32](e, c, tinySingle), nil
	}
	return newDensePath[float64](e, c, tinyDouble), nil
}

// common is what a path has whatever the storage.
type common struct {
	*Task
	lanes   []Lane
	rules   []*steprule.Rule
	sampler *Sampler
	noise   *rand.Rand
	step    int
	rows    []int
	losses  []float64
}

// nextRows returns the rows of the next batch, and the weight of each in the gradient.
func (c *common) nextRows() (rows []int, weight float64) {
	samples, weight := c.sampler.Next()
	if c.Outputs == 1 && c.Unseen == 0 {
		return samples, weight
	}
	c.rows = c.rows[:0]
	for _, sample := range samples {
		for i := range c.Outputs {
			c.rows = append(c.rows, sample*c.Outputs%c.X.Rows+i)
		}
	}
	return c.rows, weight
}

// label returns an entry of Y, with a new noise of the given size.
func (c *common) label(row, column int, noise float64) (y float64) {
	if c.Y.Cols > 0 {
		y = c.Y.Data[row*c.Y.Stride+column]
	}
	if noise > 0 {
		y += noise * c.noise.NormFloat64()
	}
	return y
}

// schedule sets the rules for the present step.
func (c *common) schedule() {
	for i, lane := range c.lanes {
		if lane.At != nil {
			c.rules[i].Set(lane.At(c.step))
		}
	}
}

func (c *common) Losses() (losses []float64) {
	losses, c.losses = c.losses, nil
	return losses
}

// rescaling returns the logarithm of a lane's length, given the squared length of each state,
// and the factor that undoes it. States count by their effect on θ, so the data's scale does not matter.
func rescaling(rule *steprule.Rule, square func(state int) float64) (log, factor float64) {
	sum := square(0)
	for s := 1; s < len(rule.B); s++ {
		sum += rule.A[s] * rule.A[s] * square(s)
	}
	switch {
	case sum == 0:
		return math.Inf(-1), 1
	case !valid.Finite(sum):
		return math.Inf(1), 1
	}
	return math.Log(sum) / 2, 1 / math.Sqrt(sum)
}
