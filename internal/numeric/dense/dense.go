// Package dense has the small helpers for the matrices that the kernels take.
// The rows of every matrix that it makes are contiguous.
package dense

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Of returns the matrix whose rows lie one after another in data, sharing its storage.
func Of(rows, cols int, data []float64) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: data}
}

// New returns a zero matrix.
func New(rows, cols int) blas64.General { return Of(rows, cols, make([]float64, rows*cols)) }

// Identity returns the identity of order n.
func Identity(n int) blas64.General { return Shift(New(n, n), 1) }

// Row returns row i of a, sharing its storage.
func Row(a blas64.General, i int) []float64 { return a.Data[i*a.Stride:][:a.Cols] }

// Clone returns a copy of a.
func Clone(a blas64.General) blas64.General {
	b := New(a.Rows, a.Cols)
	Paste(b, 0, 0, a)
	return b
}

// Paste copies block, which may be empty, into a at (i, j).
func Paste(a blas64.General, i, j int, block blas64.General) {
	for r := range block.Rows {
		copy(Row(a, i+r)[j:], Row(block, r))
	}
}

// Shift adds alpha·I to a square matrix, and returns it.
func Shift(a blas64.General, alpha float64) blas64.General {
	for i := range a.Rows {
		a.Data[i*a.Stride+i] += alpha
	}
	return a
}

// Transposed returns aᵀ.
func Transposed(e *kernel.Engine, a blas64.General) blas64.General {
	t := New(a.Cols, a.Rows)
	e.Transpose(t, a)
	return t
}

// Product returns op(a)·op(b).
func Product(e *kernel.Engine, tA, tB blas.Transpose, a, b blas64.General) blas64.General {
	rows, cols := a.Rows, b.Cols
	if tA == blas.Trans {
		rows = a.Cols
	}
	if tB == blas.Trans {
		cols = b.Rows
	}
	c := New(rows, cols)
	e.Gemm(tA, tB, 1, a, b, 0, c)
	return c
}

// Symmetrize sets a, whose rows are contiguous, to (a + aᵀ)/2.
func Symmetrize(a blas64.General) {
	n := a.Rows
	for i := range n {
		for j := range i {
			mean := a.Data[i*n+j]/2 + a.Data[j*n+i]/2
			a.Data[i*n+j], a.Data[j*n+i] = mean, mean
		}
	}
}

// MaxAbs is the largest magnitude among the values, or NaN if one is NaN.
func MaxAbs(values []float64) float64 {
	var bits uint64 // Magnitudes order as their bit patterns do, with NaN last.
	for _, v := range values {
		bits = max(bits, math.Float64bits(v)&^(1<<63))
	}
	return math.Float64frombits(bits)
}
