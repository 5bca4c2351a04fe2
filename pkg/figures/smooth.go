package figures

import (
	"context"
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

func smoothFigures() []recipe {
	return []recipe{{"smooth", "Rates on smooth strongly convex functions", func(ctx context.Context, o Options) (*Figure, error) {
		conditions := certify.LogAxis("", 1.5, 1e4, pick(o, 60, 120)).Values
		return ConditionPlot(ctx, conditions, 1, certify.Settings{Backend: o.Backend, Progress: o.progress})
	}}}
}

// ConditionPlot draws the gap on every smooth strongly convex function against the
// condition number L/m, for the standard tunings of gradient descent, heavy ball,
// Nesterov and triple momentum. Beside each proved gap is its witness's ceiling.
func ConditionPlot(ctx context.Context, conditions []float64, history int, s certify.Settings) (*Figure, error) {
	if len(conditions) == 0 {
		return nil, fault.Input("there are no condition numbers to plot; give at least one")
	}
	f := &Figure{
		Name: "smooth", Title: "Rates on smooth strongly convex functions",
		Caption: fmt.Sprintf("Each method has its standard tuning, and the proofs have history %d. The true worst-case gap lies between the proved gap "+
			"and the ceiling, which is the gap of the slowest run found on a quadratic or a spiral.", history),
		Table: Table{Columns: []string{"optimizer", "condition", "status", "gap", "gap_ceiling"}},
	}
	if s.Method == certify.MethodEstimate {
		f.Picture.Footnote = "The rates are estimated, not proved."
	}
	panel := chart.Panel{
		Title: letter(0, "both bounds"), X: chart.Axis{Label: "condition number L/m", Log: true}, Y: Gap.axis(false),
		Notes: []chart.Note{{Text: "solid: proved\ndashed: ceiling", X: 0.97, Y: 0.97, Relative: true, Side: chart.BelowLeft, Backed: true}},
	}
	tightness := chart.Panel{Title: letter(1, "how tight the proof is"), X: panel.X, Y: chart.Axis{Label: "proved gap / ceiling"}}
	kinds := []control.Kind{control.KindGD, control.KindHeavyBall, control.KindNesterov, control.KindTripleMomentum}
	var grid certify.Grid
	for i, kind := range kinds {
		proved := chart.Line{Label: control.Optimizer{Kind: kind}.Name(), X: conditions, Color: chart.Series(i)}
		ceiling := chart.Line{X: conditions, Color: chart.Series(i), Dash: chart.Dashed}
		share := chart.Line{X: conditions, Color: chart.Series(i), Width: 2.6 - 0.5*float64(i)} // Lines that coincide all show.
		for _, condition := range conditions {
			r, err := standardRate(ctx, kind, condition, history, s)
			if err != nil {
				return nil, err
			}
			point := certify.Point{Tuning: certify.Tuning{LR: r.Model.Optimizer.LR, Result: r}}
			gap, mask := Gap.at(&point)
			top, _ := Ceiling.at(&point)
			proved.Y, proved.Masks, ceiling.Y = append(proved.Y, gap), append(proved.Masks, mask), append(ceiling.Y, top)
			share.Y = append(share.Y, gap/top)
			f.Table.Add(kind, condition, r.Status, r.Gap, r.Ceiling)
			if grid.Points = append(grid.Points, point); s.Progress != nil {
				s.Progress(len(grid.Points), len(kinds)*len(conditions))
			}
		}
		panel.Lines, tightness.Lines = append(panel.Lines, ceiling, proved), append(tightness.Lines, share)
	}
	f.Picture.Panels, f.Claims = []chart.Panel{panel, tightness}, []Claim{boundsClaim(&grid)}
	return f, nil
}

func standardRate(ctx context.Context, kind control.Kind, condition float64, history int, s certify.Settings) (*certify.Result, error) {
	loss, err := certify.SmoothWithHistory(1, condition, history)
	if err != nil {
		return nil, err
	}
	optimizer, err := control.Standard(kind, 1, condition)
	if err != nil {
		return nil, err
	}
	return certify.Rate(ctx, certify.Problem{Optimizer: optimizer, Loss: loss}, s)
}

// addPath adds the first turns of a cycle's replay, in the plane.
func (f *Figure) addPath(w *witness.Witness, run *witness.Run) {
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
