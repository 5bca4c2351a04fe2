package paper

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/noiseplot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// ensemble returns the settings of the catalogue's simulations.
func (o Options) ensemble(time float64) simulate.Settings {
	return simulate.Settings{Time: time, Paths: pick(o, 400, 1000), Seed: 1, Progress: o.Progress}
}

func diagonalQuadratic(curvatures ...float64) (*objective.Quadratic, error) {
	return objective.NewQuadratic(mat.NewDiagDense(len(curvatures), curvatures))
}

func pathFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	bowl, err := diagonalQuadratic(1, 1.2)
	if err != nil {
		return nil, err
	}
	settings := o.ensemble(16)
	settings.Paths = pick(o, 100, 400)
	return noiseplot.NoisePath(ctx, noiseplot.NoiseStudy{Objective: bowl, Covariance: 0.5, Start: []float64{2, 1.5}, Settings: settings})
}

func quadraticFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	curvatures, start := []float64{2, 1, 0.5}, []float64{2, -1, 1}
	bowl, err := diagonalQuadratic(curvatures...)
	if err != nil {
		return nil, err
	}
	studies := slices.Repeat([]noiseplot.NoiseStudy{{Objective: bowl, Covariance: 0.5, Start: start, Settings: o.ensemble(16)}}, 4)
	studies[0].Title = "constant noise"
	studies[1].Dynamics = stability.Dynamics{Rate: comparison.Constant(2), Damping: 1.5}
	studies[2].Title, studies[2].Covariance, studies[2].Schedule = "s(t) = (1 + sin 2t)/2", 1, func(t float64) float64 { return (1 + math.Sin(2*t)) / 2 }
	studies[3].Title, studies[3].Schedule = "s(t) = exp(−t/2)/2", func(t float64) float64 { return math.Exp(-t / 2) }
	runs, err := noiseplot.RunStudies(ctx, studies)
	if err != nil {
		return nil, err
	}
	f, err := noiseplot.DrawBands(ctx, runs)
	if err != nil {
		return nil, err
	}
	// Each coordinate's mean square m solves m′ = −2λm + s(t).
	exact := func(r noiseplot.Run, t float64) (mean float64) {
		for i, lambda := range curvatures {
			forced := quad.Fixed(func(u float64) float64 {
				if r.Schedule == nil {
					return math.Exp(-2 * lambda * (t - u))
				}
				return math.Exp(-2*lambda*(t-u)) * r.Schedule(u)
			}, 0, t, 64, nil, 0)
			mean += lambda / 2 * (start[i]*start[i]*math.Exp(-2*lambda*t) + r.Covariance*forced)
		}
		return mean
	}
	var scores []float64
	for _, i := range []int{0, 2, 3} {
		r, panel := runs[i], &f.Picture.Panels[i]
		means := make([]float64, len(r.Times))
		for k, t := range r.Times {
			if means[k] = exact(r, t); k%10 == 5 {
				scores = append(scores, math.Abs(r.H[k].Mean-means[k])/r.H[k].StdErr)
			}
		}
		line := noiseplot.ExactMeanLine(r.Times, means)
		panel.Lines = append(slices.DeleteFunc(panel.Lines, func(l chart.Line) bool { return l.Label == line.Label }), line)
	}
	f.Caption = "A quadratic with curvatures 2, 1 and 0.5. Under constant noise, h has a Gamma law with mean ns/4ηc. " + f.Caption
	f.Claims = append(f.Claims, noiseplot.AgreementClaim("The mean follows the exact transient under all three covariances.", "it agrees at ten times of each run", scores))
	return f, nil
}

func lqrFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	mass, err := examples.LQR(ctx, "double-integrator")
	if err != nil {
		return nil, err
	}
	integrator, err := examples.LQR(ctx, "scalar")
	if err != nil {
		return nil, err
	}
	studies := slices.Repeat([]noiseplot.NoiseStudy{{Objective: mass, Covariance: 0.1, Start: []float64{3, 3}, Settings: o.ensemble(20)}}, 4)
	studies[1].Dynamics, studies[1].Covariance = stability.Dynamics{Rate: comparison.OnePlusPower(4)}, 0.001
	studies[2].Dynamics = stability.Dynamics{Damping: 1}
	for i, s := range studies {
		studies[i].Title = fmt.Sprintf("%s, s = %v", noiseplot.DynamicsLabel(s.Dynamics), s.Covariance)
	}
	// Theorem 5.2's η is 26 for this plant, and 1258 for the other, which needs far shorter steps.
	studies[3] = noiseplot.NoiseStudy{
		Objective: integrator, Dynamics: stability.Dynamics{Tuned: true}, Title: "dx/dt = u, tuned η and c, s = 0.02",
		Covariance: 0.02, Start: []float64{1.2}, Settings: o.ensemble(8),
	}
	studies[3].Settings.Paths, studies[3].Settings.Records = pick(o, 100, 200), 200
	f, err := noiseplot.NoiseBands(ctx, studies...)
	if err == nil {
		f.Caption = "Policy gradient on the double integrator and, in the last panel, on dx/dt = u. " + f.Caption
	}
	return f, err
}

func lqrGainFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	integrator, err := examples.LQR(ctx, "scalar")
	if err != nil {
		return nil, err
	}
	// The largest covariance costs more than all others together: its paths come close to the boundary.
	covariances := pick(o, []float64{0.01, 0.05, 0.2, 1, 3}, []float64{0.01, 0.03, 0.1, 0.3, 1, 3, 10})
	settings := o.ensemble(0)
	settings.Paths = pick(o, 300, 400)
	var studies []noiseplot.NoiseStudy
	for _, d := range []stability.Dynamics{
		{}, {Rate: comparison.OnePlusPower(3)}, {Rate: comparison.OnePlusPower(4)},
		{Rate: comparison.Powers{{Coefficient: 1, Power: 3}}}, {Damping: 1}, {Rate: comparison.Constant(2), Damping: 1.5},
	} {
		studies = append(studies, noiseplot.NoiseStudy{Objective: integrator, Dynamics: d, Covariances: covariances, Settings: settings})
	}
	curves, err := noiseplot.RunGains(ctx, studies)
	if err != nil {
		return nil, err
	}
	f := noiseplot.DrawGains(curves)
	f.Picture.Columns, f.Picture.ShareX, f.Picture.PanelWidth, f.Picture.PanelHeight = 3, true, 165, 140
	f.Caption = "Policy gradient on dx/dt = u, with Q = R = 1. " + f.Caption
	mean := func(curve, point int) float64 { h, _ := curves[curve].Runs[point].Last(); return h.Mean }
	last := len(covariances) - 1
	f.Claims = append(f.Claims,
		plot.PaperB.Claim("Theorem 5.1. A learning rate that grows with h holds the gap down under large noise.", plot.Judge(mean(1, last) < mean(0, last)/2, mean(2, last) < mean(0, last)/2),
			"The test is whether at s = %v it at least halves the mean of h. That is %s for η = 1, %s for 1 + h³ and %s for 1 + h⁴.",
			covariances[last], chart.Number(mean(0, last)), chart.Number(mean(1, last)), chart.Number(mean(2, last))),
		plot.Project.Claim("The bare rate h³ meets Theorem 5.1, but stalls near the optimum.", plot.Judge(mean(3, 0) > 10*mean(1, 0)),
			"The test is whether at s = 0.01 its mean of h is over ten times that of 1 + h³. They are %s and %s.",
			chart.Number(mean(3, 0)), chart.Number(mean(1, 0))),
		beyondClaim(curves))
	return f, nil
}

// beyondClaim tests that nothing diverges past d₁.
func beyondClaim(curves []noiseplot.GainCurve) plot.Claim {
	var settled []bool
	farthest := 0.0
	for _, c := range curves {
		for j, r := range c.Runs {
			if _, lost := r.Last(); r.Verdict.Class == stability.ScNSS && r.Covariance > r.Verdict.D1 {
				settled, farthest = append(settled, lost == 0 && r.MeanScore(c.Laws[j].Mean) <= noiseplot.Agreement), max(farthest, r.Covariance/r.Verdict.D1)
			}
		}
	}
	return plot.Project.Claim("The certificate's end d₁ is no threshold of instability here.", plot.Judge(settled...),
		"The test is whether past d₁ no path is lost, and the mean matches a finite exact one. That holds in %d of %d runs, up to s = %s·d₁.",
		plot.Count(settled), len(settled), chart.Number(farthest))
}

const breastCancer = "The Breast Cancer Wisconsin (Diagnostic) data of Wolberg, Street and Mangasarian (CC BY 4.0), standardized, with an intercept"

func logisticFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	var studies []noiseplot.NoiseStudy
	for _, features := range []int{1, 10} {
		loss, err := examples.Logistic(ctx, features)
		if err != nil {
			return nil, err
		}
		for _, d := range []stability.Dynamics{{}, {Damping: 0.5}} {
			s := noiseplot.NoiseStudy{Objective: loss, Dynamics: d, Covariance: 0.01, Settings: o.ensemble(100)}
			kind := map[bool]string{false: "overdamped", true: "damping c = 0.5"}[d.Underdamped()]
			if s.Title = "ten features, " + kind; features == 1 {
				s.Title, s.Start, s.Settings.Time = "one feature, "+kind, []float64{0, 0}, 200
			}
			studies = append(studies, s)
		}
	}
	f, err := noiseplot.NoiseBands(ctx, studies...)
	if err == nil {
		f.Caption = breastCancer + ": the mean radius alone, from zero, and the first ten features, from the optimum, with η = 1. " + f.Caption
	}
	return f, err
}

func logisticGainFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	loss, err := examples.Logistic(ctx, 1)
	if err != nil {
		return nil, err
	}
	study := noiseplot.NoiseStudy{Objective: loss, Covariances: pick(o, []float64{1e-4, 1e-3, 0.01, 0.1}, []float64{1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1}), Settings: o.ensemble(0)}
	study.Settings.Paths = pick(o, 400, 500)
	damped := study
	damped.Dynamics = stability.Dynamics{Rate: comparison.Constant(2), Damping: 0.5}
	curves, err := noiseplot.RunGains(ctx, []noiseplot.NoiseStudy{study, damped})
	if err != nil {
		return nil, err
	}
	f := noiseplot.DrawGains(curves)
	f.Caption = breastCancer + ": the mean radius alone. " + f.Caption
	f.Claims = append(f.Claims, beyondClaim(curves))
	return f, nil
}
