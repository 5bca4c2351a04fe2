package minibatch

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Matrix is data as it is stored, by rows: in Double, in Single, or compressed.
// Runs on Single are in single precision.
type Matrix struct {
	Rows, Cols int
	// Stride is the distance between the rows of Double or Single.
	Stride int
	Double []float64
	Single []float32
	// Row i has Value[k] in column Index[k], for k from Start[i] up to Start[i+1].
	Start []int
	Index []int32
	Value []float64
}

// Dense returns a matrix that shares a's storage.
func Dense(a blas64.General) Matrix {
	return Matrix{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Double: a.Data}
}

// Sparse returns a matrix of compressed rows, without the columns that are empty.
func Sparse(start []int, index []int32, value []float64) Matrix {
	used := slices.Compact(slices.Sorted(slices.Values(index)))
	x := Matrix{Rows: len(start) - 1, Cols: len(used), Start: start, Index: make([]int32, len(index)), Value: value}
	for k, column := range index {
		at, _ := slices.BinarySearch(used, column)
		x.Index[k] = int32(at)
	}
	return x
}

// Entries is the number of values that are stored.
func (x *Matrix) Entries() int {
	if x.Start != nil {
		return len(x.Value)
	}
	return x.Rows * x.Cols
}

// Squares returns the squared length of each row.
func (x *Matrix) Squares() []float64 {
	squares := make([]float64, x.Rows)
	for i := range squares {
		switch {
		case x.Start != nil:
			_, row := x.sparseRow(i)
			squares[i] = kernel.Dot(row, row)
		case x.Single != nil:
			row := x.Single[i*x.Stride:][:x.Cols]
			squares[i] = float64(kernel.Dot(row, row))
		default:
			row := x.Double[i*x.Stride:][:x.Cols]
			squares[i] = kernel.Dot(row, row)
		}
	}
	return squares
}

// Row sets into to row i.
func (x *Matrix) Row(i int, into []float64) {
	switch {
	case x.Start != nil:
		clear(into)
		index, value := x.sparseRow(i)
		for k, column := range index {
			into[column] = value[k]
		}
	case x.Single != nil:
		convert(into, x.Single[i*x.Stride:][:x.Cols])
	default:
		copy(into, x.Double[i*x.Stride:][:x.Cols])
	}
}

func convert[To, From kernel.Float](to []To, from []From) []To {
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}

// LeastLength is the shortest that the longest row may be, and the inverse of the longest,
// for products of four rows to stay in the range of x's precision.
func (x *Matrix) LeastLength() float64 {
	if x.Single != nil {
		return 1e-8
	}
	return 1e-50
}

// Apply sets images to vXᵀ − images and, unless it is empty, back to images·X, in one pass over x.
// All three have contiguous rows.
func (x *Matrix) Apply(ctx context.Context, e *kernel.Engine, v, images, back blas64.General) error {
	switch {
	case x.Start != nil:
		return x.applySparse(ctx, e, v, images, back)
	case x.Single != nil:
		return apply[float32](ctx, e, x, v, images, back)
	}
	return apply[float64](ctx, e, x, v, images, back)
}

func apply[T kernel.Float](ctx context.Context, e *kernel.Engine, x *Matrix, v, images, back blas64.General) error {
	// The parts are fixed, so that sums do not depend on the threads. Each has a sum of its
	// own, and all of those together are no larger than x.
	parts := max(1, min(8, x.Entries()/(v.Rows*x.Cols)))
	vectors, sums := convert(make([]T, v.Rows*x.Cols), v.Data[:v.Rows*x.Cols]), make([][]T, parts)
	e.For(parts, func(w *kernel.Engine, part int) {
		block, all, end := newBlock[T](w, x), make([]T, v.Rows*blockRows), x.Rows*(part+1)/parts
		sums[part] = make([]T, back.Rows*x.Cols)
		for first := x.Rows * part / parts; first < end && ctx.Err() == nil; first += blockRows {
			n := min(blockRows, end-first)
			r := all[:v.Rows*n]
			for i := range v.Rows {
				convert(r[i*n:], images.Data[i*images.Stride+first:][:n])
			}
			block.span(first, n)
			block.times(vectors, r)
			for i := range v.Rows {
				convert(images.Data[i*images.Stride+first:], r[i*n:][:n])
			}
			if back.Rows > 0 {
				block.spread(1, r, 1, sums[part])
			}
		}
	})
	clear(back.Data[:back.Rows*x.Cols])
	for _, sum := range sums {
		for i, value := range sum {
			back.Data[i] += float64(value)
		}
	}
	return ctx.Err()
}
