package batch

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

func TestNormsMatchEigenvalues(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	quadratic, err := objective.NewQuadratic(randomWeight(random, 3))
	if err != nil {
		t.Fatal(err)
	}
	// At its optimum, all eigenvalues of this plant's Hessian are equal.
	identity := mat.NewDiagDense(2, []float64{1, 1})
	symmetric, err := objective.NewLQR(t.Context(), mat.NewDense(2, 2, nil), identity, identity, identity)
	if err != nil {
		t.Fatal(err)
	}
	for k, o := range []objective.Objective{
		quadratic, symmetric, randomLQR(t, random, 1, 1, false), randomLQR(t, random, 2, 1, false), randomLQR(t, random, 4, 2, true), randomLQR(t, random, 6, 3, false), randomLQR(t, random, 12, 3, false),
		randomLogistic(t, random, 12, 1), randomLogistic(t, random, 2*chunk+1, 11),
	} {
		const count, width = 35, 5 * kernel.Unit
		n, engine := o.Dim(), kernel.New(1)
		optimum, _ := o.Optimum()
		z, grad, norms, point := make([]float64, n*width), make([]float64, n*width), make([]float64, width), make([]float64, n)
		for i := range z {
			z[i] = optimum[i/width] + random.NormFloat64()*math.Pow(10, float64(i%width%6-4))
		}
		evaluate := Compile(o)(engine)
		evaluate(Rows(z, width), count, grad, nil)
		NewNorms(o, evaluate, engine)(Rows(z, width), count, grad, nil, norms)
		for j, got := range norms[:count] {
			if Column(point, z, width, j); math.IsNaN(grad[j]) {
				continue
			}
			if want := objective.HessianNorm(o, point); !(math.Abs(got-want) <= 1e-5*want+1e-7) {
				t.Errorf("objective %d, lane %d: the norm is %v, want %v", k, j, got, want)
			}
		}
	}
}

func TestTrackedNormsFollowAPath(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	o, engine := randomLogistic(t, random, 600, maxSquared+12), kernel.New(1)
	const count, width = 6, kernel.Unit
	n, norms := o.Dim(), NewNorms(o, nil, engine)
	z, guess, got, point := make([]float64, n*width), make([]float64, n*width), make([]float64, width), make([]float64, n)
	worst := 0.0
	for step := range 60 {
		for i := range z { // Steps from a thousandth to a third of a margin.
			z[i] += random.NormFloat64() * 0.04 * math.Pow(3, -float64(i%width))
		}
		norms(Rows(z, width), count, make([]float64, width), guess, got)
		for j := step % 2; j < count; j += 2 {
			Column(point, z, width, j)
			worst = max(worst, math.Abs(got[j]/objective.HessianNorm(o, point)-1))
		}
	}
	if t.Log(worst); !Tracks(o) || !(worst < 2e-3) {
		t.Errorf("a norm is off by %v", worst)
	}
}
