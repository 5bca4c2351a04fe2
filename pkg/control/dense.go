package control

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// MaxStates is the most states, inputs or outputs that a system or a matrix equation may have.
const MaxStates = 2000

const (
	plain      = blas.NoTrans
	transposed = blas.Trans
	anySize    = -1
)

// readMatrix checks a caller's matrix and returns a copy. Either size may be anySize.
func readMatrix(name string, m mat.Matrix, rows, cols int) (blas64.General, error) {
	if !valid.Matrix(m) {
		return blas64.General{}, fault.Input("matrix %s is missing or empty", name)
	}
	r, c := m.Dims()
	switch {
	case max(r, c) > MaxStates:
		return blas64.General{}, fault.Input("matrix %s is %d×%d; at most %d rows and columns are allowed", name, r, c, MaxStates)
	case rows != anySize && r != rows:
		return blas64.General{}, fault.Input("matrix %s is %d×%d; it must have %d rows, to match the other matrices", name, r, c, rows)
	case cols != anySize && c != cols:
		return blas64.General{}, fault.Input("matrix %s is %d×%d; it must have %d columns, to match the other matrices", name, r, c, cols)
	}
	g := mat.DenseCopyOf(m).RawMatrix()
	for i, v := range g.Data {
		if !valid.Finite(v) {
			return g, fault.Input("matrix %s holds %v in row %d, column %d; every entry must be finite", name, v, i/c+1, i%c+1)
		}
	}
	return g, nil
}

func readSquare(name string, m mat.Matrix) (blas64.General, error) {
	g, err := readMatrix(name, m, anySize, anySize)
	if err == nil && g.Rows != g.Cols {
		err = fault.Input("matrix %s is %d×%d; it must be square", name, g.Rows, g.Cols)
	}
	return g, err
}

// readSymmetric accepts a matrix of order n that is symmetric up to rounding.
func readSymmetric(name string, m mat.Matrix, n int) (blas64.General, error) {
	g, err := readMatrix(name, m, n, n)
	if err != nil {
		return g, err
	}
	slack := 1e-10 * dense.MaxAbs(g.Data)
	for i := range n {
		for j := range i {
			if upper, lower := g.Data[j*n+i], g.Data[i*n+j]; math.Abs(upper-lower) > slack {
				return g, fault.Input("matrix %s must be symmetric, but holds %v in row %d, column %d and %v opposite", name, upper, j+1, i+1, lower)
			}
		}
	}
	dense.Symmetrize(g)
	return g, nil
}

func asDense(g blas64.General) *mat.Dense { return mat.NewDense(g.Rows, g.Cols, g.Data) }

func asSymmetric(g blas64.General) *mat.SymDense { return mat.NewSymDense(g.Rows, g.Data) }

// rescale multiplies entry (i, j) by rows[i]·cols[j]. A nil slice stands for ones.
func rescale(g blas64.General, rows, cols []float64) {
	for i := range g.Rows {
		row := dense.Row(g, i)
		if cols != nil {
			kernel.Mul(row, cols, row)
		}
		if rows != nil && rows[i] != 1 {
			kernel.Scale(rows[i], row, row)
		}
	}
}

func reciprocals(d []float64) []float64 {
	r := make([]float64, len(d))
	for i, v := range d {
		r[i] = 1 / v
	}
	return r
}

// engineFor returns kernels for matrices of order n, threaded if that pays. Close it after use.
func engineFor(n int) *kernel.Engine {
	if n < 100 {
		return kernel.New(1)
	}
	return kernel.New(0)
}

// cut copies the block of g at (i, j), which may be empty.
func cut(g blas64.General, i, j, rows, cols int) blas64.General {
	block := dense.New(rows, cols)
	for r := range rows {
		copy(dense.Row(block, r), dense.Row(g, i+r)[j:])
	}
	return block
}

// blocks returns [a b; c d].
func blocks(a, b, c, d blas64.General) blas64.General {
	g := dense.New(a.Rows+c.Rows, a.Cols+b.Cols)
	dense.Paste(g, 0, 0, a)
	dense.Paste(g, 0, a.Cols, b)
	dense.Paste(g, a.Rows, 0, c)
	dense.Paste(g, a.Rows, a.Cols, d)
	return g
}

// plusProduct returns c + alpha·ab, for matrices that may be empty.
func plusProduct(e *kernel.Engine, c blas64.General, alpha float64, a, b blas64.General) blas64.General {
	c = dense.Clone(c)
	if len(a.Data) > 0 && len(b.Data) > 0 {
		e.Gemm(plain, plain, alpha, a, b, 1, c)
	}
	return c
}

// scaledCopy returns alpha·g.
func scaledCopy(alpha float64, g blas64.General) blas64.General {
	g = dense.Clone(g)
	kernel.Scale(alpha, g.Data, g.Data)
	return g
}
