package rateplot

import (
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// FrontPlot is described in pkg/figures.
func FrontPlot(front *certify.Front) (*plot.Figure, error) {
	empty := func(c *certify.Choice) bool { return c == nil || c.Result == nil }
	if front == nil || len(front.Choices) == 0 || slices.ContainsFunc(front.Choices, empty) || front.Choices[0].Risk == nil {
		return nil, fault.Input("there is no front to plot, because no setting has both a rate and a risk")
	}
	m := front.Choices[0].Model
	f := &plot.Figure{
		Source: m.Source, Name: "design", Title: "Rate against steady-state risk",
		Caption: fmt.Sprintf("Each point is the best gap found under a cap on the risk, over the learning rate, the momentum and, for the design, the look-ahead. "+
			"The rightmost point of each curve has no cap. Loss: %s. Sampling: %s.", m.Loss, m.Batches),
		Table: plot.Table{Columns: []string{"family", "max_risk", "status", "risk", "gap", "optimizer", "lr", "momentum", "lookahead"}},
	}
	for _, caveat := range m.Caveats {
		f.Caption += fmt.Sprintf(" %s: %s.", plot.Capital(caveat.Name), caveat.Text)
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
	if slices.ContainsFunc(front.Choices, func(c *certify.Choice) bool { return c.Status == certify.Estimated }) {
		f.Picture.Footnote = "The rates are estimated, not proved."
	}
	f.Picture.Panels = []chart.Panel{{X: chart.Axis{Label: "steady-state risk", Log: true}, Y: Gap.axis(true), Lines: lines}}
	f.Claims = []plot.Claim{plot.Project.Claim("A free look-ahead is faster than tuned heavy ball and Nesterov at the same risk.", plot.Judge(plot.Count(ahead) == len(ahead) && lead > 1.01),
		"Its gap is up to %.3g times the better of theirs, and no lower under %d of the %d caps.", lead, plot.Count(ahead), len(ahead))}
	return f, nil
}
