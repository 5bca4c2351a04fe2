package exact

import (
	"math/rand/v2"
	"testing"
)

// GᵀG + εI, for a wide G, has the least eigenvalue ε however G's columns are scaled.
func TestPositiveNearSingular(t *testing.T) {
	for seed := range 60 {
		g, w := rand.New(rand.NewPCG(uint64(seed), 1)), unlimited(t)
		n := 2 + seed%11
		factor := make([][]float64, 1+g.IntN(n-1))
		for range n {
			scale := []float64{1, 1, 0x1p-90, 0x1p70, 0}[g.IntN(5)]
			for i := range factor {
				factor[i] = append(factor[i], scale*float64(g.IntN(1<<21)-1<<20)/(1<<20))
			}
		}
		singular := w.Gram(w.LoadRows(factor))
		for _, sign := range []float64{-1, 0, 1} {
			for _, exp := range []int{-10, -115, -300, -2500} {
				eps := w.Number(sign)
				eps.exp = exp
				a := w.Add(singular, w.Repeat(n, eps))
				if w.Definite(a) != (sign > 0) || w.Semidefinite(a) != (sign >= 0) {
					t.Errorf("seed %d: wrong for the least eigenvalue %v·2^%d", seed, sign, exp)
				}
			}
		}
	}
}

// Small whole entries give many zero pivots, and short factors give large remainders.
func TestPositiveAgainstMinors(t *testing.T) {
	g, w := rand.New(rand.NewPCG(1, 1)), unlimited(t)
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
		a := w.Load(n, n, v)
		semi, strict := byMinors(w, a)
		if w.Semidefinite(a) != semi || w.Definite(a) != strict || w.eliminate(a, false) != semi || w.eliminate(a, true) != strict {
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

// byMinors is Sylvester's criterion, on every principal minor.
func byMinors(w *Workspace, a Matrix) (semi, strict bool) {
	semi, strict = true, true
	for set := 1; set < 1<<a.rows; set++ {
		var chosen []Matrix
		for i := range a.rows {
			if set>>i&1 == 1 {
				chosen = append(chosen, w.Identity(a.rows).Row(i))
			}
		}
		sign := w.Determinant(w.Congruence(w.Stack(chosen...).T(), a)).Sign()
		semi, strict = semi && sign >= 0, strict && sign > 0
	}
	return semi, strict
}
