package nativesdp

import (
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// bandRows is how many rows a thread takes in a pass over a large matrix.
const bandRows = 32

// A block is the part that semidefinite cones have in common: the terms, and
// the dual side, which is always dense.
type block struct {
	terms
	dy      []float64
	second  []float64 // The product T that dY is formed from.
	factorY []float64 // For Lanczos steps. A small block has none.
	savedY  []float64
}

func (b *block) bands() int { return (b.n + bandRows - 1) / bandRows }

// band returns the rows of band i, and their range in a matrix's data.
func (b *block) band(i int) (top, rows, lo, hi int) {
	top = i * bandRows
	rows = min(bandRows, b.n-top)
	return top, rows, top * b.n, (top + rows) * b.n
}

func (b *block) startY(y []float64) {
	setDiagonal(b.y, y)
	clear(b.dy)
}

// advanceY moves Y, and reports whether it can be factored.
func (b *block) advanceY(w *worker, step float64) bool {
	if b.factorY == nil {
		kernel.Axpy(step, b.dy, b.y)
		return true // The step length has tested it.
	}
	w.each(b.bands(), func(_ *worker, i int) {
		top, rows, lo, hi := b.band(i)
		kernel.Axpy(step, b.dy[lo:hi], b.y[lo:hi])
		for r := top; r < top+rows; r++ {
			copy(b.factorY[r*b.n:], b.y[r*b.n:][:r+1])
		}
	})
	return w.Cholesky(square(b.n, b.factorY))
}

// dualStep sets dY = μS⁻¹ − Y − (T + T')/2.
func (b *block) dualStep(w *worker, mu float64) {
	switch n, t := b.n, b.second; {
	case n > bandRows:
		w.each(b.bands(), func(w *worker, i int) { b.dualStepBand(w, i, mu) })
	case n > 8: // Smaller blocks do not repay the calls of the kernels.
		b.dualStepBand(w, 0, mu)
	default:
		for i := range n {
			for j := range i + 1 {
				v := mu*b.inverse[i*n+j] - b.y[i*n+j] - 0.5*(t[i*n+j]+t[j*n+i])
				b.dy[i*n+j], b.dy[j*n+i] = v, v
			}
		}
	}
}

func (b *block) dualStepBand(w *worker, i int, mu float64) {
	_, _, lo, hi := b.band(i)
	dy := b.dy[lo:hi]
	b.symmetrise(w, i, dy)
	kernel.Axpby(-1, b.y[lo:hi], -0.5, dy)
	if mu != 0 {
		kernel.Axpy(mu, b.inverse[lo:hi], dy)
	}
}

// amendY subtracts weight·(T + T')/2 from dY.
func (b *block) amendY(w *worker, weight float64) {
	w.each(b.bands(), func(w *worker, i int) {
		_, _, lo, hi := b.band(i)
		sum := w.scratch[:hi-lo]
		b.symmetrise(w, i, sum)
		kernel.Axpy(-0.5*weight, sum, b.dy[lo:hi])
	})
}

// symmetrise sets dst to band i of T + T'.
func (b *block) symmetrise(w *worker, i int, dst []float64) {
	top, rows, lo, hi := b.band(i)
	w.Transpose(dense.Of(rows, b.n, dst), columns(b.n, b.second, top, rows))
	kernel.Axpy(1, b.second[lo:hi], dst)
}

// bothSteps finds the step lengths of the two sides in parallel.
func bothSteps(w *worker, ofS, ofY func(*worker) float64) (step steps) {
	w.each(2, func(w *worker, side int) {
		if side == 0 {
			step.y = ofY(w)
		} else {
			step.s = ofS(w)
		}
	})
	return step
}
