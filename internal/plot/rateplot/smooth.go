package rateplot

import (
	"context"
	"fmt"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// ConditionPlot is described in pkg/figures.
func ConditionPlot(ctx context.Context, conditions []float64, history int, s certify.Settings) (*plot.Figure, error) {
	if len(conditions) == 0 {
		return nil, fault.Input("there are no condition numbers to plot; give at least one")
	}
	f := &plot.Figure{
		Name: "smooth", Title: "Rates on smooth strongly convex functions",
		Table: plot.Table{Columns: []string{"optimizer", "condition", "status", "gap", "gap_ceiling"}},
	}
	panel := chart.Panel{X: chart.Axis{Label: "condition number L/m", Log: true}, Y: Gap.axis(false)}
	tightness := chart.Panel{X: panel.X}
	kinds := []control.Kind{control.KindGD, control.KindHeavyBall, control.KindNesterov, control.KindTripleMomentum}
	var grid certify.Grid
	for i, kind := range kinds {
		gaps := chart.Line{Label: control.Optimizer{Kind: kind}.Name(), X: conditions, Color: chart.Series(i)}
		ceiling := chart.Line{X: conditions, Color: chart.Series(i), Dash: chart.Dashed}
		share := chart.Line{X: conditions, Color: chart.Series(i), Width: 2.6 - 0.5*float64(i)} // Lines that coincide all show.
		for _, condition := range conditions {
			r, err := standardRate(ctx, kind, condition, history, s)
			if err != nil {
				return nil, err
			}
			point := certify.Point{Tuning: certify.Tuning{LR: r.Model.Optimizer.LR, Result: r}}
			gap, mask := ValueAt(Gap, &point)
			top, _ := ValueAt(Ceiling, &point)
			gaps.Y, gaps.Masks, ceiling.Y = append(gaps.Y, gap), append(gaps.Masks, mask), append(ceiling.Y, top)
			share.Y = append(share.Y, gap/top)
			f.Table.Add(kind, condition, r.Status, r.Gap, r.Ceiling)
			if grid.Points = append(grid.Points, point); s.Progress != nil {
				s.Progress(len(grid.Points), len(kinds)*len(conditions))
			}
		}
		panel.Lines, tightness.Lines = append(panel.Lines, ceiling, gaps), append(tightness.Lines, share)
	}
	basis := basisOf(&grid)
	panel.Notes = []chart.Note{{Text: "solid: " + basis + "\ndashed: ceiling", X: 0.97, Y: 0.97, Relative: true, Side: chart.BelowLeft, Backed: true}}
	tightness.Y.Label = basis + " gap / ceiling"
	plot.AddPanel(f, "gap and ceiling", panel)
	plot.AddPanel(f, "how near they are", tightness)
	f.Caption = fmt.Sprintf("Each method has its standard tuning, and the history is %d. %s", history, boundsCaption(&grid))
	f.Claims = []plot.Claim{boundsClaim(&grid)}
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
