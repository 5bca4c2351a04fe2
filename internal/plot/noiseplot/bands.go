package noiseplot

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// NoiseBands is described in pkg/figures.
func NoiseBands(ctx context.Context, studies ...NoiseStudy) (*plot.Figure, error) {
	runs, err := RunStudies(ctx, studies)
	if err != nil {
		return nil, err
	}
	return DrawBands(ctx, runs)
}

// DrawBands draws each run's quantiles of h over time, beside its bounds and any exact law.
func DrawBands(ctx context.Context, runs []Run) (*plot.Figure, error) {
	f := &plot.Figure{
		Name: "noise-bands", Title: "Quantiles of the gap under noise", Source: sharedSource(runs),
		Table: plot.Table{Columns: []string{"panel", "time", "mean_h", "mean_h_stderr", "q05", "median", "q95", "q95_bound", "paths_lost"}},
	}
	var (
		tails, longRun boundTally
		scores         []float64
		parts          []string
	)
	for i, r := range runs {
		bound, err := r.upperBound()
		if err != nil {
			return nil, err
		}
		panel := r.bandPanel(bound)
		low, median, high := r.Quantiles[0], r.Quantiles[1], r.Quantiles[2]
		for k, t := range r.Times {
			f.Table.Add(i+1, t, r.H[k].Mean, r.H[k].StdErr, low[k], median[k], high[k], bound[k], r.Lost[k])
			if k > 0 {
				tails.add(simulate.Estimate{Mean: high[k]}, bound[k])
			}
		}
		last, _ := r.Last()
		longRun.add(last, r.Verdict.Bounds.LongRunGap)
		laws, err := r.laws(ctx, r.Covariance)
		if err != nil {
			return nil, err
		}
		if laws != nil && valid.Finite(laws[0].Quantile(0.5)) {
			panel.Lines = append(panel.Lines, lawMarks(laws[0], r.Settings.Time)...)
			scores = append(scores, r.LawScores(laws[0])...)
		}
		plot.AddPanel(f, r.Title, panel)
		size := map[bool]string{false: "s = ", true: "s(t) ≤ "}[r.Schedule != nil] + chart.Number(r.Covariance)
		parts = append(parts, plot.Letter(i, fmt.Sprintf("%s; %s: %s", DynamicsLabel(r.Dynamics), size, ClassText(r.Verdict))))
	}
	f.Caption = "The gap h = J − J* over time, under noise of covariance s·I. " + strings.Join(parts, ". ") + ". " + longRun.source() + Sampled(runs)
	f.Claims = slices.Concat(
		tails.claims("At each time, 95% of the paths are below the proved bound, which replaces eq. 36."),
		longRun.claims("By the end, the mean of h is below the bound on its long-run value."),
	)
	if len(scores) > 0 {
		f.Claims = append(f.Claims, AgreementClaim("By the end, the paths follow the exact stationary law.", LawTest, scores))
	}
	return f, nil
}

// LawTest is the evidence for a claim that the paths agree with an exact law.
const LawTest = "5%, 50% and 95% of the paths end below the exact quantiles"

// laws returns the study's exact stationary laws, if they are known.
func (s NoiseStudy) laws(ctx context.Context, covariances ...float64) ([]ExactLaw, error) {
	if s.Schedule != nil {
		return nil, nil
	}
	return ExactLaws(ctx, s.Objective, s.Dynamics, covariances...)
}

// ClassText names the class of Lyapunov function, with its theorem.
func ClassText(v *stability.Verdict) string {
	switch v.Class {
	case stability.NoCertificate:
		return "no certificate from " + v.Theorem
	case stability.ScNSS:
		return fmt.Sprintf("an scNSS Lyapunov function by %s, with d₁ = %s", v.Theorem, plot.Numbers(v.D1))
	}
	return fmt.Sprintf("an %s Lyapunov function by %s", v.Class, v.Theorem)
}

// upperBound bounds the band's upper edge at each time, by the better of the
// fixed-time bound and the bound on the path's peak so far.
func (r Run) upperBound() ([]float64, error) {
	l, err := stability.NewLyapunov(r.Objective, r.Dynamics)
	if err != nil {
		return nil, err
	}
	b, tail := r.Verdict.Bounds, l.Tail(r.Covariance)
	bound, exposure := make([]float64, len(r.Times)), 0.0
	for k, t := range r.Times {
		switch {
		case r.Schedule == nil:
			exposure = t
		case k > 0: // Each γ here is convex, so a share of s gives at most that share of γ(s).
			exposure += quad.Fixed(r.Schedule, r.Times[k-1], t, 16, nil, 0)
		}
		bound[k] = min(tail.Quantile(BandRisk, b.StartGap, t), l.GapAt(stability.Peak(b.StartValue, b.Gamma*exposure, BandRisk)))
	}
	return bound, nil
}

// bandPanel draws the ensemble with its bounds. A bound far above the data is
// written down instead, so that it does not flatten the band.
func (r Run) bandPanel(bound []float64) chart.Panel {
	const farAbove = 2000
	panel := chart.Panel{
		X: chart.Axis{Label: "time t", Max: r.Settings.Time}, Y: chart.Axis{Label: "gap h = J − J*", Log: true},
		Bands: []chart.Band{{Label: BandLabel, X: r.Times, Low: r.Quantiles[0], High: r.Quantiles[2], Color: SampleColor}},
		Lines: []chart.Line{
			{Label: "median", X: r.Times, Y: r.Quantiles[1], Color: SampleColor},
			{Label: "mean", X: r.Times, Y: r.means(), Color: meanColor},
		},
	}
	if r.Verdict.Bounds.StartGap == 0 { // A log axis has no place for the first point.
		for i := range panel.Lines {
			line := &panel.Lines[i]
			line.X, line.Y = line.X[1:], line.Y[1:]
		}
		band := &panel.Bands[0]
		band.X, band.Low, band.High = band.X[1:], band.Low[1:], band.High[1:]
	}
	switch last := bound[len(bound)-1]; {
	case last < farAbove*slices.Max(r.Quantiles[2]):
		panel.Lines = append(panel.Lines, chart.Line{Label: "bound on 95% of paths", X: r.Times, Y: bound, Color: BoundColor})
	case valid.Finite(last):
		panel.Notes = []chart.Note{{Text: "95% bound at the end: " + chart.Number(last), X: 0.98, Y: 0.02, Relative: true, Side: chart.AboveLeft, Color: BoundColor, Backed: true}}
	}
	if mean := r.Verdict.Bounds.LongRunGap; valid.Finite(mean) {
		panel.Rules = []chart.Rule{{Label: "bound on the long-run mean", At: mean, Color: BoundColor, Dash: chart.Dashed}}
	}
	return panel
}

// lawMarks draws a stationary law over the second half of a run.
func lawMarks(law ExactLaw, time float64) []chart.Line {
	quantiles := chart.Line{Label: "exact stationary quantiles", Color: ExactColor, Dash: chart.Dotted, Width: 1.1}
	for _, p := range BandQuantiles() {
		q := law.Quantile(p)
		quantiles.X, quantiles.Y = append(quantiles.X, time/2, time, time), append(quantiles.Y, q, q, math.NaN())
	}
	return []chart.Line{quantiles, ExactMeanLine([]float64{time / 2, time}, []float64{law.Mean, law.Mean})}
}

// ExactMeanLine draws a mean that is known exactly.
func ExactMeanLine(x, y []float64) chart.Line {
	return chart.Line{Label: "exact mean", X: x, Y: y, Color: ExactColor, Dash: chart.Dashed, Width: 1}
}
