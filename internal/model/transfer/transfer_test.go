package transfer

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
)

func TestEnergyIsTheSumOfTheSquaredResponse(t *testing.T) {
	rng, outcomes := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	random := func(n int, size float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = size * rng.NormFloat64()
		}
		return values
	}
	for trial := range 200 {
		k := 1 + trial%control.MaxOptimizerOrder
		r := control.Realization{A: random(k*k, 0.6/math.Sqrt(float64(k))), B: random(k, 0.3), C: random(k, 1)}
		h, gap, factor := rng.Float64(), 0.5*rng.Float64()-0.1, 0.5+rng.Float64()
		// The sum is of (C·AₕᵗB)²/ρ^(2t+2), so both Aₕ and B are divided by ρ.
		var closed mat.Dense
		var x mat.VecDense
		c := mat.NewVecDense(k, r.C)
		x.ScaleVec(factor, mat.NewVecDense(k, r.B))
		closed.RankOne(mat.NewDense(k, k, r.A), h, &x, c)
		closed.Scale(1/(1-gap), &closed)
		x.ScaleVec(1/(1-gap), &x)
		want := 0.0
		for range 3000 {
			want += math.Pow(mat.Dot(c, &x), 2)
			x.MulVec(&closed, mat.VecDenseCopyOf(&x))
		}
		size := mat.Norm(&x, 2)
		if size > 1e-8 && size < 1e8 {
			continue // Too near the edge to tell by running.
		}
		f := Of(r)
		circle := f.On(gap, factor)
		got, stable := circle.Energy(dd.Of(h))
		if outcomes[stable]++; stable != (size <= 1e-8) || stable && math.Abs(got.Hi/want-1) > 1e-11 {
			t.Errorf("trial %d: got %v, %v, want %v", trial, got.Hi, stable, want)
		}
	}
	if min(outcomes[true], outcomes[false]) < 40 {
		t.Errorf("the trials are one-sided: %v", outcomes)
	}
}

func TestSlowPolesKeepTheirDigits(t *testing.T) {
	const lr, gap = 1e-30, 4e-31
	f := Of(control.Realization{A: []float64{1}, B: []float64{-lr}, C: []float64{1}})
	circle := f.On(gap, 1)
	got, stable := circle.Energy(dd.Of(1))
	if want := lr * lr / (2 * (lr - gap)); !stable || math.Abs(got.Hi/want-1) > 1e-14 {
		t.Errorf("got %v, %v, want %v", got.Hi, stable, want)
	}
}
