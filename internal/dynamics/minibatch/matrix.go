package minibatch

import (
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

// Entries is the number of values that are stored.
func (x *Matrix) Entries() int {
	if x.Start != nil {
		return len(x.Value)
	}
	return x.Rows * x.Cols
}

// blockRows is the most rows that one product takes. They stay in cache for the second.
const blockRows = 64

// A Block is some rows R of a matrix, to be multiplied with a few vectors. Those
// are the consecutive rows of theta and g, and r has as many rows.
type Block[T kernel.Float] interface {
	// Select makes R the listed rows, and Span the n rows from first.
	Select(rows []int)
	Span(first, n int)
	// Times sets r = theta·Rᵀ − r.
	Times(theta, r []T)
	// Spread sets g = weight·r·R + keep·g, where keep is 0 or 1.
	Spread(weight T, r []T, keep T, g []T)
}

// NewBlock returns a block of x that serves one goroutine. T is float32 exactly if x is Single.
func NewBlock[T kernel.Float](e *kernel.Engine, x *Matrix) Block[T] {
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
