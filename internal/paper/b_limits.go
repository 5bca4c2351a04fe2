package paper

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/noiseplot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

// This file has the experiments in which noise really does win.

// atCovariances repeats a study at each covariance.
func atCovariances(s noiseplot.NoiseStudy, covariances ...float64) (studies []noiseplot.NoiseStudy) {
	for _, s.Covariance = range covariances {
		studies = append(studies, s)
	}
	return studies
}

// covarianceLines draws one quantity of each run over time.
func covarianceLines(runs []noiseplot.Run, quantity func(noiseplot.Run) []float64) (lines []chart.Line) {
	for i, r := range runs {
		lines = append(lines, chart.Line{Label: "s = " + chart.Number(r.Covariance), X: r.Times, Y: quantity(r), Color: chart.Ramp(i, len(runs))})
	}
	return lines
}

func quantileTable(runs []noiseplot.Run) plot.Table {
	t := plot.Table{Columns: []string{"covariance", "time", "q05", "median", "q95", "paths_lost"}}
	for _, r := range runs {
		for k, time := range r.Times {
			t.Add(r.Covariance, time, r.Quantiles[0][k], r.Quantiles[1][k], r.Quantiles[2][k], r.Lost[k])
		}
	}
	return t
}

// lawPanel draws exact laws against the covariance, with the ends of the runs that have one.
func lawPanel(covariances []float64, laws []noiseplot.ExactLaw, runs []noiseplot.Run) chart.Panel {
	band := chart.Band{Label: "exact 5–95%", X: covariances, Color: chart.Gray}
	median := chart.Line{Label: "exact median", X: covariances, Color: noiseplot.ExactColor, Dash: chart.Dotted}
	mean := noiseplot.ExactMeanLine(covariances, nil)
	for _, law := range laws {
		band.Low, band.High = append(band.Low, law.Quantile(noiseplot.BandRisk)), append(band.High, law.Quantile(1-noiseplot.BandRisk))
		median.Y, mean.Y = append(median.Y, law.Quantile(0.5)), append(mean.Y, law.Mean)
	}
	dots := chart.Line{Label: "simulated 5%, 50%, 95%", Color: noiseplot.SampleColor, Marker: chart.Circle, Dash: chart.NoLine}
	for _, r := range runs {
		for _, p := range noiseplot.BandQuantiles() {
			dots.X, dots.Y = append(dots.X, r.Covariance), append(dots.Y, r.Final(p))
		}
	}
	return chart.Panel{
		X: chart.Axis{Label: "noise covariance s"}, Y: chart.Axis{Label: "long-run gap h", Log: true, Min: 1e-4, Max: 1e6},
		Bands: []chart.Band{band}, Lines: []chart.Line{median, mean, dots},
	}
}

func limitRules(meanEnds, lawEnds float64) []chart.Rule {
	return []chart.Rule{
		{Label: "the mean ends", At: meanEnds, Vertical: true, Color: chart.Orange, Dash: chart.DashDot},
		{Label: "the law ends", At: lawEnds, Vertical: true, Color: noiseplot.BoundColor},
	}
}

func thresholdFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	const n, meanEnds, lawEnds = 4, 2.0 / 4, 2.0 / (4 - 2)
	sphere, err := diagonalQuadratic(slices.Repeat([]float64{1}, n)...)
	if err != nil {
		return nil, err
	}
	// |z|²/(1 + |z|²) is Beta(n/2, 1 + 1/s − n/2). Its complement keeps the digits of a heavy tail.
	law := func(s float64) noiseplot.ExactLaw {
		mean := math.Inf(1)
		if s < meanEnds {
			mean = n * s / (2 * (2 - n*s))
		}
		return noiseplot.ExactLaw{Mean: mean, Quantile: func(p float64) float64 { return (1/mathext.InvRegIncBeta(1+1/s-n/2, n/2, 1-p) - 1) / 2 }}
	}
	noise := stability.Dynamics{NoiseGain: comparison.Powers{{Coefficient: 2 * n, Shift: 0.5, Power: 1}}}
	runs, err := noiseplot.RunStudies(ctx, atCovariances(noiseplot.NoiseStudy{Objective: sphere, Dynamics: noise, Settings: o.ensemble(40)}, 0.2, 0.4, 0.7, 1.3))
	if err != nil {
		return nil, err
	}
	settled, wild, v := runs[:3], runs[3], runs[0].Verdict
	f := &plot.Figure{Table: quantileTable(runs), Caption: fmt.Sprintf(
		"dz = −z dt + √(s(1 + |z|²)) dB in %d variables, with h = |z|²/2. It is %s. The mean of h is finite for s < %v, and a stationary law exists for s < %v. %s",
		n, noiseplot.ClassText(v), meanEnds, lawEnds, noiseplot.Sampled(runs))}
	plot.AddPanel(f, "over time", chart.Panel{
		X: chart.Axis{Label: "time t"}, Y: chart.Axis{Label: "median of h", Log: true},
		Lines: covarianceLines(runs, func(r noiseplot.Run) []float64 { return r.Quantile(0.5) }),
	})
	covariances := floats.Span(make([]float64, 96), 0.01, 0.96)
	laws := make([]noiseplot.ExactLaw, len(covariances))
	for i, s := range covariances {
		laws[i] = law(s)
	}
	panel := lawPanel(covariances, laws, settled)
	panel.X.Max, panel.Y.Min, panel.Rules = 1.05, 1e-3, append(noiseplot.CertificateEnd(v), limitRules(meanEnds, lawEnds)...)
	plot.AddPanel(f, "in the long run", panel)

	var scores []float64
	for _, r := range settled {
		scores = append(scores, r.LawScores(law(r.Covariance))...)
	}
	f.Claims = []plot.Claim{
		noiseplot.AgreementClaim("Below s = 1 the paths settle to the exact law, even past d₁.", noiseplot.LawTest, scores),
		growthClaim("Small-covariance NSS is weaker than NSS: above s = 1 the paths leave for ever.", wild, 1000),
	}
	return f, nil
}

// growthClaim tests that the band's upper edge grows by a factor over the last nine tenths of a run.
func growthClaim(statement string, r noiseplot.Run, factor float64) plot.Claim {
	edge, early, last := r.Quantile(1-noiseplot.BandRisk), len(r.Times)/10, len(r.Times)-1
	return plot.PaperB.Claim(statement, plot.Judge(edge[last] > factor*edge[early]),
		"The test is whether at s = %s, the 95%% quantile of h grows more than %v-fold after the first tenth of the run. It is %s at t = %s, and %s at t = %s.",
		chart.Number(r.Covariance), factor, chart.Number(edge[early]), chart.Number(r.Times[early]), chart.Number(edge[last]), chart.Number(r.Times[last]))
}

func integralFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	slope := func(z float64) float64 { return 2 * z / ((1 + z*z) * (1 + math.Log1p(z*z))) }
	flat, err := objective.NewFunction(ctx, objective.Definition{
		Value:    func(z []float64) float64 { return math.Log1p(math.Log1p(z[0] * z[0])) },
		Gradient: func(grad, z []float64) { grad[0] = slope(z[0]) },
		Start:    []float64{0},
		Shape: objective.Shape{
			// This is |J′| itself, written in h.
			PL: comparison.PositiveDefinite(func(h float64) float64 {
				g := math.Expm1(h)
				return 2 * math.Exp(-g/2-h) * math.Sqrt(-math.Expm1(-g))
			}),
			Curvature: comparison.Constant(2),
		},
	})
	if err != nil {
		return nil, err
	}
	constant := noiseplot.NoiseStudy{Objective: flat, Title: "constant noise", Covariance: 1, Start: []float64{1}, Settings: o.ensemble(1000)}
	fading := constant
	fading.Title, fading.Schedule, fading.Settings.Time = "s(t) = exp(−t/2)", func(t float64) float64 { return math.Exp(-t / 2) }, 20
	runs, err := noiseplot.RunStudies(ctx, []noiseplot.NoiseStudy{constant, fading})
	if err != nil {
		return nil, err
	}
	f, err := noiseplot.DrawBands(ctx, runs)
	if err != nil {
		return nil, err
	}
	f.Caption = "J = log(1 + log(1 + z²)), whose gradient fades, so that no constant noise has a stationary law. " + f.Caption
	f.Picture.Columns, f.Picture.PanelWidth, f.Picture.PanelHeight = 3, 165, 150
	f.Picture.Panels[0].Y.Log = false // h grows only like log log |z|.
	distance := func(p float64) (z []float64) {
		for _, h := range runs[0].Quantile(p)[1:] {
			z = append(z, math.Sqrt(math.Expm1(math.Expm1(h))))
		}
		return z
	}
	times := runs[0].Times[1:]
	plot.AddPanel(f, "constant noise: distance", chart.Panel{
		X: chart.Axis{Label: "time t", Log: true}, Y: chart.Axis{Label: "distance |z|", Log: true},
		Bands: []chart.Band{{Label: noiseplot.BandLabel, X: times, Low: distance(noiseplot.BandRisk), High: distance(1 - noiseplot.BandRisk), Color: noiseplot.SampleColor}},
		Lines: []chart.Line{{Label: "median", X: times, Y: distance(0.5), Color: noiseplot.SampleColor}},
	})
	start, end := runs[1].H[0].Mean, runs[1].Final(0.5)
	f.Claims = append(f.Claims,
		growthClaim("Integral NSS is weaker than scNSS: under constant noise the paths drift away.", runs[0], 1.05),
		plot.PaperB.Claim("Theorem 4.1. Under noise of finite energy they return to the optimum.", plot.Judge(end < start/1000),
			"The test is whether the median of h falls a thousandfold. It goes from %s to %s.", chart.Number(start), chart.Number(end)))
	return f, nil
}

func lqrFailureFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	const meanEnds, lawEnds = 1, 2
	integrator, err := examples.LQR(ctx, "scalar")
	if err != nil {
		return nil, err
	}
	study := noiseplot.NoiseStudy{Objective: integrator, Dynamics: stability.Dynamics{Rate: comparison.Powers{{Coefficient: 1, Shift: 1, Power: -1}}}, Settings: o.ensemble(50)}
	runs, err := noiseplot.RunStudies(ctx, atCovariances(study, 0.25, 0.5, 1.5, 2.5, 4))
	if err != nil {
		return nil, err
	}
	covariances := floats.Span(make([]float64, 34), 0.05, 1.7)
	laws, err := noiseplot.ExactLaws(ctx, integrator, study.Dynamics, append(covariances, 0.25, 0.5)...)
	if err != nil {
		return nil, err
	}
	f := &plot.Figure{Table: quantileTable(runs), Caption: "Policy gradient on dx/dt = u, with Q = R = 1 and η = 1/(1 + h), which Theorem 5.1 does not cover. " +
		"The mean of h is finite only for s < 1. For s > 2 the gain K reaches 0, where the feedback stops stabilizing, and the path is lost. " +
		"A path that comes closer to 0 than the simulator resolves counts as lost too. " + noiseplot.Sampled(runs)}
	lostShare := func(r noiseplot.Run) []float64 {
		shares := make([]float64, len(r.Lost))
		for k, lost := range r.Lost {
			shares[k] = float64(lost) / float64(r.Paths)
		}
		return shares
	}
	plot.AddPanel(f, "over time", chart.Panel{X: chart.Axis{Label: "time t"}, Y: chart.Axis{Label: "share of paths lost"}, Lines: covarianceLines(runs[2:], lostShare)})
	panel := lawPanel(covariances, laws[:len(covariances)], runs[:2])
	panel.X.Max, panel.Y.Min, panel.Rules = 2.1, 1e-5, limitRules(meanEnds, lawEnds)
	plot.AddPanel(f, "in the long run", panel)

	var lost []float64
	for _, r := range runs {
		lost = append(lost, lostShare(r)[len(r.Lost)-1])
	}
	f.Claims = []plot.Claim{
		noiseplot.AgreementClaim("Under small noise the paths settle to the exact law.", noiseplot.LawTest,
			slices.Concat(runs[0].LawScores(laws[len(covariances)]), runs[1].LawScores(laws[len(covariances)+1]))),
		plot.PaperB.Claim("The learning rate matters (Section 5.1): with one that fades, noise above s = 2 destroys stability.", plot.Judge(slices.Max(lost[:3]) < 0.05, slices.Min(lost[3:]) > 0.5),
			"The test is whether by t = 50, under 5%% of the paths are lost below s = 2, and over half above. At s = 0.25, 0.5, 1.5, 2.5 and 4 the shares are %s.", plot.Numbers(lost...)),
	}
	return f, nil
}
