package minibatch

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// blockRows is the most rows that one product takes. They stay in cache for the second.
const blockRows = 64

// A block is some rows R of a dense matrix, to be multiplied with a few vectors. Those are
// the consecutive rows of theta and g, and r has as many rows. It serves one goroutine.
type block[T kernel.Float] struct {
	e   *kernel.Engine
	x   *Matrix
	all []T
	// R is view if that has data, and is the listed rows in any case.
	view     general[T]
	listed   []int
	spanned  [blockRows]int
	gathered []T
}

// newBlock needs T to be float32 exactly if x is Single.
func newBlock[T kernel.Float](e *kernel.Engine, x *Matrix) *block[T] {
	all, isSingle := any(x.Single).([]T)
	if !isSingle {
		all, _ = any(x.Double).([]T)
	}
	return &block[T]{e: e, x: x, all: all}
}

// fewVectors is how many vectors do not repay a matrix product.
const fewVectors = 2

func (b *block[T]) row(i int) []T { return b.all[i*b.x.Stride:][:b.x.Cols] }

// list makes R the given rows.
func (b *block[T]) list(rows []int) { b.listed, b.view = rows, general[T]{Rows: len(rows)} }

// span makes R the n rows from first.
func (b *block[T]) span(first, n int) {
	for i := range n {
		b.spanned[i] = first + i
	}
	b.listed, b.view = b.spanned[:n], general[T]{n, b.x.Cols, b.all[first*b.x.Stride:], b.x.Stride}
}

// gather reports whether there are enough vectors for a matrix product, and then makes R a view.
func (b *block[T]) gather(vectors int) bool {
	if b.view.Data == nil && vectors > fewVectors {
		b.gathered = b.gathered[:0]
		for _, i := range b.listed {
			b.gathered = append(b.gathered, b.row(i)...)
		}
		b.view = packed(b.gathered, b.x.Cols)
	}
	return vectors > fewVectors
}

// times sets r = theta·Rᵀ − r.
func (b *block[T]) times(theta, r []T) {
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

// spread sets g = weight·r·R + keep·g, where keep is 0 or 1.
func (b *block[T]) spread(weight T, r []T, keep T, g []T) {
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
