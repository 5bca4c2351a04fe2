package paper

import (
	"context"
	"math/cmplx"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/internal/plot/loopplot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// The learning rate and momentum of the figures that view an optimizer as a controller.
const loopLR, loopMomentum = 0.5, 0.9

func threeLoops() []loopplot.Loop {
	return []loopplot.Loop{{Optimizer: control.GD(loopLR)}, {Optimizer: control.HeavyBall(loopLR, loopMomentum)}, {Optimizer: control.Nesterov(loopLR, loopMomentum)}}
}

func loopDiagramFigure(context.Context, Options) (*plot.Figure, error) {
	z, worst := cmplx.Exp(0.3i), 0.0
	lags := []complex128{1, z / (z - loopMomentum), ((1+loopMomentum)*z - loopMomentum) / (z - loopMomentum)}
	for i, l := range threeLoops() {
		g, err := l.Optimizer.Transfer()
		if err != nil {
			return nil, err
		}
		response, err := g.Response([]float64{cmplx.Phase(z)})
		if err != nil {
			return nil, err
		}
		worst = max(worst, cmplx.Abs(response[0]/(-loopLR/(z-1)*lags[i])-1))
	}
	f, err := loopplot.LoopDiagram()
	if err != nil {
		return nil, err
	}
	f.Claims = []plot.Claim{plot.PaperA.Claim("Gradient descent is an integrator. Heavy ball and Nesterov add a lag compensator, whose zero is at 0 and at β/(1 + β).", plot.Judge(worst < 1e-12),
		"At η = %v, β = %v and z = exp(0.3i), the formulas shown differ from the optimizers' own state-space responses by at most %s (relative).", loopLR, loopMomentum, chart.Number(worst))}
	return f, nil
}

func bodeFigure(context.Context, Options) (*plot.Figure, error) {
	f, err := loopplot.BodePlot(threeLoops()...)
	if err == nil {
		f.Caption += " The paper plots G against cycles per step, so its phases are 180° from these and its Nyquist frequency is ½."
	}
	return f, err
}

func nyquistFigure(context.Context, Options) (*plot.Figure, error) {
	return loopplot.NyquistPlot(threeLoops()...)
}

func rootLocusFigure(ctx context.Context, _ Options) (*plot.Figure, error) {
	return loopplot.RootLocusPlot(ctx, threeLoops()...)
}

func stepFigure(context.Context, Options) (*plot.Figure, error) {
	return loopplot.StepPlot(loopplot.Valley{}, control.HeavyBall(0.7, 0.9), control.Nesterov(0.7, 0.9))
}

func pidFigure(context.Context, Options) (*plot.Figure, error) {
	return loopplot.PIDPlot(1, 40, control.Nesterov(0.2, 0.9))
}

func odeFigure(context.Context, Options) (*plot.Figure, error) {
	return loopplot.ODEPlot(1, 70, control.HeavyBall(0.1, 0.9), control.Nesterov(0.1, 0.9))
}

func uncertaintyDiagramFigure(context.Context, Options) (*plot.Figure, error) {
	return loopplot.UncertaintyDiagram(), nil
}
