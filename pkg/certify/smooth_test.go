package certify_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

func ExampleSmooth() {
	loss, err := certify.Smooth(1, 100)
	if err != nil {
		log.Fatal(err)
	}
	problem := certify.Problem{Optimizer: control.Nesterov(0.01, 9.0/11), Loss: loss, Sensitivity: true}
	result, err := certify.Rate(context.Background(), problem, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: ρ = %.6f, sensitivity %.6f\n", result.Status, result.Rho(), result.Sensitivity)
	// Output: certified: ρ = 0.927933, sensitivity 0.200766
}

// The numbers are those of Van Scoy and Lessard's 256-bit solves.
func TestSmoothNesterovMatchesPublishedValues(t *testing.T) {
	const gap = 1 - 0.92793311096382285
	for history, sensitivity := range map[int]float64{1: 0.2007655549, 2: 0.1859086894, 6: 0.1834913091} {
		for _, m := range []float64{1, 1e-30} {
			r := smoothRate(t, control.Nesterov(0.01/m, 9.0/11), m, 100*m, history, true)
			if r.Status != certify.Certified || r.Gap > gap || r.Gap < gap*(1-1e-6) ||
				r.Certificate.Sensitivity.Bound != r.Sensitivity || math.Abs(r.Sensitivity*m/sensitivity-1) > 1e-6 {
				t.Errorf("gap %v, sensitivity %v\n%s", r.Gap, r.Sensitivity, r)
			}
		}
	}
}

func TestSmoothSensitivityAtEveryCondition(t *testing.T) {
	for _, l := range []float64{1, 2, 1e4, 1e8} {
		// Gradient descent does worst on the flattest quadratic.
		lr := 2 / (1 + l)
		if got, want := smoothRate(t, control.GD(lr), 1, l, 1, true).Sensitivity, math.Sqrt(lr/(2-lr)); got < want || got > want*(1+1e-6) {
			t.Errorf("L = %g: sensitivity %v, want %v", l, got, want)
		}
		for _, kind := range []control.Kind{control.KindNesterov, control.KindTripleMomentum} {
			o, _ := control.Standard(kind, 1, l)
			if short, long := smoothRate(t, o, 1, l, 1, true).Sensitivity, smoothRate(t, o, 1, l, 3, true).Sensitivity; !(long < short*(1+1e-6) && short < 1.1) {
				t.Errorf("L = %g, %s: sensitivity %v with history 1, and %v with 3", l, o, short, long)
			}
		}
	}
}

func TestSmoothHeavyBallCounterexample(t *testing.T) {
	for history := range 9 {
		r := smoothRate(t, control.HeavyBall(1.0/9, 4.0/9), 1, 25, history, true)
		if r.Status != certify.Unstable || r.Certificate != nil || r.Witness.Cycle == nil || r.Sensitivity != 0 {
			t.Errorf("history %d: %s", history, r)
		}
	}
}

func TestSmoothCustomOptimizers(t *testing.T) {
	twoPositions := func(lr, beta float64) control.Optimizer {
		return control.Optimizer{Kind: control.KindCustom, LR: lr, System: control.Realization{A: []float64{1 + beta, -beta, 1, 0}, B: []float64{-1, 0}, C: []float64{1 + beta, -beta}}}
	}
	for beta, exact := range map[float64]bool{0.75: true, 0.3: false} {
		r, want := smoothRate(t, twoPositions(0.01, beta), 1, 100, 1, false), smoothRate(t, control.Nesterov(0.01, beta), 1, 100, 1, false)
		if r.Status != certify.Certified || math.Abs(r.Gap/want.Gap-1) > 1e-6 || (r.Model.Offset == 0) != exact || strings.Contains(r.String(), "rests") == exact {
			t.Errorf("%s\nwant gap %v", r, want.Gap)
		}
	}
	if r := smoothRate(t, twoPositions(1e-12, 0.3), 1, 1e12, 1, false); r.Status != certify.NoCertificate || !strings.Contains(r.Reason, "eigenvalue 1") {
		t.Errorf("rounding moves the point of rest by 1e-4, but: %s", r)
	}
}

func TestSmoothTuneDesignAndExport(t *testing.T) {
	loss, _ := certify.Smooth(1, 100)
	problem := certify.Problem{Optimizer: control.GD(1), Loss: loss}
	tuning, err := certify.Tune(t.Context(), problem, certify.Settings{})
	if err != nil || tuning.Status != certify.Certified || math.Abs(tuning.Gap*101/2-1) > 1e-6 || math.Abs(tuning.MaxLR*50-1) > 1e-6 {
		t.Errorf("tuning: %v, error %v", tuning, err)
	}
	// Triple momentum's rate is the best that these inequalities can give.
	choice, err := certify.Design(t.Context(), problem, 0, certify.Settings{})
	if err != nil || choice.Status != certify.Certified || math.Abs(choice.Gap/0.1-1) > 1e-5 {
		t.Errorf("design: %v, error %v", choice, err)
	}
	problem.Optimizer, problem.Sensitivity = control.Nesterov(0.01, 9.0/11), true
	programs, err := certify.Export(t.Context(), problem, certify.Settings{})
	if err != nil || programs.Status != certify.Certified || programs.Reason != "" || programs.RiskProgram == nil {
		t.Fatalf("export: %v, error %v", programs, err)
	}
	if solved, err := (nativesdp.Backend{}).Solve(t.Context(), programs.RateProgram, sdp.Settings{}); err != nil || !(solved.PrimalObjective < -0.5) {
		t.Errorf("the exported program has no margin: %+v, error %v", solved, err)
	}
}

type refusingBackend struct{ nativesdp.Backend }

func (refusingBackend) Solve(context.Context, *sdp.Problem, sdp.Settings) (*sdp.Result, error) {
	return nil, errors.New("no licence")
}

func TestSmoothWithAFailingBackend(t *testing.T) {
	loss, _ := certify.Smooth(1, 100)
	problem := certify.Problem{Optimizer: control.Nesterov(0.01, 9.0/11), Loss: loss, Sensitivity: true}
	r, err := certify.Rate(t.Context(), problem, certify.Settings{Backend: refusingBackend{}})
	if err != nil || r.Status != certify.Certified || r.Sensitivity < 0.2007655 || !strings.Contains(r.Reason, "stopped short") {
		t.Errorf("%v, error %v", r, err)
	}
	r, err = certify.Rate(t.Context(), problem, certify.Settings{Backend: refusingBackend{}, Method: certify.MethodSDP})
	if err != nil || r.Status != certify.Undecided || r.Sensitivity != 0 {
		t.Errorf("%v, error %v", r, err)
	}
}

func TestSmoothRefusesWhatDoesNotApply(t *testing.T) {
	loss, _ := certify.Smooth(1, 10)
	failure := func(_ any, err error) error { return err }
	rate := func(p certify.Problem) error {
		if p.Optimizer.Kind == "" {
			p.Optimizer = control.GD(0.1)
		}
		return failure(certify.Rate(t.Context(), p, certify.Settings{}))
	}
	decay := control.Optimizer{Kind: control.KindCustom, LR: 0.1, System: control.Realization{A: []float64{0.99}, B: []float64{-1}, C: []float64{1}}}
	for text, err := range map[string]error{
		"at most L":     failure(certify.Smooth(2, 1)),
		"be positive":   failure(certify.Smooth(0, 1)),
		"L is NaN":      failure(certify.Smooth(1, math.NaN())),
		"condition":     failure(certify.Smooth(1e-20, 1)),
		"history":       failure(certify.SmoothWithHistory(1, 2, 9)),
		"bins":          failure(loss.Binned(4)),
		"batch":         rate(certify.Problem{Loss: loss, Batch: 1}),
		"delta2":        rate(certify.Problem{Loss: loss, Delta2: 0.1}),
		"label noise":   rate(certify.Problem{Loss: loss, LabelNoise: 1}),
		"sensitivity":   rate(certify.Problem{Sensitivity: true}),
		"state of rest": rate(certify.Problem{Loss: loss, Optimizer: decay}),
		"exact risk":    failure(certify.SteadyRisk(t.Context(), certify.Problem{Loss: loss, Optimizer: control.GD(0.1)}, certify.Settings{})),
		"cap":           failure(certify.Tradeoff(t.Context(), certify.Problem{Loss: loss}, certify.Settings{})),
	} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want bad input that mentions %q", err, text)
		}
	}
}
