package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

const (
	// An eigenvalue up to negligible times the largest is zero.
	negligible = 1e-14
	// Below faint times the largest, the Gram matrix has left an eigenvalue too few digits.
	faint = 1e-6
)

// decompose sets h and u from the singular values and vectors of x's used columns.
func (m *Model) decompose(ctx context.Context, e *kernel.Engine, x mat.Matrix, used []int) error {
	rows, cols := x.Dims()
	wide := rows < len(used)
	z := general(max(rows, len(used)), min(rows, len(used)))
	across, down := 1, z.Stride
	if wide {
		across, down = down, across
	}
	line := make([]float64, cols)
	for i := range rows {
		mat.Row(line, i, x)
		for j, column := range used {
			z.Data[i*down+j*across] = line[column]
		}
	}
	axes, squares, err := principalAxes(ctx, e, z)
	if err != nil {
		return err
	}
	rank := len(squares)
	for squares[rank-1] <= negligible*squares[0] {
		rank--
	}
	z, axes = kernel.View(z, 0, 0, z.Rows, rank), kernel.View(axes, 0, 0, rank, axes.Cols)
	m.h = make(dd.Vector, rank)
	for i, square := range squares[:rank] {
		m.h[i], line[i] = dd.Of(square/float64(m.samples)), 1/math.Sqrt(square)
	}
	for i := range z.Rows {
		kernel.Mul(row(z, i), line, row(z, i))
	}
	// Now z and axes' hold the singular vectors of the longer and of the shorter side.
	left, right := z, general(axes.Cols, rank)
	e.Transpose(right, axes)
	if wide {
		left, right = right, left
	}
	m.u = left
	if !m.provable(1) {
		m.coordinates = newCoordinates(e, right, used, max(left.Rows*rank, maxKeptAxes))
		return nil
	}
	return m.refine(ctx, e, x, used, right)
}

// principalAxes rotates the columns of z until they are orthogonal, longest first.
// It returns the axes, one a row, and the columns' squared lengths.
func principalAxes(ctx context.Context, e *kernel.Engine, z blas64.General) (axes blas64.General, squares []float64, err error) {
	if axes, squares, err = rotate(ctx, e, z); err != nil {
		return axes, nil, err
	}
	// The faint columns have a Gram matrix of their own size, so a second pass resolves them.
	if first := slices.IndexFunc(squares, func(v float64) bool { return v < faint*squares[0] }); first > 0 {
		count := z.Cols - first
		inner, small, err := rotate(ctx, e, kernel.View(z, 0, first, z.Rows, count))
		if err != nil {
			return axes, nil, err
		}
		tail := general(count, z.Cols)
		e.Gemm(blas.NoTrans, blas.NoTrans, 1, inner, kernel.View(axes, first, 0, count, z.Cols), 0, tail)
		copy(axes.Data[first*z.Cols:], tail.Data)
		copy(squares[first:], small)
	}
	return axes, squares, nil
}

// rotate is one pass of principalAxes, through the eigenvectors of the Gram matrix.
func rotate(ctx context.Context, e *kernel.Engine, z blas64.General) (axes blas64.General, squares []float64, err error) {
	n := z.Cols
	axes, squares = general(n, n), make([]float64, n)
	for first := 0; first < z.Rows && ctx.Err() == nil; first += chunkRows {
		e.Syrk(blas.Lower, blas.Trans, -1, kernel.View(z, first, 0, min(chunkRows, z.Rows-first), n), 1, axes)
	}
	if ctx.Err() == nil && !e.SymEigen(axes, squares, true) { // Negated, the largest comes first.
		return axes, nil, errors.New("the eigenvalues of the data's Gram matrix did not converge")
	}
	clear(squares)
	scratch := general(min(chunkRows, z.Rows), n)
	for first := 0; first < z.Rows && ctx.Err() == nil; first += chunkRows {
		count := min(chunkRows, z.Rows-first)
		e.Gemm(blas.NoTrans, blas.Trans, 1, kernel.View(z, first, 0, count, n), axes, 0, kernel.View(scratch, 0, 0, count, n))
		for i := range count {
			rotated := row(scratch, i)
			copy(row(z, first+i), rotated)
			kernel.Mul(rotated, rotated, rotated)
			kernel.Axpy(1, rotated, squares)
		}
	}
	return axes, squares, ctx.Err()
}

// exact is the problem that a certificate states.
type exact struct {
	data, subspace [][]float64
	// Row i of axes is the eigenvector of h[i], in the certificate's coordinates.
	axes dd.Matrix
}

// refine recomputes h and u in double-double arithmetic, for exactly the matrix
// that a certificate states. right holds approximate right singular vectors.
func (m *Model) refine(ctx context.Context, e *kernel.Engine, x mat.Matrix, used []int, right blas64.General) error {
	rows, rank := m.u.Rows, len(m.h)
	ex := &exact{data: make([][]float64, rows)}
	orthonormalize(e, right)
	basis := dd.NewMatrix(m.cols, rank)
	for j, column := range used {
		basis.Row(column).SetFloats(row(right, j))
	}
	if rank == m.cols {
		basis = polish(basis)
	} else {
		ex.subspace = slices.Collect(slices.Chunk(high(basis).Data, rank))
	}

	z, gram := general(rows, rank), dd.NewMatrix(rank, rank)
	line := make(dd.Vector, rank)
	for i := range rows {
		if err := ctx.Err(); err != nil {
			return err
		}
		ex.data[i] = mat.Row(nil, i, x)
		clear(line)
		for j, v := range ex.data[i] {
			if v != 0 {
				line.AddScaled(dd.Of(v), basis.Row(j))
			}
		}
		for j, v := range line {
			row(z, i)[j] = v.Hi
			gram.Row(j)[:j+1].AddScaled(v, line[:j+1])
		}
	}
	ex.axes = diagonalize(gram)
	// The rotations mix only columns of like size, so float64 keeps every digit of u.
	turn := high(ex.axes)
	for i := range rank {
		m.h[i] = gram.At(i, i).Div(dd.Of(float64(m.samples)))
		kernel.Scale(1/gram.At(i, i).Sqrt().Hi, row(turn, i), row(turn, i))
	}
	m.u = general(rows, rank)
	e.Gemm(blas.NoTrans, blas.Trans, 1, z, turn, 0, m.u)
	if rank == m.cols {
		basis.Transpose()
		ex.axes = dd.MatMul(ex.axes, basis)
	}
	m.exact = ex
	return nil
}

// orthonormalize corrects nearly orthonormal columns, each against the earlier ones.
func orthonormalize(e *kernel.Engine, v blas64.General) {
	gram := general(v.Cols, v.Cols)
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

// high rounds a to float64.
func high(a dd.Matrix) blas64.General {
	g := general(a.Rows, a.Cols)
	for i, v := range a.Data {
		g.Data[i] = v.Hi
	}
	return g
}
