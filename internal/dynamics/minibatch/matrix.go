package minibatch

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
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

// Apply sets images to vXᵀ and, unless it is empty, back to vXᵀX, in one pass over x.
// All three have contiguous rows.
func (x *Matrix) Apply(ctx context.Context, e *kernel.Engine, v, images, back blas64.General) error {
	if x.Single != nil {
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
			clear(r)
			block.Span(first, n)
			block.Times(vectors, r)
			for i := range v.Rows {
				convert(images.Data[i*images.Stride+first:], r[i*n:][:n])
			}
			if back.Rows > 0 {
				block.Spread(1, r, 1, sums[part])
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

// blockRows is the most rows that one product takes. They stay in cache for the second.
const blockRows = 64

// A block is some rows R of a matrix, to be multiplied with a few vectors. Those
// are the consecutive rows of theta and g, and r has as many rows.
type block[T kernel.Float] interface {
	// Select makes R the listed rows, and Span the n rows from first.
	Select(rows []int)
	Span(first, n int)
	// Times sets r = theta·Rᵀ − r.
	Times(theta, r []T)
	// Spread sets g = weight·r·R + keep·g, where keep is 0 or 1.
	Spread(weight T, r []T, keep T, g []T)
}

// newBlock returns a block of x that serves one goroutine. T is float32 exactly if x is Single.
func newBlock[T kernel.Float](e *kernel.Engine, x *Matrix) block[T] {
	if x.Start != nil {
		return &sparseBlock[T]{x: x}
	}
	all, isSingle := any(x.Single).([]T)
	if !isSingle {
		all = any(x.Double).([]T)
	}
	return &denseBlock[T]{e: e, x: x, all: all}
}

type denseBlock[T kernel.Float] struct {
	e   *kernel.Engine
	x   *Matrix
	all []T
	// R is view, or if that has no data, the listed rows.
	view     general[T]
	listed   []int
	gathered []T
}

// fewVectors is how many vectors do not repay gathering the rows.
const fewVectors = 2

func (b *denseBlock[T]) row(i int) []T { return b.all[i*b.x.Stride:][:b.x.Cols] }

func (b *denseBlock[T]) Select(rows []int) { b.listed, b.view = rows, general[T]{Rows: len(rows)} }

func (b *denseBlock[T]) Span(first, n int) {
	b.view = general[T]{n, b.x.Cols, b.all[first*b.x.Stride:], b.x.Stride}
}

// gather copies the listed rows together if there are enough vectors, and reports whether R is a view.
func (b *denseBlock[T]) gather(vectors int) bool {
	if b.view.Data == nil && vectors > fewVectors {
		b.gathered = b.gathered[:0]
		for _, i := range b.listed {
			b.gathered = append(b.gathered, b.row(i)...)
		}
		b.view = packed(b.gathered, b.x.Cols)
	}
	return b.view.Data != nil
}

func (b *denseBlock[T]) Times(theta, r []T) {
	n, d := b.view.Rows, b.x.Cols
	if b.gather(len(r) / n) {
		gemm(b.e, blas.Trans, 1, packed(theta, d), b.view, -1, packed(r, n))
		return
	}
	for v := range len(r) / n {
		for j, i := range b.listed {
			r[v*n+j] = kernel.Dot(b.row(i), theta[v*d:]) - r[v*n+j]
		}
	}
}

func (b *denseBlock[T]) Spread(weight T, r []T, keep T, g []T) {
	n, d := b.view.Rows, b.x.Cols
	if b.gather(len(r) / n) {
		gemm(b.e, blas.NoTrans, weight, packed(r, n), b.view, keep, packed(g, d))
		return
	}
	if keep == 0 {
		clear(g)
	}
	for v := range len(r) / n {
		for j, i := range b.listed {
			kernel.Axpy(weight*r[v*n+j], b.row(i), g[v*d:])
		}
	}
}

// general is blas64.General at either precision.
type general[T kernel.Float] struct {
	Rows, Cols int
	Data       []T
	Stride     int
}

func packed[T kernel.Float](data []T, cols int) general[T] {
	return general[T]{len(data) / cols, cols, data, cols}
}

// gemm sets C = alpha·A·op(B) + beta·C.
func gemm[T kernel.Float](e *kernel.Engine, t blas.Transpose, alpha T, a, b general[T], beta T, c general[T]) {
	switch m := any(&[3]general[T]{a, b, c}).(type) {
	case *[3]general[float32]:
		single := func(a general[float32]) blas32.General {
			return blas32.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Data: a.Data}
		}
		e.Gemm32(blas.NoTrans, t, float32(alpha), single(m[0]), single(m[1]), float32(beta), single(m[2]))
	case *[3]general[float64]:
		e.Gemm(blas.NoTrans, t, float64(alpha), blas64.General(m[0]), blas64.General(m[1]), float64(beta), blas64.General(m[2]))
	}
}

type sparseBlock[T kernel.Float] struct {
	x    *Matrix
	rows []int
}

func (b *sparseBlock[T]) Select(rows []int) { b.rows = append(b.rows[:0], rows...) }

func (b *sparseBlock[T]) Span(first, n int) {
	b.rows = slices.Grow(b.rows[:0], n)
	for i := range n {
		b.rows = append(b.rows, first+i)
	}
}

func (x *Matrix) sparseRow(i int) (index []int32, value []float64) {
	return x.Index[x.Start[i]:x.Start[i+1]], x.Value[x.Start[i]:x.Start[i+1]]
}

func (b *sparseBlock[T]) Times(theta, r []T) {
	for line := range slices.Chunk(theta, b.x.Cols) {
		for j, i := range b.rows {
			sum := -r[j]
			index, value := b.x.sparseRow(i)
			for k, column := range index {
				sum += T(value[k]) * line[column]
			}
			r[j] = sum
		}
		r = r[len(b.rows):]
	}
}

func (b *sparseBlock[T]) Spread(weight T, r []T, keep T, g []T) {
	for line := range slices.Chunk(g, b.x.Cols) {
		if keep == 0 {
			clear(line)
		}
		for j, i := range b.rows {
			scale := weight * r[j]
			index, value := b.x.sparseRow(i)
			for k, column := range index {
				line[column] += T(value[k]) * scale
			}
		}
		r = r[len(b.rows):]
	}
}
