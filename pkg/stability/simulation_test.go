package stability_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// logCosh has μ and L with no slack, so its bounds are nearly met.
func logCosh(t *testing.T) *objective.Function {
	return must(objective.NewFunction(t.Context(), objective.Definition{
		Value:    func(z []float64) float64 { return math.Log(math.Cosh(z[0])) },
		Gradient: func(g, z []float64) { g[0] = math.Tanh(z[0]) },
		Start:    []float64{0},
		Shape: objective.Shape{
			PL:        comparison.Increasing(func(h float64) float64 { return math.Sqrt(-math.Expm1(-2 * h)) }, 1),
			Curvature: comparison.Constant(1), Convex: true,
		},
	}))
}

// Every bound of a verdict is measured on simulated paths, within four standard errors.
func TestBoundsHoldInSimulation(t *testing.T) {
	scalar, logistic := must(examples.LQR(t.Context(), "scalar")), must(examples.Logistic(t.Context(), 1))
	damped := stability.Dynamics{Rate: comparison.Constant(2), Damping: 1.5}
	for name, c := range map[string]struct {
		o        objective.Objective
		d        stability.Dynamics
		settings stability.Settings
		varying  bool // The covariance swings between 0 and s.
	}{
		"quadratic":          {sphere(3), rate("1"), stability.Settings{Covariance: 0.5, Start: []float64{3, 0, 0}, Time: 10}, false},
		"quadratic, varying": {sphere(1), rate("2"), stability.Settings{Covariance: 2, Time: 5, Risk: 0.3}, true},
		"quadratic, damped":  {sphere(2), damped, stability.Settings{Covariance: 0.1, Start: []float64{4, 0}, Time: 20}, false},
		"quadratic, tuned":   {sphere(1), stability.Dynamics{Tuned: true}, stability.Settings{Covariance: 0.01, Start: []float64{1}, Time: 5}, false},
		"log cosh":           {logCosh(t), rate("1"), stability.Settings{Covariance: 0.5, Start: []float64{6}, Time: 30}, false},
		"log cosh, beyond":   {logCosh(t), rate("1"), stability.Settings{Covariance: 8, Time: 100}, false},
		"multiplicative":     {sphere(4), multiplicative(4), stability.Settings{Covariance: 0.2, Start: []float64{4, 0, 0, 0}, Time: 10}, false},
		"flat":               {flattening(t), rate("1"), stability.Settings{Covariance: 1, Time: 5, Risk: 0.5}, true},
		"LQR":                {scalar, rate("1"), stability.Settings{Covariance: 1, Time: 20}, false},
		"LQR, quartic":       {scalar, rate("1+h^4"), stability.Settings{Covariance: 1e-3, Start: []float64{4}, Time: 10}, false},
		"logistic, damped":   {logistic, damped, stability.Settings{Covariance: 0.1, Start: []float64{0, 0}, Time: 30}, false},
	} {
		t.Run(name, func(t *testing.T) {
			v, l := must(stability.Analyze(t.Context(), c.o, c.d, c.settings)), must(stability.NewLyapunov(c.o, c.d))
			s, b, n := v.Settings, v.Bounds, c.o.Dim()
			system := must(c.d.Langevin(c.o, s.Covariance))
			if system.Start = s.Start; c.varying {
				system.Noise = simulate.Noise{Schedule: func(t float64) float64 { return s.Covariance * (1 + math.Cos(2*t)) / 2 }}
			}
			const paths = 100
			e := must(simulate.Run(t.Context(), system, simulate.Settings{Time: s.Time, Paths: paths, Keep: paths, Records: 200, Seed: 1}))
			samples := map[string][]float64{}
			note := func(what string, value float64) { samples[what] = append(samples[what], value) }
			indicator := func(ok bool) float64 { return map[bool]float64{true: 1}[ok] }
			for _, path := range e.Kept {
				values := make([]float64, len(path.Times))
				for k := range values {
					state := mat.Row(nil, k, path.States)
					if c.d.Underdamped() {
						values[k] = must(l.Value(state[:n], state[n:]))
					} else {
						values[k] = path.H[k]
					}
				}
				outside := func(v float64) bool { return v > b.Level }
				entry := slices.IndexFunc(append(values[:len(values)-1:len(values)-1], 0), func(v float64) bool { return !outside(v) })
				note("entry time", path.Times[entry])
				note("outside D", float64(floats.Count(outside, values[1:]))/float64(len(values)-1))
				note("peak", indicator(floats.Max(path.H) > b.PeakGap))
				note("final", indicator(path.H[len(values)-1] > b.FinalGap))
				note("average", stat.Mean(path.H[1:], nil))
				note("long run", path.H[len(values)-1])
				alpha := 0.0
				for k := 5; k < len(values); k += 10 {
					alpha += l.Alpha.At(values[k]) / 20
				}
				note("alpha", alpha)
			}
			for what, bound := range map[string]float64{
				"entry time": b.EntryTime, "outside D": b.Outside, "peak": s.Risk, "final": s.Risk,
				"average": b.AverageGap, "long run": b.LongRunGap, "alpha": l.MeanAlpha(s.Covariance, b.StartValue, s.Time),
			} {
				if mean, deviation := stat.MeanStdDev(samples[what], nil); !(mean-4*deviation/math.Sqrt(paths) <= bound) {
					t.Errorf("%s: measured %v, above the bound %v", what, mean, bound)
				}
			}
			if math.IsInf(min(b.PeakGap, b.LongRunGap), 1) {
				t.Error("the verdict has no bound to test")
			}
		})
	}
}

// The fixed-time bound is above the exact stationary quantile, and of its size.
func TestTailAgainstTheExactLaw(t *testing.T) {
	o := logCosh(t)
	for _, law := range must(stability.StationaryLaws(t.Context(), o, stability.Dynamics{}, 0.01, 0.3, 1)) {
		tail := must(stability.NewLyapunov(o, stability.Dynamics{})).Tail(law.Covariance)
		for _, risk := range []float64{0.5, 0.05, 1e-6} {
			if bound, exact := tail.Quantile(risk, 5, 1e9), law.Quantile(1-risk); bound < exact || risk < 0.1 && bound > 8*exact {
				t.Errorf("s = %v, risk %v: the quantile is %v, and its bound %v", law.Covariance, risk, exact, bound)
			}
		}
	}
}
