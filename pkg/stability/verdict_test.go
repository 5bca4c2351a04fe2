package stability_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/result"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

func TestVerdictsArePlainData(t *testing.T) {
	for _, c := range systems(t) {
		v := must(stability.Analyze(t.Context(), c.o, c.d, stability.Settings{}))
		var stored bytes.Buffer
		var again stability.Verdict
		if err := errors.Join(gob.NewEncoder(&stored).Encode(v), gob.NewDecoder(&stored).Decode(&again)); err != nil {
			t.Fatal(err)
		}
		text := v.String()
		if v.Class != c.want || again.String() != text || strings.Contains(fmt.Sprint(*v), "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("%s: want %s, got %+v\n%s", c.name, c.want, *v, text)
		}
	}
}

func TestToleratedNoiseMeetsTheTarget(t *testing.T) {
	for _, c := range systems(t) {
		v := must(stability.Analyze(t.Context(), c.o, c.d, stability.Settings{Target: 0.05}))
		if v.Tolerance.Reason == "" || c.o.Dim() > stability.MaxLawVariables {
			continue
		}
		laws := must(stability.StationaryLaws(t.Context(), c.o, c.d, v.Tolerance.Covariance, cmp.Or(v.Tolerance.Estimate, 0.1)))
		if mean := laws[0].Mean; mean > 0.05 || mean < 0.05/4 {
			t.Errorf("%s: the mean at the tolerated covariance is %v", c.name, mean)
		}
		if mean := laws[1].Mean; v.Tolerance.Estimate > 0 && math.Abs(mean/0.05-1) > 0.6 {
			t.Errorf("%s: the mean at the estimated covariance is %v", c.name, mean)
		}
	}
}

// With a fading rate the mean is infinite at s = 1, so none may be promised.
func TestNoToleranceIsClaimedForAFadingRate(t *testing.T) {
	v := must(stability.Analyze(t.Context(), must(examples.LQR(t.Context(), "scalar")), rate("1/(1+h)"), stability.Settings{Covariance: 1.5}))
	if v.Tolerance.Reason != "" || !math.IsInf(v.Bounds.LongRunGap, 1) || !math.IsInf(v.Bounds.PeakGap, 1) {
		t.Error(v)
	}
}

func TestEveryPlantHasItsClasses(t *testing.T) {
	for discrete, rates := range map[bool][3]string{false: {"1+h^2", "1+h^3", "1+h^4"}, true: {"1+h", "1+h^2", "1+h^3"}} {
		o := must(objective.NewPlantLQR(t.Context(), control.Plant{
			A: mat.NewDense(2, 2, []float64{0, 1, 0, 0}), F: mat.NewDense(2, 1, []float64{0, 1}),
			Q: mat.NewDiagDense(2, []float64{1, 0}), R: mat.NewDiagDense(1, []float64{1}), Discrete: discrete,
		}))
		for i, want := range []stability.Class{stability.NoCertificate, stability.ScNSS, stability.NSS} {
			v := must(stability.Analyze(t.Context(), o, rate(rates[i]), stability.Settings{}))
			if v.Class != want || v.Tolerance.Reason != stability.StationaryLaw || strings.Contains(v.Theorem, "5.1") {
				t.Errorf("want %s, got %v", want, v)
			}
		}
	}
}

func TestTheVerdictSaysNoMoreThanItKnows(t *testing.T) {
	v := must(stability.Analyze(t.Context(), must(examples.LQR(t.Context(), "unstable-mimo")), rate("1+h^4"), stability.Settings{}))
	text, at := v.String(), 0
	for _, words := range []string{"Noise up to s =", "makes the diffusion diverge", "max step", "has an NSS Lyapunov function", "largest h of the run          says nothing"} {
		next := strings.Index(text[at:], words)
		if at += next; next < 0 {
			t.Fatalf("%q is missing or out of order in\n%s", words, text)
		}
	}
	if empty := v.Describe().Values["bounds"].(result.Values)["says_nothing"].([]string); !slices.Contains(empty, "peak_h") || slices.Contains(empty, "long_run_h") {
		t.Errorf("the bounds that say nothing are %v", empty)
	}
}

func function(t *testing.T, value func(z float64) float64, shape objective.Shape) *objective.Function {
	return must(objective.NewFunction(t.Context(), objective.Definition{Value: func(z []float64) float64 { return value(z[0]) }, Start: []float64{0.5}, Shape: shape}))
}

func hyperbola(z float64) float64 { return math.Hypot(1, z) }

func TestFalseShapesAreRefused(t *testing.T) {
	for claim, o := range map[string]*objective.Function{
		"Shape.PL":        function(t, hyperbola, objective.Shape{PL: comparison.Power(0.1, 0.5)}),
		"Shape.Curvature": function(t, hyperbola, objective.Shape{Curvature: comparison.Constant(0.9)}),
		"Shape.Radius":    function(t, hyperbola, objective.Shape{Radius: comparison.OnePlusPower(0.5)}),
		"Shape.Convex":    function(t, func(z float64) float64 { return math.Log1p(z * z) }, objective.Shape{Convex: true}),
		"optimum":         function(t, func(z float64) float64 { return z*z - 300*math.Exp(-(z-10)*(z-10)) }, objective.Shape{}),
	} {
		if _, err := stability.Analyze(t.Context(), o, stability.Dynamics{}, stability.Settings{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), claim+" is false") {
			t.Errorf("%s: got %v", claim, err)
		}
	}
}

func TestSamplesAreOnlyEvidence(t *testing.T) {
	for want, value := range map[stability.Class]func(float64) float64{
		stability.NSS:           func(z float64) float64 { return z * z },
		stability.ScNSS:         hyperbola,
		stability.INSS:          func(z float64) float64 { return math.Log1p(z * z) },
		stability.NoCertificate: func(z float64) float64 { return z * z * (1 + z*z) },
	} {
		v := must(stability.Analyze(t.Context(), function(t, value, objective.Shape{}), stability.Dynamics{}, stability.Settings{}))
		if v.Class != stability.NoCertificate || v.Tolerance.Reason != "" || v.Evidence.Suggests != want || !strings.Contains(v.String(), "not proof") {
			t.Errorf("want evidence of %s, got %s", want, v)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	o := must(examples.LQR(t.Context(), "scalar"))
	for cause, c := range map[string]struct {
		d stability.Dynamics
		s stability.Settings
	}{
		"damping is -1":        {d: stability.Dynamics{Damping: -1}},
		"leave both out":       {d: stability.Dynamics{Tuned: true, Damping: 1}},
		"must be constant":     {d: stability.Dynamics{Rate: comparison.OnePlusPower(3), Damping: 1}},
		"positive coefficient": {d: stability.Dynamics{Rate: comparison.Constant(0)}},
		"covariance is NaN":    {s: stability.Settings{Covariance: math.NaN()}},
		"margin is 1":          {s: stability.Settings{Margin: 1}},
		"risk is 5":            {s: stability.Settings{Risk: 5}},
		"step is -1":           {s: stability.Settings{Step: -1}},
		"not for tuned":        {stability.Dynamics{Tuned: true}, stability.Settings{Measure: true}},
		"need not exist":       {rate("1/(1+h)"), stability.Settings{Measure: true}},
		"must stabilize":       {s: stability.Settings{Start: []float64{-1}}},
		"start has 2 values":   {s: stability.Settings{Start: []float64{1, 1}}},
	} {
		if _, err := stability.Analyze(t.Context(), o, c.d, c.s); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func ExampleAnalyze() {
	ctx := context.Background()
	plant, _ := examples.LQR(ctx, "double-integrator")
	verdict, _ := stability.Analyze(ctx, plant, stability.Dynamics{Rate: comparison.OnePlusPower(3)}, stability.Settings{})
	fmt.Printf("%s up to d₁ = %.3g\n", verdict.Class, verdict.D1)
	fmt.Printf("within 1%% of J* for s ≤ %.2g\n", verdict.Tolerance.Covariance)
	// Output:
	// scNSS up to d₁ = 0.0018
	// within 1% of J* for s ≤ 0.051
}

func ExampleAnalyze_function() {
	ctx := context.Background()
	huber, _ := objective.NewFunction(ctx, objective.Definition{
		Value: func(z []float64) float64 { return math.Hypot(1, z[0]) },
		Start: []float64{3},
		Shape: objective.Shape{PL: comparison.Saturating(1, 1), Curvature: comparison.Constant(1), Convex: true},
	})
	verdict, _ := stability.Analyze(ctx, huber, stability.Dynamics{}, stability.Settings{})
	fmt.Printf("%s, d₁ = %.3g, tolerates s ≤ %.3g\n", verdict.Class, verdict.D1, verdict.Tolerance.Covariance)
	// Output: scNSS, d₁ = 1, tolerates s ≤ 0.02
}

func ExampleAnalyze_sampled() {
	ctx := context.Background()
	file, _ := dataset.ReadPlant("../../examples/sampled-cart-pole.json")
	cart, _ := objective.NewPlantLQR(ctx, control.Plant{A: file.A, F: file.F, Q: file.Q, R: file.R, Sigma0: file.Sigma0, Discrete: true})
	verdict, _ := stability.Analyze(ctx, cart, stability.Dynamics{}, stability.Settings{Measure: true, Step: 0.01})
	fmt.Printf("proved %.1f, measured %.1f, max step %.3f\n", verdict.Tolerance.Covariance, verdict.Tolerance.Measured, verdict.Steps.Max)
	// Output: proved 0.1, measured 0.2, max step 0.053
}
