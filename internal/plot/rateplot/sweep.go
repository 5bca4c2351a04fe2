package rateplot

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// Quantity is what a plot of a sweep shows.
type Quantity string

// The quantities, spelt as the table's columns.
const (
	Gap        Quantity = "gap"
	Ceiling    Quantity = "ceiling"
	BestLR     Quantity = "lr"
	MaxLR      Quantity = "max_lr"
	SteadyRisk Quantity = "risk"
)

// maxCurves is the most values of a second axis that are drawn as curves, not as a heatmap.
const maxCurves = 6

func (q Quantity) axis(tuned bool) chart.Axis {
	label := map[Quantity]string{Gap: "gap 1 − ρ", Ceiling: "ceiling on the gap", BestLR: "best learning rate η", MaxLR: "largest converging η", SteadyRisk: "steady-state risk"}[q]
	if q == Gap && tuned {
		label = "best " + label
	}
	return chart.Axis{Label: label + map[Quantity]string{Gap: " (larger is faster)"}[q], Log: true}
}

// ValueAt returns the quantity at a point or, where there is no rate, NaN and the reason.
func ValueAt(q Quantity, p *certify.Point) (value float64, mask string) {
	switch {
	case q == Ceiling && p.Ceiling > 0 && p.LR > 0:
		return p.Ceiling, ""
	case !p.Converges():
		return math.NaN(), strings.ReplaceAll(string(p.Status), "-", " ")
	case q == Gap:
		return p.Gap, ""
	case q == BestLR:
		return p.LR, ""
	case q == MaxLR:
		return p.MaxLR, ""
	case p.Risk == nil:
		return 0, "no label noise"
	case math.IsInf(p.Risk.Value, 1):
		return math.NaN(), "no bound"
	}
	return p.Risk.Value, ""
}

// inGrid reports whether a sweep has the quantity.
func (q Quantity) inGrid(g *certify.Grid) bool {
	if q == SteadyRisk {
		return slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.Model.LabelNoise > 0 })
	}
	return q == Gap || q == Ceiling || g.Tuned && (q == BestLR || q == MaxLR)
}

// SweepPlot is described in pkg/figures.
func SweepPlot(grids ...*certify.Grid) (*plot.Figure, error) {
	if err := checkGrids(grids); err != nil {
		return nil, err
	}
	quantities := []Quantity{Gap}
	for _, q := range []Quantity{BestLR, SteadyRisk} {
		if !isMap(grids[0]) && !slices.ContainsFunc(grids, func(g *certify.Grid) bool { return !q.inGrid(g) }) {
			quantities = append(quantities, q)
		}
	}
	return plotSweeps(grids, quantities...), nil
}

// SweepPlotOf is described in pkg/figures.
func SweepPlotOf(q Quantity, grids ...*certify.Grid) (*plot.Figure, error) {
	if err := checkGrids(grids); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(grids, func(g *certify.Grid) bool { return !q.inGrid(g) }) {
		return nil, fault.Input("the sweep has no quantity %q; choose gap, ceiling, lr or max_lr if it is tuned, or risk if it has label noise", q)
	}
	return plotSweeps(grids, q), nil
}

func checkGrids(grids []*certify.Grid) error {
	if len(grids) == 0 || slices.Contains(grids, nil) {
		return fault.Input("there is no sweep to plot")
	}
	for i, g := range grids {
		if n := len(g.Axes); n != 1 && n != 2 {
			return fault.Input("the sweep has %d axes; a plot shows 1 or 2", n)
		}
		unsolved := slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.Result == nil })
		if want := (job{axes: g.Axes}).points(); len(g.Points) != want || want == 0 || unsolved {
			return fault.Input("sweep %d lacks results; it needs one for each of its %d points", i+1, want)
		}
		if !slices.EqualFunc(g.Axes, grids[0].Axes, func(a, b certify.Axis) bool { return a.Parameter == b.Parameter }) {
			return fault.Input("sweep %d varies other parameters than sweep 1; plot them apart", i+1)
		}
	}
	return nil
}

func isMap(g *certify.Grid) bool {
	return len(g.Axes) == 2 && min(len(g.Axes[0].Values), len(g.Axes[1].Values)) > maxCurves
}

// longAxis is the axis that curves run along.
func longAxis(g *certify.Grid) int {
	if len(g.Axes) == 2 && len(g.Axes[1].Values) > len(g.Axes[0].Values) {
		return 1
	}
	return 0
}

func plotSweeps(grids []*certify.Grid, quantities ...Quantity) *plot.Figure {
	var spans, names []string
	for _, a := range grids[0].Axes {
		_, label := parameterNames(a.Parameter)
		spans, names = append(spans, span(a)), append(names, label)
	}
	what, _, _ := strings.Cut(quantities[0].axis(grids[0].Tuned).Label, " (")
	f := sweepFigure("sweep", plot.Capital(what)+" against "+strings.Join(names, " and "),
		"The sweep has "+strings.Join(spans, " and ")+".", grids)
	switch {
	case isMap(grids[0]):
		addMaps(f, grids, quantities[0])
	case len(grids[0].Axes) == 1:
		addOverlays(f, grids, quantities)
	default:
		f.Picture.Columns, f.Picture.ShareY = len(grids), true
		for _, q := range quantities {
			for _, g := range grids {
				plot.AddPanel(f, sweepTitle(g), curvePanel(g, longAxis(grids[0]), q))
			}
		}
		if len(grids) == 1 {
			f.Picture.Columns, f.Picture.ShareY = len(quantities), false
		}
	}
	return f
}

// sweepFigure starts a figure of sweeps: all but its panels.
func sweepFigure(name, title, caption string, grids []*certify.Grid) *plot.Figure {
	table := sweepTable(grids)
	count := map[certify.Status]int{}
	for _, g := range grids {
		for _, p := range g.Points {
			count[p.Status]++
		}
	}
	f := &plot.Figure{
		Name: name, Title: title, Table: table, Source: grids[0].Points[0].Model.Source,
		Caption: fmt.Sprintf("%s %s Of the %d points, %d have a certified rate.", caption, assumptions(grids), len(table.Rows), count[certify.Certified]),
		Picture: chart.Picture{Categories: []string{"unstable", "no certificate", "undecided"}}, // Each status has one look in every figure.
	}
	if n := count[certify.Estimated]; n > 0 {
		f.Picture.Footnote = fmt.Sprintf("%d of the %d rates are estimated, not proved.", n, n+count[certify.Certified])
		f.Caption += " " + f.Picture.Footnote
	}
	return f
}

// addOverlays draws sweeps of one axis together, in one panel for each quantity.
func addOverlays(f *plot.Figure, grids []*certify.Grid, quantities []Quantity) {
	var values []float64
	for _, g := range grids {
		values = append(values, g.Axes[0].Values...)
	}
	x := newRuler(certify.Axis{Parameter: grids[0].Axes[0].Parameter, Values: values})
	f.Picture.Columns = len(quantities)
	for _, q := range quantities {
		panel := chart.Panel{X: x.Axis, Y: q.axis(grids[0].Tuned)}
		for i, g := range grids {
			line := curve(g, 0, 0, q, x)
			line.Label, line.Color = sweepTitle(g), chart.Series(i)
			if line.Marker != chart.NoMarker {
				line.Marker = chart.SeriesMarker(i)
			}
			panel.Lines = append(panel.Lines, line)
		}
		f.Picture.Panels = append(f.Picture.Panels, panel)
	}
}

// addMaps draws each sweep of two axes as a heatmap, all on one colour scale.
func addMaps(f *plot.Figure, grids []*certify.Grid, q Quantity) {
	f.Picture.ColorBar, f.Picture.ShareX, f.Picture.ShareY = q.axis(grids[0].Tuned), true, true
	if len(grids)%3 == 0 {
		f.Picture.Columns = 3
	}
	lowest, highest := math.Inf(1), 0.0
	for _, g := range grids {
		x, y := newRuler(g.Axes[0]), newRuler(g.Axes[1])
		h := &chart.Heatmap{X: x.places, Y: y.places}
		columns := ascending(g.Axes[0])
		for _, j := range ascending(g.Axes[1]) {
			values, masks := make([]float64, len(columns)), make([]string, len(columns))
			for c, i := range columns {
				if values[c], masks[c] = ValueAt(q, g.At(i, j)); masks[c] == "" {
					lowest, highest = min(lowest, values[c]), max(highest, values[c])
				}
			}
			h.Z, h.Masks = append(h.Z, values), append(h.Masks, masks)
		}
		plot.AddPanel(f, sweepTitle(g), chart.Panel{X: x.Axis, Y: y.Axis, Heatmap: h})
	}
	// The gap falls to 0 at the edge of convergence. A few cells there must not take most of the colours.
	if floor := highest / 3000; q == Gap && lowest < floor {
		f.Picture.ColorBar.Min = floor
		f.Caption += " Gaps below " + chart.Number(floor) + " share the darkest colour."
	}
}

// curvePanel draws a quantity along one axis, with a curve for each value of the other, if any.
func curvePanel(g *certify.Grid, along int, q Quantity) chart.Panel {
	x := newRuler(g.Axes[along])
	panel := chart.Panel{X: x.Axis, Y: q.axis(g.Tuned)}
	if len(g.Axes) == 1 {
		panel.Lines = []chart.Line{curve(g, 0, 0, q, x)}
		return panel
	}
	across := g.Axes[1-along]
	order := ascending(across)
	for rank, other := range order {
		line := curve(g, along, other, q, x)
		line.Label, line.Color = setting(across.Parameter, across.Values[other]), chart.Ramp(rank, len(order))
		// Curves often coincide. Each is thinner than the one beneath, so that all stay visible.
		line.Width = 2.3 - 1.3*float64(rank)/float64(max(len(order)-1, 1))
		if line.Marker != chart.NoMarker {
			line.Marker, line.Width = chart.SeriesMarker(rank), 0
		}
		panel.Lines = append(panel.Lines, line)
	}
	return panel
}

// curve runs along one axis of a sweep, at index other of the second axis, if any.
func curve(g *certify.Grid, along, other int, q Quantity, x ruler) chart.Line {
	var line chart.Line
	for _, i := range ascending(g.Axes[along]) {
		index := []int{other, other}[:len(g.Axes)]
		index[along] = i
		value, mask := ValueAt(q, g.At(index...))
		line.X, line.Y, line.Masks = append(line.X, x.place(g.Axes[along].Values[i])), append(line.Y, value), append(line.Masks, mask)
	}
	if len(line.X) <= 24 {
		line.Marker = chart.Circle
	}
	return line
}
