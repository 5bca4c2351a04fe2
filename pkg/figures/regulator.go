package figures

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"github.com/optcert/optcert/internal/numeric/valid"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// RegulatorPlot draws where the regulator r of the plant (a, f) moves the poles,
// and how the state and the input decay from a standard normal initial state.
func RegulatorPlot(ctx context.Context, a, f mat.Matrix, r *control.Regulator, discrete bool) (*Figure, error) {
	if r == nil || !valid.Matrix(a) || !valid.Matrix(f) || !valid.Matrix(r.K) {
		return nil, fault.Input("a plot of a regulator needs the plant and the regulator")
	}
	inputs, n := r.K.Dims()
	shape := func(m mat.Matrix) [2]int { rows, cols := m.Dims(); return [2]int{rows, cols} }
	if shape(a) != [2]int{n, n} || shape(f) != [2]int{n, inputs} || len(r.Poles) != n {
		return nil, fault.Input("the regulator is for %d states and %d inputs, which the plant does not have", n, inputs)
	}
	open, err := schur.Eigenvalues(ctx, kernel.New(1), mat.DenseCopyOf(a).RawMatrix())
	if err != nil {
		return nil, err
	}
	fig := &Figure{
		Name: "regulator", Title: "The optimal regulator",
		Caption: "The poles without and with the feedback u = −Kx, and the root-mean-square state and input from a standard normal initial state.",
		Table:   Table{Columns: []string{"series", "x", "y"}},
	}
	poles := chart.Panel{X: chart.Axis{Label: "real part"}, Y: chart.Axis{Label: "imaginary part"}, Equal: true, Lines: []chart.Line{
		plot.Dots("plant", chart.Vermilion, chart.Ring, open...), plot.Dots("with feedback", chart.Blue, chart.Cross, r.Poles...),
	}}
	response, err := regulatorResponse(ctx, a, f, r, discrete)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Concat(poles.Lines, response.Lines) {
		for i := range line.X {
			fig.Table.Add(line.Label, line.X[i], line.Y[i])
		}
	}
	if discrete {
		poles.Lines = append(poles.Lines, plot.Ellipse("edge of stability", chart.Dashed, 1, 1))
	} else {
		poles.Rules = []chart.Rule{{Label: "edge of stability", Vertical: true, Dash: chart.Dashed}}
	}
	plot.AddPanel(fig, "poles", poles)
	plot.AddPanel(fig, "response with feedback", response)
	return fig, nil
}

// regulatorResponse follows the closed loop for five time constants of its slowest pole.
func regulatorResponse(ctx context.Context, a, f mat.Matrix, r *control.Regulator, discrete bool) (chart.Panel, error) {
	slowest := math.Inf(1)
	for _, pole := range r.Poles {
		if discrete {
			pole = cmplx.Log(pole)
		}
		slowest = min(slowest, -real(pole))
	}
	var loop, jump mat.Dense
	loop.Mul(f, r.K)
	loop.Sub(a, &loop)
	_, n := r.K.Dims()
	points, horizon := 150.0, 5/max(slowest, 1e-12)
	step, label := horizon/points, "time t"
	if discrete {
		step, label = max(1, math.Ceil(step)), "step"
		points = min(points, max(10, float64(n), math.Ceil(horizon/step)))
		jump.Pow(&loop, int(step))
	} else {
		loop.Scale(step, &loop)
		jump.Exp(&loop)
	}
	state, input := chart.Line{Label: "state |x|", Color: chart.Blue}, chart.Line{Label: "input |u|", Color: chart.Green, Dash: chart.Dashed}
	engine := kernel.New(0)
	defer engine.Close()
	x, gain := dense.Identity(n), mat.DenseCopyOf(r.K).RawMatrix()
	norm := func(data []float64) float64 { return math.Sqrt(kernel.Dot(data, data)) }
	for k := 0.0; k <= points && ctx.Err() == nil; k++ {
		state.X, state.Y = append(state.X, k*step), append(state.Y, norm(x.Data))
		input.X, input.Y = append(input.X, k*step), append(input.Y, norm(dense.Product(engine, blas.NoTrans, blas.NoTrans, gain, x).Data))
		x = dense.Product(engine, blas.NoTrans, blas.NoTrans, jump.RawMatrix(), x)
	}
	return chart.Panel{X: chart.Axis{Label: label}, Y: chart.Axis{Label: "root mean square"}, Lines: []chart.Line{state, input}}, ctx.Err()
}
