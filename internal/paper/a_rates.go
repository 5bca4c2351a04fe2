package paper

import (
	"context"
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
)

// paperModelNote states the settings of [certify.PaperModel].
const paperModelNote = "There are 2,000 samples, the bins have eigenvalues 1 to 0.001, and the paper's random noise directions are averaged out. " +
	"The paper's text does not give its grids, so these are ours."

// paperProblem is the model behind paper A's figures, under Theorem 3 as printed.
func paperProblem() certify.Problem {
	return certify.Problem{Loss: certify.PaperModel(), FirstOrder: true}
}

// paperStudy sets heavy ball and Nesterov on that model.
func paperStudy(o Options, beta float64) rateplot.Study {
	return rateplot.Study{Optimizers: rateplot.MomentumPair(beta), Problem: paperProblem(), Settings: o.settings(0)}
}

// rateFigure has learning rates from lowest up, and a curve for each of curveLRs.
func rateFigure(beta, lowest float64, curveLRs []float64) builder {
	return func(ctx context.Context, o Options) (*plot.Figure, error) {
		s := paperStudy(o, beta)
		s.LRs = certify.LogAxis(certify.LR, lowest, 6, pick(o, 120, 200)).Values
		s.CurveLRs, s.CurveBatches = curveLRs, []int{1, 5, 20, 100, 500, 2000}
		f, grids, err := rateplot.Curves(ctx, s)
		if err != nil {
			return nil, err
		}
		slowest, _ := s.Problem.Loss.Curvature()
		critical := math.Pow(1-math.Sqrt(beta), 2) / slowest
		for i := range s.Optimizers {
			f.Picture.Panels[i].Rules = []chart.Rule{{At: critical, Vertical: true, Dash: chart.Dashed}}
		}
		f.Caption += fmt.Sprintf(" The dashed line is η = %s, at which heavy ball damps the slowest mode critically. %s", chart.Number(critical), paperModelNote)
		f.Claims = rateClaims(grids[0], grids[1], critical)
		return f, nil
	}
}

// tunedFigures returns Figures 3 and 4, which share one search.
func tunedFigures() (lrs, gaps builder) {
	return fromOneSearch(func(ctx context.Context, o Options) ([]*certify.Grid, error) {
		s := paperStudy(o, 0)
		s.Momenta = []float64{0, 0.9, 0.99, 0.999}
		s.Batches = []int{1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000, 1400, 2000}
		return rateplot.TuneByBatch(ctx, s)
	}, func(grids []*certify.Grid, q rateplot.Quantity) *plot.Figure {
		f, claims := rateplot.TunedCurves(grids, q), bestRateClaims
		if q == rateplot.BestLR {
			claims = bestLRClaims
		}
		f.Caption += " " + paperModelNote
		f.Claims = claims(grids[0], grids[1])
		return f
	})
}

// uncertaintyFigures returns the heatmaps at one batch size, which share one search.
func uncertaintyFigures(batch int) (lrs, gaps builder) {
	return fromOneSearch(func(ctx context.Context, o Options) ([]*certify.Grid, error) {
		s := paperStudy(o, 0.99)
		s.Optimizers, s.Problem.Batch = append(s.Optimizers, rateplot.MomentumPair(0.999)...), batch
		s.Settings.Tol = 1e-3 // Finer than one step of the colour scale.
		s.Delta1s, s.Delta2s = rateplot.UncertaintyAxes(pick(o, 16, 20))
		return rateplot.TuneByUncertainty(ctx, s)
	}, func(grids []*certify.Grid, q rateplot.Quantity) *plot.Figure {
		f := rateplot.UncertaintyMap(grids, q)
		f.Caption += " The bounds are ‖M + Mᵀ‖ ≤ δ₁ and ‖N‖ ≤ δ₂ in (I + M)J(I + N)ᵀ, anew at each step. " + paperModelNote + " Nor does it give the momentum, so two are shown."
		f.Claims = []plot.Claim{uncertaintyClaim(grids[0], grids[1], q), uncertaintyClaim(grids[2], grids[3], q)}
		return f
	})
}

// fromOneSearch draws the best learning rates and the best gaps of a search that
// runs at most once. Figures are built one after another, so it needs no lock.
func fromOneSearch(search func(context.Context, Options) ([]*certify.Grid, error), draw func([]*certify.Grid, rateplot.Quantity) *plot.Figure) (lrs, gaps builder) {
	var grids []*certify.Grid
	of := func(q rateplot.Quantity) builder {
		return func(ctx context.Context, o Options) (_ *plot.Figure, err error) {
			if grids == nil {
				if grids, err = search(ctx, o); err != nil {
					return nil, err
				}
			}
			return draw(grids, q), nil
		}
	}
	return of(rateplot.BestLR), of(rateplot.Gap)
}
