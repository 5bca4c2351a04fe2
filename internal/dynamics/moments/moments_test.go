package moments

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

func randomSystem(rng *rand.Rand, modes int) System {
	s := System{}
	for range modes {
		s.H, s.Counts, s.Start = append(s.H, rng.Float64()), append(s.Counts, float64(1+rng.IntN(3))), append(s.Start, rng.NormFloat64())
	}
	return s
}

func twoStates() *steprule.Rule { return &steprule.Rule{B: make([]float64, 2), Rests: true} }

func TestAssemblyAgreesWithPairs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	e := kernel.New(2)
	defer e.Close()
	for _, modes := range []int{1, 7, 8, 9, 100, 20_001} {
		for _, averaged := range []bool{false, true} {
			s := randomSystem(rng, modes)
			s.Isotropic, s.Own, s.Label, s.Averaged = 0.3/float64(modes), 0.5/float64(modes), 0.01, averaged
			got, alone, want := New(e, twoStates(), s), New(kernel.New(1), twoStates(), s), &Recursion{parts: []part{newPairs(e, twoStates(), s, nil)}}
			for step := range 300 {
				u, weight := &steprule.Rule{A: []float64{1, 0.1 * rng.Float64(), 0, rng.Float64()}, B: []float64{-0.1 * rng.Float64(), -rng.Float64()}}, rng.Float64()
				for _, r := range []*Recursion{got, alone, want} {
					r.Step(u, weight)
				}
				if !(math.Abs(got.Loss()/want.Loss()-1) < 1e-12) || got.Loss() != alone.Loss() {
					t.Fatalf("%d modes, step %d: got %v and on one thread %v, want %v", modes, step, got.Loss(), alone.Loss(), want.Loss())
				}
			}
		}
	}
}

// rankOnes returns the map W ↦ c·Σ (uᵀWu)·uuᵀ over random u.
func rankOnes(rng *rand.Rand, modes, samples int, c float64) func(q, w []float64) {
	var packed [][]float64
	for range samples {
		var u, outer []float64
		for range modes {
			v := rng.NormFloat64() / math.Sqrt(float64(samples))
			for _, other := range u {
				outer = append(outer, math.Sqrt2*v*other)
			}
			u, outer = append(u, v), append(outer, v*v)
		}
		packed = append(packed, outer)
	}
	return func(q, w []float64) {
		clear(q)
		for _, outer := range packed {
			kernel.Axpy(c*kernel.Dot(outer, w), outer, q)
		}
	}
}

func TestSpanSavesProductsAndKeepsDigits(t *testing.T) {
	const modes, steps = 16, 30_000
	for name, c := range map[string]struct{ lr, beta, noise, label, spread float64 }{
		"tiny gap":    {1e-5, 0.9, 30, 0, 1},
		"oscillating": {1e-3, 0.995, 10, 0, 1},
		"steady":      {1e-2, 0.5, 10, 1e-3, 1},
		"diverging":   {0.3, 0, 41, 0, 1},
		"faint modes": {0.05, 0.9, 3, 0, 12},
	} {
		rng := rand.New(rand.NewPCG(2, 2))
		s := randomSystem(rng, modes)
		for i := range s.H {
			s.H[i] = math.Pow(s.H[i], c.spread)
		}
		operator, products := rankOnes(rng, modes, 40, c.noise), 0
		s.Counts, s.Label = slices.Repeat([]float64{1}, modes), c.label
		s.Rows = func(q, w []float64) { products++; operator(q, w) }
		got, want := newPairs(kernel.New(1), twoStates(), s, nil), newPairs(kernel.New(1), twoStates(), s, nil)
		want.Rows = operator
		u, worst := &steprule.Rule{A: []float64{1, c.lr * c.beta, 0, c.beta}, B: []float64{-c.lr, -1}}, 0.0
		for step := 0; step < steps && want.squares() < 1e200 && want.squares() > 1e-200; step++ {
			got.step(u, 1)
			want.step(u, 1)
			worst = max(worst, math.Abs(got.squares()/want.squares()-1))
		}
		if t.Logf("%s: %d products, error %.2g, end %.3g", name, products, worst, want.squares()); !(worst < 2*maxHeld) || products > steps/2 {
			t.Errorf("%s: too many products, or too large an error", name)
		}
	}
}
