package rateplot

import (
	"fmt"
	"slices"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/result"
)

// BoundsPlot is described in pkg/figures.
func BoundsPlot(g *certify.Grid) (*plot.Figure, error) {
	grids := []*certify.Grid{g}
	if err := checkGrids(grids); err != nil {
		return nil, err
	}
	found := "under a periodic perturbation, or the exact gap with a fixed Jacobian if that is lower."
	if g.Points[0].Model.Uncertainty == "" {
		found = "on a quadratic or a spiral."
	}
	f := sweepFigure("bounds", "The proved gap and its ceiling",
		"The true worst-case gap lies between the proved gap and the ceiling. The ceiling is the gap of the slowest run found "+found, grids)
	f.Picture.Title = sweepTitle(g)
	f.Table.Columns = append(f.Table.Columns, string(Ceiling))
	for i, p := range g.Points {
		f.Table.Rows[i] = append(f.Table.Rows[i], result.Cell{Number: p.Ceiling})
	}
	if isMap(g) {
		addMaps(f, grids, Gap)
		f.Picture.Panels[0].Title = "proved: the gap is at least this"
		caption, bar := f.Caption, f.Picture.ColorBar
		addMaps(f, grids, Ceiling)
		f.Picture.Panels[1].Title = plot.Letter(1, "witnessed: the gap is at most this")
		f.Caption, f.Picture.ColorBar, f.Picture.ShareX, f.Picture.ShareY = caption, bar, false, false
	}
	for along := range g.Axes {
		if isMap(g) || along == longAxis(g) {
			plot.AddPanel(f, "both bounds", boundsPanel(g, along))
		}
	}
	f.Claims = []plot.Claim{boundsClaim(g)}
	return f, nil
}

// boundsPanel draws both bounds along an axis, at up to two values of the other one.
func boundsPanel(g *certify.Grid, along int) chart.Panel {
	x := newRuler(g.Axes[along])
	panel := chart.Panel{X: x.Axis, Y: Gap.axis(g.Tuned)}
	others := []int{0}
	if len(g.Axes) == 2 {
		order := ascending(g.Axes[1-along])
		others = slices.Compact([]int{order[0], order[len(order)*3/4]})
	}
	for rank, other := range others {
		proved, ceiling := curve(g, along, other, Gap, x), curve(g, along, other, Ceiling, x)
		proved.Color, ceiling.Color = chart.Series(rank), chart.Series(rank)
		ceiling.Dash, ceiling.Marker, ceiling.Masks = chart.Dashed, chart.NoMarker, nil
		proved.Label, ceiling.Label = "proved", "ceiling"
		if len(g.Axes) == 2 {
			across := g.Axes[1-along]
			proved.Label, ceiling.Label = setting(across.Parameter, across.Values[other]), ""
		}
		panel.Lines = append(panel.Lines, ceiling, proved)
	}
	if len(g.Axes) == 2 {
		panel.Notes = []chart.Note{{Text: "solid: proved\ndashed: ceiling", X: 0.03, Y: 0.03, Relative: true, Side: chart.AboveRight, Backed: true}}
	}
	return panel
}

func boundsClaim(g *certify.Grid) plot.Claim {
	var ordered []bool
	var ratios []float64
	for _, p := range g.Points {
		if p.Converges() {
			ordered, ratios = append(ordered, p.Gap <= p.Ceiling), append(ratios, p.Gap/p.Ceiling)
		}
	}
	claim := plot.Project.Claim("No run is slower than its certificate allows.", plot.Judge(ordered...),
		"No point has a rate.")
	if slices.Sort(ratios); len(ratios) > 0 {
		claim.Evidence = fmt.Sprintf("The proved gap is below the ceiling at %d of the %d points with a rate. It is %.0f%% of the ceiling at the median, and %.0f%% at the least.",
			plot.Count(ordered), len(ratios), 100*ratios[len(ratios)/2], 100*ratios[0])
	}
	return claim
}
