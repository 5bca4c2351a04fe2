package loopplot

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// ODEPlot is described in pkg/figures.
func ODEPlot(curvature float64, steps int, optimizers ...control.Optimizer) (*plot.Figure, error) {
	if err := plot.CheckPanels(optimizers); err != nil {
		return nil, err
	}
	f := &plot.Figure{
		Name: "ode", Title: "Differential equations against real iterates", Picture: chart.Picture{Columns: min(2, len(optimizers)), ShareY: true},
		Table: plot.Table{Columns: []string{"optimizer", "step", "iterate", "plain_ode", "high_resolution_ode"}},
		Caption: fmt.Sprintf("Runs from rest at 1 with curvature %g, and the exact solutions of both equations. The mass is 1, a step lasts Δt = √η, and the friction is b = 2(1 − β)/((1 + β)Δt), "+
			"the values for which eq. 34 is a central difference of heavy ball. The equations start with the iterates' central velocity. Shown: %s.", curvature, plot.OptimizerList(optimizers)),
	}
	perStep := max(1, 600/max(1, steps))
	var closer []bool
	var evidence []string
	for i, o := range optimizers {
		if o.Kind != control.KindHeavyBall && o.Kind != control.KindNesterov {
			return nil, fault.Input("the equations describe heavy ball and Nesterov, not %s", o.Name())
		}
		run, err := strides(o, curvature, 1, steps)
		if err != nil {
			return nil, err
		}
		// Time is counted in steps.
		stiffness, friction, velocity := o.LR*curvature, 2*(1-o.Momentum)/(1+o.Momentum), (run[1].position-1)/2
		hessianDamping := 0.0
		if o.Kind == control.KindNesterov {
			hessianDamping = stiffness
		}
		plain, err := oscillate(friction, stiffness, velocity, steps, perStep)
		if err != nil {
			return nil, err
		}
		fine, err := oscillate(friction+hessianDamping, stiffness*(1+friction/2), velocity, steps, perStep)
		if err != nil {
			return nil, err
		}
		var plainError, fineError float64
		iterates := make([]float64, len(run))
		for k, s := range run {
			iterates[k] = s.position
			plainError, fineError = max(plainError, math.Abs(plain[k*perStep]-s.position)), max(fineError, math.Abs(fine[k*perStep]-s.position))
			f.Table.Add(o.Name(), k, s.position, plain[k*perStep], fine[k*perStep])
		}
		closer = append(closer, fineError < plainError)
		evidence = append(evidence, fmt.Sprintf("%s, %.2g against %.2g", o.Name(), fineError, plainError))
		x := stepAxis(steps, perStep)
		f.Picture.Panels = append(f.Picture.Panels, chart.Panel{
			Title: plot.Letter(i, o.Name()), X: chart.Axis{Label: "step"}, Y: chart.Axis{Label: "θ"},
			Lines: []chart.Line{
				{Label: "plain equation (33)", X: x, Y: plain, Color: chart.Vermilion, Dash: chart.Dashed},
				{Label: "high-resolution equation (34)", X: x, Y: fine, Color: chart.Blue},
				{Label: "real iterates", X: stepAxis(steps, 1), Y: iterates, Color: chart.Black, Dash: chart.NoLine, Marker: chart.Circle, MarkerSize: 1.4},
			},
		})
	}
	f.Claims = []plot.Claim{plot.PaperA.Claim("The high-resolution equations follow the iterates more closely than the plain one, which cannot tell Nesterov from heavy ball.", plot.Judge(closer...),
		"Largest error of the high-resolution and of the plain equation: %s.", strings.Join(evidence, "; "))}
	return f, nil
}

// oscillate solves x″ + friction·x′ + stiffness·x = 0 exactly from x = 1.
func oscillate(friction, stiffness, velocity float64, steps, perStep int) ([]float64, error) {
	s, err := control.StateSpace(mat.NewDense(2, 2, []float64{0, 1, -stiffness, -friction}), mat.NewDense(2, 1, nil), mat.NewDense(1, 2, nil), nil, control.Continuous)
	if err == nil {
		s, err = s.ZeroOrderHold(1 / float64(perStep))
	}
	if err != nil {
		return nil, err
	}
	flow, _, _, _, err := s.Matrices()
	path, state := make([]float64, steps*perStep+1), []float64{1, velocity}
	for i := 0; i < len(path) && err == nil; i++ {
		path[i] = state[0]
		state[0], state[1] = floats.Dot(flow.RawRowView(0), state), floats.Dot(flow.RawRowView(1), state)
	}
	return path, err
}
