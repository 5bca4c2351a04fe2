package minibatch

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// Task is training on the loss |XΘ − Y|²/(2N), less the optimizer. Its fields have been checked.
type Task struct {
	X Matrix
	// Y has a row for each row of X. Without columns it stands for one of zeros.
	Y blas64.General
	// Outputs is the number of consecutive rows that make one sample.
	Outputs int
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

// Samples is N.
func (t *Task) Samples() int { return t.X.Rows / t.Outputs }

func (t *Task) labels() int { return max(1, t.Y.Cols) }

// A Lane is one of the settings that run side by side.
type Lane struct {
	Optimizer control.Optimizer
	// At, if set, gives the learning rate and the momentum of each step.
	At func(step int) (lr, momentum float64)
}

// A Path is one sequence of batches, on which several lanes are trained.
type Path interface {
	// Step takes one step in each lane.
	Step()
	// Losses returns each lane's training loss.
	Losses() []float64
	// Rescale divides each lane's state by its length, and returns the logarithms of those.
	Rescale() []float64
}

// NewPath starts the lanes at rest. Each stream has batches of its own.
func (t *Task) NewPath(e *kernel.Engine, lanes []Lane, stream int) (Path, error) {
	if t.X.Single != nil {
		return newPath[float32](e, t, lanes, stream, 1e-30)
	}
	return newPath[float64](e, t, lanes, stream, 1e-145)
}

type path[T kernel.Float] struct {
	*Task
	lanes   []Lane
	rules   []*steprule.Rule
	states  []steprule.State[T]
	old     steprule.State[T]
	sampler *Sampler
	noise   *rand.Rand
	block   block[T]
	// Each lane has size values in theta and gradient. shown is theta or its average.
	theta, shown, gradient, residual []T
	size, step                       int
	rows                             []int
	// States below tiny are flushed.
	tiny T
}

func newPath[T kernel.Float](e *kernel.Engine, t *Task, lanes []Lane, stream int, tiny T) (Path, error) {
	sampler, err := NewSampler(t.Sampling, t.Samples(), t.Batch, t.Seed, uint64(stream))
	if err != nil {
		return nil, err
	}
	sampler.DropLast = t.DropLast
	p := &path[T]{Task: t, lanes: lanes, sampler: sampler, block: newBlock[T](e, &t.X), size: t.labels() * t.X.Cols, tiny: tiny}
	p.noise = batchStream(^t.Seed, uint64(stream))
	p.theta, p.gradient = make([]T, len(lanes)*p.size), make([]T, len(lanes)*p.size)
	p.residual = make([]T, len(lanes)*t.labels()*blockRows)
	for line := range slices.Chunk(p.theta, t.X.Cols) {
		for i, v := range t.Start {
			line[i] = T(v)
		}
	}
	if p.shown = p.theta; t.Average != nil {
		p.shown = slices.Clone(p.theta)
	}
	for i, lane := range lanes {
		rule, err := steprule.Any(lane.Optimizer, lane.At != nil && lane.Optimizer.Kind != control.KindGD)
		if err != nil {
			return nil, err
		}
		p.rules, p.states = append(p.rules, rule), append(p.states, steprule.AtRest(rule, p.of(i, p.theta)))
		if old := steprule.Scratch[T](rule, p.size); len(old) > len(p.old) {
			p.old = old
		}
	}
	return p, nil
}

// of returns a lane's part of theta, shown or gradient.
func (p *path[T]) of(lane int, all []T) []T { return all[lane*p.size:][:p.size] }

// residuals returns theta·Rᵀ − Yᵀ for the block's n rows, whose labels have a noise of the given size.
func (p *path[T]) residuals(theta []T, n int, row func(j int) int, noise float64) []T {
	k := p.labels()
	r := p.residual[:len(p.lanes)*k*n]
	clear(r[:k*n])
	for j := 0; j < n && p.Y.Cols > 0; j++ {
		for c, y := range p.Y.Data[row(j)*p.Y.Stride:][:k] {
			r[c*n+j] = T(y)
		}
	}
	for j := 0; j < k*n && noise > 0; j++ {
		r[j] += T(noise * p.noise.NormFloat64())
	}
	for filled := k * n; filled < len(r); filled *= 2 {
		copy(r[filled:], r[:filled])
	}
	p.block.Times(theta, r)
	return r
}

func (p *path[T]) setGradient() {
	rows, weight := p.sampler.Next()
	if p.Outputs > 1 {
		p.rows = p.rows[:0]
		for _, sample := range rows {
			for i := range p.Outputs {
				p.rows = append(p.rows, sample*p.Outputs+i)
			}
		}
		rows = p.rows
	}
	if len(rows) == 0 {
		clear(p.gradient)
	}
	for first := 0; first < len(rows); first += blockRows {
		some := rows[first:min(first+blockRows, len(rows))]
		p.block.Select(some)
		r := p.residuals(p.theta, len(some), func(j int) int { return some[j] }, math.Sqrt(p.LabelNoise))
		p.block.Spread(T(weight), r, T(min(first, 1)), p.gradient)
	}
}

func (p *path[T]) Step() {
	p.setGradient()
	if p.WeightDecay != 0 {
		kernel.Axpy(T(p.WeightDecay), p.theta, p.gradient)
	}
	for i, x := range p.states {
		if at := p.lanes[i].At; at != nil {
			p.rules[i].Set(at(p.step))
		}
		g := p.of(i, p.gradient)
		for from := 0; from < len(g); from += updateChunk {
			x.Step(p.rules[i], from, g[from:min(from+updateChunk, len(g))], p.old)
		}
		if p.step%256 == 255 {
			x.Flush(p.tiny)
		}
	}
	if p.step++; p.Average != nil {
		share := p.Average(p.step)
		kernel.Axpby(T(share), p.theta, T(1-share), p.shown)
	}
}

func (p *path[T]) Losses() []float64 {
	losses := make([]float64, len(p.lanes))
	if shown, ok := any(p.shown).([]float64); ok && p.Loss != nil {
		for i := range losses {
			losses[i] = p.Loss(shown[i*p.size:][:p.size])
		}
		return losses
	}
	for first := 0; first < p.X.Rows; first += blockRows {
		n := min(blockRows, p.X.Rows-first)
		p.block.Span(first, n)
		r := p.residuals(p.shown, n, func(j int) int { return first + j }, 0)
		for i := range losses {
			own := r[i*n*p.labels():][:n*p.labels()]
			losses[i] += float64(kernel.Dot(own, own)) / float64(2*p.Samples())
		}
	}
	return losses
}

// Rescale weighs each state by its effect on θ, so that the data's scale does not matter.
func (p *path[T]) Rescale() []float64 {
	logs := make([]float64, len(p.lanes))
	for i, x := range p.states {
		square := float64(kernel.Dot(x[0], x[0]))
		for j := 1; j < len(x); j++ {
			square += p.rules[i].A[j] * p.rules[i].A[j] * float64(kernel.Dot(x[j], x[j]))
		}
		logs[i] = math.Log(square) / 2
		if math.IsNaN(square) {
			logs[i] = math.Inf(1)
		}
		for j := 0; j < len(x) && square > 0; j++ {
			kernel.Scale(T(1/math.Sqrt(square)), x[j], x[j])
		}
	}
	return logs
}
