package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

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
