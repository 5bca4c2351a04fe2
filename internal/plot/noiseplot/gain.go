package noiseplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/stability"
)

// GainCurves is described in pkg/figures.
func GainCurves(ctx context.Context, studies ...NoiseStudy) (*plot.Figure, error) {
	curves, err := RunGains(ctx, studies)
	if err != nil {
		return nil, err
	}
	return DrawGains(curves), nil
}

// GainCurve is a study at several covariances.
type GainCurve struct {
	Runs []Run
	Laws []ExactLaw // One for each run, or nil.
}

// RunGains simulates each study at a range of covariances.
func RunGains(ctx context.Context, studies []NoiseStudy) ([]GainCurve, error) {
	var points []NoiseStudy
	axes := make([][]float64, len(studies))
	for i, s := range studies {
		if axes[i] = slices.Sorted(slices.Values(s.Covariances)); len(axes[i]) == 0 {
			v, err := stability.Analyze(ctx, s.Objective, s.Dynamics, stability.Settings{Covariance: s.Covariance})
			if err != nil {
				return nil, err
			}
			base := cmp.Or(s.Covariance, v.Tolerance.Covariance, v.Settings.Covariance)
			axes[i] = floats.LogSpan(make([]float64, 7), base, 1000*base)
		}
		if !(axes[i][0] > 0) {
			return nil, fault.Input("the covariances are %v; each must be positive", s.Covariances)
		}
		s.Settings.Records = 1
		for _, s.Covariance = range axes[i] {
			s.Settings.Seed++ // Shared noise would make the points err together.
			points = append(points, s)
		}
	}
	runs, err := RunStudies(ctx, points)
	if err != nil {
		return nil, err
	}
	curves := make([]GainCurve, len(studies))
	for i, axis := range axes {
		curves[i].Runs, runs = runs[:len(axis)], runs[len(axis):]
		if curves[i].Laws, err = studies[i].laws(ctx, axis...); err != nil {
			return nil, err
		}
	}
	return curves, nil
}

// DrawGains draws the long-run gap against the covariance, with a panel for each curve.
func DrawGains(curves []GainCurve) *plot.Figure {
	var runs []Run
	for _, c := range curves {
		runs = append(runs, c.Runs...)
	}
	f := &plot.Figure{
		Name: "gain-curves", Title: "The gap against the size of the noise", Source: sharedSource(runs),
		Table: plot.Table{Columns: []string{
			"panel", "covariance", "time", "mean_h", "mean_h_stderr", "q05", "median", "q95",
			"exact_mean", "exact_q05", "exact_median", "exact_q95", "mean_bound", "paths_lost",
		}},
		Picture: chart.Picture{ShareY: true},
	}
	var (
		bounds boundTally
		scores []float64
		parts  []string
	)
	for i, c := range curves {
		var points plot.Table
		for j, r := range c.Runs {
			h, lost := r.Last()
			law := ExactLaw{math.NaN(), func(float64) float64 { return math.NaN() }}
			if c.Laws != nil {
				law = c.Laws[j]
			}
			if valid.Finite(law.Mean) {
				scores = append(scores, r.MeanScore(law.Mean), r.shareScore(law.Quantile(0.5), 0.5))
			}
			bounds.add(h, r.Verdict.Bounds.LongRunGap)
			points.Add(i+1, r.Covariance, r.Settings.Time, h.Mean, h.StdErr, r.Final(BandRisk), r.Final(0.5), r.Final(1-BandRisk),
				law.Mean, law.Quantile(BandRisk), law.Quantile(0.5), law.Quantile(1-BandRisk), r.Verdict.Bounds.LongRunGap, lost)
		}
		points.Columns, f.Table.Rows = f.Table.Columns, append(f.Table.Rows, points.Rows...)
		first := c.Runs[0]
		plot.AddPanel(f, first.Title, gainPanel(points, first.Verdict))
		parts = append(parts, plot.Letter(i, DynamicsLabel(first.Dynamics))+": "+ClassText(first.Verdict))
	}
	f.Caption = "The gap h = J − J* at the end of a long run, under constant noise of covariance s·I. " + strings.Join(parts, ". ") + ". " + bounds.source() + Sampled(runs)
	f.Claims = bounds.claims("The mean of h is below the bound on its long-run value.")
	if len(scores) > 0 {
		f.Claims = append(f.Claims, AgreementClaim("The simulations follow the exact stationary law.", "the mean and the share of paths below the exact median agree with it", scores))
	}
	return f
}

// gainPanel draws one curve's rows of the table.
func gainPanel(points plot.Table, v *stability.Verdict) chart.Panel {
	column := func(name string) []float64 {
		values, _ := points.Numbers(name) // The column is the table's own.
		return values
	}
	s := column("covariance")
	panel := chart.Panel{
		X: covarianceAxis(), Y: chart.Axis{Label: "long-run gap h", Log: true},
		Bands: []chart.Band{{Label: BandLabel, X: s, Low: column("q05"), High: column("q95"), Color: SampleColor}},
	}
	gap := []float64{math.NaN()}
	for _, line := range []chart.Line{
		{
			Label: "exact stationary quantiles", Color: ExactColor, Dash: chart.Dotted, Width: 1.1,
			X: slices.Concat(s, gap, s, gap, s), Y: slices.Concat(column("exact_q05"), gap, column("exact_median"), gap, column("exact_q95")),
		},
		ExactMeanLine(s, column("exact_mean")),
		{Label: "median", X: s, Y: column("median"), Color: SampleColor, Marker: chart.Square, Dash: chart.NoLine},
		{Label: "mean", X: s, Y: column("mean_h"), Color: meanColor, Marker: chart.Circle, Dash: chart.NoLine},
		{Label: "bound on the mean", X: s, Y: column("mean_bound"), Color: BoundColor},
	} {
		if slices.ContainsFunc(line.Y, valid.Finite) {
			panel.Lines = append(panel.Lines, line)
		}
	}
	if v.D1 > s[0]/10 {
		panel.Rules = CertificateEnd(v)
	} else if v.Class == stability.ScNSS {
		panel.Notes = []chart.Note{{Text: fmt.Sprintf("certificate ends at d₁ = %s", plot.Numbers(v.D1)), X: 0.98, Y: 0.02, Relative: true, Side: chart.AboveLeft, Color: chart.Gray}}
	}
	return panel
}
