package figures

import (
	"context"
	"fmt"

	"github.com/optcert/optcert/pkg/certify"
)

func uncertaintyFigures() []recipe {
	var list []recipe
	for _, f := range []struct {
		rates, lrs, batch int
		words             string
	}{{6, 14, 0, "full batch"}, {13, 15, 20, "batch size 20"}} {
		tuned := shared(func(ctx context.Context, o Options) ([]*certify.Grid, error) {
			s := paperStudy(o, 0.99)
			s.Optimizers, s.Batch = append(s.Optimizers, momentumPair(0.999)...), f.batch
			s.Settings.Tol = 1e-3 // Finer than one step of the colour scale.
			s.Delta1s, s.Delta2s = uncertaintyAxes(pick(o, 16, 20))
			return tuneByUncertainty(ctx, s)
		})
		build := func(q Quantity) func(context.Context, Options) (*Figure, error) {
			return func(ctx context.Context, o Options) (*Figure, error) {
				grids, err := tuned(ctx, o)
				if err != nil {
					return nil, err
				}
				figure := uncertaintyMap(grids, q)
				figure.Caption += " " + paperModelNote + " Nor does it give the momentum, so two are shown."
				figure.Claims = []Claim{uncertaintyClaim(grids[0], grids[1], q), uncertaintyClaim(grids[2], grids[3], q)}
				return figure, nil
			}
		}
		list = append(list,
			recipe{fmt.Sprintf("fig%02d", f.rates), fmt.Sprintf("Figure %d. Best rate under Jacobian uncertainty, %s", f.rates, f.words), build(Gap)},
			recipe{fmt.Sprintf("fig%02d", f.lrs), fmt.Sprintf("Figure %d. The learning rates of Figure %d", f.lrs, f.rates), build(BestLR)})
	}
	return list
}

// UncertaintyMaps draws heatmaps over (δ₁, δ₂) of each optimizer's best certified
// gap, as in paper A's Figures 6 and 13, and of the learning rate that gives it,
// as in Figures 14 and 15.
func UncertaintyMaps(ctx context.Context, s Study) (rates, lrs *Figure, err error) {
	grids, err := tuneByUncertainty(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	return uncertaintyMap(grids, Gap), uncertaintyMap(grids, BestLR), nil
}

func tuneByUncertainty(ctx context.Context, s Study) ([]*certify.Grid, error) {
	s = s.withDefaults()
	delta1s, delta2s := uncertaintyAxes(16)
	return s.run(ctx, certify.SweepTuned, s.jobs(
		axisOr(s.Delta1s, certify.Axis{Parameter: certify.Delta1, Values: delta1s}),
		axisOr(s.Delta2s, certify.Axis{Parameter: certify.Delta2, Values: delta2s})))
}

// uncertaintyAxes end where certificates do at condition number κ = 1000: δ₂ cannot reach 1/√κ.
func uncertaintyAxes(n int) (delta1s, delta2s []float64) {
	return certify.LogAxis(certify.Delta1, 1e-3, 0.5, n).Values, certify.LogAxis(certify.Delta2, 1e-5, 0.03, n).Values
}

func uncertaintyMap(grids []*certify.Grid, q Quantity) *Figure {
	name, title, shows := "uncertainty-rates", "Best rate under Jacobian uncertainty", "the largest gap 1 − ρ that Theorem 3 gives at any learning rate"
	if q == BestLR {
		name, title, shows = "uncertainty-lrs", "Best learning rate under Jacobian uncertainty", "the learning rate at which Theorem 3 gives the largest gap (the smallest, of several that tie)"
	}
	f := sweepFigure(name, title, fmt.Sprintf("Each cell is %s, for %s and %s. The Jacobian may be (I + M)J(I + N)ᵀ, anew at each step, with ‖M + Mᵀ‖ ≤ δ₁ and ‖N‖ ≤ δ₂. "+
		"The theorem is a sufficient condition, so a cell with no certificate may still converge.", shows, span(grids[0].Axes[0]), span(grids[0].Axes[1])), grids)
	f.addMaps(grids, q)
	return f
}
