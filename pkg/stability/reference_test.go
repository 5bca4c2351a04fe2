package stability_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/testkit/nssref"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

// must is for calls that the test does not expect to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rate(text string) stability.Dynamics {
	return stability.Dynamics{Rate: must(comparison.ParsePowers(text))}
}

func plant(t *testing.T, p nssref.Plant) *objective.LQR {
	return must(objective.NewLQR(t.Context(), p.A.Dense(), p.F.Dense(), p.Q.Dense(), p.R.Dense()))
}

func TestTheorems51And52MatchReference(t *testing.T) {
	for _, want := range nssref.Load(t).LQR {
		o, tol := plant(t, want), want.Tolerance("")
		cubic := must(stability.NewLyapunov(o, stability.Dynamics{Rate: must(stability.RateFor(o, stability.ScNSS))}))
		nssref.Near(t, "d2", tol, cubic.D2, want.D2)
		nssref.Near(t, "d1", tol, cubic.D1(2), 1/(2*want.D2))
		if got := must(stability.RateFor(o, stability.NSS)); got.String() != "1+h^4" {
			t.Errorf("the rate for NSS is %v", got)
		}
		for _, p := range want.Points {
			eta, c := must(stability.Tune(o)).At(o.Gap(p.K.Flat(), nil), objective.HessianNorm(o, p.K.Flat()))
			nssref.Near(t, "tuned eta", want.Tolerance(p.Label), eta, p.Eta)
			nssref.Near(t, "tuned c", want.Tolerance(p.Label), c, p.Damping)
		}
	}
}

func TestLimitsAndWeightsMatchReference(t *testing.T) {
	ref := nssref.Load(t)
	for _, want := range ref.Logistic {
		v := must(stability.Analyze(t.Context(), must(objective.NewLogistic(t.Context(), want.X.Dense(), want.Y)), stability.Dynamics{}, stability.Settings{Margin: 3}))
		nssref.Close(t, "limit and d1", 1e-9, []float64{v.Limit, v.D1}, []float64{want.Limit, want.Limit / 3})
	}
	w := ref.OU.Weights
	l := must(stability.NewLyapunov(must(objective.NewQuadratic(ref.OU.H.Dense())), stability.Dynamics{Rate: comparison.Constant(w.Eta), Damping: w.C}))
	nssref.Close(t, "weights", 1e-9, l.Weights[:], []float64{w.Lambda1, w.Lambda2, w.Lambda3})

	n := ref.Thresholds.Multiplicative.N
	l = must(stability.NewLyapunov(sphere(n), multiplicative(n)))
	nssref.Near(t, "threshold", 1e-9, l.D1(2), ref.Thresholds.Multiplicative.Proof)

	example := ref.Thresholds.Counterexample
	q := stability.Inequality{Alpha: comparison.Saturating(0.5, 0.5), Gamma: comparison.Power(1, 1)}
	nssref.Near(t, "d1", 1e-9, q.D1(example.C), example.D1)
	for _, want := range example.Levels {
		nssref.Near(t, "level of D", 1e-9, q.Level(want.S, example.C), want.Level)
		nssref.Near(t, "mean of alpha", 1e-6, q.MeanAlpha(want.S, 0, 1), want.MeanAlpha)
		if bound := q.TimeAbove(want.Level, want.S, 0, 1); bound < want.Outside || bound >= 1 {
			t.Errorf("the share outside D is %v, and its bound %v", want.Outside, bound)
		}
	}
}

func sphere(n int) *objective.Quadratic {
	return must(objective.NewQuadratic(mat.NewDiagDense(n, slices.Repeat([]float64{1}, n))))
}

// multiplicative has G = √(1 + |z|²)·I on the sphere.
func multiplicative(n int) stability.Dynamics {
	return stability.Dynamics{NoiseGain: comparison.Powers{{Coefficient: 2 * float64(n), Shift: 0.5, Power: 1}}}
}

// The laws match independent quadrature, and the verdict's bound on each mean holds.
func TestStationaryLawsMatchReference(t *testing.T) {
	ref := nssref.Load(t)
	check := func(o objective.Objective, laws nssref.Laws) {
		groups := map[string][]nssref.Law{}
		for _, law := range slices.Concat(laws.Overdamped, laws.Underdamped) {
			key := fmt.Sprint(law.Eta, law.C)
			groups[key] = append(groups[key], law)
		}
		for key, group := range groups {
			d := stability.Dynamics{}
			if group[0].Eta != nil {
				d = rate(fmt.Sprint(group[0].Eta))
			}
			d.Damping = group[0].C
			var covariances []float64
			for _, want := range group {
				covariances = append(covariances, want.S)
			}
			for i, got := range must(stability.StationaryLaws(t.Context(), o, d, covariances...)) {
				want := group[i]
				what := fmt.Sprintf("%T, %s, s = %v", o, key, want.S)
				nssref.Near(t, what, map[int]float64{1: 1e-6, 2: 2e-5}[o.Dim()], got.Mean, want.Mean)
				if miss := math.Abs(got.Mean - want.Mean); miss > got.Error+1e-6*want.Mean {
					t.Errorf("%s: the error %v exceeds its estimate %v", what, miss, got.Error)
				}
				for j, q := range want.Quantiles {
					nssref.Near(t, what+", quantile", 5e-3, got.Quantile([]float64{0.5, 0.9, 0.99}[j]), q)
				}
				bound := must(stability.Analyze(t.Context(), o, d, stability.Settings{Covariance: want.S})).Bounds.LongRunGap
				if bound < want.Mean || bound > 30*want.Mean {
					t.Errorf("%s: the mean is %v, and its bound %v", what, want.Mean, bound)
				}
			}
		}
	}
	for _, p := range ref.Scalar {
		check(plant(t, nssref.Plant{A: nssref.Matrix{{p.A}}, F: nssref.Matrix{{p.F}}, Q: nssref.Matrix{{p.Q}}, R: nssref.Matrix{{p.R}}}), p.Laws)
	}
	check(must(examples.LQR(t.Context(), "double-integrator")), ref.DoubleIntegrator)
	for _, data := range ref.Logistic {
		check(must(objective.NewLogistic(t.Context(), data.X.Dense(), data.Y)), data.Laws)
	}
}

func TestHeavyTailsAreRecognised(t *testing.T) {
	o := must(examples.LQR(t.Context(), "scalar"))
	for _, want := range nssref.Load(t).Thresholds.Decaying.Levels {
		got := must(stability.StationaryLaws(t.Context(), o, rate("1/(1+h)"), want.S))[0]
		if got.Exists != want.Stationary || math.IsInf(got.Mean, 1) != (want.Mean == 0) {
			t.Errorf("s = %v: exists %v, mean %v", want.S, got.Exists, got.Mean)
		}
		if want.Mean > 0 {
			nssref.Near(t, "mean", 1e-6, got.Mean, want.Mean)
		}
		for j, q := range want.Quantiles {
			nssref.Near(t, "quantile", 2e-2, got.Quantile([]float64{0.5, 0.9, 0.99}[j]), q)
		}
	}
}
