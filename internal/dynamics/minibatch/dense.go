package minibatch

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A densePath takes two small matrix products for each block of a batch.
type densePath[T kernel.Float] struct {
	*common
	states []steprule.State[T]
	old    steprule.State[T]
	block  *block[T]
	// Each lane has size values in theta and gradient. shown is theta or its average.
	theta, shown, gradient, residual []T
	size                             int
	// pending holds records of shown, which share a pass over the data.
	pending []T
	tiny    T
}

func newDensePath[T kernel.Float](e *kernel.Engine, c *common, tiny T) *densePath[T] {
	p := &densePath[T]{common: c, block: newBlock[T](e, &c.X), size: c.labels() * c.X.Cols, tiny: tiny}
	p.theta, p.gradient = make([]T, len(c.lanes)*p.size), make([]T, len(c.lanes)*p.size)
	for line := range slices.Chunk(p.theta, c.X.Cols) {
		convert(line, c.Start)
	}
	if p.shown = p.theta; c.Average != nil {
		p.shown = slices.Clone(p.theta)
	}
	for i, rule := range c.rules {
		p.states = append(p.states, steprule.AtRest(rule, p.of(i, p.theta)))
		if old := steprule.Scratch[T](rule, p.size); len(old) > len(p.old) {
			p.old = old
		}
	}
	return p
}

// of returns a lane's part of theta, shown or gradient.
func (p *densePath[T]) of(lane int, all []T) []T { return all[lane*p.size:][:p.size] }

// residuals returns theta·Rᵀ − Yᵀ for the block's n rows, whose labels have a noise of the given size.
func (p *densePath[T]) residuals(theta []T, n int, row func(j int) int, noise float64) []T {
	k, length := p.labels(), len(theta)/p.X.Cols*n
	p.residual = slices.Grow(p.residual[:0], length)
	r := p.residual[:length]
	for j := range n {
		for c := range k {
			r[c*n+j] = T(p.label(row(j), c, noise))
		}
	}
	for filled := k * n; filled < len(r); filled *= 2 {
		copy(r[filled:], r[:filled])
	}
	p.block.times(theta, r)
	return r
}

func (p *densePath[T]) setGradient() {
	rows, weight := p.nextRows()
	if len(rows) == 0 {
		clear(p.gradient)
	}
	for first := 0; first < len(rows); first += blockRows {
		some := rows[first:min(first+blockRows, len(rows))]
		p.block.list(some)
		r := p.residuals(p.theta, len(some), func(j int) int { return some[j] }, math.Sqrt(p.LabelNoise))
		p.block.spread(T(weight), r, T(min(first, 1)), p.gradient)
	}
	if p.WeightDecay != 0 {
		kernel.Axpy(T(p.WeightDecay), p.theta, p.gradient)
	}
}

func (p *densePath[T]) Step() {
	p.setGradient()
	p.schedule()
	p.step++
	for i, x := range p.states {
		g := p.of(i, p.gradient)
		for from := 0; from < len(g); from += updateChunk {
			x.Step(p.rules[i], from, g[from:min(from+updateChunk, len(g))], p.old)
		}
		if p.step%256 == 0 {
			x.Flush(p.tiny)
		}
	}
	if p.Average != nil {
		share := p.Average(p.step)
		kernel.Axpby(T(share), p.theta, T(1-share), p.shown)
	}
}

func (p *densePath[T]) Record() {
	if shown, ok := any(p.shown).([]float64); ok && p.Loss != nil {
		for theta := range slices.Chunk(shown, p.size) {
			p.losses = append(p.losses, p.Loss(theta))
		}
	} else if p.pending = append(p.pending, p.shown...); len(p.pending) >= Width*p.size {
		p.evaluate(0, p.X.Rows)
	}
}

func (p *densePath[T]) RecordRows(first, end int) {
	p.evaluate(0, p.X.Rows)
	p.pending = append(p.pending, p.shown...)
	p.evaluate(first, end)
}

// evaluate turns the pending records into the losses of some rows.
func (p *densePath[T]) evaluate(first, end int) {
	losses := make([]float64, len(p.pending)/p.size)
	for ; first < end && len(losses) > 0; first += blockRows {
		n := min(blockRows, end-first)
		p.block.span(first, n)
		r := p.residuals(p.pending, n, func(j int) int { return first + j }, 0)
		for i := range losses {
			own := r[i*n*p.labels():][:n*p.labels()]
			losses[i] += float64(kernel.Dot(own, own)) / float64(2*p.Samples())
		}
	}
	p.losses, p.pending = append(p.losses, losses...), p.pending[:0]
}

func (p *densePath[T]) Losses() []float64 {
	p.evaluate(0, p.X.Rows)
	return p.common.Losses()
}

func (p *densePath[T]) Rescale() []float64 {
	logs := make([]float64, len(p.lanes))
	for i, x := range p.states {
		var factor float64
		logs[i], factor = rescaling(p.rules[i], func(s int) float64 { return float64(kernel.Dot(x[s], x[s])) })
		for _, row := range x {
			kernel.Scale(T(factor), row, row)
		}
	}
	return logs
}
