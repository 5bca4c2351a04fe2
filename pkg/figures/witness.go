package figures

import (
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/witness"
)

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
		addPath(f, w, run)
	}
	return f, nil
}

// addPath adds the first turns of a cycle's replay, in the plane.
func addPath(f *Figure, w *witness.Witness, run *witness.Run) {
	f.Caption = fmt.Sprintf("The run of %s, along %s. The function is %g-strongly convex and %g-smooth.", w.Optimizer.Optimizer(), w, w.Cycle.Mu, w.Cycle.Lipschitz)
	n := min(len(run.X), int(math.Ceil(6*w.Period()))+1)
	if n == 0 {
		return
	}
	f.Picture.Panels = append(f.Picture.Panels, chart.Panel{
		X: chart.Axis{Label: "θ₁"}, Y: chart.Axis{Label: "θ₂"}, Equal: true,
		Lines: []chart.Line{
			{Label: fmt.Sprintf("first %d steps", n-1), X: run.X[:n], Y: run.Y[:n], Width: 0.9, Marker: chart.SeriesMarker(0), MarkerSize: 1.5, Color: chart.Series(2)},
			{Label: "start", X: run.X[:1], Y: run.Y[:1], Dash: chart.NoLine, Marker: chart.SeriesMarker(1), Color: chart.Series(3)},
			{Label: "minimiser", X: []float64{0}, Y: []float64{0}, Dash: chart.NoLine, Marker: chart.SeriesMarker(2), Color: chart.Black},
		},
	})
}
