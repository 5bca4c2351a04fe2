package dd

import (
	"math"
	"math/bits"
	"slices"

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

// Arithmetic says how the work of cubic cost is done. The zero value is plain double-double.
type Arithmetic struct {
	// Engine, if set, forms large products, to about 28 digits of each row and column's largest entry.
	Engine *kernel.Engine
	// scratch is set for float64, and holds the rounded operands.
	scratch *[3][]float64
}

// Float64 gives all products and linear systems to the engine, rounded. It serves one goroutine.
func Float64(e *kernel.Engine) Arithmetic { return Arithmetic{e, new([3][]float64)} }

// Rounded reports whether the arithmetic is [Float64].
func (ar Arithmetic) Rounded() bool { return ar.scratch != nil }

// operand returns a rows×cols matrix in one of the scratch slots, which starts with the given values.
func (ar Arithmetic) operand(slot, rows, cols int, values Vector) blas64.General {
	data := slices.Grow(ar.scratch[slot][:0], rows*cols)[:rows*cols]
	for i, x := range values {
		data[i] = x.Hi
	}
	ar.scratch[slot] = data
	return dense.Of(rows, cols, data)
}

// slicedFrom is the size of every dimension from which slicing is the faster way.
const slicedFrom = 24

// Mul returns a·b.
func (ar Arithmetic) Mul(a, b Matrix) Matrix {
	switch {
	case ar.Rounded():
		m := ar.operand(2, a.Rows, b.Cols, nil)
		ar.Engine.Gemm(blas.NoTrans, blas.NoTrans, 1, ar.operand(0, a.Rows, a.Cols, a.Data), ar.operand(1, b.Rows, b.Cols, b.Data), 0, m)
		return MatrixOf(m)
	case ar.Engine == nil || min(a.Rows, a.Cols, b.Cols) < slicedFrom:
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
func (ar Arithmetic) Solve(a, b Matrix) (Matrix, bool) {
	if !ar.Rounded() {
		x := b.Clone()
		return x, a.Clone().Solve(x)
	}
	x := ar.operand(1, b.Rows, b.Cols, b.Data)
	ok := dense.Solve(ar.Engine, ar.operand(0, a.Rows, a.Cols, a.Data), x)
	return MatrixOf(x), ok
}

// Inverse is [Arithmetic.Solve] for b = I.
func (ar Arithmetic) Inverse(a Matrix) (Matrix, bool) {
	return ar.Solve(a, NewMatrix(a.Rows, a.Rows).Shift(1))
}
