// Package exact is the checker's arithmetic: matrices of fractions that are
// never rounded, and a test of whether one is positive definite.
//
// Every operation is a method of a [Workspace], which owns the storage and counts
// the work. Operations never change their operands. A scalar is a 1×1 matrix.
// In a sum, the smaller matrix is padded with zeros on the right and below, so
// a form in the first few variables can be added to a form in all of them.
package exact

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// Matrix is integers times 2^exp, over one positive denominator. Sums and
// products of float64 values need no denominator, and so no gcd. The zero value
// has no entries, so in a sum it is 0.
type Matrix struct {
	rows, cols       int
	rowStep, colStep int
	exp              int
	ints             []big.Int
	// den is nil for 1. It is never changed, so matrices may share it.
	den *big.Int
}

// at takes a pointer, like the other inner loops, because copying a Matrix costs as much as a product.
func (a *Matrix) at(i, j int) *big.Int { return &a.ints[i*a.rowStep+j*a.colStep] }

// Rows is the number of rows.
func (a Matrix) Rows() int { return a.rows }

// Cols is the number of columns.
func (a Matrix) Cols() int { return a.cols }

// T is the transpose, as a view.
func (a Matrix) T() Matrix {
	a.rows, a.cols, a.rowStep, a.colStep = a.cols, a.rows, a.colStep, a.rowStep
	return a
}

// Slice is rows from to to−1, as a view.
func (a Matrix) Slice(from, to int) Matrix {
	a.rows, a.ints = to-from, a.ints[from*a.rowStep:]
	return a
}

// Row is row i, as a view.
func (a Matrix) Row(i int) Matrix { return a.Slice(i, i+1) }

// Column is column j, as a view.
func (a Matrix) Column(j int) Matrix { return a.T().Row(j).T() }

// Entry is the scalar in row i and column j, as a view.
func (a Matrix) Entry(i, j int) Matrix { return a.Row(i).Column(j) }

// Corner is the leading block of order n, as a view.
func (a Matrix) Corner(n int) Matrix { return a.Slice(0, n).T().Slice(0, n).T() }

// Shift is a·2^n, as a view.
func (a Matrix) Shift(n int) Matrix {
	a.exp += n
	return a
}

// Sign is the sign of a scalar.
func (a Matrix) Sign() int { return a.at(0, 0).Sign() }

// IsZero reports whether every entry is 0.
func (a Matrix) IsZero() bool {
	for i := range a.rows {
		for j := range a.cols {
			if a.at(i, j).Sign() != 0 {
				return false
			}
		}
	}
	return true
}

// split writes a finite x as m·2^exp, with m odd or zero.
func split(x float64) (m int64, exp int) {
	frac, exp := math.Frexp(x)
	m = int64(frac * (1 << 53))
	zeros := bits.TrailingZeros64(uint64(m))
	return m >> zeros, exp - 53 + zeros
}

// Load converts finite values, stored by rows.
func (w *Workspace) Load(rows, cols int, values []float64) Matrix {
	lowest := math.MaxInt
	for _, x := range values {
		if m, exp := split(x); m != 0 {
			lowest = min(lowest, exp)
		}
	}
	if lowest == math.MaxInt {
		return w.Zeros(rows, cols)
	}
	out := w.Zeros(rows, cols).Shift(lowest)
	for i, x := range values {
		if m, exp := split(x); m != 0 {
			out.ints[i].Lsh(w.scratch.SetInt64(m), uint(exp-lowest))
		}
	}
	return out
}

// LoadRows converts rows of finite values, all of one length.
func (w *Workspace) LoadRows(rows [][]float64) Matrix {
	return w.Load(len(rows), len(rows[0]), slices.Concat(rows...))
}

// Number is the scalar first, times any further numbers.
func (w *Workspace) Number(first float64, factors ...float64) Matrix {
	out := w.Load(1, 1, []float64{first})
	for _, x := range factors {
		out = w.Scale(w.Number(x), out)
	}
	return out
}

// Identity is I, of order n.
func (w *Workspace) Identity(n int) Matrix { return w.Variables(0, n) }

// Variables is [0 I]: the linear map that picks n variables, from the given one on.
func (w *Workspace) Variables(from, n int) Matrix {
	out := w.Zeros(n, from+n)
	for i := range n {
		out.at(i, from+i).SetInt64(1)
	}
	return out
}
