package nativesdp

import (
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// bandRows is how many rows a thread takes in a pass over a large matrix.
const bandRows = 32

// A block is the part that semidefinite cones have in common: the terms, and
// the dual side, which is always dense.
type block struct {
	terms
	dy      []float64
	second  []float64 // The product that dY is formed from.
	factorY []float64 // For Lanczos steps. A small block has none.
	savedY  []float64
	steps   [2]float64 // Of S and Y, while threads look for them.
	mu      float64
}

func (b *block) bands() int { return (b.n + bandRows - 1) / bandRows }

// band returns the rows of band i, and their range in a matrix's data.
func (b *block) band(i int) (top, rows, lo, hi int) {
	top = i * bandRows
	rows = min(bandRows, b.n-top)
	return top, rows, top * b.n, (top + rows) * b.n
}

// advanceY moves Y, and reports whether it can be factored.
func (b *block) advanceY(w *worker) bool {
	if b.factorY == nil {
		kernel.Axpy(w.request.stepY, b.dy, b.y)
		return true // The step length has tested it.
	}
	w.share(b.bands(), (*advancingY)(b))
	return w.Cholesky(square(b.n, b.factorY))
}

type advancingY block

func (b *advancingY) do(w *worker, i int) {
	top, rows, lo, hi := (*block)(b).band(i)
	kernel.Axpy(w.request.stepY, b.dy[lo:hi], b.y[lo:hi])
	for r := top; r < top+rows; r++ {
		copy(b.factorY[r*b.n:], b.y[r*b.n:][:r+1])
	}
}

// dualStep sets dY = μS⁻¹ − Y − (T + T')/2, where T is second.
func (b *block) dualStep(w *worker, mu float64) {
	n, t := b.n, b.second
	if n > 8 {
		b.mu = mu
		w.share(b.bands(), (*steppingY)(b))
		return
	}
	for i := range n {
		for j := range i + 1 {
			v := mu*b.inverse[i*n+j] - b.y[i*n+j] - 0.5*(t[i*n+j]+t[j*n+i])
			b.dy[i*n+j], b.dy[j*n+i] = v, v
		}
	}
}

// symmetrise sets dst to band i of T + T', where T is second.
func (b *block) symmetrise(w *worker, i int, dst []float64) {
	top, rows, lo, hi := b.band(i)
	w.Transpose(general(rows, b.n, dst), columns(b.n, b.second, top, rows))
	kernel.Axpy(1, b.second[lo:hi], dst)
}

type steppingY block

func (b *steppingY) do(w *worker, i int) {
	_, _, lo, hi := (*block)(b).band(i)
	dy := b.dy[lo:hi]
	(*block)(b).symmetrise(w, i, dy)
	kernel.Axpby(-1, b.y[lo:hi], -0.5, dy)
	if b.mu != 0 {
		kernel.Axpy(b.mu, b.inverse[lo:hi], dy)
	}
}

// amendY subtracts the request's weight times (T + T')/2 from dY.
func (b *block) amendY(w *worker) { w.share(b.bands(), (*amendingY)(b)) }

type amendingY block

func (b *amendingY) do(w *worker, i int) {
	_, _, lo, hi := (*block)(b).band(i)
	sum := w.scratch[:hi-lo]
	(*block)(b).symmetrise(w, i, sum)
	kernel.Axpy(-0.5*w.weight, sum, b.dy[lo:hi])
}

// columns returns some columns of a matrix of order n.
func columns(n int, a []float64, first, count int) blas64.General {
	return blas64.General{Rows: n, Cols: count, Stride: n, Data: a[first:]}
}
