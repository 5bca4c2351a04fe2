package schur

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// awkward returns dense, sparse, cyclic, defective and extremely scaled matrices.
func awkward(rng *rand.Rand, n, kind int) blas64.General {
	a := dense.New(n, n)
	for i := range n {
		for j := range n {
			v := rng.NormFloat64()
			switch kind {
			case 1:
				v = math.Round(v / 3)
			case 2:
				if v = 0; j == (i+1)%n {
					v = 1
				}
			case 3:
				if v = 0; j == i-1 || j == i {
					v = 1
				}
			case 4:
				v *= 1e120
			case 5:
				v *= 1e-200
			case 6:
				v *= math.Pow(10, -float64(i+j))
			}
			dense.Row(a, i)[j] = v
		}
	}
	return a
}

// wantInvariant checks that the rows of z are orthonormal and span a subspace that a keeps, and returns zAzᵀ.
func wantInvariant(t *testing.T, e *kernel.Engine, a, z blas64.General) blas64.General {
	t.Helper()
	image := dense.Product(e, blas.NoTrans, blas.Trans, a, z)
	part := dense.Product(e, blas.NoTrans, blas.NoTrans, z, image)
	e.Gemm(blas.Trans, blas.NoTrans, -1, z, part, 1, image)
	gram := dense.Product(e, blas.NoTrans, blas.Trans, z, z)
	if !(dense.MaxAbs(image.Data) <= 1e-12*dense.MaxAbs(a.Data)) || !floats.EqualApprox(gram.Data, dense.Identity(z.Rows).Data, 1e-13) {
		t.Fatalf("order %d: the subspace is off by %v", a.Rows, dense.MaxAbs(image.Data))
	}
	return part
}

func TestDecompose(t *testing.T) {
	rng, e := rand.New(rand.NewPCG(1, 1)), kernel.New(1)
	for trial := range 7 * 3 * 39 {
		n, kind := 1+trial/21, trial%7
		a := awkward(rng, n, kind)
		f, err := Decompose(t.Context(), e, a)
		if err != nil {
			t.Fatalf("order %d, kind %d: %v", n, kind, err)
		}
		if gap := floats.Distance(wantInvariant(t, e, a, f.Zt).Data, dense.Clone(f.T).Data, math.Inf(1)); !(gap <= 1e-12*dense.MaxAbs(a.Data)) {
			t.Fatalf("order %d, kind %d: T is off by %v", n, kind, gap)
		}
		for i := range n {
			if dense.MaxAbs(dense.Row(f.T, i)[:max(0, i-1)]) != 0 || f.blockAt(i) == 2 && f.blockAt(i+1) == 2 {
				t.Fatalf("order %d, kind %d: row %d of T is not quasi-triangular", n, kind, i)
			}
		}
	}
}
