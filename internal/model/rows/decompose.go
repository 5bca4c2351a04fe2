package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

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
	for i, square := range squares[:rank] {
		m.h[i] = dd.Of(square / samples)
	}
	normalizeColumns(z, squares[:rank])
	// Now z and axes' hold the singular vectors of the longer and of the shorter side.
	left, right := z, dense.Transposed(e, axes)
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

// normalizeColumns divides each column of a by its length, given the squares of those.
func normalizeColumns(a blas64.General, squares []float64) {
	inverse := make([]float64, len(squares))
	for j, square := range squares {
		inverse[j] = 1 / math.Sqrt(square)
	}
	for i := range a.Rows {
		kernel.Mul(dense.Row(a, i), inverse, dense.Row(a, i))
	}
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
