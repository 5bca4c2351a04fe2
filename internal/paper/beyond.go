package paper

import (
	"context"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
)

// This file has the figures that neither paper has.

func decayFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	return rateplot.MeasuredDecay(ctx, rateplot.DecayStudy{
		Samplings: pick(o, nil, []simulate.Sampling{simulate.Bernoulli, simulate.Shuffled}), Steps: pick(o, 8000, 12_000), Progress: o.Progress,
	})
}

func boundsFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	delta1s, delta2s := rateplot.UncertaintyAxes(pick(o, 16, 24))
	problem := paperProblem()
	problem.Optimizer = control.Nesterov(0.03, 0.99)
	grid, err := certify.Sweep(ctx, problem, o.settings(rateplot.Tol),
		certify.Axis{Parameter: certify.Delta1, Values: delta1s}, certify.Axis{Parameter: certify.Delta2, Values: delta2s})
	if err != nil {
		return nil, err
	}
	return rateplot.BoundsPlot(grid)
}

func designFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	binned, err := certify.PaperSpectrum().Binned(10)
	if err != nil {
		return nil, err
	}
	// The bins are the problem here, so the search need not respect the spectrum behind them.
	values, counts := binned.Eigenvalues()
	loss, err := certify.Spectrum(values, counts, binned.Samples())
	if err != nil {
		return nil, err
	}
	front, err := certify.Tradeoff(ctx, certify.Problem{Loss: loss, Batch: 8, LabelNoise: 1}, o.settings(0))
	if err != nil {
		return nil, err
	}
	return rateplot.FrontPlot(front)
}

func smoothFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	return rateplot.ConditionPlot(ctx, certify.LogAxis("", 1.5, 1e4, pick(o, 60, 120)).Values, 1, o.settings(0))
}

func jacobianSetFigure(ctx context.Context, o Options) (*plot.Figure, error) {
	values, _ := certify.PaperModel().Eigenvalues() // The paper's own loss would force Theorem 3.
	loss, err := certify.Spectrum(values, nil, certify.PaperModel().Samples())
	if err != nil {
		return nil, err
	}
	size := pick(o, 14, 24)
	return rateplot.ModelsPlot(ctx, certify.Problem{Optimizer: control.Nesterov(0.55, 0.5), Loss: loss, Batch: 4}, o.settings(rateplot.Tol),
		certify.LogAxis(certify.Delta1, 1e-3, 0.8, size).Values, certify.LogAxis(certify.Delta2, 1e-4, 0.3, size).Values)
}
