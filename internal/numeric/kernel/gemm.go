package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas"
)

// The product is blocked so that a block of B stays in the second-level cache
// while the rows of A, a tile's worth at a time, sweep across it. The kernel
// takes any strides, so an operand is packed only when that pays.
//
// Threads own disjoint blocks of C. The order of each element's sum depends on
// the shape of the whole product alone, and so not on the number of threads.
const (
	maxDepth    = 256       // Terms summed in registers.
	streamDepth = 16        // The same when B is streamed, a few whole rows at a time.
	blockBytes  = 400 << 10 // Size of a block of B.
	smallBytes  = 96 << 10  // A matrix of this size is used where it lies.
	streamRows  = 16        // With so few rows of A, packing B costs more than it saves.
	dotsRows    = 32        // The same for a transposed B.
	wholeTiles  = 48        // A multiple of a tile's rows and columns on every instruction set.
	cutUnit     = 16        // Blocks of C start at multiples of this: whole vectors and tile rows.
)

// gemmState is what an engine keeps for products at one precision.
type gemmState[T Float] struct {
	job              gemmJob[T]
	packedA, packedB buffer[T]
}

func stateOf[T Float](e *Engine) *gemmState[T] {
	if s, ok := any(&e.double).(*gemmState[T]); ok {
		return s
	}
	return any(&e.single).(*gemmState[T])
}

// A gemmJob is one product, C = alpha op(A) op(B) + beta C.
type gemmJob[T Float] struct {
	uplo           blas.Uplo
	transA, transB bool
	alpha, beta    T
	a, b, c        []T
	lda, ldb, ldc  int
	m, n, k        int

	byDots             bool
	packA, packB       bool
	depth              int // Terms of the sum in each pass.
	rowParts, colParts int
}

// multiply checks, plans and runs a product.
func (g *gemmJob[T]) multiply(e *Engine, uplo blas.Uplo, tA, tB blas.Transpose, alpha T, a, b *matrix[T], beta T, c *matrix[T]) {
	m, n, k := c.Rows, c.Cols, a.Cols
	g.transA, g.transB = tA != blas.NoTrans, tB != blas.NoTrans
	if g.transA {
		k = a.Rows
		a.check(k, m)
	} else {
		a.check(m, k)
	}
	if g.transB {
		b.check(n, k)
	} else {
		b.check(k, n)
	}
	if uplo != blas.All {
		n = m
	}
	c.check(m, n)
	if m == 0 || n == 0 {
		return
	}
	if alpha == 0 || k == 0 {
		// The kernel then only scales C.
		alpha, k, g.transA, g.transB = 0, 0, false, false
	}
	g.uplo, g.alpha, g.beta, g.m, g.n, g.k = uplo, alpha, beta, m, n, k
	g.a, g.b, g.c, g.lda, g.ldb, g.ldc = a.Data, b.Data, c.Data, a.Stride, b.Stride, c.Stride
	g.plan(e.isa)

	work := max(m, 3) * n * k * sizeOf[T]() / 8 // A single row waits on memory.
	if uplo != blas.All {
		work /= 2
	}
	if threads := e.threadsFor(work); threads > 1 {
		g.divide(threads)
		e.each(g.rowParts*g.colParts, g)
	} else {
		g.block(e, 0, m, 0, n)
	}
	g.a, g.b, g.c = nil, nil, nil
}

// plan chooses the method from the shape.
func (g *gemmJob[T]) plan(s isa) {
	m, n, k, size := g.m, g.n, g.k, sizeOf[T]()
	// A dot product ends in a sum across lanes, which only long rows repay. Only
	// the x86 kernels share loads between dot products.
	tiled := s == avx2 || s == avx512
	few := func(rows, limit int) bool { return (rows <= 4 || tiled && rows <= limit) && k*size >= 64*rows }
	g.byDots = g.transB && !g.transA && g.uplo == blas.All && (m <= 2 || few(m, dotsRows) || few(n, 3*dotCols))
	largeB := k*n*size > smallBytes
	g.packA = g.transA && k*g.lda*size > smallBytes && n > wholeTiles
	g.packB = g.transB || m > streamRows && k*g.ldb*size > smallBytes
	g.depth = k
	if largeB && !g.packB {
		g.depth = streamDepth
	} else if k > maxDepth {
		g.depth = ceilDiv(k, ceilDiv(k, maxDepth))
	}
}

// divide cuts C into a grid for the threads. Cuts between columns come first,
// since threads that share columns each pack the same part of B, unless B is
// small beside C.
func (g *gemmJob[T]) divide(threads int) {
	g.colParts = max(1, min(threads, g.n/(2*cutUnit)))
	if g.uplo == blas.All && g.m >= 2*cutUnit*threads && g.m >= min(2*g.n, 4*g.k) {
		g.colParts = 1
	}
	for threads%g.colParts != 0 && g.m > g.n/g.colParts {
		g.colParts--
	}
	g.rowParts = min(threads/g.colParts, ceilDiv(g.m, cutUnit))
}

// cut returns the multiple of cutUnit nearest to the given fraction of n.
func cut(n int, fraction float64) int {
	if fraction >= 1 {
		return n
	}
	return min(n, int(fraction*float64(n)/cutUnit+0.5)*cutUnit)
}

// run computes one cell of the grid.
func (g *gemmJob[T]) run(w *Engine, cell int) {
	column := func(part int) int {
		f := float64(part) / float64(g.colParts)
		switch g.uplo { // Equal areas of a triangle.
		case blas.Lower:
			f = 1 - math.Sqrt(1-f)
		case blas.Upper:
			f = math.Sqrt(f)
		}
		return cut(g.n, f)
	}
	j0, j1 := column(cell/g.rowParts), column(cell/g.rowParts+1)
	top, bottom := g.clip(0, g.m, j0, j1)
	row := func(part int) int { return top + cut(bottom-top, float64(part)/float64(g.rowParts)) }
	g.block(w, row(cell%g.rowParts), row(cell%g.rowParts+1), j0, j1)
}

// clip drops those of rows i0 to i1 that have nothing wanted in columns j0 to j1.
func (g *gemmJob[T]) clip(i0, i1, j0, j1 int) (int, int) {
	switch g.uplo {
	case blas.Lower:
		i0 = max(i0, j0)
	case blas.Upper:
		i1 = min(i1, j1)
	}
	return i0, i1
}

// block computes rows i0 to i1 and columns j0 to j1 of C.
func (g *gemmJob[T]) block(w *Engine, i0, i1, j0, j1 int) {
	if g.byDots {
		for i := i0; i < i1; i += dotsRows {
			g.dotsBlock(w.isa, i, min(i+dotsRows, i1), j0, j1)
		}
		return
	}
	width := j1 - j0
	if bytes := width * g.depth * sizeOf[T](); bytes > blockBytes {
		width = ceilDiv(width, ceilDiv(bytes, blockBytes)*wholeTiles) * wholeTiles
	}
	var p panel[T]
	p.c, p.ldc, p.alpha = g.c, g.ldc, g.alpha
	for j := j0; j < j1; j += width {
		end := min(j+width, j1)
		top, bottom := g.clip(i0, i1, j, end)
		p.beta = g.beta
		for l := 0; top < bottom && (l < g.k || l == 0); l += max(g.depth, 1) {
			p.k = min(g.depth, g.k-l)
			g.loadB(w, &p, l, j, end-j)
			g.sweep(w, &p, l, top, bottom, j, end)
			p.beta = 1
		}
	}
}

// loadB points p at n columns of op(B) from (l, j), packing them if planned.
func (g *gemmJob[T]) loadB(w *Engine, p *panel[T], l, j, n int) {
	cols := tileCols[T](w.isa)
	if !g.packB {
		p.b, p.bi, p.ldb, p.step, p.ahead = g.b, l*g.ldb+j, g.ldb, cols, 0
		if g.depth < g.k {
			p.ahead = 2 * cols
		}
		return
	}
	p.bi, p.ldb, p.step, p.ahead = 0, cols, cols*p.k, 8*cols
	p.b = stateOf[T](w).packedB.get((n + cols) * p.k)
	var q panel[T]
	q.b, q.ldb, q.c, q.ldc = g.b, g.ldb, p.b, cols
	if !g.transB {
		q.bi, q.m, q.n, q.step, q.ahead = l*g.ldb+j, p.k, n, p.step, 2*g.ldb
		pack(w.isa, &q)
		return
	}
	for t := 0; t < n; t += cols {
		q.bi, q.ci, q.m, q.n = (j+t)*g.ldb+l, t*p.k, min(cols, n-t), p.k
		transpose(w.isa, &q)
	}
}

// sweep multiplies rows i0 to i1 of op(A), from column l, by the loaded block of
// B, which holds columns j0 to j1.
func (g *gemmJob[T]) sweep(w *Engine, p *panel[T], l, i0, i1, j0, j1 int) {
	rows, cols := w.isa.rows(), tileCols[T](w.isa)
	height := i1 - i0
	if g.packA {
		height = wholeTiles
	}
	for top := i0; top < i1; top += height {
		bottom := min(top+height, i1)
		switch {
		case g.packA:
			p.a, p.aRow, p.aCol = stateOf[T](w).packedA.get((height+rows)*p.k), 1, height+rows
			pack(w.isa, &panel[T]{
				b: g.a, bi: l*g.lda + top, ldb: g.lda, c: p.a, ldc: p.aCol,
				m: p.k, n: bottom - top, step: cols, ahead: 8 * g.lda,
			})
			p.ai = 0
		case g.transA:
			p.a, p.ai, p.aRow, p.aCol = g.a, l*g.lda+top, 1, g.lda
		default:
			p.a, p.ai, p.aRow, p.aCol = g.a, top*g.lda+l, g.lda, 1
		}
		for i := top; i < bottom; i += rows {
			p.m, p.n, p.ci = min(rows, bottom-i), j1-j0, i*g.ldc+j0
			if g.uplo != blas.All && j0 <= i && i < j1 {
				diagonalProduct(w.isa, p, g.uplo, i-j0)
			} else {
				product(w.isa, p)
			}
			p.ai += rows * p.aRow
		}
	}
}

// diagonalProduct is product for rows that meet the diagonal at the panel's
// column d. The kernel writes rectangles, so the few elements that it reaches
// across the diagonal are saved and put back.
func diagonalProduct[T Float](s isa, p *panel[T], uplo blas.Uplo, d int) {
	var saved [maxRows * maxRows / 2]T
	corner, m := p.c[p.ci+d:], p.m
	down, across := p.ldc, 1
	if uplo == blas.Lower {
		down, across = across, down
	}
	at := 0
	for i := 1; i < m; i++ {
		for j := range i {
			saved[at] = corner[i*down+j*across]
			at++
		}
	}

	if uplo == blas.Lower {
		p.n = d + m
		product(s, p)
	} else {
		// First the rest of the tile that holds column d, then the whole tiles.
		cols, bi, ci, n := tileCols[T](s), p.bi, p.ci, p.n
		for d < n {
			end := n
			if d%cols != 0 {
				end = min(n, d-d%cols+cols)
			}
			p.bi, p.ci, p.n = bi+d/cols*p.step+d%cols, ci+d, end-d
			product(s, p)
			d = end
		}
		p.bi = bi
	}

	at = 0
	for i := 1; i < m; i++ {
		for j := range i {
			corner[i*down+j*across] = saved[at]
			at++
		}
	}
}

// dotsBlock is block for A B' by dot products of rows, which streams B once
// without packing it.
func (g *gemmJob[T]) dotsBlock(s isa, i0, i1, j0, j1 int) {
	var p panel[T]
	p.a, p.aRow, p.b, p.ldb, p.c, p.ldc = g.a, g.lda, g.b, g.ldb, g.c, g.ldc
	p.k, p.alpha, p.beta, p.ahead = g.k, g.alpha, g.beta, dotCols*g.ldb
	rows, whole := s.dotRows(), j1-(j1-j0)%dotCols
	for j := j0; j < whole; j += dotCols {
		for i := i0; i < i1; i += rows {
			p.ai, p.bi, p.ci, p.m = i*g.lda, j*g.ldb, i*g.ldc+j, min(rows, i1-i)
			dots(s, &p)
		}
	}
	p.ci = 0
	for i := i0; i < i1; i++ {
		for j := whole; j < j1; j++ {
			p.update(i, j, dot(s, g.a[i*g.lda:][:g.k], g.b[j*g.ldb:][:g.k]))
		}
	}
}
