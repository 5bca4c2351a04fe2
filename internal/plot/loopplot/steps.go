package loopplot

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// stride is one step of an optimizer on one coordinate. Position is its first state.
type stride struct {
	position float64
	// probe is where the gradient is taken, and coast is where momentum alone would lead.
	probe, coast float64
}

// strides runs an optimizer from rest on ½·curvature·θ², and returns steps + 1 strides.
func strides(o control.Optimizer, curvature, start float64, steps int) ([]stride, error) {
	const maxSteps = 100_000
	if steps < 1 || steps > maxSteps {
		return nil, fault.Input("%d steps were asked for; the number must be from 1 to %d", steps, maxSteps)
	}
	if _, err := o.Loop(curvature); err != nil {
		return nil, err
	}
	r, _ := o.Realize() // Loop has checked it.
	rest, err := r.Rest()
	if err != nil {
		return nil, err
	}
	k := r.Order()
	state, next, list := mat.NewVecDense(k, rest), mat.NewVecDense(k, nil), make([]stride, steps+1)
	state.ScaleVec(start, state)
	for i := range list {
		next.MulVec(mat.NewDense(k, k, r.A), state)
		list[i] = stride{position: rest[0], probe: floats.Dot(r.C, rest), coast: next.AtVec(0)}
		state.AddScaledVec(next, curvature*list[i].probe, mat.NewVecDense(k, r.B))
	}
	return list, nil
}

// Valley is a quadratic loss of two parameters, and a step of a run on it. The zero value works.
type Valley struct {
	// Curvatures are along the two axes. Zeros mean 0.25 and 1.
	Curvatures [2]float64
	// Start is where the run starts, at rest. Zeros mean (−3.5, 1.5).
	Start [2]float64
	// Step is the step to take apart, counted from 1. Zero means 2, the first with momentum.
	Step int
}

// StepPlot is described in pkg/figures.
func StepPlot(v Valley, optimizers ...control.Optimizer) (*plot.Figure, error) {
	if err := plot.CheckPanels(optimizers); err != nil {
		return nil, err
	}
	h, start, t := cmp.Or(v.Curvatures, [2]float64{0.25, 1}), cmp.Or(v.Start, [2]float64{-3.5, 1.5}), cmp.Or(v.Step, 2)-1
	loss := func(z complex128) float64 { return (h[0]*real(z)*real(z) + h[1]*imag(z)*imag(z)) / 2 }
	if first := loss(complex(start[0], start[1])); !valid.Finite(first) {
		return nil, fault.Input("the start is %v and the curvatures are %v; the loss there must be finite", start, h)
	}
	f := &plot.Figure{
		Name: "step", Title: "One step, taken apart", Table: plot.Table{Columns: []string{"optimizer", "point", "theta1", "theta2", "loss"}},
		Caption: fmt.Sprintf("Step %d of real runs from rest at (%g, %g), on a quadratic with curvatures %g and %g, whose level lines are grey. "+
			"Each step is the momentum plus a step against the gradient, and the ring is where that gradient is taken. Shown: %s.", t+1, start[0], start[1], h[0], h[1], plot.OptimizerList(optimizers)),
		Picture: chart.Picture{Columns: min(2, len(optimizers)), PanelWidth: 250, PanelHeight: 200},
	}
	steep := 0
	if h[1] > h[0] {
		steep = 1
	}
	landing := map[control.Kind]float64{}
	var left, right, low, high float64 // The frame holds the optimum and every step.
	for i, o := range optimizers {
		var runs [2][]stride
		for axis := range runs {
			var err error
			if runs[axis], err = strides(o, h[axis], start[axis], t+1); err != nil {
				return nil, err
			}
		}
		if math.Abs(runs[0][0].position-start[0])+math.Abs(runs[1][0].position-start[1]) > 1e-9*math.Hypot(start[0], start[1]) {
			return nil, fault.Input("the first state of the %s is not its position, so its step cannot be drawn", o.Name())
		}
		path := make([]complex128, t+2)
		for j := range path {
			path[j] = complex(runs[0][j].position, runs[1][j].position)
		}
		from, to := path[t], path[t+1]
		probe, coast := complex(runs[0][t].probe, runs[1][t].probe), complex(runs[0][t].coast, runs[1][t].coast)
		for j, z := range []complex128{path[max(0, t-1)], from, probe, coast, to} {
			f.Table.Add(o.Name(), []string{"previous", "current", "gradient taken", "after momentum", "next"}[j], real(z), imag(z), loss(z))
			left, right, low, high = min(left, real(z)), max(right, real(z)), min(low, imag(z)), max(high, imag(z))
		}
		p := chart.Panel{Title: plot.Letter(i, o.Name()), Equal: true, X: chart.Axis{Label: "θ_{1}"}, Y: chart.Axis{Label: "θ_{2}"}}
		for ring := 1.0; ring <= 7; ring++ {
			size := math.Sqrt(2*loss(path[max(0, t-1)])) * ring / 6
			level := plot.Ellipse("", chart.Solid, size/math.Sqrt(h[0]), size/math.Sqrt(h[1]))
			level.Color = chart.Gray.Alpha(0.45)
			p.Lines = append(p.Lines, level)
		}
		before := plot.PlaneLine("iterates", chart.Black, chart.Dashed, path...)
		before.Marker, before.Width = chart.Circle, 0.9
		p.Lines = append(p.Lines, before, plot.PlaneLine("momentum", chart.Blue, chart.Solid, from, coast), plot.PlaneLine("gradient step", chart.Vermilion, chart.Solid, coast, to),
			plot.Dots("gradient taken here", chart.Vermilion, chart.Ring, probe), plot.Dots("optimum", chart.Black, chart.Star, 0))
		p.Lines[len(p.Lines)-2].MarkerSize = 6
		p.Arrows = []chart.Arrow{plot.PlaneArrow(chart.Blue, from, coast), plot.PlaneArrow(chart.Vermilion, coast, to)}
		p.Notes = []chart.Note{{Text: " current", X: real(from), Y: imag(from), Side: chart.AboveRight}, {Text: " next", X: real(to), Y: imag(to), Side: chart.Right}}
		f.Picture.Panels = append(f.Picture.Panels, p)
		if o.LR == optimizers[0].LR && o.Momentum == optimizers[0].Momentum {
			landing[o.Kind] = math.Abs(runs[steep][t+1].position)
		}
	}
	pad := 0.1 * max(right-left, high-low)
	for i := range f.Picture.Panels {
		p := &f.Picture.Panels[i]
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = left-pad, right+pad, low-pad, high+pad
	}
	if hb, nag := landing[control.KindHeavyBall], landing[control.KindNesterov]; hb > 0 && nag > 0 {
		f.Claims = []plot.Claim{plot.PaperA.Claim("By looking ahead, Nesterov corrects its momentum sooner and overshoots less where the curvature is high.", plot.Judge(nag < hb),
			"After this step Nesterov is %.3g from the valley's floor, and heavy ball %.3g.", nag, hb)}
	}
	return f, nil
}

// PIDPlot is described in pkg/figures.
func PIDPlot(curvature float64, steps int, optimizers ...control.Optimizer) (*plot.Figure, error) {
	if err := plot.CheckPanels(optimizers); err != nil {
		return nil, err
	}
	f := &plot.Figure{
		Name: "pid", Title: "The optimizer as a PID controller", Picture: chart.Picture{Columns: 2},
		Table: plot.Table{Columns: []string{"optimizer", "step", "iterate", "pid_form", "without_derivative", "momentum_term", "gradient_term", "derivative_term"}},
		Caption: fmt.Sprintf("The point u where the gradient g is taken obeys u⁺ = u + β(u − u⁻) − K g − D (g − g⁻). For Nesterov K = η and D = ηβ, and without that derivative term it is heavy ball. "+
			"Runs start at rest at 1, with curvature %g. Shown: %s.", curvature, plot.OptimizerList(optimizers)),
	}
	for i, o := range optimizers {
		run, err := strides(o, curvature, 1, steps)
		if err != nil {
			return nil, err
		}
		pid, err := o.PID()
		if err != nil {
			return nil, err
		}
		form, terms := runPID(pid, curvature, steps)
		undamped, _ := runPID(control.PID{Momentum: pid.Momentum, Integral: pid.Integral}, curvature, steps)
		x, iterates := stepAxis(steps, 1), make([]float64, len(run))
		for k, s := range run {
			iterates[k] = s.probe
			f.Table.Add(o.Name(), k, s.probe, form[k], undamped[k], terms[0][k], terms[1][k], terms[2][k])
		}
		f.Picture.Panels = append(f.Picture.Panels, chart.Panel{
			Title: plot.Letter(2*i, o.Name()), X: chart.Axis{Label: "step"}, Y: chart.Axis{Label: "u"},
			Lines: []chart.Line{
				{Label: "PID form", X: x, Y: form, Color: chart.Blue},
				{Label: "without the derivative term", X: x, Y: undamped, Color: chart.Gray, Dash: chart.Dashed},
				{Label: "real iterates", X: x, Y: iterates, Color: chart.Black, Dash: chart.NoLine, Marker: chart.Circle, MarkerSize: 1.6},
			},
		}, chart.Panel{
			Title: plot.Letter(2*i+1, "the terms of each step"), X: chart.Axis{Label: "step"}, Y: chart.Axis{Label: "change in u"},
			Lines: []chart.Line{
				{Label: "momentum", X: x, Y: terms[0], Color: chart.Green},
				{Label: "gradient", X: x, Y: terms[1], Color: chart.Purple, Dash: chart.DashDot},
				{Label: "derivative", X: x, Y: terms[2], Color: chart.Vermilion, Width: 2.2},
			},
		})
		gap := floats.Distance(form, iterates, math.Inf(1)) / floats.Norm(iterates, math.Inf(1))
		f.Claims = append(f.Claims, plot.PaperA.Claim("The PID form gives the iterates of "+o.Name()+".", plot.Judge(gap < 1e-9),
			"With β = %.6g, K = %.6g and D = %.6g they differ by at most %s (relative) over %d steps.", pid.Momentum, pid.Integral, pid.Derivative, chart.Number(gap), steps))
		if with, without := -floats.Min(form), -floats.Min(undamped); pid.Derivative != 0 && without > 0 {
			f.Claims = append(f.Claims, plot.PaperA.Claim("The derivative term damps the oscillation of "+o.Name()+".", plot.Judge(with < without),
				"The overshoot is %.3g with it and %.3g without.", max(0, with), without))
		}
	}
	return f, nil
}

// runPID returns u, and the momentum, gradient and derivative terms of each step.
func runPID(pid control.PID, curvature float64, steps int) (path []float64, terms [3][]float64) {
	u, last, lastGradient := 1.0, 1.0, 0.0
	for range steps + 1 {
		g := curvature * u
		path = append(path, u)
		parts := [3]float64{pid.Momentum * (u - last), -pid.Integral * g, -pid.Derivative * (g - lastGradient)}
		for i, part := range parts {
			terms[i] = append(terms[i], part)
		}
		u, last, lastGradient = u+floats.Sum(parts[:]), u, g
	}
	return path, terms
}

// stepAxis is 0 to steps, with so many points to a step.
func stepAxis(steps, perStep int) []float64 {
	return floats.Span(make([]float64, steps*perStep+1), 0, float64(steps))
}
