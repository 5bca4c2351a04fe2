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

func TestDoublingSolvesRiccatiAndRefusesAnUnstableLoop(t *testing.T) {
	e := kernel.New(1)
	for _, continuous := range []bool{false, true} {
		a, g, h := Of(2, 2, []float64{1.5, 1, -0.25, 0.5}), Of(2, 2, []float64{1, 0.5, 0.5, 0.25}), Of(2, 2, []float64{2, 1, 1, 3})
		r := Riccati{Clone(a), Clone(g), Clone(h)}
		if continuous && !r.Cayley(e, 3) || !r.Double(t.Context(), e, 20) {
			t.Fatal("no solution")
		}
		x, ax := r.H, Product(e, blas.Trans, blas.NoTrans, a, r.H)
		gx := Product(e, blas.NoTrans, blas.NoTrans, g, x)
		if continuous { // H + AᵀX + XA − XGX
			floats.Add(h.Data, ax.Data)
			floats.Add(h.Data, Transposed(e, ax).Data)
			e.Gemm(blas.NoTrans, blas.NoTrans, -1, x, gx, 1, h)
		} else { // H + AᵀX(I + GX)⁻¹A − X
			Solve(e, Shift(gx, 1), a)
			e.Gemm(blas.NoTrans, blas.NoTrans, 1, ax, a, 1, h)
			floats.Sub(h.Data, x.Data)
		}
		if !(MaxAbs(h.Data) < 1e-12) || !e.Cholesky(x) {
			t.Errorf("continuous %v: the defect is %v, or X is indefinite", continuous, h.Data)
		}
	}
	if (Riccati{A: Identity(1), H: Identity(1)}).Double(t.Context(), e, 100) {
		t.Error("a pole at 1 died out")
	}
}
