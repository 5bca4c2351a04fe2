package schur

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/kernel"
)

// Lyapunov solves AX + XAᵀ + Q = 0, or AXAᵀ − X + Q = 0 if discrete, for a
// symmetric Q by the method of Bartels and Stewart. It reports whether the
// result is finite; the caller checks from the eigenvalues that it is unique.
func (f Form) Lyapunov(e *kernel.Engine, q blas64.General, discrete bool) (blas64.General, bool) {
	x := Product(e, blas.NoTrans, blas.Trans, Product(e, blas.NoTrans, blas.NoTrans, f.Zt, q), f.Zt)
	f.substitute(x, discrete)
	e.Gemm(blas.Trans, blas.NoTrans, 1, f.Zt, Product(e, blas.NoTrans, blas.NoTrans, x, f.Zt), 0, x)
	Symmetrize(x)
	return x, MaxAbs(x.Data) <= math.MaxFloat64
}

// blockBefore is the first row of the diagonal block that ends before row end.
func (f Form) blockBefore(end int) int {
	if end > 1 && f.blockAt(end-2) == 2 {
		return end - 2
	}
	return end - 1
}

// substitute overwrites Q with the solution for T, block by block from the last.
// X is kept symmetric, so that every sum runs along rows.
func (f Form) substitute(x blas64.General, discrete bool) {
	n, t := f.T.Rows, f.T
	tx := New(2, n) // The current block row of TX.
	for iEnd := n; iEnd > 0; iEnd = f.blockBefore(iEnd) {
		i := f.blockBefore(iEnd)
		for jEnd := n; jEnd > i; jEnd = f.blockBefore(jEnd) {
			j := f.blockBefore(jEnd)
			p, q := iEnd-i, jEnd-j
			var s smallSystem
			for a := range p {
				known := Row(tx, a)
				for b := j; b < jEnd; b++ {
					known[b] = kernel.Dot(Row(t, i+a)[iEnd:], Row(x, b)[iEnd:])
				}
				for b := range q {
					sum := x.Data[(i+a)*n+j+b]
					if discrete {
						sum += kernel.Dot(known[j:], Row(t, j+b)[j:])
					} else {
						sum += known[j+b] + kernel.Dot(Row(x, i+a)[jEnd:], Row(t, j+b)[jEnd:])
					}
					s.setRow(a, b, Row(t, i+a)[i:iEnd], Row(t, j+b)[j:jEnd], -sum, discrete)
				}
			}
			y := s.solve(p * q)
			if i == j && p == 2 {
				y[1] = (y[1] + y[2]) / 2
				y[2] = y[1]
			}
			for a := range p {
				for b := range q {
					x.Data[(i+a)*n+j+b], x.Data[(j+b)*n+i+a] = y[a*q+b], y[a*q+b]
					for c := range p {
						tx.Data[c*n+j+b] += t.Data[(i+c)*n+i+a] * y[a*q+b]
					}
				}
			}
		}
	}
}

// smallSystem holds the equations of one block of X, with the right side last.
type smallSystem [4][5]float64

// setRow writes the equation of entry (a, b), given row a of the left diagonal
// block and row b of the right one.
func (s *smallSystem) setRow(a, b int, left, right []float64, rhs float64, discrete bool) {
	q := len(right)
	row := &s[a*q+b]
	row[4] = rhs
	if discrete {
		for c, l := range left {
			for d, r := range right {
				row[c*q+d] = l * r
			}
		}
		row[a*q+b]--
		return
	}
	for c, l := range left {
		row[c*q+b] = l
	}
	for d, r := range right {
		row[a*q+d] += r
	}
}

func (s *smallSystem) solve(n int) (x [4]float64) {
	for k := range n - 1 {
		p := k
		for i := k + 1; i < n; i++ {
			if math.Abs(s[i][k]) > math.Abs(s[p][k]) {
				p = i
			}
		}
		s[k], s[p] = s[p], s[k]
		for i := k + 1; i < n; i++ {
			m := s[i][k] / s[k][k]
			for j := k + 1; j < 5; j++ {
				s[i][j] -= m * s[k][j]
			}
		}
	}
	for k := n - 1; k >= 0; k-- {
		sum := s[k][4]
		for j := k + 1; j < n; j++ {
			sum -= s[k][j] * x[j]
		}
		x[k] = sum / s[k][k]
	}
	return x
}
