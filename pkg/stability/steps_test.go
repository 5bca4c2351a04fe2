package stability_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// The iteration is run at the steps that the verdict names.
func TestStepsHoldInTheIteration(t *testing.T) {
	plant, bowl := must(examples.LQR(t.Context(), "unstable-mimo")), must(objective.NewQuadratic(mat.NewDiagDense(2, []float64{1, 3})))
	for name, c := range map[string]struct {
		o objective.Objective
		d stability.Dynamics
	}{
		"plant": {plant, rate("2")}, "logistic": {must(examples.Logistic(t.Context(), 2)), rate("1")},
		"light damping": {bowl, stability.Dynamics{Damping: 1}}, "heavy damping": {bowl, stability.Dynamics{Rate: rate("2").Rate, Damping: 6}},
		"tuned": {bowl, stability.Dynamics{Tuned: true}},
	} {
		run := func(s, step float64) (simulate.Estimate, int) {
			settings := simulate.Settings{Integrator: simulate.EulerMaruyama, Step: step, Time: 600 * step, Records: 1, Paths: 400}
			return must(simulate.Run(t.Context(), must(c.d.Langevin(c.o, s)), settings)).Last()
		}
		v := must(stability.Analyze(t.Context(), c.o, c.d, stability.Settings{}))
		v = must(stability.Analyze(t.Context(), c.o, c.d, stability.Settings{Covariance: 0.6 * v.Tolerance.Estimate}))
		if h, lost := run(v.Settings.Covariance, v.Steps.Safe); lost > 0 || h.Mean-4*h.StdErr > v.Settings.Target {
			t.Errorf("%s: the step %v gave %v and lost %d, for the target %v", name, v.Steps.Safe, h, lost, v.Settings.Target)
		}
		faint := v.Tolerance.Estimate * 1e-6
		at := func(step float64) float64 {
			return must(stability.Analyze(t.Context(), c.o, c.d, stability.Settings{Covariance: faint, Step: step})).Steps.Mean
		}
		below, above := 0.9*v.Steps.Max, 1.05*v.Steps.Max
		if h, lost := run(faint, below); lost > 0 || math.Abs(h.Mean-at(below)) > 4*h.StdErr {
			t.Errorf("%s: below the largest step the mean is %v, want %v", name, h, at(below))
		}
		if h, lost := run(faint, above); lost == 0 && h.Mean < 1e3*at(below) || !math.IsInf(at(above), 1) {
			t.Errorf("%s: above the largest step the mean is %v", name, h)
		}
	}
}

func TestZeroValuesSayNothing(t *testing.T) {
	for _, l := range []*stability.Lyapunov{nil, {}} {
		_, err1 := l.Bounds(stability.Settings{})
		_, err2 := l.Value(nil, nil)
		_, err3 := l.Generator(nil, nil, nil)
		if err1 == nil || err2 == nil || err3 == nil || !math.IsInf(l.Tail(1).Quantile(0.5, 0, 1), 1) || l.GapAt(2) != 2 {
			t.Error("a Lyapunov function without a system gave an answer")
		}
	}
	if (*stability.Verdict)(nil).String() != new(stability.Verdict).String() || !math.IsInf(stability.Law{}.Quantile(0.5), 1) {
		t.Error("an empty result claims something")
	}
	if _, err := stability.Analyze(t.Context(), (*objective.LQR)(nil), stability.Dynamics{}, stability.Settings{}); err == nil {
		t.Error("a missing objective was analyzed")
	}
}
