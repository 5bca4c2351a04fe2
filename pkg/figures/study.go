package figures

import (
	"context"

	"github.com/optcert/optcert/internal/plot/rateplot"
)

// Study is the Optimizers, the Loss, the rest of the Problem and the grids of a
// figure of certified rates. A figure reads the grids that it has axes for: LRs,
// Batches, CurveLRs, CurveBatches, Momenta, Delta1s or Delta2s. The zero value works.
type Study = rateplot.Study

// RateCurves draws the certified gap against the learning rate for several batch
// sizes, and against the batch size for several learning rates, with a column
// for each optimizer, as in paper A's Figures 2, 11 and 12.
func RateCurves(ctx context.Context, s Study) (*Figure, error) {
	f, _, err := rateplot.Curves(ctx, s)
	return f, err
}

// BestLRCurves draws the learning rate with the best certified gap against the
// batch size, with a panel for each optimizer and a curve for each momentum, as
// in paper A's Figure 3.
func BestLRCurves(ctx context.Context, s Study) (*Figure, error) {
	return bestCurves(ctx, s, BestLR)
}

// BestRateCurves draws the gaps that go with [BestLRCurves], as in paper A's Figure 4.
func BestRateCurves(ctx context.Context, s Study) (*Figure, error) {
	return bestCurves(ctx, s, Gap)
}

func bestCurves(ctx context.Context, s Study, q Quantity) (*Figure, error) {
	grids, err := rateplot.TuneByBatch(ctx, s)
	if err != nil {
		return nil, err
	}
	return rateplot.TunedCurves(grids, q), nil
}

// UncertaintyMaps draws heatmaps over (δ₁, δ₂) of each optimizer's best certified
// gap, as in paper A's Figures 6 and 13, and of the learning rate that gives it,
// as in Figures 14 and 15.
func UncertaintyMaps(ctx context.Context, s Study) (rates, lrs *Figure, err error) {
	grids, err := rateplot.TuneByUncertainty(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	return rateplot.UncertaintyMap(grids, Gap), rateplot.UncertaintyMap(grids, BestLR), nil
}

// StableRegion draws, for each optimizer, the learning rates that converge in
// mean square at each batch size. The edge is that of [certify.MaxLR].
func StableRegion(ctx context.Context, s Study) (*Figure, error) {
	return rateplot.StableRegion(ctx, s)
}
