package rateplot

import (
	"context"
	"fmt"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
)

// TuneByUncertainty tunes each optimizer at each (δ₁, δ₂).
func TuneByUncertainty(ctx context.Context, s Study) ([]*certify.Grid, error) {
	s = s.withDefaults()
	delta1s, delta2s := UncertaintyAxes(16)
	return s.run(ctx, certify.SweepTuned, s.jobs(
		axisOr(s.Delta1s, certify.Axis{Parameter: certify.Delta1, Values: delta1s}),
		axisOr(s.Delta2s, certify.Axis{Parameter: certify.Delta2, Values: delta2s})))
}

// UncertaintyAxes end where certificates do at condition number κ = 1000: δ₂ cannot reach 1/√κ.
func UncertaintyAxes(n int) (delta1s, delta2s []float64) {
	return certify.LogAxis(certify.Delta1, 1e-3, 0.5, n).Values, certify.LogAxis(certify.Delta2, 1e-5, 0.03, n).Values
}

// UncertaintyMap draws a quantity of the sweeps from [TuneByUncertainty].
func UncertaintyMap(grids []*certify.Grid, q Quantity) *plot.Figure {
	name, title, shows := "uncertainty-rates", "Best rate under Jacobian uncertainty", "the largest gap 1 − ρ that is "+basisOf(grids...)+" at any learning rate"
	if q == BestLR {
		name, title, shows = "uncertainty-lrs", "Best learning rate under Jacobian uncertainty", "the learning rate with the largest "+basisOf(grids...)+" gap (the smallest, of several that tie)"
	}
	f := sweepFigure(name, title, fmt.Sprintf("Each cell is %s, for %s and %s. "+
		"A certificate is a sufficient condition, so a cell with no certificate may still converge.", shows, span(grids[0].Axes[0]), span(grids[0].Axes[1])), grids)
	addMaps(f, grids, q)
	return f
}
