package figures

import (
	"context"

	"github.com/optcert/optcert/internal/plot/loopplot"
	"github.com/optcert/optcert/pkg/control"
)

// Loop is a loop under negative feedback, with an optional Label: a System with one
// input and one output, or else an Optimizer on the loss ½·Curvature·θ².
type Loop = loopplot.Loop

// Valley is a quadratic loss with two Curvatures, and a Step of a run on it from a
// Start. The zero value works.
type Valley = loopplot.Valley

// BodePlot draws the gain and phase of loops against frequency, with their
// crossovers and phase margins, as in paper A's Figure 10. It tests the paper's
// claims on the optimizers that they apply to.
func BodePlot(loops ...Loop) (*Figure, error) { return loopplot.BodePlot(loops...) }

// NyquistPlot draws each loop's response in the complex plane, with its margins.
func NyquistPlot(loops ...Loop) (*Figure, error) { return loopplot.NyquistPlot(loops...) }

// RootLocusPlot draws where each loop's closed-loop poles go as its gain, or an
// optimizer's learning rate, is multiplied by 0 and up.
func RootLocusPlot(ctx context.Context, loops ...Loop) (*Figure, error) {
	return loopplot.RootLocusPlot(ctx, loops...)
}

// StepPlot takes one step of each optimizer apart into its momentum and its
// gradient, as in paper A's Figure 8. A custom optimizer's first state must be its position.
func StepPlot(v Valley, optimizers ...control.Optimizer) (*Figure, error) {
	return loopplot.StepPlot(v, optimizers...)
}

// PIDPlot draws each optimizer's iterates on ½·curvature·θ² beside those of its
// PID form (paper A, eq. 35), and the three terms that make up each step.
func PIDPlot(curvature float64, steps int, optimizers ...control.Optimizer) (*Figure, error) {
	return loopplot.PIDPlot(curvature, steps, optimizers...)
}

// ODEPlot draws the iterates of heavy ball or Nesterov on ½·curvature·θ² beside the
// solutions of their plain and high-resolution differential equations (paper A, eqs. 33 and 34).
func ODEPlot(curvature float64, steps int, optimizers ...control.Optimizer) (*Figure, error) {
	return loopplot.ODEPlot(curvature, steps, optimizers...)
}

// UncertaintyDiagram draws the system that a certificate is about, as in paper A's Figure 1.
func UncertaintyDiagram() *Figure { return loopplot.UncertaintyDiagram() }

// LoopDiagram draws optimizers as controllers of the gradient, as in paper A's
// Figure 9, with the transfer function of each. Without optimizers it gives
// those of gradient descent, heavy ball and Nesterov in symbols.
func LoopDiagram(optimizers ...control.Optimizer) (*Figure, error) {
	return loopplot.LoopDiagram(optimizers...)
}
