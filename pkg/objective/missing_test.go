package objective_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/objective"
)

func TestMissingFeaturesReachTheConstructorsError(t *testing.T) {
	for _, x := range []mat.Matrix{nil, (*mat.Dense)(nil), &mat.Dense{}} {
		_, err := objective.NewLogistic(t.Context(), objective.WithIntercept(objective.Standardize(x)), nil)
		wantRefusal(t, err, "missing or empty")
	}
	if norm := objective.HessianNorm(nil, nil); !math.IsNaN(norm) {
		t.Errorf("no objective has the Hessian norm %v", norm)
	}
}
