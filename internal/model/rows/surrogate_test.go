package rows

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// The surrogate is compared with the theorem where both can be computed.
func TestSurrogateIsNearTheTheorem(t *testing.T) {
	rng := rand.New(rand.NewPCG(20, 20))
	e := kernel.New(1)
	defer e.Close()
	var misses []float64
	for len(misses) < 60 {
		m := mustNew(t, randomData(rng, 120, 6, math.Pow(10, 3*rng.Float64()), 1), 1)
		beta := []float64{0, 0.9, 0.99}[rng.IntN(3)]
		c := model.Case{Optimizer: realize(t, control.Lookahead(1, beta, beta*float64(rng.IntN(2)))), Batch: 1 << rng.IntN(6)}
		c.Optimizer = scaled(c.Optimizer, 0.9*rng.Float64()*maxLR(t, m, c))
		c.Delta1, c.Delta2 = 0.1*rng.Float64(), 0.002*rng.Float64()
		nominal, exact := locate(t, m, c.Nominal(), 1e-5).Gap, locate(t, m, c, 1e-5).Gap
		at, err := m.locateBySurrogate(t.Context(), e, c, native(1e-5))
		if err != nil && !errors.Is(err, model.ErrOutOfReach) { // That one stands for a gap of 0.
			t.Fatal(err)
		}
		misses = append(misses, math.Abs(at.Gap-exact)/nominal)
	}
	slices.Sort(misses)
	if median, worst := misses[len(misses)/2], misses[len(misses)-1]; median > 0.01 || worst > 0.3 {
		t.Errorf("it misses by %v of the nominal gap at the median, and by %v at worst", median, worst)
	}
}
