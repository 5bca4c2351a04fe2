package nativesdp

import (
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// An arena hands out slices of a few large allocations.
type arena[T any] struct {
	free  []T
	chunk int
}

func (a *arena[T]) take(n int) []T {
	if n > len(a.free) {
		a.chunk = min(max(2*a.chunk, 8*n, 64), 1<<15)
		if 4*n > a.chunk {
			return make([]T, n)
		}
		a.free = make([]T, a.chunk)
	}
	return cut(&a.free, n)
}

// cut removes the first n elements of a slice and returns them.
func cut[T any](from *[]T, n int) []T {
	head := (*from)[:n:n]
	*from = (*from)[n:]
	return head
}

func square(n int, data []float64) blas64.General { return dense.Of(n, n, data) }

// columns returns some columns of a matrix of order n.
func columns(n int, a []float64, first, count int) blas64.General {
	return blas64.General{Rows: n, Cols: count, Stride: n, Data: a[first:]}
}

// setDiagonal sets the square matrix a to diag(d).
func setDiagonal(a, d []float64) {
	clear(a)
	for i, v := range d {
		a[i*(len(d)+1)] = v
	}
}

// setScaled sets dst = scale·x, which is 0 if scale is, whatever x holds.
func setScaled(dst []float64, scale float64, x []float64) {
	if scale == 0 {
		clear(dst)
		return
	}
	kernel.Scale(scale, x, dst)
}

// stepBack sets dst = x − step·dx.
func stepBack(dst, x, dx []float64, step float64) {
	setScaled(dst, -step, dx)
	kernel.Axpy(1, x, dst)
}
