package poly

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/dd"
)

// withRoots returns the monic polynomial.
func withRoots(roots []float64) []float64 {
	p := []float64{1}
	for _, root := range roots {
		next := append([]float64{0}, p...)
		floats.AddScaled(next[:len(p)], -root, p)
		p = next
	}
	return p
}

func TestPositiveRootsAreAllFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		var all, want []float64
		for size := 1e-9; len(all) < trial%MaxTerms; size *= 2 + 20*rng.Float64() {
			if all = append(all, math.Copysign(size, rng.NormFloat64())); all[len(all)-1] > 0 {
				want = append(want, size)
			}
		}
		var roots [MaxTerms]float64
		got := roots[:PositiveRoots(&roots, withRoots(all))]
		if !floats.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-12 }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestRouthOnTheCayleyMapFindsTheSlowestPole(t *testing.T) {
	for gap, poles := range map[float64][]float64{1e-25: {-1e-25, -3e-25, -0.5}, 0.125: {-1.875, -1, -0.5, -0.25}, -2: {2, -1}} { // In z − 1.
		for _, side := range []float64{-1e-9, 1e-9} {
			mapped := make(dd.Vector, len(poles)+1)
			Cayley(mapped, dd.VectorOf(withRoots(poles)), gap+side*math.Abs(gap))
			if _, stable := Routh(mapped, nil); stable != (side < 0) {
				t.Errorf("poles %v, side %v: stable is %v", poles, side, stable)
			}
		}
	}
}
