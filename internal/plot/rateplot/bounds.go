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
	basis := basisOf(g)
	f := sweepFigure("bounds", "The "+basis+" gap and its ceiling", boundsCaption(g), grids)
	f.Picture.Title = sweepTitle(g)
	f.Table.Columns = append(f.Table.Columns, string(Ceiling))
	for i, p := range g.Points {
		f.Table.Rows[i] = append(f.Table.Rows[i], result.Cell{Number: p.Ceiling})
	}
	if isMap(g) {
		addMaps(f, grids, Gap)
		addCeilingMap(f, g)
		titles := []string{"proved: the gap is at least this", "witnessed: the gap is at most this"}
		if basis == estimated {
			titles = []string{"the estimated gap", "its ceiling"}
		}
		for i, title := range titles {
			f.Picture.Panels[i].Title = plot.Letter(i, title)
		}
		f.Picture.ShareX, f.Picture.ShareY = false, false
	}
	for along := range g.Axes {
		if isMap(g) || along == longAxis(g) {
			plot.AddPanel(f, "gap and ceiling", boundsPanel(g, along))
		}
	}
	f.Claims = []plot.Claim{boundsClaim(g)}
	return f, nil
}

// The bases of a sweep's gaps.
const proved, estimated = "proved", "estimated"

// basisOf is proved only if every rate of the sweeps is certified.
func basisOf(grids ...*certify.Grid) string {
	for _, g := range grids {
		if slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.Status == certify.Estimated }) {
			return estimated
		}
	}
	return proved
}

// boundsCaption says how the gap and the ceiling bear on the truth.
func boundsCaption(g *certify.Grid) string {
	gap := "The true worst-case gap lies between the proved gap and the ceiling."
	if basisOf(g) == estimated {
		gap = "An estimated gap is not proved, so the true one may be lower."
	}
	switch {
	case slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.StdErr > 0 }):
		return gap + " The ceiling is three standard errors above a measured gap."
	case g.Points[0].Model.Uncertainty == "":
		return gap + " The ceiling is the gap of the slowest run found on a quadratic or a spiral."
	}
	return gap + " The ceiling is the gap of the slowest run found under a periodic perturbation, or the exact gap with a fixed Jacobian if that is lower."
}

// addCeilingMap adds a heatmap of the ceiling, on the colour scale of the gaps before it.
func addCeilingMap(f *plot.Figure, g *certify.Grid) {
	bar := f.Picture.ColorBar
	addMaps(f, []*certify.Grid{g}, Ceiling)
	f.Picture.ColorBar = bar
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
		gap, ceiling := curve(g, along, other, Gap, x), curve(g, along, other, Ceiling, x)
		gap.Color, ceiling.Color = chart.Series(rank), chart.Series(rank)
		ceiling.Dash, ceiling.Marker, ceiling.Masks = chart.Dashed, chart.NoMarker, nil
		gap.Label, ceiling.Label = basisOf(g), "ceiling"
		if len(g.Axes) == 2 {
			across := g.Axes[1-along]
			gap.Label, ceiling.Label = setting(across.Parameter, across.Values[other]), ""
		}
		panel.Lines = append(panel.Lines, ceiling, gap)
	}
	if len(g.Axes) == 2 {
		panel.Notes = []chart.Note{{Text: "solid: " + basisOf(g) + "\ndashed: ceiling", X: 0.03, Y: 0.03, Relative: true, Side: chart.AboveRight, Backed: true}}
	}
	return panel
}

func boundsClaim(g *certify.Grid) plot.Claim {
	var ordered []bool
	var ratios []float64
	for _, p := range g.Points {
		if p.Status == certify.Certified {
			ordered, ratios = append(ordered, p.Gap <= p.Ceiling), append(ratios, p.Gap/p.Ceiling)
		}
	}
	claim := plot.Project.Claim("No run is slower than its certificate allows.", plot.Judge(ordered...), "No point has a certified rate.")
	if slices.Sort(ratios); len(ratios) > 0 {
		claim.Evidence = fmt.Sprintf("The proved gap is below the ceiling at %d of the %d points with a certified rate. It is %.0f%% of the ceiling at the median, and %.0f%% at the least.",
			plot.Count(ordered), len(ratios), 100*ratios[len(ratios)/2], 100*ratios[0])
	}
	return claim
}
