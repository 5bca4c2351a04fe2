package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Float is an element type of the kernels.
type Float interface{ float32 | float64 }

// Gemm sets C = alpha op(A) op(B) + beta C.
func (e *Engine) Gemm(tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General) {
	blas64.Gemm(tA, tB, alpha, a, b, beta, c)
}

// Gemm32 is [Engine.Gemm] in single precision.
func (e *Engine) Gemm32(tA, tB blas.Transpose, alpha float32, a, b blas32.General, beta float32, c blas32.General) {
	blas32.Gemm(tA, tB, alpha, a, b, beta, c)
}

// Gemmt sets one triangle of the square C to that of alpha op(A) op(B) + beta C.
func (e *Engine) Gemmt(uplo blas.Uplo, tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General) {
	n := c.Rows
	t := blas64.General{Rows: n, Cols: n, Stride: max(n, 1), Data: make([]float64, n*n)}
	blas64.Gemm(tA, tB, alpha, a, b, 0, t)
	for i := range n {
		for j := range n {
			if i == j || (j < i) == (uplo == blas.Lower) {
				v := t.Data[i*n+j]
				if beta != 0 {
					v += beta * c.Data[i*c.Stride+j]
				}
				c.Data[i*c.Stride+j] = v
			}
		}
	}
}

// Syrk sets one triangle of C to that of alpha op(A) op(A)' + beta C.
func (e *Engine) Syrk(uplo blas.Uplo, t blas.Transpose, alpha float64, a blas64.General, beta float64, c blas64.General) {
	blas64.Syrk(t, alpha, a, beta, sym(uplo, c))
}

// Cholesky overwrites the lower triangle of A with L, where A = L L'. It
// reports false, and leaves that triangle undefined, if a pivot is not positive
// and finite.
func (e *Engine) Cholesky(a blas64.General) bool {
	_, ok := lapack64.Potrf(sym(blas.Lower, a))
	for i := range a.Rows {
		ok = ok && a.Data[i*a.Stride+i] <= math.MaxFloat64
	}
	return ok
}

// Trsm sets B = alpha inv(op(A)) B (side Left) or alpha B inv(op(A)) (Right),
// for triangular A.
func (e *Engine) Trsm(side blas.Side, uplo blas.Uplo, t blas.Transpose, alpha float64, a, b blas64.General) {
	blas64.Trsm(side, t, alpha, tri(uplo, a), b)
}

// Trmm sets B = alpha op(A) B (side Left) or alpha B op(A) (Right), for
// triangular A.
func (e *Engine) Trmm(side blas.Side, uplo blas.Uplo, t blas.Transpose, alpha float64, a, b blas64.General) {
	blas64.Trmm(side, t, alpha, tri(uplo, a), b)
}

// Trsv sets x = inv(op(L)) x for lower triangular L.
func (e *Engine) Trsv(t blas.Transpose, l blas64.General, x []float64) {
	blas64.Trsv(t, tri(blas.Lower, l), vec(x))
}

// Trmv sets x = op(L) x for lower triangular L.
func (e *Engine) Trmv(t blas.Transpose, l blas64.General, x []float64) {
	blas64.Trmv(t, tri(blas.Lower, l), vec(x))
}

// TriInverse overwrites the lower triangular L with its inverse.
func (e *Engine) TriInverse(l blas64.General) { lapack64.Trtri(tri(blas.Lower, l)) }

// CholeskyInverse overwrites the lower triangular L with the inverse of L L',
// filling both triangles.
func (e *Engine) CholeskyInverse(l blas64.General) {
	lapack64.Potri(tri(blas.Lower, l))
	e.Mirror(blas.Lower, l)
}

// Mirror makes A symmetric by copying the given triangle over the other.
func (e *Engine) Mirror(from blas.Uplo, a blas64.General) {
	for i := range a.Rows {
		for j := range i {
			if from == blas.Lower {
				a.Data[j*a.Stride+i] = a.Data[i*a.Stride+j]
			} else {
				a.Data[i*a.Stride+j] = a.Data[j*a.Stride+i]
			}
		}
	}
}

// Transpose sets dst = A'.
func (e *Engine) Transpose(dst, a blas64.General) {
	for i := range a.Rows {
		for j := range a.Cols {
			dst.Data[j*dst.Stride+i] = a.Data[i*a.Stride+j]
		}
	}
}

// Gemv sets y = alpha op(A) x + beta y.
func (e *Engine) Gemv(t blas.Transpose, alpha float64, a blas64.General, x []float64, beta float64, y []float64) {
	blas64.Gemv(t, alpha, a, vec(x), beta, vec(y))
}

// Symv sets y = alpha A x + beta y for the symmetric A held in a lower triangle.
func (e *Engine) Symv(alpha float64, a blas64.General, x []float64, beta float64, y []float64) {
	blas64.Symv(alpha, sym(blas.Lower, a), vec(x), beta, vec(y))
}

// SymEigen puts the eigenvalues of the symmetric A, held in its lower triangle,
// in values, ascending. With vectors, row i of A becomes the unit eigenvector of
// values[i]; without, all of A is left undefined. It reports false if A is not
// finite or the iteration fails to converge.
func (e *Engine) SymEigen(a blas64.General, values []float64, vectors bool) bool {
	job := lapack.EVNone
	if vectors {
		job = lapack.EVCompute
	}
	work := make([]float64, 66*a.Rows+1)
	ok := lapack64.Syev(job, sym(blas.Lower, a), values, work, len(work))
	for i := range a.Rows {
		for j := range i {
			a.Data[j*a.Stride+i], a.Data[i*a.Stride+j] = a.Data[i*a.Stride+j], a.Data[j*a.Stride+i]
		}
	}
	return ok
}

// Dot returns x'y. As in all vector functions, y may be longer than x.
func Dot[T Float](x, y []T) T {
	var s T
	for i, v := range x {
		s += v * y[i]
	}
	return s
}

// Axpy sets y += alpha x.
func Axpy[T Float](alpha T, x, y []T) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

// Axpby sets y = alpha x + beta y. It reads y even if beta is 0.
func Axpby[T Float](alpha T, x []T, beta T, y []T) {
	for i, v := range x {
		y[i] = alpha*v + beta*y[i]
	}
}

// Scale sets y = alpha x. The two may be the same slice.
func Scale[T Float](alpha T, x, y []T) {
	for i, v := range x {
		y[i] = alpha * v
	}
}

// Mul sets z to the elementwise product of x and y, and may be either of them.
func Mul[T Float](x, y, z []T) {
	for i, v := range x {
		z[i] = v * y[i]
	}
}

// View returns the rows x cols block of a that starts at (i, j), sharing its
// storage.
func View(a blas64.General, i, j, rows, cols int) blas64.General {
	v := blas64.General{Rows: rows, Cols: cols, Stride: a.Stride}
	if rows > 0 && cols > 0 {
		v.Data = a.Data[i*a.Stride+j : (i+rows-1)*a.Stride+j+cols]
	}
	return v
}

func vec(x []float64) blas64.Vector { return blas64.Vector{N: len(x), Inc: 1, Data: x} }

func sym(uplo blas.Uplo, a blas64.General) blas64.Symmetric {
	return blas64.Symmetric{Uplo: uplo, N: a.Rows, Stride: a.Stride, Data: a.Data}
}

func tri(uplo blas.Uplo, a blas64.General) blas64.Triangular {
	return blas64.Triangular{Uplo: uplo, Diag: blas.NonUnit, N: a.Rows, Stride: a.Stride, Data: a.Data}
}
