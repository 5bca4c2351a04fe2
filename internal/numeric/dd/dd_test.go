package dd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func wide(x Float) *big.Float {
	sum := big.NewFloat(x.Hi).SetPrec(400)
	return sum.Add(sum, big.NewFloat(x.Lo))
}

func TestArithmeticHasThirtyDigits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		x, y := Product(rng.ExpFloat64(), rng.ExpFloat64()), Product(rng.ExpFloat64(), rng.ExpFloat64())
		for name, c := range map[string]struct {
			got  Float
			want *big.Float
		}{
			"sum":      {x.Add(y), new(big.Float).Add(wide(x), wide(y))},
			"product":  {x.Mul(y), new(big.Float).Mul(wide(x), wide(y))},
			"scaling":  {x.Scale(y.Hi), new(big.Float).Mul(wide(x), big.NewFloat(y.Hi))},
			"quotient": {x.Div(y), new(big.Float).Quo(wide(x), wide(y))},
			"root":     {x.Sqrt(), new(big.Float).Sqrt(wide(x))},
		} {
			if off, _ := c.want.Sub(c.want, wide(c.got)).Float64(); math.Abs(off) > 1e-30*c.got.Hi {
				t.Fatalf("the %s of %v and %v is off by %v", name, x, y, off)
			}
		}
	}
}

// The Hilbert matrix of order 12 has condition 1e16, and the entries of its inverse sum to 144.
func TestHilbertMatrix(t *testing.T) {
	const n = 12
	h, ones := NewMatrix(n, n), NewMatrix(n, 1)
	for i := range n {
		ones.Data[i] = Of(1)
		for j := range n {
			h.Set(i, j, Of(1).Div(Of(float64(i+j+1))))
		}
	}
	x, r, row := ones.Clone(), h.Clone(), Matrix{1, n, ones.Clone().Data}
	if !h.Clone().Solve(x) || !r.Cholesky() {
		t.Fatal("the matrix was called singular")
	}
	row.DivideRight(r)
	for name, sum := range map[string]Float{"Solve": x.Data.Dot(ones.Data), "Cholesky": row.Data.Dot(row.Data), "Form": h.Form(x.Data)} {
		if math.Abs(sum.Hi-n*n) > 1e-11 {
			t.Errorf("%s gives %v, want 144", name, sum)
		}
	}
	h.Set(n-1, n-1, Of(0))
	if h.Cholesky() {
		t.Error("an indefinite matrix was factored")
	}
}
