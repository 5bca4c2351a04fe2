package certify

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/numeric/round"
)

// Parameter names a number in a Problem, as the command line spells it.
type Parameter string

// The parameters that a sweep can vary.
const (
	LR          Parameter = "lr"
	Momentum    Parameter = "momentum"
	Lookahead   Parameter = "lookahead"
	Nu          Parameter = "nu"
	Batch       Parameter = "batch"
	Delta1      Parameter = "delta1"
	Delta2      Parameter = "delta2"
	LabelNoise  Parameter = "label-noise"
	WeightDecay Parameter = "weight-decay"
)

// MaxSweepPoints is the largest grid accepted.
const MaxSweepPoints = 1_000_000

// Axis is a parameter and the values it takes.
type Axis struct {
	Parameter Parameter
	Values    []float64
}

// LogAxis spaces n values evenly in the logarithm, both ends included.
// Batch sizes are rounded, and those that then repeat are dropped.
func LogAxis(parameter Parameter, from, to float64, n int) Axis {
	if n < 1 || n > MaxSweepPoints {
		return Axis{Parameter: parameter} // A sweep refuses an empty axis, and names the limit.
	}
	values := quadratic.LogSpaced(from, to, n)
	for i, value := range values {
		if parameter == Batch {
			values[i] = math.Round(value)
		} else if 0 < i && i < n-1 {
			values[i] = round.Nearest(value, 12) // So that 0.01 is not 0.009999999999999998.
		}
	}
	return Axis{parameter, slices.Compact(values)}
}

// Grid holds the results of a sweep. It is plain data.
type Grid struct {
	Axes []Axis
	// Tuned is true if each point has its own best learning rate.
	Tuned bool
	// Points run through the axes with the last one changing fastest.
	Points []Point
}

// Point is one setting of a sweep, with its result. Every Certified result was
// checked, but its Certificate is dropped to save memory, as is a witness that lists
// the whole loss; [Rate] returns them.
type Point struct {
	// Values has one value per axis.
	Values []float64
	// Tuning holds the result. Its LR is the point's own learning rate, and its
	// MaxLR is 0, unless the grid is Tuned.
	Tuning
}

// At returns the point with the given index on each axis, or nil if there is none.
func (g *Grid) At(index ...int) *Point {
	if g == nil || len(index) != len(g.Axes) || len(g.Points) == 0 {
		return nil
	}
	flat := 0
	for a, i := range index {
		if i < 0 || i >= len(g.Axes[a].Values) {
			return nil
		}
		flat = flat*len(g.Axes[a].Values) + i
	}
	if flat >= len(g.Points) {
		return nil
	}
	return &g.Points[flat]
}

// Sweep calls [Rate] at every combination of the axes' values, on all cores.
func Sweep(ctx context.Context, base Problem, s Settings, axes ...Axis) (*Grid, error) {
	return sweep(ctx, base, s, &Grid{Axes: axes})
}

// SweepTuned calls [Tune] at every combination of the axes' values, on all cores.
func SweepTuned(ctx context.Context, base Problem, s Settings, axes ...Axis) (*Grid, error) {
	if slices.ContainsFunc(axes, func(a Axis) bool { return a.Parameter == LR }) {
		return nil, fault.Input("a tuned sweep chooses lr, so lr cannot be one of its axes")
	}
	base.Optimizer.LR = 1
	return sweep(ctx, base, s, &Grid{Axes: axes, Tuned: true})
}

func sweep(ctx context.Context, base Problem, s Settings, g *Grid) (*Grid, error) {
	if base.Loss == nil {
		base.Loss = PaperSpectrum()
	}
	if err := cmp.Or(s.validate(), g.layOut()); err != nil {
		return nil, err
	}
	atOnce, each := jobs.Share(s.Threads, len(g.Points))
	s.Threads = each
	for _, point := range g.Points { // Refuse bad input before any long work.
		if _, err := g.task(base, s, point); err != nil {
			return nil, err
		}
	}
	err := jobs.Run(ctx, len(g.Points), atOnce, s.Progress, func(ctx context.Context, i int) error {
		return g.solve(ctx, base, s, &g.Points[i])
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return g, nil
}

// layOut makes the points, with their values but no results.
func (g *Grid) layOut() error {
	total := 1
	for a, axis := range g.Axes {
		if slices.ContainsFunc(g.Axes[:a], func(b Axis) bool { return b.Parameter == axis.Parameter }) {
			return fault.Input("%s has two axes; give each parameter one", axis.Parameter)
		}
		if total *= len(axis.Values); total < 1 || total > MaxSweepPoints {
			return fault.Input("with axis %s the sweep has %d points; it must have 1 to %d", axis.Parameter, total, MaxSweepPoints)
		}
	}
	g.Points = make([]Point, total)
	for i := range g.Points {
		values, rest := make([]float64, len(g.Axes)), i
		for a, axis := range slices.Backward(g.Axes) {
			values[a], rest = axis.Values[rest%len(axis.Values)], rest/len(axis.Values)
		}
		g.Points[i].Values = values
	}
	return nil
}

func (g *Grid) task(p Problem, s Settings, point Point) (*task, error) {
	for a, axis := range g.Axes {
		if err := p.set(axis.Parameter, point.Values[a]); err != nil {
			return nil, err
		}
	}
	return newTask(p, s)
}

func (g *Grid) solve(ctx context.Context, base Problem, s Settings, point *Point) error {
	t, err := g.task(base, s, *point)
	if err != nil {
		return err
	}
	if g.Tuned {
		point.Tuning, err = t.tune(ctx, nil)
	} else {
		point.LR = t.optimizer.LR
		point.Result, err = t.rate(ctx)
	}
	if err != nil {
		return fmt.Errorf("at %v: %w", point.Values, err)
	}
	if point.Certificate = nil; point.Witness != nil && point.Witness.Noise != nil {
		point.Witness = nil
	}
	return nil
}

func (p *Problem) set(parameter Parameter, value float64) error {
	if parameter == Batch {
		if !(value >= 1 && value <= quadratic.MaxWhole) || value != math.Trunc(value) {
			return fault.Input("the batch size is %v; it must be a whole number, at least 1", value)
		}
		p.Batch = int(value)
		return nil
	}
	field, ok := map[Parameter]*float64{
		LR: &p.Optimizer.LR, Momentum: &p.Optimizer.Momentum, Lookahead: &p.Optimizer.Lookahead, Nu: &p.Optimizer.Nu,
		Delta1: &p.Delta1, Delta2: &p.Delta2, LabelNoise: &p.LabelNoise, WeightDecay: &p.WeightDecay,
	}[parameter]
	if !ok {
		return fault.Input("parameter %q is unknown; choose lr, momentum, lookahead, nu, weight-decay, batch, delta1, delta2 or label-noise", parameter)
	}
	*field = value
	return nil
}
