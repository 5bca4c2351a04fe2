package certify_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func TestALeakIsNotARate(t *testing.T) {
	// As floats, 1.9 − 0.9 is below 1. That alone would give twelve times the gap of heavy ball at lr 1e-7.
	pastIterates := control.Realization{A: []float64{1.9, -0.9, 1, 0}, B: []float64{-1, 0}, C: []float64{1, 0}}
	p := certify.Problem{Optimizer: control.Optimizer{Kind: control.KindCustom, LR: 1e-7, System: pastIterates}, Loss: spectrum(t, []float64{1, 1e-10}, nil, 0)}
	if r := rate(t, p, certify.Settings{}); r.Status != certify.NoCertificate || !strings.Contains(r.Reason, "eigenvalue 1") {
		t.Errorf("%s", r)
	}
	p.Optimizer.System.B = []float64{1, 0} // It climbs, unless the steps are smaller than the leak.
	if tuned := tune(t, p, certify.Settings{}); tuned.Converges() || tuned.LR != 0 || tuned.MaxLR != 0 {
		t.Errorf("%s", tuned)
	}
	p = certify.Problem{Optimizer: control.HeavyBall(0.01, 0.9), Loss: spectrum(t, []float64{1, 0.01}, nil, 0)}
	want := rate(t, p, certify.Settings{Tol: 1e-10}).Gap
	p.Optimizer = control.Optimizer{Kind: control.KindCustom, LR: 0.01, System: pastIterates}
	wantGap(t, rate(t, p, certify.Settings{}), want, 1e-6, 1e-9)
}

func TestWeightDecayIsCertifiedWithItsPointOfRest(t *testing.T) {
	decay := control.Realization{A: []float64{0.99}, B: []float64{-0.1}, C: []float64{1}}
	r := rate(t, certify.Problem{Optimizer: decay.Optimizer(), Loss: spectrum(t, []float64{1, 0.1}, nil, 0)}, certify.Settings{})
	wantGap(t, r, 0.02, 1e-6, 0)
	verified, err := certify.Verify(t.Context(), r.Certificate)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*certify.Result{r, verified} { // The flat mode rests halfway to its minimiser.
		if offset := r.Model.Offset; offset < 0.5 || offset > 0.5+1e-12 || !strings.Contains(r.String(), "θ* = 0") {
			t.Errorf("%s", r)
		}
	}
}

func TestUncertaintyThatCancelsTheCurvature(t *testing.T) {
	for _, deltas := range [][2]float64{{1, 0}, {0.5, 0.25}} {
		p := certify.Problem{Optimizer: control.GD(0.5), Loss: spectrum(t, []float64{1}, nil, 0), Delta1: deltas[0], Delta2: deltas[1], FirstOrder: true}
		if r, tuned := rate(t, p, certify.Settings{}), tune(t, p, certify.Settings{}); r.Status != certify.NoCertificate || tuned.MaxLR != 0 {
			t.Errorf("%s\n%s", r, tuned)
		}
	}
}

func TestCeilingOfTinySteps(t *testing.T) {
	for _, lr := range []float64{1e-20, 1e-27, 1e-35, 1e-45} {
		if r := rate(t, certify.Problem{Optimizer: control.GD(lr), Loss: spectrum(t, []float64{1}, nil, 0)}, certify.Settings{}); r.Ceiling < lr {
			t.Errorf("the true gap is %v, but the ceiling is %v", lr, r.Ceiling)
		}
	}
}

// Equal columns have no exact orthonormal basis. Here H has the one eigenvalue cols, so the gap is 2 − lr·cols.
func TestDeficientDataAtTheEdgeOfStability(t *testing.T) {
	for cols := 2; cols < 12; cols++ {
		x := mat.NewDense(2, cols, nil)
		x.Apply(func(int, int, float64) float64 { return 1 }, x)
		loss, err := certify.Data(t.Context(), x)
		if err != nil {
			t.Fatal(err)
		}
		lr := (2 - 1e-11) / float64(cols)
		r, truth := rate(t, certify.Problem{Optimizer: control.GD(lr), Loss: loss}, certify.Settings{}), math.FMA(-lr, float64(cols), 2)
		if r.Status != certify.Certified || r.Gap > truth || r.Gap < 0.98*truth {
			t.Errorf("%d columns: the true gap is %v, but got %v in %s", cols, truth, r.Gap, r)
		}
	}
}

func TestTuneFindsAStableRangeFarFromTheUsual(t *testing.T) {
	data, err := certify.Data(t.Context(), mat.NewDense(2, 2, []float64{1, 1, 0.95, -0.95}))
	if err != nil {
		t.Fatal(err)
	}
	for name, p := range map[string]certify.Problem{
		"a narrow range":         {Optimizer: control.Nesterov(1, 5), Loss: spectrum(t, []float64{1, 0.9}, nil, 0)},
		"a narrow range on data": {Optimizer: control.Nesterov(1, 5), Loss: data},
		"a range on data":        {Optimizer: control.Nesterov(1, 1.5), Loss: data},
		"a huge dimension":       {Optimizer: control.HeavyBall(1e-19, 0.9999), Loss: spectrum(t, []float64{1}, []float64{1e15}, 1e15), Batch: 1},
	} {
		known, tuned := rate(t, p, certify.Settings{}), tune(t, p, certify.Settings{})
		if known.Status != certify.Certified || tuned.Status != certify.Certified || tuned.Gap < known.Gap*(1-1e-6) || tuned.MaxLR < p.Optimizer.LR {
			t.Errorf("%s: there is %s\nbut tuning gives %s", name, known, tuned)
		}
	}
}
