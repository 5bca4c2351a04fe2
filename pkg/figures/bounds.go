package figures

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

func boundsFigures() []recipe {
	return []recipe{{"bounds", "How tight Theorem 3 is", func(ctx context.Context, o Options) (*Figure, error) {
		delta1s, delta2s := uncertaintyAxes(pick(o, 16, 24))
		problem := certify.Problem{Optimizer: control.Nesterov(0.03, 0.99), Loss: certify.PaperModel()}
		grid, err := certify.Sweep(ctx, problem, certify.Settings{Tol: plotTol, Backend: o.Backend, Progress: o.progress},
			certify.Axis{Parameter: certify.Delta1, Values: delta1s}, certify.Axis{Parameter: certify.Delta2, Values: delta2s})
		if err != nil {
			return nil, err
		}
		return BoundsPlot(grid)
	}}}
}

// BoundsPlot draws both sides of the answer over a sweep of one or two
// parameters, usually δ₁ and δ₂: the gap that is proved, and the gap that a
// witness shows cannot be beaten.
func BoundsPlot(g *certify.Grid) (*Figure, error) {
	grids := []*certify.Grid{g}
	if err := checkGrids(grids); err != nil {
		return nil, err
	}
	found := "under a periodic perturbation, or the exact gap with a fixed Jacobian if that is lower."
	if g.Points[0].Model.Smooth {
		found = "on a quadratic or a spiral."
	}
	f := sweepFigure("bounds", "The proved gap and its ceiling",
		"The true worst-case gap lies between the proved gap and the ceiling. The ceiling is the gap of the slowest run found "+found, grids)
	f.Picture.Title = sweepTitle(g)
	f.Table.Columns = append(f.Table.Columns, string(Ceiling))
	for i, p := range g.Points {
		f.Table.Rows[i] = append(f.Table.Rows[i], Cell{Number: p.Ceiling})
	}
	if isMap(g) {
		f.addMaps(grids, Gap)
		f.Picture.Panels[0].Title = "proved: the gap is at least this"
		caption, bar := f.Caption, f.Picture.ColorBar
		f.addMaps(grids, Ceiling)
		f.Picture.Panels[1].Title = letter(1, "witnessed: the gap is at most this")
		f.Caption, f.Picture.ColorBar, f.Picture.ShareX, f.Picture.ShareY = caption, bar, false, false
	}
	for along := range g.Axes {
		if isMap(g) || along == longAxis(g) {
			f.addPanel("both bounds", boundsPanel(g, along))
		}
	}
	f.Claims = []Claim{boundsClaim(g)}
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

func boundsClaim(g *certify.Grid) Claim {
	var ordered []bool
	var ratios []float64
	for _, p := range g.Points {
		if p.Converges() {
			ordered, ratios = append(ordered, p.Gap <= p.Ceiling), append(ratios, p.Gap/p.Ceiling)
		}
	}
	claim := Claim{Statement: "No run is slower than its certificate allows.", Verdict: judge(ordered...), Evidence: "No point has a rate."}
	if slices.Sort(ratios); len(ratios) > 0 {
		claim.Evidence = fmt.Sprintf("The proved gap is below the ceiling at %d of the %d points with a rate. It is %.0f%% of the ceiling at the median, and %.0f%% at the least.",
			count(ordered), len(ratios), 100*ratios[len(ratios)/2], 100*ratios[0])
	}
	return claim
}

// WitnessPlot draws a witness's replay beside the rate that it claims.
func WitnessPlot(w *witness.Witness, run *witness.Run) (*Figure, error) {
	if w == nil || run == nil || len(run.Steps) == 0 {
		return nil, fault.Input("there is no replay to plot")
	}
	f := &Figure{
		Name: "witness", Title: "Replay of a witness", Table: Table{Columns: []string{"step", "log10_distance"}},
		Caption: fmt.Sprintf("The length of the state of %s, for %s, with δ₁ = %g and δ₂ = %g.", w.Optimizer.Optimizer(), w, w.Delta1, w.Delta2),
	}
	for i, step := range run.Steps {
		f.Table.Add(step, run.LogDistance[i])
	}
	last := run.Steps[len(run.Steps)-1]
	f.Picture.Panels = []chart.Panel{{
		X: chart.Axis{Label: "step"}, Y: chart.Axis{Label: "log₁₀ distance to the optimum"},
		Lines: []chart.Line{
			{Label: "replay", X: run.Steps, Y: run.LogDistance, Width: 0.9},
			{Label: "gap " + chart.Number(w.Gap), X: []float64{0, last}, Y: []float64{0, last * math.Log1p(-w.Gap) / math.Ln10}, Dash: chart.Dashed},
		},
	}}
	if w.Cycle != nil {
		f.addPath(w, run)
	}
	return f, nil
}
