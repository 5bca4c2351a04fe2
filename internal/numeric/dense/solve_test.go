package dense

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

func TestSolve(t *testing.T) {
	rng, e := rand.New(rand.NewPCG(2, 2)), kernel.New(1)
	for _, n := range []int{1, 2, 15, 16, 17, 32, 49} {
		a, x := New(n, n), New(n, n)
		for i := range a.Data {
			a.Data[i], x.Data[i] = rng.NormFloat64(), rng.NormFloat64()
		}
		b := Product(e, blas.NoTrans, blas.NoTrans, a, x)
		if !Solve(e, a, b) || !floats.EqualApprox(b.Data, x.Data, 1e-10) {
			t.Errorf("order %d: wrong solution", n)
		}
		if Solve(e, New(n, n), b) {
			t.Errorf("order %d: solved a singular system", n)
		}
	}
}
