package valid

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestFinite(t *testing.T) {
	for x, want := range map[float64]bool{0: true, -math.MaxFloat64: true, math.Inf(1): false, math.Inf(-1): false, math.NaN(): false} {
		if Finite(x) != want {
			t.Errorf("Finite(%v) is not %v", x, want)
		}
	}
}

func TestMatrix(t *testing.T) {
	for _, m := range []mat.Matrix{nil, (*mat.Dense)(nil), (*mat.TriDense)(nil), &mat.Dense{}, &mat.VecDense{}} {
		if Matrix(m) {
			t.Errorf("%#v has no entries", m)
		}
	}
	if one := mat.NewDense(1, 1, nil); !Matrix(one) || !Matrix(one.T()) {
		t.Error("a 1×1 matrix has an entry")
	}
}
