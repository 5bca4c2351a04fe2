package kernel

import (
	"fmt"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
)

// A matrix has the fields of [blas64.General], at either precision.
type matrix[T Float] struct {
	Rows, Cols int
	Data       []T
	Stride     int
}

func single(a blas32.General) *matrix[float32] {
	return &matrix[float32]{Rows: a.Rows, Cols: a.Cols, Data: a.Data, Stride: a.Stride}
}

// check panics unless a is rows x cols and lies within its data. It is all that
// keeps the assembly within bounds.
func (a *matrix[T]) check(rows, cols int) {
	if a.Rows != rows || a.Cols != cols || rows < 0 || cols < 0 ||
		rows > 0 && cols > 0 && (a.Stride < cols || len(a.Data) < (rows-1)*a.Stride+cols) {
		panic(fmt.Sprintf("kernel: want a %d x %d matrix, got %d x %d with stride %d in %d elements",
			rows, cols, a.Rows, a.Cols, a.Stride, len(a.Data)))
	}
}

func check(a *blas64.General, rows, cols int) { (*matrix[float64])(a).check(rows, cols) }

// order checks that a is square, and returns its order.
func order(a *blas64.General) int {
	check(a, a.Rows, a.Rows)
	return a.Rows
}

// View returns the rows x cols block of a that starts at (i, j), sharing its
// storage.
func View(a blas64.General, i, j, rows, cols int) blas64.General {
	v := blas64.General{Rows: rows, Cols: cols, Stride: a.Stride}
	if rows > 0 && cols > 0 {
		v.Data = a.Data[i*a.Stride+j : (i+rows-1)*a.Stride+j+cols]
	}
	return v
}

// scratch returns a matrix in b with aligned rows and arbitrary values.
func scratch(b *buffer[float64], rows, cols int) blas64.General {
	stride := roundUp(cols, 8)
	if stride%32 == 0 {
		stride += 8 // Spread a column over all the sets of the cache.
	}
	return blas64.General{Rows: rows, Cols: cols, Stride: stride, Data: b.get(rows * stride)}
}

func rowOf(a blas64.General, i int) []float64 { return a.Data[i*a.Stride:][:a.Cols] }

func rowVector(x []float64) blas64.General {
	return blas64.General{Rows: 1, Cols: len(x), Stride: len(x), Data: x}
}

func flip(t blas.Transpose) blas.Transpose {
	if t == blas.NoTrans {
		return blas.Trans
	}
	return blas.NoTrans
}

// copyTo sets dst = A, for checked matrices.
func (s isa) copyTo(dst, a blas64.General) {
	pack(s, &panel[float64]{
		b: a.Data, ldb: a.Stride, c: dst.Data, ldc: dst.Stride,
		m: a.Rows, n: a.Cols, step: tileCols[float64](s), ahead: 4 * a.Stride,
	})
}

// transposeTo sets dst = A', for checked matrices.
func (s isa) transposeTo(dst, a blas64.General) {
	// The rows of dst that one call writes stay in the first-level cache.
	const block = 64
	p := panel[float64]{b: a.Data, ldb: a.Stride, c: dst.Data, ldc: dst.Stride, m: a.Rows}
	for j := 0; j < a.Cols && a.Rows > 0; j += block {
		p.bi, p.ci, p.n = j, j*dst.Stride, min(block, a.Cols-j)
		transpose(s, &p)
	}
}

// Transpose sets dst = A'.
func (e *Engine) Transpose(dst, a blas64.General) {
	check(&a, dst.Cols, dst.Rows)
	check(&dst, a.Cols, a.Rows)
	e.isa.transposeTo(dst, a)
}

// Mirror makes A symmetric by copying the given triangle over the other.
func (e *Engine) Mirror(from blas.Uplo, a blas64.General) {
	n := order(&a)
	if n > maxRows {
		h := split(n)
		a11, source, a22 := quarters(a, h)
		target := View(a, 0, h, h, n-h)
		if from == blas.Upper {
			source, target = target, source
		}
		e.Mirror(from, a11)
		e.isa.transposeTo(target, source)
		e.Mirror(from, a22)
		return
	}
	down, across := a.Stride, 1
	if from == blas.Upper {
		down, across = across, down
	}
	for i := range n {
		for j := range i {
			a.Data[j*down+i*across] = a.Data[i*down+j*across]
		}
	}
}

// split returns where to halve an order above maxRows: between whole tiles.
func split(n int) int { return roundUp(n/2, maxRows) }

// quarters returns the blocks of the lower triangle of a, divided at h.
func quarters(a blas64.General, h int) (a11, a21, a22 blas64.General) {
	rest := a.Rows - h
	return View(a, 0, 0, h, h), View(a, h, 0, rest, h), View(a, h, h, rest, rest)
}
