package comparison_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/comparison"
)

func TestInverses(t *testing.T) {
	for name, f := range map[string]comparison.Func{
		"power":      comparison.Power(3, 0.5),
		"saturating": comparison.Saturating(2, 0.5),
		"tanh":       comparison.Increasing(func(r float64) float64 { return math.Tanh(r / 100) }, 1),
		"log":        comparison.Increasing(math.Log1p, math.Inf(1)),
	} {
		for _, r := range []float64{0, 1e-200, 1e-9, 0.3, 70} {
			if got := f.Inverse(f.At(r)); !scalar.EqualWithinRel(got, r, 1e-12) {
				t.Errorf("%s: the inverse at f(%v) is %v", name, r, got)
			}
		}
		if got := f.Inverse(f.Sup()); !math.IsInf(got, 1) {
			t.Errorf("%s: the inverse of the supremum is %v", name, got)
		}
	}
}

func TestBadConstantsGiveNoClass(t *testing.T) {
	for i, f := range []comparison.Func{
		{}, comparison.Power(0, 1), comparison.Power(1, math.NaN()), comparison.Saturating(1, math.Inf(1)),
		comparison.Increasing(math.Tanh, 0), comparison.PositiveDefinite(nil),
	} {
		if f.Class() != comparison.None || f.At(1) != 0 || !math.IsInf(f.Inverse(1), 1) {
			t.Errorf("function %d has class %v", i, f.Class())
		}
	}
}

func TestLeastFindsADip(t *testing.T) {
	f := comparison.PositiveDefinite(func(r float64) float64 { return r * (1.1 + math.Cos(r)) })
	if got := f.Least(2, 5); got < 0.3 || got > 0.315 {
		t.Errorf("got %v, want about 0.31", got)
	}
}

func TestCalculusOfPowers(t *testing.T) {
	for _, text := range []string{"2", "1+h^3", "0.5*(2+h)^2.5+h^4+h", "1/(1+h)", "3/(2+h)^2+h^2"} {
		p, err := comparison.ParsePowers(text)
		if err != nil || p.String() != text {
			t.Fatalf("%s reads as %v, %v", text, p, err)
		}
		for _, h := range []float64{1e-3, 0.7, 6} {
			if want := fd.Derivative(p.At, h, &fd.Settings{Formula: fd.Central}); !scalar.EqualWithinAbsOrRel(p.Slope(h), want, 1e-7, 1e-7) {
				t.Errorf("%s: slope %v at %v, want %v", text, p.Slope(h), h, want)
			}
			if want := quad.Fixed(p.At, 0, h, 60, nil, 0); !scalar.EqualWithinRel(p.Integral(h), want, 1e-12) {
				t.Errorf("%s: integral %v to %v, want %v", text, p.Integral(h), h, want)
			}
			if p.Floor(h/2, math.Inf(1)) > p.At(h) {
				t.Errorf("%s: the floor is above the value at %v", text, h)
			}
		}
		if c, power := p.Growth(); !scalar.EqualWithinRel(p.At(1e9), c*math.Pow(1e9, power), 1e-6) {
			t.Errorf("%s does not grow like %v·h^%v", text, c, power)
		}
	}
}

func TestParsePowers(t *testing.T) {
	for text, want := range map[string]comparison.Powers{
		" 1 + h ** 3": comparison.OnePlusPower(3),
		"1e+2h":       {{Coefficient: 100, Power: 1}},
		"(h+2)^-1":    {{Coefficient: 1, Shift: 2, Power: -1}},
	} {
		if got, err := comparison.ParsePowers(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-1", "1-h", "1+", "1/h", "h/2", "*h", "exp(h)", "1e999", "1,5", "2^3", "1 2"} {
		if _, err := comparison.ParsePowers(text); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParsePowers(f *testing.F) {
	f.Add("1+h^3")
	f.Add("0.5/(1+h)**2")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := comparison.ParsePowers(text); err == nil {
			if again, err := comparison.ParsePowers(p.String()); err != nil || len(again) != len(p) {
				t.Errorf("%q prints as %q, which reads as %v, %v", text, p, again, err)
			}
		}
	})
}

func Example() {
	mu := comparison.Saturating(2, 0.5)
	fmt.Println(mu.Class(), mu.Sup(), mu.Inverse(0.25))
	eta, _ := comparison.ParsePowers("1 + h^3")
	fmt.Println(eta.At(2), eta.Integral(2))
	// Output:
	// K 0.5 0.25
	// 9 6
}
