package rateplot

import (
	"context"
	"fmt"
	"slices"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// Curves also returns the sweeps: each optimizer's along the learning rate, then along the batch size.
func Curves(ctx context.Context, s Study) (*plot.Figure, []*certify.Grid, error) {
	s = s.withDefaults()
	batches, err := s.batchAxis(48)
	if err != nil {
		return nil, nil, err
	}
	lrs := s.lrAxis(67)
	curveLRs := axisOr(s.CurveLRs, rounded(certify.LogAxis(certify.LR, 1e-3*s.unitLR(), s.unitLR(), 4)))
	curveBatches := axisOr(s.CurveBatches, rounded(certify.LogAxis(certify.Batch, 1, float64(s.Loss.Samples()), 5)))
	grids, err := s.run(ctx, certify.Sweep, slices.Concat(s.jobs(lrs, curveBatches), s.jobs(batches, curveLRs)))
	if err != nil {
		return nil, nil, err
	}
	f := sweepFigure("rate-curves", "Convergence rate against learning rate and batch size",
		fmt.Sprintf("The gap 1 − ρ at %s (top) and at %s (bottom). The strip below each panel marks the points that have no rate.", span(lrs), span(batches)), grids)
	f.Picture.Columns, f.Picture.ShareY, f.Picture.PanelHeight = len(s.Optimizers), true, 165
	for _, g := range grids {
		plot.AddPanel(f, sweepTitle(g), curvePanel(g, 0, Gap))
	}
	return f, grids, nil
}

// TuneByBatch sweeps each optimizer over batch sizes and, if it has one, over its momentum.
func TuneByBatch(ctx context.Context, s Study) ([]*certify.Grid, error) {
	s = s.withDefaults()
	batches, err := s.batchAxis(16)
	if err != nil {
		return nil, err
	}
	jobs := s.jobs(batches)
	for i, j := range jobs {
		j.optimizer.LR, j.optimizer.Momentum = 1, 0.5
		if _, err := j.optimizer.Realize(); err == nil && len(s.Momenta) > 0 {
			jobs[i].axes = []certify.Axis{batches, axisOr(s.Momenta, certify.Axis{Parameter: certify.Momentum})}
		}
	}
	return s.run(ctx, certify.SweepTuned, jobs)
}

// TunedCurves draws a quantity of the sweeps from [TuneByBatch].
func TunedCurves(grids []*certify.Grid, q Quantity) *plot.Figure {
	name, title := "best-rate-curves", "Best convergence rate against batch size"
	if q == BestLR {
		name, title = "best-lr-curves", "Best learning rate against batch size"
	}
	f := sweepFigure(name, title, fmt.Sprintf("At each of %s, all learning rates are searched for the largest gap 1 − ρ. Of several that tie, the smallest is taken.",
		span(grids[0].Axes[0])), grids)
	if !slices.ContainsFunc(grids, func(g *certify.Grid) bool { return len(g.Axes) == 2 }) {
		addOverlays(f, grids, []Quantity{q})
		return f
	}
	f.Picture.Columns, f.Picture.ShareY, f.Picture.PanelHeight = min(len(grids), 3), true, 175
	for _, g := range grids {
		panel := curvePanel(g, 0, q)
		if len(g.Axes) == 1 {
			panel.Lines[0].Color = chart.Vermilion // Not one of the momenta's colours.
		}
		plot.AddPanel(f, sweepTitle(g), panel)
	}
	return f
}
