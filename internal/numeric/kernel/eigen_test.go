package kernel

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// symmetricFamilies gives entry (i, j <= i) of matrices of order n. Most have
// the clusters or the grading that trouble divide and conquer.
func (r rig) symmetricFamilies(n int) map[string]func(i, j int) float64 {
	banded := func(diagonal, off func(i int) float64) func(i, j int) float64 {
		return func(i, j int) float64 {
			return [3]float64{diagonal(i), off(i), 0}[min(i-j, 2)]
		}
	}
	constant := func(v float64) func(int) float64 { return func(int) float64 { return v } }
	normal := func(int) float64 { return r.rng.NormFloat64() }
	thin := r.random(n, 3)
	return map[string]func(i, j int) float64{
		"random":    func(_, _ int) float64 { return normal(0) },
		"huge":      func(_, _ int) float64 { return 1e300 * normal(0) },
		"tiny":      func(_, _ int) float64 { return 1e-300 * normal(0) },
		"graded":    func(i, j int) float64 { return normal(0) * math.Pow(0.1, float64(i+j)) },
		"zero":      func(_, _ int) float64 { return 0 },
		"ones":      func(_, _ int) float64 { return 1 },
		"hilbert":   func(i, j int) float64 { return 1 / float64(i+j+1) },
		"rank 3":    func(i, j int) float64 { return dotGo(rowOf(thin, i), rowOf(thin, j)) },
		"diagonal":  banded(normal, constant(0)),
		"laplacian": banded(constant(2), constant(-1)),
		"clustered": banded(constant(1), func(int) float64 { return 1e-14 * normal(0) }),
		"wilkinson": banded(func(i int) float64 { return math.Abs(float64(i - n/2)) }, constant(1)),
		"glued": banded(func(i int) float64 { return math.Abs(float64(i%21 - 10)) },
			func(i int) float64 { return [2]float64{1e-8, 1}[min(i%21, 1)] }),
		"wild": banded(func(int) float64 { return normal(0) * math.Exp(-30*r.rng.Float64()) },
			func(int) float64 { return math.Exp(-30 * r.rng.Float64()) }),
	}
}

// checkEigen needs no reference: orthonormal vectors with small residuals prove
// the values right.
func (r rig) checkEigen(name string, n int, entry func(i, j int) float64) {
	a := r.triangle(blas.Lower, n)
	full := clone(a)
	each(a, func(i, j int, v *float64) {
		if j <= i {
			*v = entry(i, j)
			full.Data[i*a.Stride+j], full.Data[j*a.Stride+i] = *v, *v
		}
	})
	values, alone := make([]float64, n), make([]float64, n)
	q := r.agree(name, a, func(e *Engine, a blas64.General) {
		if !e.SymEigen(clone(a), alone, false) || !e.SymEigen(a, values, true) {
			r.Fatalf("%s: failed", name)
		}
	})
	tol := 2e-15 * float64(n+4)
	norm := max(-values[0], values[n-1])
	for i, v := range values {
		if !(math.Abs(alone[i]-v) <= tol*norm) || v < values[max(i-1, 0)] {
			r.Fatalf("%s: eigenvalue %d is %v, out of order or unlike %v without vectors", name, i, v, alone[i])
		}
	}
	qa, qq := clone(q), clone(q)
	blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, q, full, 0, qa)
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, q, q, 0, qq)
	each(q, func(i, j int, v *float64) {
		residual, overlap := qa.Data[i*q.Stride+j]-values[i]**v, qq.Data[i*q.Stride+j]
		if i == j {
			overlap--
		}
		if !(math.Abs(residual) <= tol*norm && math.Abs(overlap) <= tol) {
			r.Fatalf("%s: at (%d, %d) residual %v, loss of orthogonality %v", name, i, j, residual/norm, overlap)
		}
	})
}

func TestSymEigen(t *testing.T) {
	eachISA(t, func(r rig) {
		for _, n := range []int{1, 2, 3, 5, 16, 17, 33, 66, 105, 203} {
			families := r.symmetricFamilies(n)
			for _, name := range slices.Sorted(maps.Keys(families)) {
				if n < 100 || r.isa == bestISA() || name == "random" {
					r.checkEigen(fmt.Sprint(name, ", order ", n), n, families[name])
				}
			}
		}
	})
}

func TestSymEigenRefusesNonFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		a := blas64.General{Rows: 2, Cols: 2, Stride: 2, Data: []float64{1, 0, bad, 1}}
		if New(1).SymEigen(a, make([]float64, 2), true) {
			t.Errorf("accepted %v", bad)
		}
	}
}
