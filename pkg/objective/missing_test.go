package objective_test

import (
	"errors"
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

func TestZeroObjectivesHaveNoVariables(t *testing.T) {
	for _, o := range []objective.Objective{
		&objective.Quadratic{}, &objective.LQR{}, &objective.Logistic{}, &objective.Function{},
		(*objective.Quadratic)(nil), (*objective.LQR)(nil), (*objective.Logistic)(nil), (*objective.Function)(nil),
	} {
		if z, _ := o.Optimum(); o.Dim() != 0 || len(z) != 0 || !math.IsNaN(o.Gap(nil, nil)) || o.Hessian(nil) != nil || o.Shape().Proved {
			t.Errorf("the zero %T claims something", o)
		}
	}
	_, err := (*objective.LQR)(nil).Point(t.Context(), nil)
	wantRefusal(t, err, "no plant")
}

func TestAPointOfAnotherLengthHasNoGap(t *testing.T) {
	ctx, one := t.Context(), mat.NewSymDense(1, []float64{1})
	quadratic, err1 := objective.NewQuadratic(one)
	plant, err2 := objective.NewLQR(ctx, one, one, one, one)
	logistic, err3 := objective.NewLogistic(ctx, mat.NewDense(2, 1, []float64{1, 1}), []float64{0, 1})
	function, err4 := objective.NewFunction(ctx, objective.Definition{Value: func(z []float64) float64 { return z[0] * z[0] }, Start: []float64{1}})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		t.Fatal(err)
	}
	for _, o := range []objective.Objective{quadratic, plant, logistic, function} {
		for _, h := range []float64{o.Gap(nil, nil), o.Gap([]float64{3, 3}, nil), o.Gap([]float64{3}, []float64{})} {
			if !math.IsNaN(h) {
				t.Errorf("%T has the gap %v", o, h)
			}
		}
		if _, constant := o.(*objective.Quadratic); !constant && o.Hessian(nil) != nil {
			t.Errorf("%T has a Hessian without a point", o)
		}
	}
}
