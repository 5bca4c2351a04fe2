package certificate

import (
	"math"
	"testing"
)

// GᵀG + εI, for a wide G, has the least eigenvalue ε however G's columns are scaled.
func TestPositiveNearSingular(t *testing.T) {
	for seed := range 60 {
		g, w := newGenerator(seed, 20), newWorkspace(t.Context(), math.MaxInt64, math.MaxInt)
		n := 2 + seed%11
		factor := g.table(1+g.IntN(n-1), n, 1)
		for j := range n {
			scale := []float64{1, 1, 0x1p-90, 0x1p70, 0}[g.IntN(5)]
			for _, row := range factor {
				row[j] *= scale
			}
		}
		singular := w.gram(w.loadRows(factor))
		for _, sign := range []float64{-1, 0, 1} {
			for _, exp := range []int{-10, -115, -300, -2500} {
				eps := w.number(sign)
				eps.exp = exp
				a := w.add(singular, w.repeat(n, eps))
				if w.definite(a) != (sign > 0) || w.semidefinite(a) != (sign >= 0) {
					t.Errorf("seed %d: wrong for the least eigenvalue %v·2^%d", seed, sign, exp)
				}
			}
		}
	}
}

// Small whole entries give many zero pivots, and short factors give large remainders.
func TestPositiveAgainstFractions(t *testing.T) {
	g, w := newGenerator(1, 0), newWorkspace(t.Context(), math.MaxInt64, math.MaxInt)
	proved, disproved := 0, 0
	for range 3000 {
		n := 1 + g.IntN(5)
		v := make([]float64, n*n)
		for i := range n {
			for j := range i {
				v[i*n+j] = float64((g.IntN(5) - 2) / (1 + g.IntN(2)))
				v[j*n+i] = v[i*n+j]
			}
			v[i*n+i] = float64(g.IntN(5))
		}
		a, semi, strict := w.load(n, n, v), flatRats(n, v).positive(false), flatRats(n, v).positive(true)
		if w.semidefinite(a) != semi || w.definite(a) != strict || w.eliminate(a, false) != semi || w.eliminate(a, true) != strict {
			t.Fatalf("wrong for %v", v)
		}
		for bits := 5; bits < 10; bits++ {
			if w.factors(a, bits, -1) {
				if proved++; !strict {
					t.Fatalf("%d bits proved %v", bits, v)
				}
			}
			if !w.factors(a, bits, +1) {
				if disproved++; semi {
					t.Fatalf("%d bits disproved %v", bits, v)
				}
			}
		}
	}
	if proved == 0 || disproved == 0 {
		t.Errorf("short factors proved %d and disproved %d", proved, disproved)
	}
}

func TestLoadIsExact(t *testing.T) {
	w := newWorkspace(t.Context(), math.MaxInt64, math.MaxInt)
	values := []float64{0, 1, -0.1, math.MaxFloat64, -math.SmallestNonzeroFloat64, 3e-310}
	a := w.load(1, len(values), values)
	for j, x := range values {
		if ratProduct(rat(0).SetInt(a.at(0, j)), rat(math.Ldexp(1, a.exp))).Cmp(rat(x)) != 0 {
			t.Errorf("%v became %v·2^%d", x, a.at(0, j), a.exp)
		}
	}
}
