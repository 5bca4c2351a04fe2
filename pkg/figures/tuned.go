package figures

import (
	"context"
	"fmt"
	"slices"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

func tunedFigures() []recipe {
	tuned := shared(func(ctx context.Context, o Options) ([]*certify.Grid, error) {
		s := paperStudy(o, 0)
		s.Momenta = []float64{0, 0.9, 0.99, 0.999}
		s.Batches = []int{1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000, 1400, 2000}
		return tuneByBatch(ctx, s)
	})
	build := func(q Quantity, claims func(hb, nag *certify.Grid) []Claim) func(context.Context, Options) (*Figure, error) {
		return func(ctx context.Context, o Options) (*Figure, error) {
			grids, err := tuned(ctx, o)
			if err != nil {
				return nil, err
			}
			f := tunedCurves(grids, q)
			f.Caption += " " + paperModelNote
			f.Claims = claims(grids[0], grids[1])
			return f, nil
		}
	}
	return []recipe{
		{"fig03", "Figure 3. Best learning rate against batch size", build(BestLR, bestLRClaims)},
		{"fig04", "Figure 4. Best convergence rate against batch size, for several momenta", build(Gap, bestRateClaims)},
	}
}

// BestLRCurves draws the learning rate with the best certified gap against the
// batch size, with a panel for each optimizer and a curve for each momentum, as
// in paper A's Figure 3.
func BestLRCurves(ctx context.Context, s Study) (*Figure, error) { return bestCurves(ctx, s, BestLR) }

// BestRateCurves draws the gaps that go with [BestLRCurves], as in paper A's Figure 4.
func BestRateCurves(ctx context.Context, s Study) (*Figure, error) { return bestCurves(ctx, s, Gap) }

func bestCurves(ctx context.Context, s Study, q Quantity) (*Figure, error) {
	grids, err := tuneByBatch(ctx, s)
	if err != nil {
		return nil, err
	}
	return tunedCurves(grids, q), nil
}

// tuneByBatch sweeps each optimizer over batch sizes and, if it has one, over its momentum.
func tuneByBatch(ctx context.Context, s Study) ([]*certify.Grid, error) {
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

func tunedCurves(grids []*certify.Grid, q Quantity) *Figure {
	name, title := "best-rate-curves", "Best convergence rate against batch size"
	if q == BestLR {
		name, title = "best-lr-curves", "Best learning rate against batch size"
	}
	f := sweepFigure(name, title, fmt.Sprintf("At each of %s, all learning rates are searched for the largest gap 1 − ρ. Of several that tie, the smallest is taken.",
		span(grids[0].Axes[0])), grids)
	if !slices.ContainsFunc(grids, func(g *certify.Grid) bool { return len(g.Axes) == 2 }) {
		f.addOverlays(grids, []Quantity{q})
		return f
	}
	f.Picture.Columns, f.Picture.ShareY, f.Picture.PanelHeight = min(len(grids), 3), true, 175
	for _, g := range grids {
		panel := curvePanel(g, 0, q)
		if len(g.Axes) == 1 {
			panel.Lines[0].Color = chart.Vermilion // Not one of the momenta's colours.
		}
		f.addPanel(sweepTitle(g), panel)
	}
	return f
}
