package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The moments package tests the best instruction set against its portable step.
func TestMomentStepsAgree(t *testing.T) {
	if bestISA() != avx512 {
		t.Skip("this processor has at most one version of the step")
	}
	random := rand.New(rand.NewPCG(1, 1))
	numbers := make([]float64, 14+5*8*Unit) // Whole blocks of five rows, and of eight.
	for i := range numbers {
		numbers[i] = random.Float64()
	}
	c := (*[14]float64)(numbers)
	for _, averaged := range []bool{false, true} {
		got, want := slices.Clone(numbers[14:]), slices.Clone(numbers[14:])
		last, average := momentStep(avx2, averaged)(got, c)
		wantLast, wantAverage := momentStep(avx512, averaged)(want, c)
		near(t, "last", last, wantLast, 1e-14*wantLast)
		near(t, "average", average, wantAverage, 1e-14*wantAverage)
		if !slices.Equal(got, want) {
			t.Errorf("averaged %t: the moments differ", averaged)
		}
	}
}
