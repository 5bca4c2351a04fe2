package minibatch

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

func (x *Matrix) sparseRow(i int) (index []int32, value []float64) {
	return x.Index[x.Start[i]:x.Start[i+1]], x.Value[x.Start[i]:x.Start[i+1]]
}

// times sets sum to row i of a sparse x times a, which has a row for each column.
func (x *Matrix) times(i int, a blas64.General, sum []float64) {
	index, value := x.sparseRow(i)
	if len(sum) <= fewVectors { // A call for each nonzero would cost more than its work.
		for j := range sum {
			s := 0.0
			for k, column := range index {
				s += value[k] * a.Data[int(column)*a.Stride+j]
			}
			sum[j] = s
		}
		return
	}
	clear(sum)
	for k, column := range index {
		kernel.Axpy(value[k], dense.Row(a, int(column)), sum)
	}
}

// spread adds the outer product of row i of a sparse x and r to a.
func (x *Matrix) spread(i int, r []float64, a blas64.General) {
	index, value := x.sparseRow(i)
	for k, column := range index {
		row := dense.Row(a, int(column))
		if len(r) > fewVectors {
			kernel.Axpy(value[k], r, row)
			continue
		}
		for j, v := range r {
			row[j] += value[k] * v
		}
	}
}

// applySparse is [Matrix.Apply].
func (x *Matrix) applySparse(ctx context.Context, e *kernel.Engine, v, images, back blas64.General) error {
	columns, sums, r := dense.Transposed(e, v), dense.New(x.Cols, back.Rows), make([]float64, v.Rows)
	for i := 0; i < x.Rows && (i%4096 > 0 || ctx.Err() == nil); i++ {
		x.times(i, columns, r)
		for j := range r {
			r[j] -= dense.Row(images, j)[i]
			dense.Row(images, j)[i] = r[j]
		}
		if back.Rows > 0 {
			x.spread(i, r, sums)
		}
	}
	if back.Rows > 0 {
		e.Transpose(back, sums)
	}
	return ctx.Err()
}

// A sparsePath takes a step in time that follows the batch's nonzeros.
//
// Without a gradient, every weight of a lane moves by the same small matrix. So the
// product Φ of those matrices is kept apart, and the true state is Φ·stored. A gradient g
// adds Φ⁻¹Bg to the stored state of the weights that it touches. Before that would cancel
// too many digits, Φ is applied to all weights, and starts again from the identity.
//
// All lanes have the same number of states, and there is no average.
type sparsePath struct {
	*common
	e *kernel.Engine
	// stored has a row for each column of X, in which each lane and label has its states together.
	stored blas64.General
	// phi and push = Φ⁻¹B belong to each lane.
	phi, push []blas64.General
	// k is the number of states, and width that of the values of one lane in a row.
	k, width        int
	sum, residuals  []float64
	square, product blas64.General
}

func newSparsePath(e *kernel.Engine, c *common) *sparsePath {
	k := len(c.rules[0].B)
	p := &sparsePath{common: c, e: e, k: k, width: k * c.labels(), square: dense.New(k, k), product: dense.New(k, k)}
	p.stored, p.sum = dense.New(c.X.Cols, len(c.lanes)*p.width), make([]float64, len(c.lanes)*p.width)
	for column, v := range c.Start {
		for i := 0; i < p.stored.Cols; i += k {
			dense.Row(p.stored, column)[i] = v
		}
	}
	for range c.lanes {
		p.phi, p.push = append(p.phi, dense.Identity(k)), append(p.push, dense.New(k, 1))
	}
	return p
}

// appendResiduals appends those of row i, for each lane and label.
func (p *sparsePath) appendResiduals(r []float64, i int, noise float64) []float64 {
	p.X.times(i, p.stored, p.sum)
	first := len(r)
	r = append(r, make([]float64, len(p.sum)/p.k)...)
	for c := range p.labels() {
		y := p.label(i, c, noise)
		for lane, phi := range p.phi {
			at, sum := lane*p.labels()+c, -y
			for s, weight := range phi.Data[:p.k] {
				sum += weight * p.sum[at*p.k+s]
			}
			r[first+at] = sum
		}
	}
	return r
}

func (p *sparsePath) Step() {
	rows, weight := p.nextRows()
	p.residuals = p.residuals[:0]
	for _, i := range rows {
		p.residuals = p.appendResiduals(p.residuals, i, math.Sqrt(p.LabelNoise))
	}
	p.schedule()
	sound := true
	for lane := range p.lanes {
		sound = p.advance(lane) && sound
	}
	if !sound {
		p.settle()
		for lane, rule := range p.rules {
			copy(p.push[lane].Data, rule.B)
		}
	}
	r := p.residuals
	for _, i := range rows {
		for lane, push := range p.push {
			for c := range p.labels() {
				for s, b := range push.Data {
					p.sum[lane*p.width+c*p.k+s] = weight * b * r[0]
				}
				r = r[1:]
			}
		}
		p.X.spread(i, p.sum, p.stored)
	}
	p.step++
}

// advance multiplies a lane's Φ by the step's matrix, and reports whether its push keeps enough digits.
func (p *sparsePath) advance(lane int) bool {
	rule, phi, push := p.rules[lane], p.phi[lane], p.push[lane]
	copy(p.square.Data, rule.A)
	for i, b := range rule.B {
		p.square.Data[i*p.k] += p.WeightDecay * b
	}
	p.e.Gemm(blas.NoTrans, blas.NoTrans, 1, p.square, phi, 0, p.product)
	copy(phi.Data, p.product.Data)
	if copy(push.Data, rule.B); !dense.Solve(p.e, p.product, push) {
		return false
	}
	// The terms that add up to the gradient's effect on θ are compared with that effect over two steps.
	const cancellation, largest = 1e6, 1e100
	terms, effect := 0.0, 0.0
	for s, b := range rule.B {
		terms, effect = terms+math.Abs(phi.Data[s]*push.Data[s]), effect+math.Abs(rule.A[s]*b)
	}
	return terms <= cancellation*effect && dense.MaxAbs(push.Data) < largest && dense.MaxAbs(phi.Data) < largest
}

// settle applies each Φ to the stored states.
func (p *sparsePath) settle() {
	var old [control.MaxOptimizerOrder]float64
	for column := range p.stored.Rows {
		row := dense.Row(p.stored, column)
		for _, phi := range p.phi {
			for range p.labels() {
				for s := range p.k {
					old[s] = row[s]
				}
				for s := range p.k {
					sum := 0.0
					for j, v := range phi.Data[s*p.k:][:p.k] {
						sum += v * old[j]
					}
					if row[s] = sum; math.Abs(sum) < tinyDouble {
						row[s] = 0
					}
				}
				row = row[p.k:]
			}
		}
	}
	for lane := range p.phi {
		p.phi[lane] = dense.Identity(p.k)
	}
}

func (p *sparsePath) Record() { p.RecordRows(0, p.X.Rows) }

func (p *sparsePath) RecordRows(first, end int) {
	losses := make([]float64, len(p.lanes))
	for i := first; i < end; i++ {
		p.residuals = p.appendResiduals(p.residuals[:0], i, 0)
		for at, r := range p.residuals {
			losses[at/p.labels()] += r * r / float64(2*p.Samples())
		}
	}
	p.losses = append(p.losses, losses...)
}

func (p *sparsePath) Rescale() []float64 {
	p.settle()
	squares := make([]float64, p.stored.Cols)
	for column := range p.stored.Rows {
		kernel.Mul(dense.Row(p.stored, column), dense.Row(p.stored, column), p.sum)
		kernel.Axpy(1, p.sum, squares)
	}
	logs := make([]float64, len(p.lanes))
	for lane, phi := range p.phi {
		var factor float64
		logs[lane], factor = rescaling(p.rules[lane], func(s int) float64 { return squares[lane*p.width+s] })
		kernel.Scale(factor, phi.Data, phi.Data)
	}
	return logs
}
