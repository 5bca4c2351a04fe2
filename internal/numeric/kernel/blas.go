package kernel

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
)

// Gemm sets C = alpha op(A) op(B) + beta C.
func (e *Engine) Gemm(tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General) {
	e.Gemmt(blas.All, tA, tB, alpha, a, b, beta, c)
}

// Gemm32 is [Engine.Gemm] in single precision.
func (e *Engine) Gemm32(tA, tB blas.Transpose, alpha float32, a, b blas32.General, beta float32, c blas32.General) {
	e.single.job.multiply(e, blas.All, tA, tB, alpha, single(a), single(b), beta, single(c))
}

// Gemmt sets one triangle of the square C to that of alpha op(A) op(B) + beta C.
func (e *Engine) Gemmt(uplo blas.Uplo, tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General) {
	e.double.job.multiply(e, uplo, tA, tB, alpha, (*matrix[float64])(&a), (*matrix[float64])(&b), beta, (*matrix[float64])(&c))
}

// Syrk sets one triangle of C to that of alpha op(A) op(A)' + beta C.
func (e *Engine) Syrk(uplo blas.Uplo, t blas.Transpose, alpha float64, a blas64.General, beta float64, c blas64.General) {
	e.Gemmt(uplo, t, flip(t), alpha, a, a, beta, c)
}

// Gemv sets y = alpha op(A) x + beta y. The vectors may be longer than needed.
func (e *Engine) Gemv(t blas.Transpose, alpha float64, a blas64.General, x []float64, beta float64, y []float64) {
	m, n := a.Rows, a.Cols
	if t != blas.NoTrans {
		m, n = n, m
	}
	e.Gemm(blas.NoTrans, flip(t), alpha, rowVector(prefix(x, n)), a, beta, rowVector(prefix(y, m)))
}

// Trsv sets x = inv(op(L)) x for lower triangular L.
func (e *Engine) Trsv(t blas.Transpose, l blas64.General, x []float64) {
	n := order(&l)
	x = prefix(x, n)
	if n > 2*maxRows {
		h := split(n)
		l11, l21, l22 := quarters(l, h)
		if t == blas.NoTrans {
			e.Trsv(t, l11, x)
			e.Gemv(t, -1, l21, x, 1, x[h:])
			e.Trsv(t, l22, x[h:])
		} else {
			e.Trsv(t, l22, x[h:])
			e.Gemv(t, -1, l21, x[h:], 1, x)
			e.Trsv(t, l11, x)
		}
		return
	}
	if t == blas.NoTrans {
		for i := range n {
			row, sum := rowOf(l, i), x[i]
			for j, v := range row[:i] {
				sum -= v * x[j]
			}
			x[i] = sum / row[i]
		}
		return
	}
	for i := n - 1; i >= 0; i-- {
		row := rowOf(l, i)
		xi := x[i] / row[i]
		x[i] = xi
		for j := i - 1; j >= 0; j-- {
			x[j] -= xi * row[j]
		}
	}
}
