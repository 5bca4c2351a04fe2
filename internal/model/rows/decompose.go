package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

const (
	// Below faint times the largest, the Gram matrix has left an eigenvalue too few digits.
	faint = 1e-6
	// resolution is the least eigenvalue, as a share of the largest, that keeps six
	// digits. The first pass can mix columns that are 2⁻²⁶ of the longest, which
	// leaves errors of 2⁻⁷⁹ in every singular value.
	resolution = 0x1p-120
)

// decompose sets h and u from the singular values and vectors of the used columns.
func (m *Model) decompose(ctx context.Context, e *kernel.Engine, d *design, zeroBelow float64) error {
	rows, _ := d.x.Dims()
	z := dense.New(max(rows, len(d.used)), min(rows, len(d.used)))
	rowSquares, colSquares := make([]float64, rows), make([]float64, len(d.used))
	d.load(z, func(i int, line []float64) {
		rowSquares[i] = kernel.Dot(line, line)
		addSquares(colSquares, line)
	})
	gram, rank := negatedGram(ctx, e, z), z.Cols
	if !d.evidentlyFull(e, gram) {
		var err error
		if rank, err = d.rank(ctx, e, z); err != nil {
			return err
		}
		d.load(z, func(int, []float64) {})
	}
	axes, squares, err := principalAxes(ctx, e, z, gram, resolution*slices.Max(colSquares))
	if err != nil {
		return err
	}
	samples := float64(m.samples)
	if zeroBelow*samples >= squares[0] {
		return fault.Input("eigenvalues up to %v are to count as zero, but the largest is %.4g; lower --zero-below", zeroBelow, squares[0]/samples)
	}
	rank = min(rank, countAbove(squares, zeroBelow*samples))
	for _, square := range squares[rank:] {
		m.leftOut += square / samples
	}
	z, axes = kernel.View(z, 0, 0, z.Rows, rank), kernel.View(axes, 0, 0, rank, axes.Cols)
	m.h = make(dd.Vector, rank)
	inverse := make([]float64, rank)
	for i, square := range squares[:rank] {
		m.h[i], inverse[i] = dd.Of(square/samples), 1/math.Sqrt(square)
	}
	for i := range z.Rows {
		kernel.Mul(dense.Row(z, i), inverse, dense.Row(z, i))
	}
	// Now z and axes' hold the singular vectors of the longer and of the shorter side.
	left, right := z, dense.New(axes.Cols, rank)
	e.Transpose(right, axes)
	if d.wide() {
		left, right = right, left
	}
	// Rounding the entries by a share r moves a singular value by about r times the
	// length of the rows that it draws on, or of the columns if that is less.
	byRow, byCol := weighedSquares(left, rowSquares), weighedSquares(right, colSquares)
	cancellation, rounding := 0.0, max(d.rounding/2, 0x1p-50)
	if rank < len(squares) { // Then the rounding of a dependent column must not pass for the last real direction.
		rounding = max(d.storageRounding()/4, 0x1p-48)
	}
	for i, square := range squares[:rank] {
		cancellation += byCol[i] / square
		if blur := max(resolution*squares[0], rounding*rounding*min(byRow[i], byCol[i])); !(square > blur) {
			return fault.Input("the data's scales differ so much that rounding hides a real direction: the largest eigenvalue is %.3g, and one is below %.3g; "+
				"put the columns on one scale with --standardize and look for outlying rows, or give up such directions with --zero-below %.1g",
				squares[0]/samples, blur/samples, 2*blur/samples)
		}
	}
	m.u = left
	if m.exactlyCheckable(1) {
		if right, err = m.refine(ctx, e, d.x, d.used, right); err != nil {
			return err
		}
	}
	m.coordinates = newCoordinates(e, right, d.used, max(left.Rows*rank, maxKeptAxes))
	m.rounding = m.foreseeRounding(cancellation)
	return nil
}

// weighedSquares returns Σᵢ weightᵢ·aᵢⱼ² for each column j.
func weighedSquares(a blas64.General, weights []float64) []float64 {
	sums, squares := make([]float64, a.Cols), make([]float64, a.Cols)
	for i, weight := range weights {
		kernel.Mul(dense.Row(a, i), dense.Row(a, i), squares)
		kernel.Axpy(weight, squares, sums)
	}
	return sums
}

// principalAxes rotates the columns of z until they are orthogonal, longest first,
// down to the squared length floor. It returns the axes, one a row, in place of z's
// negated Gram matrix, and the columns' squared lengths.
func principalAxes(ctx context.Context, e *kernel.Engine, z, gram blas64.General, floor float64) (axes blas64.General, squares []float64, err error) {
	n := z.Cols
	axes, squares = gram, make([]float64, n)
	err = rotate(ctx, e, z, axes, squares)
	// The faint columns have a Gram matrix of their own size, so a further pass resolves them.
	for done := 0; err == nil && squares[done] > floor; {
		more := slices.IndexFunc(squares[done:], func(v float64) bool { return v < faint*squares[done] })
		if more < 0 {
			break
		}
		done += more
		separate(e, z, axes, squares[:done])
		rest, restAxes := kernel.View(z, 0, done, z.Rows, n-done), kernel.View(axes, done, 0, n-done, n)
		inner, turned := negatedGram(ctx, e, rest), dense.New(n-done, n)
		err = rotate(ctx, e, rest, inner, squares[done:])
		e.Gemm(blas.NoTrans, blas.NoTrans, 1, inner, restAxes, 0, turned)
		copy(restAxes.Data, turned.Data)
	}
	return axes, squares, err
}

// separate makes the later columns of z orthogonal to the first ones, whose squared
// lengths are given. The angles are so small that a rotation of first order does it.
func separate(e *kernel.Engine, z, axes blas64.General, squares []float64) {
	n, done := z.Cols, len(squares)
	long, short := kernel.View(z, 0, 0, z.Rows, done), kernel.View(z, 0, done, z.Rows, n-done)
	angles := dense.New(done, n-done)
	e.Gemm(blas.Trans, blas.NoTrans, 1, long, short, 0, angles)
	for i, square := range squares {
		kernel.Scale(1/square, dense.Row(angles, i), dense.Row(angles, i))
	}
	longAxes, shortAxes := kernel.View(axes, 0, 0, done, n), kernel.View(axes, done, 0, n-done, n)
	e.Gemm(blas.NoTrans, blas.NoTrans, -1, long, angles, 1, short)
	e.Gemm(blas.Trans, blas.NoTrans, -1, angles, longAxes, 1, shortAxes)
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, angles, shortAxes, 1, longAxes)
}

// negatedGram is the lower triangle of −zᵀz, whose eigenvalues come longest axis first.
func negatedGram(ctx context.Context, e *kernel.Engine, z blas64.General) blas64.General {
	gram := dense.New(z.Cols, z.Cols)
	for first := 0; first < z.Rows && ctx.Err() == nil; first += chunkRows {
		e.Syrk(blas.Lower, blas.Trans, -1, kernel.View(z, first, 0, min(chunkRows, z.Rows-first), z.Cols), 1, gram)
	}
	return gram
}

// eigen replaces the symmetric a with its eigenvectors, one a row.
func eigen(ctx context.Context, e *kernel.Engine, a blas64.General, values []float64) error {
	if ctx.Err() == nil && !e.SymEigen(a, values, true) {
		return errors.New("the eigenvalues of the data's Gram matrix did not converge")
	}
	return ctx.Err()
}

// rotate is one pass of principalAxes, through the eigenvectors of the Gram matrix.
func rotate(ctx context.Context, e *kernel.Engine, z, gram blas64.General, squares []float64) error {
	if err := eigen(ctx, e, gram, squares); err != nil {
		return err
	}
	clear(squares)
	scratch := dense.New(min(chunkRows, z.Rows), z.Cols)
	for first := 0; first < z.Rows && ctx.Err() == nil; first += chunkRows {
		count := min(chunkRows, z.Rows-first)
		e.Gemm(blas.NoTrans, blas.Trans, 1, kernel.View(z, first, 0, count, z.Cols), gram, 0, kernel.View(scratch, 0, 0, count, z.Cols))
		for i := range count {
			rotated := dense.Row(scratch, i)
			copy(dense.Row(z, first+i), rotated)
			kernel.Mul(rotated, rotated, rotated)
			kernel.Axpy(1, rotated, squares)
		}
	}
	return ctx.Err()
}

// exact is the problem that a certificate states.
type exact struct {
	// data holds the rows of x.
	x              *mat.Dense
	data, subspace [][]float64
	// Row i of axes is the eigenvector of h[i], in the certificate's coordinates.
	axes dd.Matrix
}

// refine recomputes h and u in double-double arithmetic, for exactly the matrix
// that a certificate states. It takes approximate right singular vectors, and returns better ones.
func (m *Model) refine(ctx context.Context, e *kernel.Engine, x mat.Matrix, used []int, right blas64.General) (blas64.General, error) {
	rows, rank := m.u.Rows, len(m.h)
	ex := &exact{x: mat.DenseCopyOf(x), data: make([][]float64, rows)}
	orthonormalize(e, right)
	basis := dd.NewMatrix(m.cols, rank)
	for j, column := range used {
		basis.Row(column).SetFloats(dense.Row(right, j))
	}
	if rank == m.cols {
		basis = polish(basis)
	} else {
		ex.subspace = slices.Collect(slices.Chunk(basis.Round().Data, rank))
	}

	z, gram := dense.New(rows, rank), dd.NewMatrix(rank, rank)
	line := make(dd.Vector, rank)
	for i := range rows {
		if err := ctx.Err(); err != nil {
			return right, err
		}
		ex.data[i] = ex.x.RawRowView(i)
		clear(line)
		for j, v := range ex.data[i] {
			if v != 0 {
				line.AddScaled(dd.Of(v), basis.Row(j))
			}
		}
		for j, v := range line {
			dense.Row(z, i)[j] = v.Hi
			gram.Row(j)[:j+1].AddScaled(v, line[:j+1])
		}
	}
	ex.axes = diagonalize(gram)
	// The rotations mix only columns of like size, so float64 keeps every digit of u.
	turn := ex.axes.Round()
	for i := range rank {
		m.h[i] = gram.At(i, i).Div(dd.Of(float64(m.samples)))
		kernel.Scale(1/gram.At(i, i).Sqrt().Hi, dense.Row(turn, i), dense.Row(turn, i))
	}
	m.u = dense.New(rows, rank)
	e.Gemm(blas.NoTrans, blas.Trans, 1, z, turn, 0, m.u)
	whole := dd.MatMul(ex.axes, basis.T())
	for j, column := range used {
		for i := range rank {
			dense.Row(right, j)[i] = whole.At(i, column).Hi
		}
	}
	if rank == m.cols {
		ex.axes = whole
	}
	m.exact = ex
	return right, nil
}

// orthonormalize corrects nearly orthonormal columns, each against the earlier ones.
func orthonormalize(e *kernel.Engine, v blas64.General) {
	gram := dense.New(v.Cols, v.Cols)
	e.Syrk(blas.Lower, blas.Trans, 1, v, 0, gram)
	if e.Cholesky(gram) {
		e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, gram, v)
	}
}

// polish doubles the digits to which the square v is orthogonal: v(3I − vᵀv)/2.
func polish(v dd.Matrix) dd.Matrix {
	step := dd.MatMul(v.T(), v)
	step.Data.Scale(dd.Of(-0.5))
	for i := range step.Rows {
		step.Set(i, i, step.At(i, i).Add(dd.Of(1.5)))
	}
	return dd.MatMul(v, step)
}

// diagonalize applies Jacobi's method to the positive definite g, given by its
// lower triangle, and returns the eigenvectors, one a row.
func diagonalize(g dd.Matrix) dd.Matrix {
	n, one := g.Rows, dd.Of(1)
	for i := range n {
		for j := range i {
			g.Set(j, i, g.At(i, j))
		}
	}
	axes := dd.NewMatrix(n, n)
	axes.SetIdentity()
	turn := func(x, y dd.Vector, c, s dd.Float) {
		for j, v := range x {
			x[j], y[j] = v.Mul(c).Sub(y[j].Mul(s)), v.Mul(s).Add(y[j].Mul(c))
		}
	}
	for sweep, moved := 0, true; moved && sweep < 30; sweep++ {
		moved = false
		for p := range n {
			for q := range p {
				pp, qq, pq := g.At(p, p), g.At(q, q), g.At(p, q)
				if math.Abs(pq.Hi) <= 1e-28*math.Sqrt(pp.Hi)*math.Sqrt(qq.Hi) {
					continue
				}
				moved = true
				cot := qq.Sub(pp).Div(pq.Scale(2))
				t := one.Div(cot.Add(one.Add(cot.Mul(cot)).Sqrt().Scale(math.Copysign(1, cot.Hi))))
				c := one.Div(one.Add(t.Mul(t)).Sqrt())
				turn(g.Row(p), g.Row(q), c, c.Mul(t))
				turn(axes.Row(p), axes.Row(q), c, c.Mul(t))
				g.Set(p, p, pp.Sub(t.Mul(pq)))
				g.Set(q, q, qq.Add(t.Mul(pq)))
				g.Set(p, q, dd.Float{})
				g.Set(q, p, dd.Float{})
				for j := range n {
					g.Set(j, p, g.At(p, j))
					g.Set(j, q, g.At(q, j))
				}
			}
		}
	}
	return axes
}
