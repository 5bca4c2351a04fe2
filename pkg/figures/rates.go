package figures

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

func rateFigures() []recipe {
	var list []recipe
	for _, f := range []struct {
		number       int
		beta, lowest float64
		curveLRs     []float64
	}{
		{2, 0.999, 1e-5, []float64{1e-4, 1e-3, 0.01, 0.1, 1}},
		{11, 0.99, 1e-3, []float64{0.003, 0.03, 0.1, 0.3, 1}},
		{12, 0.9, 0.01, []float64{0.03, 0.1, 0.3, 1, 2}},
	} {
		title := fmt.Sprintf("Figure %d. Convergence rate against learning rate and batch size, β = %v", f.number, f.beta)
		list = append(list, recipe{fmt.Sprintf("fig%02d", f.number), title, func(ctx context.Context, o Options) (*Figure, error) {
			s := paperStudy(o, f.beta)
			s.LRs = certify.LogAxis(certify.LR, f.lowest, 6, pick(o, 120, 200)).Values
			s.CurveLRs, s.CurveBatches = f.curveLRs, []int{1, 5, 20, 100, 500, 2000}
			figure, grids, err := rateCurves(ctx, s)
			if err != nil {
				return nil, err
			}
			eigenvalues, _ := s.Loss.Eigenvalues()
			critical := math.Pow(1-math.Sqrt(f.beta), 2) / slices.Min(eigenvalues)
			for i := range s.Optimizers {
				figure.Picture.Panels[i].Rules = []chart.Rule{{At: critical, Vertical: true, Dash: chart.Dashed}}
			}
			figure.Caption += fmt.Sprintf(" The dashed line is η = %s, at which heavy ball damps the slowest mode critically. %s", chart.Number(critical), paperModelNote)
			figure.Claims = rateClaims(grids[0], grids[1], critical)
			return figure, nil
		}})
	}
	return list
}

// paperModelNote states the settings of [certify.PaperModel].
const paperModelNote = "There are 2,000 samples, the bins have eigenvalues 1 to 0.001, and the paper's random noise directions are averaged out. " +
	"The paper's text does not give its grids, so these are ours."

// RateCurves draws the certified gap against the learning rate for several batch
// sizes, and against the batch size for several learning rates, with a column
// for each optimizer, as in paper A's Figures 2, 11 and 12.
func RateCurves(ctx context.Context, s Study) (*Figure, error) {
	f, _, err := rateCurves(ctx, s)
	return f, err
}

// rateCurves also returns the sweeps: each optimizer's along the learning rate, then along the batch size.
func rateCurves(ctx context.Context, s Study) (*Figure, []*certify.Grid, error) {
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
		f.addPanel(sweepTitle(g), curvePanel(g, 0, Gap))
	}
	return f, grids, nil
}
