package rounded

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestErrorCoversExactValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var formula func(depth int, span float64) (Number, *big.Rat)
	formula = func(depth int, span float64) (Number, *big.Rat) {
		if depth == 0 {
			exact := new(big.Rat).SetFloat64(rng.NormFloat64() * math.Exp2(-span*rng.Float64()))
			return OfRat(exact.Quo(exact, big.NewRat(3, 1))), exact
		}
		x, a := formula(rng.IntN(depth), span)
		y, b := formula(depth-1, span)
		switch rng.IntN(3) {
		case 0:
			return x.Add(y), a.Add(a, b)
		case 1:
			return x.Sub(y), a.Sub(a, b)
		}
		return x.Mul(y), a.Mul(a, b)
	}
	for i := range 2000 {
		x, exact := formula(6, []float64{1, 1070}[i%2]) // The second span underflows.
		exact.Sub(exact, new(big.Rat).SetFloat64(x.Value))
		if exact.Abs(exact).Cmp(new(big.Rat).SetFloat64(x.Error())) > 0 {
			t.Fatalf("%+v is off by %v", x, exact.FloatString(30))
		}
	}
}

// A Gram matrix of too few integer rows is exactly singular. Rounding can hide that from a plain Cholesky factorization.
func TestDefiniteRefusesSingularMatrices(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for trial := range 200 {
		n := 2 + rng.IntN(70)
		rows, scales := make([]int, (n-1)*n), make([]float64, n)
		for i := range rows {
			rows[i], scales[i%n] = rng.IntN(2001)-1000, math.Ldexp(1, rng.IntN(200)-100)
		}
		definite := func(shift int) bool {
			s := NewSymmetric(n)
			for i := range n {
				for j := range i + 1 {
					sum := 0
					for r := 0; r < len(rows); r += n {
						sum += rows[r+i] * rows[r+j]
					}
					if i == j {
						sum += shift
					}
					s.Set(i, j, Of(float64(sum)*scales[i]*scales[j]))
				}
			}
			return s.Definite()
		}
		if definite(0) || !definite(1) {
			t.Errorf("trial %d: definite is %v when singular, and %v when shifted by I", trial, definite(0), definite(1))
		}
	}
}

func TestDefiniteHeedsErrors(t *testing.T) {
	lost := Of(1e17).Add(Of(5)).Sub(Of(1e17)) // Its value is 0, and its exact value 5.
	for _, offDiagonal := range []Number{lost, Of(math.NaN()), Of(math.Inf(1)), Of(1e200).Mul(Of(1e200))} {
		s := NewSymmetric(2)
		s.Set(0, 0, Of(1))
		s.Set(1, 1, Of(1))
		if s.Set(1, 0, offDiagonal); s.Definite() {
			t.Errorf("%+v was accepted beside ones", offDiagonal)
		}
	}
}
