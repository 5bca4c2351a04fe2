package objective_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/objective"
)

func TestTheShapeOfAnyPlantHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 9))
	var tightest [2][3]float64 // By kind of plant and by bound.
	for trial := range 120 {
		states, inputs := 1+random.IntN(4), 1+random.IntN(3)
		plant := nssref.RandomPlant(random, states, inputs, trial%2 == 1)
		if trial == 0 {
			plant.A, plant.F = mat.NewDiagDense(states, slices.Repeat([]float64{-1}, states)), mat.NewDense(states, inputs, nil)
		}
		o, err := objective.NewPlantLQR(t.Context(), plant)
		if err != nil {
			t.Fatal(err)
		}
		optimum, _ := o.Optimum()
		shape, z, grad := o.Shape(), make([]float64, o.Dim()), make([]float64, o.Dim())
		for range 30 {
			size := math.Exp(3 * random.NormFloat64())
			for i := range z {
				z[i] = optimum[i] + size*random.NormFloat64()
			}
			h := o.Gap(z, grad)
			for ; math.IsInf(h, 1); h = o.Gap(z, grad) { // Move in, which ends near the boundary.
				floats.AddScaled(z, 0.1, floats.SubTo(grad, optimum, z))
			}
			for i, ratio := range []float64{
				shape.PL.At(h) / floats.Norm(grad, 2), objective.HessianNorm(o, z) / shape.Curvature.At(h), floats.Distance(z, optimum, 2) / shape.Radius.At(h),
			} {
				if tightest[trial%2][i] = max(tightest[trial%2][i], ratio); !(ratio <= 1+1e-7) {
					t.Fatalf("plant %d: bound %d fails by %v at h = %v", trial, i, ratio, h)
				}
			}
		}
	}
	if least := min(floats.Min(tightest[0][:]), floats.Min(tightest[1][:])); least < 0.5 {
		t.Errorf("some bound is never near: %v", tightest)
	}
}
