package paper

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/noiseplot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/stability"
)

// errataFigure takes dz = −z/(1 + z²) dt + √s dB and V = z², for which
// ℒV = −2V/(1 + V) + s exactly, and 1/(1 + V) is Beta(1/s − 1/2, 1/2) in the long run.
func errataFigure(context.Context, Options) (*plot.Figure, error) {
	const c, epsilon, meanEnds = 1.2, 0.1, 2.0 / 3
	q := stability.Inequality{Alpha: comparison.Saturating(0.5, 0.5), Gamma: comparison.Power(1, 1)}
	above := func(level, s float64) float64 { return mathext.RegIncBeta(1/s-0.5, 0.5, 1/(1+level)) }
	f := &plot.Figure{
		Caption: fmt.Sprintf("dz = −z/(1 + z²) dt + √s dB from z = 0, with V = z², c = %v and ε = %v. V is an scNSS-Lyapunov function, and every s shown is below d₁ = %s. "+
			"The exact curves are those of the stationary law; nothing is simulated.", c, epsilon, plot.Numbers(q.D1(c))),
		Table: plot.Table{Columns: []string{"covariance", "exact_mean_v", "eq35_claim", "exact_tail", "eq36_claim", "exact_outside_d", "outside_bound"}},
	}
	covariances := floats.Span(make([]float64, 164), 0.01, 1.64)
	columns := make([][]float64, 6)
	for _, s := range covariances {
		level, mean := q.Level(s, c), math.Inf(1)
		if s < meanEnds {
			mean = s / (2 - 3*s)
		}
		row := []any{s}
		for j, value := range []float64{mean, level, above(2*level/epsilon, s), epsilon / 2, above(level, s), q.TimeAbove(level, s, 0, math.Inf(1))} {
			columns[j], row = append(columns[j], value), append(row, value)
		}
		f.Table.Add(row...)
	}
	f.Picture = chart.Picture{Columns: 3, PanelWidth: 165, PanelHeight: 150}
	for i, p := range []struct {
		source           plot.Source
		title, statement string
		y                chart.Axis
	}{
		{plot.PaperB, "eq. 35", "Eq. 35. The mean of V is at most the level of D.", chart.Axis{Label: "mean of V", Log: true}},
		{plot.PaperB, "eqs. 36 and 38", "Eqs. 36 and 38. V exceeds 2/ε times the level of D with probability at most ε/2.", chart.Axis{Label: "P(V > 2·level/ε)"}},
		{plot.Project, "what does hold", "In place of eqs. 35, 36 and 38: the long-run share of time outside D is at most 1/c.", chart.Axis{Label: "share of time outside D", Max: 1}},
	} {
		exact, bound := columns[2*i], chart.Line{Label: "the paper's claim", X: covariances, Y: columns[2*i+1], Color: chart.Purple, Dash: chart.Dashed}
		if i == 2 {
			bound.Label, bound.Color, bound.Dash = "proved bound", noiseplot.BoundColor, chart.Solid
		}
		plot.AddPanel(f, p.title, chart.Panel{X: chart.Axis{Label: "noise covariance s"}, Y: p.y, Lines: []chart.Line{{Label: "exact", X: covariances, Y: exact, Color: noiseplot.ExactColor}, bound}})
		ratios := floats.DivTo(make([]float64, len(exact)), exact, bound.Y)
		broken, worst := floats.Count(func(ratio float64) bool { return ratio > 1 }, ratios), floats.MaxIdx(ratios)
		f.Claims = append(f.Claims, p.source.Claim(p.statement, plot.Judge(broken == 0),
			"The exact value exceeds the bound at %d of the %d covariances. At worst, at s = %s, it is %s and the bound is %s.",
			broken, len(covariances), chart.Number(covariances[worst]), chart.Number(exact[worst]), chart.Number(bound.Y[worst])))
	}
	f.Picture.Panels[0].Rules = []chart.Rule{{At: meanEnds, Vertical: true, Dash: chart.Dotted}}
	f.Picture.Panels[0].Notes = []chart.Note{{Text: "the exact mean\nis infinite here", X: 0.97, Y: 0.03, Relative: true, Side: chart.AboveLeft, Backed: true}}
	return f, nil
}
