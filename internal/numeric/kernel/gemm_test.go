package kernel

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
)

func narrow(a blas64.General) blas32.General {
	b := blas32.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Data: make([]float32, len(a.Data))}
	for i, v := range a.Data {
		b.Data[i] = float32(v)
	}
	return b
}

// checkProduct compares one product with Gonum's, and a full one in single
// precision too.
func (r rig) checkProduct(uplo blas.Uplo, tA, tB blas.Transpose, m, n, k int) {
	r.Helper()
	operand := func(t blas.Transpose, rows, cols int) blas64.General {
		if t == blas.Trans {
			rows, cols = cols, rows
		}
		return r.random(rows, cols)
	}
	a, b, c := operand(tA, m, k), operand(tB, k, n), r.random(m, n)
	alpha := []float64{1, -0.7}[r.rng.IntN(2)]
	beta := []float64{0, math.Copysign(0, -1), 1, 0.3}[r.rng.IntN(4)]
	name := fmt.Sprintf("%c %c%c %dx%dx%d alpha %v beta %v", uplo, tA, tB, m, n, k, alpha, beta)
	want := clone(c)
	blas64.Gemm(tA, tB, alpha, a, b, beta, want)
	each(c, func(i, j int, v *float64) {
		if !inside(uplo, i, j) {
			want.Data[i*c.Stride+j] = *v
		} else if beta == 0 {
			*v = math.NaN()
		}
	})
	got := r.agree(name, c, func(e *Engine, c blas64.General) { e.Gemmt(uplo, tA, tB, alpha, a, b, beta, c) })
	r.near(name, got.Data, want.Data, 1e-12)
	if uplo != blas.All {
		return
	}
	a32, b32 := narrow(a), narrow(b)
	got = r.agree(name+" single", c, func(e *Engine, c blas64.General) {
		c32 := narrow(c)
		e.Gemm32(tA, tB, float32(alpha), a32, b32, float32(beta), c32)
		for i, v := range c32.Data {
			c.Data[i] = float64(v)
		}
	})
	r.near(name+" single", got.Data, want.Data, 1e-4)
}

func TestGemmEveryTileShape(t *testing.T) {
	eachISA(t, func(r rig) {
		for m := range 10 {
			for n := range 51 {
				for _, tB := range transposes {
					r.checkProduct(blas.All, transposes[r.rng.IntN(2)], tB, m, n, r.rng.IntN(40))
				}
			}
		}
	})
}

func TestGemmBlocked(t *testing.T) {
	shapes := [][3]int{
		{131, 127, 129}, {35, 470, 257}, {301, 50, 270}, {1, 700, 300}, {8, 333, 401},
		{31, 131, 600}, {700, 1, 300}, {403, 3, 300}, {403, 10, 300}, {200, 301, 8}, {5, 7, 3000},
	}
	eachISA(t, func(r rig) {
		for _, s := range shapes {
			for _, tA := range transposes {
				for _, tB := range transposes {
					r.checkProduct(blas.All, tA, tB, s[0], s[1], s[2])
				}
			}
		}
	})
}

func TestGemmt(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, uplo := range []blas.Uplo{blas.Lower, blas.Upper} {
			for n := range 60 {
				r.checkProduct(uplo, transposes[r.rng.IntN(2)], transposes[r.rng.IntN(2)], n, n, r.rng.IntN(20))
			}
			for _, t := range transposes {
				r.checkProduct(uplo, t, flip(t), 233, 233, 256)
				r.checkProduct(uplo, t, t, 101, 101, 300)
			}
		}
	})
}

func TestZeroAlphaIgnoresOperands(t *testing.T) {
	eachISA(t, func(r rig) {
		a := r.triangle(blas.Lower, 30)
		r.compare("alpha 0", r.random(30, 30),
			func(e *Engine, c blas64.General) { e.Gemm(blas.Trans, blas.Trans, 0, a, a, 2, c) },
			func(c blas64.General) { each(c, func(_, _ int, v *float64) { *v *= 2 }) })
	})
}

func TestBadShapesPanic(t *testing.T) {
	square := func(n int) blas64.General {
		return blas64.General{Rows: n, Cols: n, Stride: n, Data: make([]float64, n*n)}
	}
	e, short, overlapping := New(1), square(9), square(9)
	short.Data, overlapping.Stride = short.Data[:80], 8
	for name, f := range map[string]func(){
		"inner size":   func() { e.Gemm(blas.NoTrans, blas.NoTrans, 1, square(9), square(8), 0, square(9)) },
		"short data":   func() { e.Gemm(blas.NoTrans, blas.NoTrans, 1, square(9), square(9), 0, short) },
		"small stride": func() { e.Cholesky(overlapping) },
		"triangle":     func() { e.Trsm(blas.Right, blas.Lower, blas.NoTrans, 1, square(9), square(8)) },
		"transpose":    func() { e.Transpose(short, square(9)) },
		"short vector": func() { Axpy(1, make([]float64, 9), make([]float64, 8, 9)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			f()
		})
	}
}
