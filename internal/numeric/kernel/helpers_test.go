package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

var transposes = []blas.Transpose{blas.NoTrans, blas.Trans}

// A rig tests one instruction set, with a serial and a threaded engine.
type rig struct {
	*testing.T
	rng     *rand.Rand
	isa     isa
	engines []*Engine
}

// eachISA runs test on every instruction set that this processor has, or
// with -short on the best alone.
func eachISA(t *testing.T, test func(r rig)) {
	t.Helper()
	names := map[isa]string{portable: "portable", avx2: "avx2", avx512: "avx512", neon: "neon"}
	for s, name := range names {
		best := bestISA()
		if s != best && (testing.Short() || s != portable && (s != avx2 || best != avx512)) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			r := rig{T: t, rng: rand.New(rand.NewPCG(1, uint64(s))), isa: s}
			counts := []int{1, 2, 7}
			if testing.Short() {
				counts = counts[:2]
			}
			for _, threads := range counts {
				e := New(threads)
				defer e.Close()
				e.isa = s
				r.engines = append(r.engines, e)
			}
			test(r)
		})
	}
}

// random returns a matrix with a random stride and alignment. The gaps between
// its rows hold NaN, so reading them spoils a result.
func (r rig) random(rows, cols int) blas64.General {
	a := blas64.General{Rows: rows, Cols: cols, Stride: cols + 1 + r.rng.IntN(3)}
	skip := r.rng.IntN(8)
	a.Data = slices.Repeat([]float64{math.NaN()}, skip+rows*a.Stride+16)[skip:]
	each(a, func(_, _ int, v *float64) { *v = r.rng.Float64()*2 - 1 })
	return a
}

// triangle returns a well-conditioned triangle, with NaN in the other.
func (r rig) triangle(uplo blas.Uplo, n int) blas64.General {
	a := r.random(n, n)
	each(a, func(i, j int, v *float64) {
		switch {
		case i == j:
			*v += 2
		case inside(uplo, i, j):
			*v /= math.Sqrt(float64(n))
		default:
			*v = math.NaN()
		}
	})
	return a
}

func inside(uplo blas.Uplo, i, j int) bool {
	return uplo == blas.All || i == j || (j < i) == (uplo == blas.Lower)
}

func each(a blas64.General, f func(i, j int, v *float64)) {
	for i := range a.Rows {
		for j := range a.Cols {
			f(i, j, &a.Data[i*a.Stride+j])
		}
	}
}

func clone(a blas64.General) blas64.General {
	a.Data = slices.Clone(a.Data)
	return a
}

func asTriangle(uplo blas.Uplo, a blas64.General) blas64.Triangular {
	return blas64.Triangular{Uplo: uplo, Diag: blas.NonUnit, N: a.Rows, Stride: a.Stride, Data: a.Data}
}

func asSymmetric(a blas64.General) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Lower, N: a.Rows, Stride: a.Stride, Data: a.Data}
}

func asVector(x []float64) blas64.Vector { return blas64.Vector{N: len(x), Inc: 1, Data: x} }

// agree runs f on a copy of start with each engine, and returns the result,
// which must be the same to the bit.
func (r rig) agree(name string, start blas64.General, f func(e *Engine, out blas64.General)) blas64.General {
	r.Helper()
	var first blas64.General
	for i, e := range r.engines {
		out := clone(start)
		f(e, out)
		if i == 0 {
			first = out
		} else if !slices.EqualFunc(first.Data, out.Data, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) }) {
			r.Fatalf("%s: %d threads change the result", name, e.threads)
		}
	}
	return first
}

// near compares whole slices, gaps included.
func (r rig) near(name string, got, want []float64, tol float64) {
	r.Helper()
	for i, w := range want {
		if g := got[i]; math.IsNaN(g) != math.IsNaN(w) || math.Abs(g-w) > tol*(1+math.Abs(w)) {
			r.Fatalf("%s: element %d is %v, want %v", name, i, g, w)
		}
	}
}

// compare checks f against a reference that works on the same output.
func (r rig) compare(name string, start blas64.General, f func(e *Engine, out blas64.General), reference func(out blas64.General)) {
	r.Helper()
	want := clone(start)
	reference(want)
	r.near(name, r.agree(name, start, f).Data, want.Data, 1e-12)
}
