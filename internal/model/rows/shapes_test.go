package rows

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
)

// awkwardData draws a matrix with repeated eigenvalues, separate groups of
// samples, outliers or a low rank.
func awkwardData(rng *rand.Rand, kind, rows, cols int) *mat.Dense {
	x := randomData(rng, rows, cols, math.Pow(10, 10*rng.Float64()), 1)
	x.Apply(func(i, j int, v float64) float64 {
		switch kind {
		case 1: // one-hot, in groups of equal size
			return float64(max(1-(i%cols-j)*(i%cols-j), 0))
		case 2: // one-hot, with any values
			return float64(max(1-(i%cols-j)*(i%cols-j), 0)) * (1 + rng.Float64())
		case 3: // signs
			return math.Copysign(1, rng.NormFloat64())
		case 4: // heavy tails
			return rng.NormFloat64() / rng.Float64()
		case 5: // sparse, with empty rows and columns
			return max(math.Floor(rng.NormFloat64()-0.7), float64(max(1-i-j, 0)))
		case 6: // columns in very different units
			return (3 + rng.NormFloat64()) * math.Pow(10, float64(j%6-2))
		}
		return v
	}, x)
	return x
}

// A checked proof just below the located gap bounds it from below, and the
// Rayleigh quotient that located it bounds it from above.
func TestAwkwardData(t *testing.T) {
	for seed := range uint64(seeds / 2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			outputs, samples, cols := 1+rng.IntN(2)*rng.IntN(6), 2+rng.IntN(60), 2+rng.IntN(6+int(seed%2)*24)
			m := mustNew(t, awkwardData(rng, int(seed%7), samples*outputs, cols), outputs)
			beta := []float64{0, 0.9, 0.9999}[rng.IntN(3)]
			o := []control.Optimizer{control.HeavyBall(1, beta), control.Nesterov(1, beta)}[rng.IntN(2)]
			c := model.Case{Optimizer: realize(t, o), Batch: 1 + rng.IntN(samples)}
			c.Optimizer = scaled(c.Optimizer, maxLR(t, m, c)*[]float64{0.01, 0.5, 0.95, 0.999}[rng.IntN(4)])
			cases := []model.Case{c}
			if h := m.Eigenvalues(); len(h) < 8 {
				c.Delta1, c.Delta2 = 1e-3, 1e-4*math.Sqrt(h[len(h)-1]/h[0])
				cases = append(cases, c)
			}
			for i, c := range cases {
				tol := []float64{1e-10, 1e-6}[i]
				at := locate(t, m, c, tol/16)
				if at.Gap <= 0 && c.Uncertain() {
					continue
				}
				if err := prove(t, m, c, at, at.Gap*(1-tol/4), native(tol)); err != nil {
					t.Errorf("%+v, gap %v: %v", c, at.Gap, err)
				}
			}
		})
	}
}
