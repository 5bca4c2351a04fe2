package figures

import (
	"context"

	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
)

// Quantity is what a plot of a sweep shows, spelt as its column in the table.
type Quantity = rateplot.Quantity

// The quantities.
const (
	Gap        = rateplot.Gap        // 1 − ρ.
	Ceiling    = rateplot.Ceiling    // The most that the true gap can be.
	BestLR     = rateplot.BestLR     // The best learning rate, in a tuned sweep.
	MaxLR      = rateplot.MaxLR      // The largest that converges, in a tuned sweep.
	SteadyRisk = rateplot.SteadyRisk // The loss that label noise leaves.
)

// SweepPlot draws sweeps over one or two parameters, side by side. All must vary the same ones.
//
// One axis gives curves, as do two of which one has at most six values. There is
// then a row of panels for the gap, for the best learning rate if the sweeps are
// tuned, and for the risk under label noise. Larger grids give heatmaps of the gap.
func SweepPlot(grids ...*certify.Grid) (*Figure, error) { return rateplot.SweepPlot(grids...) }

// SweepPlotOf is [SweepPlot] of one chosen quantity.
func SweepPlotOf(q Quantity, grids ...*certify.Grid) (*Figure, error) {
	return rateplot.SweepPlotOf(q, grids...)
}

// BoundsPlot draws both sides of the answer over a sweep of one or two
// parameters, usually δ₁ and δ₂: the gap that is proved, and the gap that a
// witness shows cannot be beaten.
func BoundsPlot(g *certify.Grid) (*Figure, error) { return rateplot.BoundsPlot(g) }

// TuningPlot draws the gap against the learning rate around the answer that
// [certify.Tune] gave for the problem p, with the best and the largest learning
// rate marked. A Tol of zero means 10⁻⁴ here.
func TuningPlot(ctx context.Context, p certify.Problem, t *certify.Tuning, s certify.Settings) (*Figure, error) {
	return rateplot.TuningPlot(ctx, p, t, s)
}

// FrontPlot draws the best rate under each cap on the steady-state risk, for the
// designed method, and for heavy ball and Nesterov tuned under the same caps.
func FrontPlot(front *certify.Front) (*Figure, error) { return rateplot.FrontPlot(front) }

// ConditionPlot draws the gap on every smooth strongly convex function against the
// condition number L/m, for the standard tunings of gradient descent, heavy ball,
// Nesterov and triple momentum. Beside each proved gap is its witness's ceiling.
func ConditionPlot(ctx context.Context, conditions []float64, history int, s certify.Settings) (*Figure, error) {
	return rateplot.ConditionPlot(ctx, conditions, history, s)
}
