package figures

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
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/stability"
)

// GainCurves simulates each study at each of its Covariances, and draws where h
// ends up against the size of the noise, with the bound on its mean and, where
// known, the exact law.
func GainCurves(ctx context.Context, studies ...NoiseStudy) (*Figure, error) {
	curves, err := runGains(ctx, studies)
	if err != nil {
		return nil, err
	}
	return drawGains(curves), nil
}

// gainCurve is a study at several covariances.
type gainCurve struct {
	runs []noiseRun
	laws []exactLaw // One for each run, or nil.
}

func runGains(ctx context.Context, studies []NoiseStudy) ([]gainCurve, error) {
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
	runs, err := runStudies(ctx, points)
	if err != nil {
		return nil, err
	}
	curves := make([]gainCurve, len(studies))
	for i, axis := range axes {
		curves[i].runs, runs = runs[:len(axis)], runs[len(axis):]
		if curves[i].laws, err = studies[i].laws(ctx, axis...); err != nil {
			return nil, err
		}
	}
	return curves, nil
}

func drawGains(curves []gainCurve) *Figure {
	f := &Figure{
		Name: "gain-curves", Title: "The gap against the size of the noise",
		Table: Table{Columns: []string{
			"panel", "covariance", "time", "mean_h", "mean_h_stderr", "q05", "median", "q95",
			"exact_mean", "exact_q05", "exact_median", "exact_q95", "mean_bound", "paths_lost",
		}},
		Picture: chart.Picture{ShareY: true},
	}
	var (
		bounds boundTally
		scores []float64
		parts  []string
		all    []noiseRun
	)
	for i, c := range curves {
		var points Table
		for j, r := range c.runs {
			h, lost := r.Last()
			law := exactLaw{math.NaN(), func(float64) float64 { return math.NaN() }}
			if c.laws != nil {
				law = c.laws[j]
			}
			if valid.Finite(law.mean) {
				scores = append(scores, r.meanScore(law.mean), r.shareScore(law.quantile(0.5), 0.5))
			}
			bounds.add(h, r.verdict.Bounds.LongRunGap)
			points.Add(i+1, r.Covariance, r.Settings.Time, h.Mean, h.StdErr, r.final(bandRisk), r.final(0.5), r.final(1-bandRisk),
				law.mean, law.quantile(bandRisk), law.quantile(0.5), law.quantile(1-bandRisk), r.verdict.Bounds.LongRunGap, lost)
		}
		points.Columns, f.Table.Rows, all = f.Table.Columns, append(f.Table.Rows, points.Rows...), append(all, c.runs...)
		first := c.runs[0]
		f.addPanel(first.Title, gainPanel(points, first.verdict))
		parts = append(parts, letter(i, first.verdict.Dynamics)+": "+classText(first.verdict))
	}
	f.Caption = "The gap h = J − J* at the end of a long run, under constant noise of covariance s·I. " + strings.Join(parts, ". ") + ". " + sampled(all)
	f.Claims = bounds.claims("The mean of h is below the bound on its long-run value.")
	if len(scores) > 0 {
		f.Claims = append(f.Claims, agreementClaim("The simulations follow the exact stationary law.", "the mean and the share of paths below the exact median agree with it", scores))
	}
	return f
}

// gainPanel draws one curve's rows of the table.
func gainPanel(points Table, v *stability.Verdict) chart.Panel {
	column := func(name string) []float64 {
		values, _ := points.Numbers(name) // The column is the table's own.
		return values
	}
	s := column("covariance")
	panel := chart.Panel{
		X: covarianceAxis(), Y: chart.Axis{Label: "long-run gap h", Log: true},
		Bands: []chart.Band{{Label: bandLabel, X: s, Low: column("q05"), High: column("q95"), Color: sampleColor}},
	}
	gap := []float64{math.NaN()}
	for _, line := range []chart.Line{
		{
			Label: "exact stationary quantiles", Color: exactColor, Dash: chart.Dotted, Width: 1.1,
			X: slices.Concat(s, gap, s, gap, s), Y: slices.Concat(column("exact_q05"), gap, column("exact_median"), gap, column("exact_q95")),
		},
		exactMeanLine(s, column("exact_mean")),
		{Label: "median", X: s, Y: column("median"), Color: sampleColor, Marker: chart.Square, Dash: chart.NoLine},
		{Label: "mean", X: s, Y: column("mean_h"), Color: meanColor, Marker: chart.Circle, Dash: chart.NoLine},
		{Label: "bound on the mean", X: s, Y: column("mean_bound"), Color: boundColor},
	} {
		if slices.ContainsFunc(line.Y, valid.Finite) {
			panel.Lines = append(panel.Lines, line)
		}
	}
	if v.D1 > s[0]/10 {
		panel.Rules = certificateEnd(v)
	} else if v.Class == stability.ScNSS {
		panel.Notes = []chart.Note{{Text: fmt.Sprintf("certificate ends at d₁ = %s", numbers(v.D1)), X: 0.98, Y: 0.02, Relative: true, Side: chart.AboveLeft, Color: chart.Gray}}
	}
	return panel
}
