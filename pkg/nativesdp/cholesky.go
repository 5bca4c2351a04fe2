package nativesdp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A sparseCholesky is the factor L of a sparse matrix. Its first columns, the
// head, are sparse. The tail that remains has filled in, and is dense.
//
// Substitution with the head is stored as row operations, xᵢ = Σ value·x[index],
// each of which starts with its own xᵢ.
type sparseCholesky struct {
	n, head  int
	forward  kernel.Sparse // For L, a row at a time.
	backward kernel.Sparse // For L', from the last row of the head to the first.
	mirror   []int32       // For each element of backward, its place in forward.
	tail     blas64.General
}

// newSparseCholesky takes the rows below the diagonal of each column of the head, in order.
func newSparseCholesky(n int, below [][]int32) sparseCholesky {
	f := sparseCholesky{n: n, head: len(below), backward: kernel.Sparse{First: []int32{0}}}
	first := make([]int32, n+1)
	for j, rows := range slices.Backward(below) {
		f.backward.Push(int32(j), 0)
		for _, i := range rows {
			f.backward.Push(i, 0)
			first[i+1]++
		}
		f.backward.EndRow()
	}
	for i := range n {
		first[i+1] += first[i] + 1
	}
	f.forward = kernel.Sparse{First: first, Index: make([]int32, first[n]), Value: make([]float64, first[n])}
	next := slices.Clone(first)
	for i := range int32(n) {
		f.forward.Index[next[i]], f.forward.Value[next[i]] = i, 1
		next[i]++
	}
	for j, rows := range slices.Backward(below) {
		f.mirror = append(f.mirror, first[j])
		for _, i := range rows {
			f.forward.Index[next[i]], f.mirror = int32(j), append(f.mirror, next[i])
			next[i]++
		}
	}
	return f
}

// corner returns the tail's rows and columns of a.
func (f *sparseCholesky) corner(a []float64) blas64.General {
	return kernel.View(square(f.n, a), f.head, f.head, f.n-f.head, f.n-f.head)
}

// clear zeroes the elements of a that L has.
func (f *sparseCholesky) clear(a []float64) {
	for i := range f.n {
		index, _ := f.forward.Row(i)
		for _, j := range index {
			a[i*f.n+int(j)] = 0
		}
		if i >= f.head {
			clear(a[i*f.n+f.head : i*f.n+i])
		}
	}
}

// factor factors the lower triangle of a, which it overwrites, and reports whether it is positive definite.
func (f *sparseCholesky) factor(w *worker, a []float64) bool {
	n := f.n
	for j := range f.head {
		pivot := a[j*n+j]
		if !(pivot > 0 && pivot <= math.MaxFloat64) {
			return false
		}
		index, column := f.backward.Row(f.head - 1 - j)
		mirror := f.mirror[f.backward.First[f.head-1-j]:]
		r := 1 / math.Sqrt(pivot)
		column[0], f.forward.Value[mirror[0]] = r, r
		index, column, mirror = index[1:], column[1:], mirror[1:]
		for k, i := range index {
			row := a[int(i)*n:][:n]
			l := row[j] * r
			column[k], f.forward.Value[mirror[k]] = l, -l
			for p, other := range column[:k+1] {
				row[index[p]] -= l * other
			}
		}
		for k := range column {
			column[k] *= -r
		}
		_, row := f.forward.Row(j)
		for k := 1; k < len(row); k++ {
			row[k] *= r
		}
	}
	kernel.CopyLower(f.tail, f.corner(a))
	return w.Cholesky(f.tail)
}

// invert sets inverse to (LL')⁻¹.
func (f *sparseCholesky) invert(w *worker, inverse []float64) {
	kernel.CopyLower(f.corner(inverse), f.tail)
	w.CholeskyInverse(f.corner(inverse))
	if f.head > 0 {
		w.each((f.head+stripWidth-1)/stripWidth, func(w *worker, i int) { f.invertStrip(w, i, inverse) })
		w.Mirror(blas.Lower, square(f.n, inverse))
	}
}

// invertStrip computes strip i of the inverse's head, from its diagonal down.
func (f *sparseCholesky) invertStrip(w *worker, i int, inverse []float64) {
	first := i * stripWidth
	width := min(stripWidth, f.head-first)
	strip := dense.Of(f.n, width, w.scratch[:f.n*width])
	clear(strip.Data)
	for j := range width {
		strip.Data[(first+j)*width+j] = 1
	}
	f.solve(w, first, strip, columns(f.n, inverse, first, width))
}

// solve sets dst to (LL')⁻¹x from row top on, and overwrites x, whose earlier rows must be zero.
func (f *sparseCholesky) solve(w *worker, top int, x, dst blas64.General) {
	n, head, width := f.n, f.head, x.Cols
	if head > 0 {
		w.SparseMul(f.forward.Rows(top, n), x, kernel.Set, kernel.View(x, top, 0, n-top, width))
	}
	substitute(w, f.tail, kernel.View(x, head, 0, n-head, width))
	w.SparseMul(f.backward.Rows(0, head-top), x, kernel.SetReversed, kernel.View(x, top, 0, head-top, width))
	for i := top; i < n; i++ {
		copy(dst.Data[i*dst.Stride:], x.Data[i*width:][:width])
	}
}

// substitute sets x to (LL')⁻¹x. It is much more accurate than a product with the
// inverse, since its errors avoid the directions where Y is tiny.
func substitute(w *worker, l, x blas64.General) {
	w.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, l, x)
	w.Trsm(blas.Left, blas.Lower, blas.Trans, 1, l, x)
}

// solveVector sets x to L⁻¹x or L⁻ᵀx.
func (f *sparseCholesky) solveVector(w *worker, t blas.Transpose, x []float64) {
	all := dense.Of(f.n, 1, x)
	if t == blas.NoTrans {
		w.SparseMul(f.forward, all, kernel.Set, all)
	}
	w.Trsv(t, f.tail, x[f.head:])
	if t == blas.Trans {
		w.SparseMul(f.backward, all, kernel.SetReversed, dense.Of(f.head, 1, x))
	}
}
