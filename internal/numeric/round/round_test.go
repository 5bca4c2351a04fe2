package round

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestRhoRoundsUp(t *testing.T) {
	for gap, want := range map[float64]string{2.0 / 3: "0.3334", 0.5: "0.5000", 1.23456e-20: "0.99999999999999999998766", -0.25: "1.25"} {
		if got := Rho(gap); got != want {
			t.Errorf("Rho(%v) = %s, want %s", gap, got, want)
		}
	}
}

func TestPrintedBoundsBracketTheValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		x := rng.NormFloat64() * math.Pow(10, float64(rng.IntN(40)-20))
		if rng.IntN(4) == 0 {
			x = math.Pow(10, float64(rng.IntN(40)-20)) * (1 + 1e-7*rng.NormFloat64())
		}
		lo, _ := strconv.ParseFloat(Down(x, 4), 64)
		hi, _ := strconv.ParseFloat(Up(x, 4), 64)
		if lo > x || hi < x || hi-lo > 1.01e-3*math.Abs(x) {
			t.Fatalf("%v is printed as [%v, %v]", x, lo, hi)
		}
	}
}
