package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// Cholesky overwrites the lower triangle of A with L, where A = L L'. It
// reports false, and leaves that triangle undefined, if a pivot is not positive
// and finite.
func (e *Engine) Cholesky(a blas64.General) bool {
	n := order(&a)
	if n <= maxRows {
		var reciprocals [maxRows]float64
		return choleskyTile(a.Data, a.Stride, n, &reciprocals)
	}
	if n <= leafOrder {
		return e.choleskyLeaf(a)
	}
	a11, a21, a22 := quarters(a, split(n))
	if !e.Cholesky(a11) {
		return false
	}
	e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, a11, a21)
	e.Syrk(blas.Lower, blas.NoTrans, -1, a21, 1, a22)
	return e.Cholesky(a22)
}

// choleskyTile factors a matrix of order at most maxRows, and stores the
// reciprocals of L's diagonal.
func choleskyTile(a []float64, stride, n int, reciprocals *[maxRows]float64) bool {
	var column [maxRows]float64
	for j := range n {
		pivot := a[j*stride+j]
		if !(pivot > 0 && pivot <= math.MaxFloat64) {
			return false
		}
		root := math.Sqrt(pivot)
		r := 1 / root
		a[j*stride+j], reciprocals[j] = root, r
		for i := j + 1; i < n; i++ {
			row := a[i*stride:][:i+1]
			v := row[j] * r
			row[j], column[i] = v, v
			for l := j + 1; l < len(row); l++ {
				row[l] -= v * column[l%maxRows]
			}
		}
	}
	return true
}

// choleskyLeaf builds U = L' in scratch, a tile's rows at a time, because the
// kernels' vectors run along rows.
func (e *Engine) choleskyLeaf(a blas64.General) bool {
	n, s, rows := a.Rows, e.isa, e.isa.rows()
	u := scratch(&e.leaf, n, n)
	var (
		tile                [maxRows * maxRows]float64
		reciprocals         [maxRows]float64
		update, solve, move panel[float64]
	)
	update.a, update.aRow, update.aCol, update.alpha, update.beta = u.Data, 1, u.Stride, -1, 1
	update.b, update.ldb, update.c, update.ldc, update.step = u.Data, u.Stride, u.Data, u.Stride, tileCols[float64](s)
	solve.a, solve.c, solve.ldc = tile[:], u.Data, u.Stride
	for top := 0; top < n; top += rows {
		m := min(rows, n-top)
		inA, inU := top*(a.Stride+1), top*(u.Stride+1)
		move.b, move.bi, move.ldb, move.c, move.ci, move.ldc = a.Data, inA, a.Stride, u.Data, inU, u.Stride
		move.m, move.n = n-top, m
		transpose(s, &move)
		if top > 0 {
			update.ai, update.bi, update.ci, update.m, update.n, update.k = top, top, inU, m, n-top, top
			product(s, &update)
		}
		for i := range m {
			for j := range i + 1 {
				tile[i*rows+j] = u.Data[inU+j*u.Stride+i]
			}
		}
		if !choleskyTile(tile[:], rows, m, &reciprocals) {
			return false
		}
		for i := range m {
			copy(a.Data[inA+i*a.Stride:], tile[i*rows:][:i+1])
			tile[i*rows+i] = reciprocals[i]
		}
		if rest := n - top - m; rest > 0 {
			solve.ci, solve.m, solve.n = inU+m, m, rest
			triangle(s, &solve, true)
			move.b, move.bi, move.ldb, move.c, move.ci, move.ldc = u.Data, inU+m, u.Stride, a.Data, inA+m*a.Stride, a.Stride
			move.m, move.n = m, rest
			transpose(s, &move)
		}
	}
	return true
}

// TriInverse overwrites the lower triangular L with its inverse.
func (e *Engine) TriInverse(l blas64.General) {
	n := order(&l)
	if n > leafOrder {
		l11, l21, l22 := quarters(l, split(n))
		e.TriInverse(l11)
		e.Trmm(blas.Right, blas.Lower, blas.NoTrans, 1, l11, l21)
		e.Trsm(blas.Left, blas.Lower, blas.NoTrans, -1, l22, l21)
		e.TriInverse(l22)
		return
	}
	// Solve L X = I by strips, each from the row where its nonzeros begin.
	s, job := e.isa, &e.triangular
	x := scratch(&e.leaf, n, n)
	clear(x.Data)
	for i := range n {
		x.Data[i*x.Stride+i] = 1
	}
	job.prepare(s, triangularOp{solve: true, lower: true}, 1, l)
	tiles := job.diagonal
	const width = stripWidth / 2
	for j := 0; j < n; j += width {
		job.a, job.diagonal = View(l, j, j, n-j, n-j), tiles[j*s.rows():]
		job.strip(s, View(x, j, j, n-j, min(width, n-j)))
	}
	job.a.Data, job.diagonal = nil, tiles
	CopyLower(l, x)
}

// CopyLower copies the lower triangle of a into dst.
func CopyLower(dst, a blas64.General) {
	for i := range a.Rows {
		copy(dst.Data[i*dst.Stride:], a.Data[i*a.Stride:][:i+1])
	}
}

// CholeskyInverse overwrites the lower triangular L with the inverse of L L',
// filling both triangles.
func (e *Engine) CholeskyInverse(l blas64.General) {
	e.TriInverse(l)
	e.gram(l)
	e.Mirror(blas.Lower, l)
}

// gram overwrites the lower triangular X with that triangle of X'X, and leaves
// the other undefined.
func (e *Engine) gram(x blas64.General) {
	n := x.Rows
	if n > leafOrder {
		x11, x21, x22 := quarters(x, split(n))
		e.gram(x11)
		e.Syrk(blas.Lower, blas.Trans, 1, x21, 1, x11)
		e.Trmm(blas.Left, blas.Lower, blas.Trans, 1, x22, x21)
		e.gram(x22)
		return
	}
	full, rows := scratch(&e.leaf, n, n), e.isa.rows()
	clear(full.Data)
	CopyLower(full, x)
	p := panel[float64]{
		a: full.Data, aRow: 1, aCol: full.Stride, b: full.Data, ldb: full.Stride,
		c: x.Data, ldc: x.Stride, step: tileCols[float64](e.isa), alpha: 1,
	}
	for top := 0; top < n; top += rows {
		p.m, p.k = min(rows, n-top), n-top
		p.ai, p.bi, p.ci, p.n = top*(full.Stride+1), top*full.Stride, top*x.Stride, top+p.m
		product(e.isa, &p)
	}
}
