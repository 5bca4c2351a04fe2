package schur

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Lyapunov solves AX + XAᵀ + Q = 0, or AXAᵀ − X + Q = 0 if discrete, for a
// symmetric Q by the method of Bartels and Stewart. It reports whether the
// result is finite; the caller checks from the eigenvalues that it is unique.
func (f *Form) Lyapunov(e *kernel.Engine, q blas64.General, discrete bool) (blas64.General, bool) {
	x := dense.Product(e, blas.NoTrans, blas.Trans, dense.Product(e, blas.NoTrans, blas.NoTrans, f.Zt, q), f.Zt)
	f.Substitute(x, discrete)
	e.Gemm(blas.Trans, blas.NoTrans, 1, f.Zt, dense.Product(e, blas.NoTrans, blas.NoTrans, x, f.Zt), 0, x)
	dense.Symmetrize(x)
	return x, dense.MaxAbs(x.Data) <= math.MaxFloat64
}

// blockBefore is the first row of the diagonal block that ends before row end.
func (f *Form) blockBefore(end int) int {
	if end > 1 && f.blockAt(end-2) == 2 {
		return end - 2
	}
	return end - 1
}

// Substitute is [Form.Lyapunov] for T in place of A, and overwrites Q. It goes block by
// block from the last, and keeps X symmetric, so that every sum runs along rows.
func (f *Form) Substitute(x blas64.General, discrete bool) {
	n, t := f.T.Rows, f.T
	tx := dense.New(2, n) // The current block row of TX.
	for iEnd := n; iEnd > 0; iEnd = f.blockBefore(iEnd) {
		i := f.blockBefore(iEnd)
		for jEnd := n; jEnd > i; jEnd = f.blockBefore(jEnd) {
			j := f.blockBefore(jEnd)
			p, q := iEnd-i, jEnd-j
			var s smallSystem
			known := dots(&t, i, p, &x, j, q, iEnd)
			if discrete {
				for a := range p {
					tx.Data[a*n+jEnd-1], tx.Data[a*n+j] = known[2*a+1], known[2*a]
				}
				known = dots(&tx, 0, p, &t, j, q, j)
			} else {
				for k, v := range dots(&x, i, p, &t, j, q, jEnd) {
					known[k] += v
				}
			}
			for a := range p {
				for b := range q {
					s.setRow(a, b, t.Data[(i+a)*t.Stride+i:][:p], t.Data[(j+b)*t.Stride+j:][:q], -x.Data[(i+a)*n+j+b]-known[2*a+b], discrete)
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
					for c := 0; discrete && c < p; c++ {
						tx.Data[c*n+j+b] += t.Data[(i+c)*t.Stride+i+a] * y[a*q+b]
					}
				}
			}
		}
	}
}

// dots multiplies p rows of a from row i with q rows of b from row j, starting at
// column from. The products are by rows of a 2×2 matrix.
func dots(a *blas64.General, i, p int, b *blas64.General, j, q, from int) [4]float64 {
	a0, b0 := a.Data[i*a.Stride+from:][:a.Cols-from], b.Data[j*b.Stride+from:]
	a1, b1 := a.Data[(i+p-1)*a.Stride+from:], b.Data[(j+q-1)*b.Stride+from:]
	a1, b0, b1 = a1[:len(a0)], b0[:len(a0)], b1[:len(a0)]
	if len(a0) > 32 {
		return [4]float64{kernel.Dot(a0, b0), kernel.Dot(a0, b1), kernel.Dot(a1, b0), kernel.Dot(a1, b1)}
	}
	var s00, s01, s10, s11 float64
	for k := range a0 {
		s00, s01, s10, s11 = s00+a0[k]*b0[k], s01+a0[k]*b1[k], s10+a1[k]*b0[k], s11+a1[k]*b1[k]
	}
	return [4]float64{s00, s01, s10, s11}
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
		if p != k {
			s[k], s[p] = s[p], s[k]
		}
		top := &s[k]
		for i := k + 1; i < n; i++ {
			row := &s[i]
			m := row[k] / top[k]
			row[1], row[2], row[3], row[4] = row[1]-m*top[1], row[2]-m*top[2], row[3]-m*top[3], row[4]-m*top[4]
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
