package kernel

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// orders straddle the sizes of vectors, tiles and leaves.
func orders() []int {
	return []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 23, 25, 49, 64, 127, 128, 129, 261}
}

func TestTriangular(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, n := range orders() {
			for variant := range 8 {
				side := []blas.Side{blas.Left, blas.Right}[variant&1]
				uplo := []blas.Uplo{blas.Lower, blas.Upper}[variant>>1&1]
				trans, alpha := transposes[variant>>2], []float64{1, -0.6}[r.rng.IntN(2)]
				a, sides := r.triangle(uplo, n), r.rng.IntN(120)
				b := r.random(n, sides)
				if side == blas.Right {
					b = r.random(sides, n)
				}
				name := fmt.Sprintf("%c%c%c order %d, %d sides", side, uplo, trans, n, sides)
				r.compare("Trsm "+name, b,
					func(e *Engine, b blas64.General) { e.Trsm(side, uplo, trans, alpha, a, b) },
					func(b blas64.General) { blas64.Trsm(side, trans, alpha, asTriangle(uplo, a), b) })
				r.compare("Trmm "+name, b,
					func(e *Engine, b blas64.General) { e.Trmm(side, uplo, trans, alpha, a, b) },
					func(b blas64.General) { blas64.Trmm(side, trans, alpha, asTriangle(uplo, a), b) })
			}
		}
	})
}

// positiveDefinite returns the lower triangle of L L', and L.
func (r rig) positiveDefinite(n int) (a, l blas64.General) {
	l = r.triangle(blas.Lower, n)
	a = clone(l)
	each(a, func(i, j int, v *float64) {
		if j <= i {
			*v = blas64.Dot(asVector(rowOf(l, i)[:j+1]), asVector(rowOf(l, j)[:j+1]))
		}
	})
	return a, l
}

func TestCholeskyAndInverses(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, n := range orders() {
			a, l := r.positiveDefinite(n)
			name := fmt.Sprint(" order ", n)
			r.compare("Cholesky"+name, a, func(e *Engine, a blas64.General) {
				if !e.Cholesky(a) {
					r.Fatal("refused" + name)
				}
			}, func(a blas64.General) { copy(a.Data, l.Data) })
			r.compare("TriInverse"+name, l, (*Engine).TriInverse,
				func(l blas64.General) { lapack64.Trtri(asTriangle(blas.Lower, l)) })
			r.compare("CholeskyInverse"+name, l, (*Engine).CholeskyInverse, func(l blas64.General) {
				lapack64.Potri(asTriangle(blas.Lower, l))
				each(l, func(i, j int, v *float64) { *v = l.Data[max(i, j)*l.Stride+min(i, j)] })
			})
		}
	})
}

func TestCholeskyRefuses(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, n := range orders()[1:] {
			good, _ := r.positiveDefinite(n)
			for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), -100} {
				i := r.rng.IntN(n)
				for _, j := range []int{i, r.rng.IntN(i + 1)} {
					a := clone(good)
					a.Data[i*a.Stride+j] = bad
					if r.engines[0].Cholesky(a) {
						r.Errorf("order %d accepted with %v at (%d, %d)", n, bad, i, j)
					}
				}
			}
			each(good, func(_, _ int, v *float64) { *v = 1 })
			if n > 1 && r.engines[0].Cholesky(good) {
				r.Errorf("order %d accepted with rank 1", n)
			}
		}
	})
}

func TestMatrixVector(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, n := range orders() {
			l, x, y := r.triangle(blas.Lower, n), r.random(1, n).Data[:n], r.random(1, n)
			name := fmt.Sprint(" order ", n)
			for _, beta := range []float64{0, 1, 0.4} {
				r.compare("Symv"+name, y,
					func(e *Engine, y blas64.General) { e.Symv(-2, l, x, beta, y.Data) },
					func(y blas64.General) { blas64.Symv(-2, asSymmetric(l), asVector(x), beta, asVector(y.Data[:n])) })
			}
			for _, t := range transposes {
				r.compare("Trsv"+name, y,
					func(e *Engine, y blas64.General) { e.Trsv(t, l, y.Data) },
					func(y blas64.General) { blas64.Trsv(t, asTriangle(blas.Lower, l), asVector(y.Data[:n])) })
			}
		}
	})
}

func TestTransposeAndMirror(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, n := range orders() {
			a := r.random(r.rng.IntN(80), n)
			r.compare("Transpose", r.random(n, a.Rows),
				func(e *Engine, b blas64.General) { e.Transpose(b, a) },
				func(b blas64.General) { each(b, func(i, j int, v *float64) { *v = a.Data[j*a.Stride+i] }) })
			for _, uplo := range []blas.Uplo{blas.Lower, blas.Upper} {
				r.compare("Mirror", r.triangle(uplo, n), func(e *Engine, b blas64.General) { e.Mirror(uplo, b) },
					func(b blas64.General) {
						each(b, func(i, j int, v *float64) {
							if !inside(uplo, i, j) {
								*v = b.Data[j*b.Stride+i]
							}
						})
					})
			}
		}
	})
}
