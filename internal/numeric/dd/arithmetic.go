package dd

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// MatrixOf converts a float64 matrix whose rows are contiguous.
func MatrixOf(g blas64.General) Matrix { return Matrix{g.Rows, g.Cols, VectorOf(g.Data)} }

// Round returns the nearest float64 matrix.
func (m Matrix) Round() blas64.General {
	g := dense.New(m.Rows, m.Cols)
	for i, x := range m.Data {
		g.Data[i] = x.Hi
	}
	return g
}

// Arithmetic does the work of cubic cost. The zero value works.
type Arithmetic struct {
	// Engine, if set, forms large products, to about 28 digits of each row and column's largest entry.
	Engine *kernel.Engine
}

// Mul returns a·b.
func (ar Arithmetic) Mul(a, b Matrix) Matrix {
	// Slicing is the faster way if the largest and the smallest dimension reach these.
	const long, short = 24, 8
	if ar.Engine == nil || max(a.Rows, a.Cols, b.Cols) < long || min(a.Rows, a.Cols, b.Cols) < short {
		return MatMul(a, b)
	}
	// Ozaki's scheme: the leading slices are so short that their products are exact.
	x, y := a.split(), b.T().split()
	m, part := NewMatrix(a.Rows, b.Cols), dense.New(a.Rows, b.Cols)
	add := func(left, right blas64.General) {
		ar.Engine.Gemm(blas.NoTrans, blas.Trans, 1, left, right, 0, part)
		for i, v := range part.Data {
			m.Data[i] = m.Data[i].Add(Of(v))
		}
	}
	add(x[0], y[0])
	add(x[0], y[1])
	add(x[1], y[0])
	add(x[0], y[2])
	kernel.Axpy(1, y[2].Data, y[1].Data) // What is left is small enough to be rounded.
	add(x[1], y[1])
	kernel.Axpy(1, y[1].Data, y[0].Data)
	add(x[2], y[0])
	return m
}

// split returns three matrices whose sum is m. A row of the first or the second holds
// small whole multiples of one power of two, so that dot products of them fit in 53 bits.
func (m Matrix) split() [3]blas64.General {
	parts := [3]blas64.General{m.Round(), dense.New(m.Rows, m.Cols), dense.New(m.Rows, m.Cols)}
	width := (53 - bits.Len(uint(m.Cols))) / 2
	for i := range m.Rows {
		first, second, rest := dense.Row(parts[0], i), dense.Row(parts[1], i), dense.Row(parts[2], i)
		_, top := math.Frexp(dense.MaxAbs(first))
		coarse, fine := math.Ldexp(1.5, 52+top-width), math.Ldexp(1.5, 52+top-2*width) // Adding one rounds to its last place.
		for j, x := range m.Row(i) {
			first[j] = (x.Hi + coarse) - coarse
			second[j] = (x.Hi - first[j] + fine) - fine
			rest[j] = x.Hi - first[j] - second[j] + x.Lo
		}
	}
	return parts
}

// Solve returns a⁻¹b, and whether a was regular.
func (Arithmetic) Solve(a, b Matrix) (Matrix, bool) {
	x := b.Clone()
	return x, a.Clone().Solve(x)
}

// Inverse is [Arithmetic.Solve] for b = I.
func (ar Arithmetic) Inverse(a Matrix) (Matrix, bool) {
	return ar.Solve(a, NewMatrix(a.Rows, a.Rows).Shift(1))
}
