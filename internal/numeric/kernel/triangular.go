package kernel

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// Triangles are halved, with products between the halves, down to leaves of at
// most leafOrder. A leaf works on strips of stripWidth right-hand sides.
const (
	leafOrder  = 128
	stripWidth = 48
)

// Trsm sets B = alpha inv(op(A)) B (side Left) or alpha B inv(op(A)) (Right),
// for triangular A.
func (e *Engine) Trsm(side blas.Side, uplo blas.Uplo, t blas.Transpose, alpha float64, a, b blas64.General) {
	newTriangularOp(true, side, uplo, t, &a, &b).apply(e, alpha, a, b)
}

// Trmm sets B = alpha op(A) B (side Left) or alpha B op(A) (Right), for
// triangular A.
func (e *Engine) Trmm(side blas.Side, uplo blas.Uplo, t blas.Transpose, alpha float64, a, b blas64.General) {
	newTriangularOp(false, side, uplo, t, &a, &b).apply(e, alpha, a, b)
}

// A triangularOp is X = alpha T X, or alpha inv(T) X. On the left T = op(A) and
// X = B; on the right both are transposed.
type triangularOp struct {
	solve, right bool
	lower        bool // Whether T is lower triangular.
	transposed   bool // Whether T is A'.
}

func newTriangularOp(solve bool, side blas.Side, uplo blas.Uplo, t blas.Transpose, a, b *blas64.General) triangularOp {
	op := triangularOp{solve: solve, right: side == blas.Right}
	op.transposed = (t != blas.NoTrans) != op.right
	op.lower = (uplo == blas.Lower) != op.transposed
	if op.right {
		check(b, b.Rows, order(a))
	} else {
		check(b, order(a), b.Cols)
	}
	return op
}

func (op triangularOp) apply(e *Engine, alpha float64, a, b blas64.General) {
	n := a.Rows
	if b.Rows == 0 || b.Cols == 0 {
		return
	}
	if n <= leafOrder {
		e.triangular.start(e, op, alpha, a, b)
		return
	}
	// The rows of X in the "source" half feed those in the "target" half.
	h := split(n)
	sourceA, between, targetA := quarters(a, h)
	if op.lower == op.transposed {
		between = View(a, 0, h, h, n-h)
	}
	var source, target blas64.General
	if op.right {
		source, target = View(b, 0, 0, b.Rows, h), View(b, 0, h, b.Rows, n-h)
	} else {
		source, target = View(b, 0, 0, h, b.Cols), View(b, h, 0, n-h, b.Cols)
	}
	if !op.lower {
		sourceA, targetA, source, target = targetA, sourceA, target, source
	}
	if op.solve {
		op.apply(e, alpha, sourceA, source)
		op.feed(e, -1, between, source, alpha, target)
		op.apply(e, 1, targetA, target)
	} else {
		op.apply(e, alpha, targetA, target)
		op.feed(e, alpha, between, source, 1, target)
		op.apply(e, alpha, sourceA, source)
	}
}

// feed sets target = alpha T21 source + beta target in terms of X, where T21
// comes from the block of A between its halves.
func (op triangularOp) feed(e *Engine, alpha float64, between, source blas64.General, beta float64, target blas64.General) {
	t := blas.NoTrans
	if op.transposed {
		t = blas.Trans
	}
	if op.right {
		e.Gemm(blas.NoTrans, flip(t), alpha, source, between, beta, target)
	} else {
		e.Gemm(t, blas.NoTrans, alpha, between, source, beta, target)
	}
}

// A leafJob applies one leaf to all its right-hand sides.
type leafJob struct {
	triangularOp
	alpha      float64
	a, b       blas64.General
	aRow, aCol int // The strides of T.
	sides      int // Columns of X.
	parts      int
	diagonal   buffer[float64] // T's diagonal tiles, as the triangle kernel takes them.
}

func (l *leafJob) start(e *Engine, op triangularOp, alpha float64, a, b blas64.General) {
	l.prepare(e.isa, op, alpha, a)
	l.b, l.sides = b, b.Cols
	if op.right {
		l.sides = b.Rows
	}
	l.parts = min(e.threadsFor(a.Rows*a.Rows*l.sides/2), ceilDiv(l.sides, cutUnit))
	if l.parts > 1 {
		e.each(l.parts, l)
	} else {
		l.strips(e, 0, l.sides)
	}
	l.a.Data, l.b.Data = nil, nil
}

// prepare gathers T's diagonal tiles. An upper triangular tile is reversed,
// which makes it lower triangular.
func (l *leafJob) prepare(s isa, op triangularOp, alpha float64, a blas64.General) {
	l.triangularOp, l.alpha, l.a, l.aRow, l.aCol = op, alpha, a, a.Stride, 1
	if op.transposed {
		l.aRow, l.aCol = 1, a.Stride
	}
	n, rows, factor := a.Rows, s.rows(), alpha
	if op.solve {
		factor = 1
	}
	tiles := l.diagonal.get(n * rows)
	for top := 0; top < n; top += rows {
		m := min(rows, n-top)
		corner, down, across := top*(a.Stride+1), l.aRow, l.aCol
		if !op.lower {
			corner, down, across = corner+(m-1)*(a.Stride+1), -down, -across
		}
		for i := range m {
			row := tiles[(top+i)*rows:][:i+1]
			for j := range row {
				row[j] = factor * a.Data[corner+i*down+j*across]
			}
			if op.solve {
				row[i] = 1 / row[i]
			}
		}
	}
}

func (l *leafJob) run(w *Engine, part int) {
	l.strips(w, cut(l.sides, float64(part)/float64(l.parts)), cut(l.sides, float64(part+1)/float64(l.parts)))
}

// strips does columns j0 to j1 of X.
func (l *leafJob) strips(w *Engine, j0, j1 int) {
	n, s := l.a.Rows, w.isa
	for j := j0; j < j1; j += stripWidth {
		width := min(stripWidth, j1-j)
		if l.right {
			x, b := scratch(&w.leaf, n, width), View(l.b, j, 0, width, n)
			s.transposeTo(x, b)
			l.strip(s, x)
			s.transposeTo(b, x)
		} else if b := View(l.b, 0, j, n, width); n*b.Stride*8 > smallBytes {
			x := scratch(&w.leaf, n, width)
			s.copyTo(x, b)
			l.strip(s, x)
			s.copyTo(b, x)
		} else {
			l.strip(s, b)
		}
	}
}

// strip applies the leaf to x in place, a tile's rows at a time. A solve reads
// rows that are done, and a product reads rows that are not.
func (l *leafJob) strip(s isa, x blas64.General) {
	n, rows := x.Rows, s.rows()
	var rest, tile panel[float64]
	rest.a, rest.aRow, rest.aCol, rest.n, rest.step = l.a.Data, l.aRow, l.aCol, x.Cols, tileCols[float64](s)
	rest.b, rest.ldb, rest.c, rest.ldc, rest.alpha, rest.beta = x.Data, x.Stride, x.Data, x.Stride, l.alpha, 1
	if l.solve {
		rest.alpha, rest.beta = -1, l.alpha
	}
	tile.a, tile.c, tile.ldc, tile.n = l.diagonal, x.Data, x.Stride, x.Cols
	top, step := 0, rows
	if l.solve != l.lower {
		top, step = roundUp(n, rows)-rows, -rows
	}
	for ; 0 <= top && top < n; top += step {
		m := min(rows, n-top)
		rest.m, rest.k, rest.ai, rest.ci = m, top, top*l.aRow, top*x.Stride
		tile.m, tile.ai, tile.ci = m, top*rows, top*x.Stride
		if !l.lower {
			rest.k, rest.ai, rest.bi = n-top-m, rest.ai+(top+m)*l.aCol, (top+m)*x.Stride
			tile.ci, tile.ldc = (top+m-1)*x.Stride, -x.Stride
		}
		if !l.solve {
			triangle(s, &tile, false)
		}
		if rest.k > 0 || rest.beta != 1 {
			product(s, &rest)
		}
		if l.solve {
			triangle(s, &tile, true)
		}
	}
}
