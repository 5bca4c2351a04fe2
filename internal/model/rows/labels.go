package rows

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Fit is the least-squares fit of labels Y. With the whitened error E = √h·Θ − Optimumᵀ,
// the residuals are XΘ − Y = √N·(U·E + misfit), and the two terms are orthogonal.
type Fit struct {
	// Optimum has a row of modes for each column of Y.
	Optimum blas64.General
	// Floor is the least loss.
	Floor  float64
	misfit blas64.General
}

// Fit fits labels that have a row for each row of the data.
func (m *Model) Fit(y blas64.General) *Fit {
	e, scale := kernel.New(1), 1/math.Sqrt(float64(m.samples))
	f := &Fit{Optimum: dense.New(y.Cols, len(m.h)), misfit: dense.New(y.Rows, y.Cols)}
	for i := range y.Rows {
		kernel.Scale(-scale, dense.Row(y, i), dense.Row(f.misfit, i))
	}
	part := dense.New(y.Cols, len(m.h))
	for range 2 { // The second pass takes out what rounding left in U's range.
		e.Gemm(blas.Trans, blas.NoTrans, -1, f.misfit, m.u, 0, part)
		e.Gemm(blas.NoTrans, blas.Trans, 1, m.u, part, 1, f.misfit)
		kernel.Axpy(1, part.Data, f.Optimum.Data)
	}
	f.Floor = kernel.Dot(f.misfit.Data, f.misfit.Data) / 2
	return f
}

// withMisfit returns U, with the misfit of labels as further columns if there are any.
func (m *Model) withMisfit(f *Fit) blas64.General {
	if f == nil {
		return m.u
	}
	wide := dense.New(m.u.Rows, m.u.Cols+f.misfit.Cols)
	for i := range wide.Rows {
		copy(dense.Row(wide, i), dense.Row(m.u, i))
		copy(dense.Row(wide, i)[m.u.Cols:], dense.Row(f.misfit, i))
	}
	return wide
}

// Principal returns the data in the eigenbasis of its Hessian, √N·U·√h, with a column
// for each of [Model.Modes]. Linear optimizers run on it as on the data.
func (m *Model) Principal() *mat.Dense {
	x, lengths := dense.New(m.u.Rows, m.u.Cols), m.Modes()
	for i, h := range lengths {
		lengths[i] = math.Sqrt(h * float64(m.samples))
	}
	for i := range x.Rows {
		kernel.Mul(lengths, dense.Row(m.u, i), dense.Row(x, i))
	}
	return mat.NewDense(x.Rows, x.Cols, x.Data)
}

// Outputs is the number of rows of each sample.
func (m *Model) Outputs() int { return m.outputs }

// A Closure is 𝒩 on the diagonal alone, as if the modes were uncorrelated. Its row
// sums are exact. Modes of like eigenvalues form a group, which acts as one mode.
type Closure struct {
	// Group has the group of each mode.
	Group []int
	// coupling takes the groups' summed squares to their summed noise, and source is that of the misfit.
	coupling      blas64.General
	source, sizes []float64
}

const (
	// So many of the largest eigenvalues are groups of their own.
	closureSingles = 32
	// closureSpread is the largest ratio of eigenvalues in a group. The error is of second order in its logarithm.
	closureSpread = 1.15
)

// Closure returns the closure for the given labels, which may be nil.
func (m *Model) Closure(e *kernel.Engine, f *Fit) *Closure {
	c := &Closure{Group: make([]int, len(m.h))}
	var sizes []float64
	top := math.Inf(1)
	for i, h := range m.h {
		if i < closureSingles || h.Hi*closureSpread < top {
			top, sizes = h.Hi, append(sizes, 0)
		}
		c.Group[i] = len(sizes) - 1
		sizes[c.Group[i]]++
	}
	// Each sample has a row with its squares in each group, and last that of its misfit.
	n := len(sizes)
	c.sizes = sizes
	squares, products := dense.New(m.samples, n+1), dense.New(n, n+1)
	for a := range m.u.Rows {
		line := dense.Row(squares, a/m.outputs)
		for i, v := range dense.Row(m.u, a) {
			line[c.Group[i]] += v * v
		}
		if f != nil {
			line[n] += kernel.Dot(dense.Row(f.misfit, a), dense.Row(f.misfit, a))
		}
	}
	// A sample's outputs are taken to be uncorrelated and of one size.
	e.Gemm(blas.Trans, blas.NoTrans, 1/float64(m.outputs), kernel.View(squares, 0, 0, m.samples, n), squares, 0, products)
	c.coupling = kernel.View(products, 0, 0, n, n)
	for i := range n {
		c.source = append(c.source, dense.Row(products, i)[n])
		for l, size := range sizes {
			dense.Row(products, i)[l] /= size
		}
	}
	return c
}

// Noise returns the map from the groups' summed squares to their noise, for the factors of
// [Model.Factors] and a label noise of the given variance in each mode.
func (c *Closure) Noise(e *kernel.Engine, gain, own, label float64) func(q, w []float64) {
	return func(q, w []float64) {
		copy(q, c.source)
		e.Gemv(blas.NoTrans, gain, c.coupling, w, gain, q)
		kernel.Axpy(own, w, q)
		kernel.Axpy(label, c.sizes, q)
	}
}
