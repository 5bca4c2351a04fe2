package stability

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

// The volume of h ≤ x is counted along rays from the optimum, in the basis where
// the Hessian is I. That needs no quadrature, so it reaches six states.
func TestEllipsoidsHoldTheVolume(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for trial := range 24 {
		o, err := objective.NewPlantLQR(t.Context(), nssref.RandomPlant(random, 1+trial%6, 1+trial%4/3, trial >= 12))
		if err != nil {
			t.Fatal(err)
		}
		optimum, minimum := o.Optimum()
		nssref.Close(t, "the Hessian's eigenvalues", 1e-9, slices.Sorted(slices.Values(optimalCurvatures(o))), eigenvalues(o.Hessian(optimum)))
		var hessian mat.Cholesky
		hessian.Factorize(o.Hessian(optimum))
		n, x := len(optimum), minimum*math.Pow(10, -1-3*random.Float64())
		const rays = 60
		mean, z := 0.0, make([]float64, n)
		for range rays / 2 {
			u := mat.NewVecDense(n, nil)
			for i := range n {
				u.SetVec(i, random.NormFloat64())
			}
			u.ScaleVec(math.Sqrt(2*x)/mat.Norm(u, 2), u)
			if err := u.SolveVec(hessian.RawU(), u); err != nil {
				t.Fatal(err)
			}
			for _, side := range []float64{-1, 1} {
				length := firstProved(1e3, 0.5, func(r float64) bool {
					return o.Gap(floats.AddScaledTo(z, optimum, side*r, u.RawVector().Data), nil) <= x
				})
				mean += math.Pow(length, float64(n)) / rays
			}
		}
		volume, s := math.Log(mean)+float64(n)/2*math.Log(2*x)-hessian.LogDet()/2, newEllipsoids(t.Context(), o.Cost())
		if inner, outer := s.inner(x), s.outer(x); !(inner < volume && volume < outer) || x < 1e-3*minimum && outer-inner > float64(n) {
			t.Errorf("plant %d: the log volume is %v, with bounds %v and %v", trial, volume, inner, outer)
		}
	}
}
