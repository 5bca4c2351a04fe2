package simulate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

// quartic is J = z²/2 + z⁴/12.
type quartic struct{ objective.Objective }

func (quartic) Dim() int                      { return 1 }
func (quartic) Optimum() ([]float64, float64) { return []float64{0}, 0 }

func (quartic) Hessian(z []float64) *mat.SymDense {
	return mat.NewSymDense(1, []float64{1 + z[0]*z[0]})
}

func (quartic) Gap(z, grad []float64) float64 {
	square := z[0] * z[0]
	if grad != nil {
		grad[0] = z[0] * (1 + square/3)
	}
	return square * (0.5 + square/12)
}

// Runs at three steps share their Brownian paths, so that the differences of
// their means have little sampling error, and fall by 2 to the weak order.
func TestWeakOrders(t *testing.T) {
	gain := func(g *mat.Dense, z, _ []float64) { g.Set(0, 0, z[0]) }
	for _, c := range []struct {
		integrator Integrator
		damping    float64
		g          func(g *mat.Dense, z, v []float64)
		order      float64
	}{
		{EulerMaruyama, 0, nil, 1}, {Heun, 0, nil, 2}, {Exponential, 0, nil, 2}, {Metropolis, 0, nil, 1},
		{EulerMaruyama, 1, nil, 1}, {BAOAB, 1, nil, 2}, {Heun, 0, gain, 1},
	} {
		m, err := Langevin{Objective: quartic{}, Damping: c.damping, Start: []float64{1}, Noise: Noise{Covariance: 0.5, G: c.g}}.compile()
		if err != nil {
			t.Fatal(err)
		}
		j := &job{model: m, Settings: Settings{Time: 0.5}, engine: kernel.New(1)}
		p := plan{integrator: c.integrator, steps: 5, tolerance: math.Inf(1), tightening: 1}
		if c.integrator == Exponential {
			p.frame = j.newFrame()
		}
		var means [3]float64
		for p.forced = range means {
			crowd, err := j.newCrowd(t.Context(), p, 100_000)
			if err == nil {
				err = crowd.advanceTo(p.steps)
			}
			if err != nil {
				t.Fatal(err)
			}
			h, _ := estimate(crowd.h)
			means[p.forced] = h.Mean
		}
		order := math.Log2((means[0] - means[1]) / (means[1] - means[2]))
		if t.Logf("%s, damping %v: %.2f %v", c.integrator, c.damping, order, means); !(math.Abs(order-c.order) < 0.25) {
			t.Errorf("%s with damping %v has weak order %.2f, want %v", c.integrator, c.damping, order, c.order)
		}
	}
}
