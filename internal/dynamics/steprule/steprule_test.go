package steprule

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

// disguised returns the optimizer in a random basis, where no state is the weight.
func disguised(t *testing.T, rng *rand.Rand, r control.Realization) control.Optimizer {
	t.Helper()
	k := r.Order()
	basis := mat.NewDense(k, k, nil)
	basis.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, basis)
	var inverse, a, b, c mat.Dense
	if err := inverse.Inverse(basis); err != nil {
		t.Fatal(err)
	}
	a.Product(basis, mat.NewDense(k, k, r.A), &inverse)
	b.Mul(basis, mat.NewDense(k, 1, r.B))
	c.Mul(mat.NewDense(1, k, r.C), &inverse)
	o, err := control.Custom(&a, &b, &c)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestRuleFollowsTheOptimizer(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	threeStates := control.Realization{A: []float64{1, 0.5, 0.2, 0, 0.5, 0.1, 0, -0.3, 0.4}, B: []float64{-0.1, -0.2, 0.05}, C: []float64{1, 0.3, -0.2}}
	for _, o := range []control.Optimizer{
		control.GD(0.1), control.HeavyBall(0.1, 0.9), control.Nesterov(0.1, 0.9), control.TripleMomentum(0.1, 0.8),
		control.QHM(0.1, 0.9, 0.7), threeStates.Optimizer(), disguised(t, rng, threeStates),
	} {
		rule, err := New(o)
		if err != nil {
			t.Fatal(err)
		}
		r, _ := o.Realize()
		k := r.Order()
		xi, _ := r.Rest()
		x, old := AtRest(rule, []float64{1}), Scratch[float64](rule, 1)
		for step := range 50 {
			g, nextXi := rng.NormFloat64(), make([]float64, k)
			for i := range nextXi {
				nextXi[i] = floats.Dot(r.A[i*k:][:k], xi) + r.B[i]*g
			}
			xi = nextXi
			x.Step(rule, 0, []float64{g}, old)
			if w, want := x[0][0], floats.Dot(r.C, xi); !(math.Abs(w-want) < 1e-10) {
				t.Fatalf("%v, step %d: the weight is %v, want %v", o, step, w, want)
			}
		}
	}
}

func TestOptimizersWithoutARuleAreRefused(t *testing.T) {
	leaky := control.Realization{A: []float64{0.9}, B: []float64{-0.1}, C: []float64{1}}
	for _, o := range []control.Optimizer{{}, control.GD(-1), leaky.Optimizer()} {
		if _, err := New(o); err == nil {
			t.Errorf("%v has a rule", o)
		}
	}
}
