package figures

import (
	"context"
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

func designFigures() []recipe {
	return []recipe{{"design", "Designing a momentum method", func(ctx context.Context, o Options) (*Figure, error) {
		loss, err := certify.PaperSpectrum().Binned(10)
		if err != nil {
			return nil, err
		}
		problem := certify.Problem{Loss: loss, Batch: 8, LabelNoise: 1}
		front, err := certify.Tradeoff(ctx, problem, certify.Settings{Backend: o.Backend, Progress: o.progress})
		if err != nil {
			return nil, err
		}
		return FrontPlot(front)
	}}}
}

// FrontPlot draws the best rate under each cap on the steady-state risk, for the
// designed method, and for heavy ball and Nesterov tuned under the same caps.
func FrontPlot(front *certify.Front) (*Figure, error) {
	if front == nil || len(front.Choices) == 0 || front.Choices[0].Risk == nil {
		return nil, fault.Input("there is no front to plot, because no setting has both a rate and a risk")
	}
	m := front.Choices[0].Model
	f := &Figure{
		Name: "design", Title: "Rate against steady-state risk",
		Caption: fmt.Sprintf("Each point is the best gap found under a cap on the risk, over the learning rate, the momentum and, for the design, the look-ahead. "+
			"The rightmost point of each curve has no cap. Loss: %s. %s, label noise %g, δ₁ = %g, δ₂ = %g.", m.Loss, m.Sampling(), m.LabelNoise, m.Delta1, m.Delta2),
		Table: Table{Columns: []string{"family", "max_risk", "status", "risk", "gap", "optimizer", "lr", "momentum", "lookahead"}},
	}
	lines := []chart.Line{
		{Label: "heavy ball", Color: chart.Series(0), Marker: chart.SeriesMarker(0)},
		{Label: "Nesterov", Color: chart.Series(1), Marker: chart.SeriesMarker(1), Dash: chart.Dashed},
		{Label: "designed", Color: chart.Series(2), Marker: chart.SeriesMarker(2)},
	}
	var ahead []bool
	lead := 1.0
	for _, c := range front.Choices {
		for i, r := range []*certify.Result{c.HeavyBall, c.Nesterov, c.Result} {
			risk, o := math.NaN(), r.Model.Optimizer
			if r.Risk != nil {
				risk = r.Risk.Value
			}
			lines[i].X, lines[i].Y = append(lines[i].X, risk), append(lines[i].Y, r.Gap)
			f.Table.Add(lines[i].Label, c.MaxRisk, r.Status, risk, r.Gap, o.Kind, o.LR, o.Momentum, o.Lookahead)
		}
		rival := max(c.HeavyBall.Gap, c.Nesterov.Gap)
		ahead, lead = append(ahead, c.Gap >= rival), max(lead, c.Gap/rival)
	}
	if front.Choices[0].Status == certify.Estimated {
		f.Picture.Footnote = "The rates are estimated, not proved."
	}
	f.Picture.Panels = []chart.Panel{{X: chart.Axis{Label: "steady-state risk", Log: true}, Y: Gap.axis(true), Lines: lines}}
	f.Claims = []Claim{{
		Statement: "A free look-ahead is faster than tuned heavy ball and Nesterov at the same risk.",
		Verdict:   judge(count(ahead) == len(ahead) && lead > 1.01),
		Evidence:  fmt.Sprintf("Its gap is up to %.3g times the better of theirs, and no lower under %d of the %d caps.", lead, count(ahead), len(ahead)),
	}}
	return f, nil
}
