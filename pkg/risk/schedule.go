package risk

import (
	"fmt"
	"math"
	"sort"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// Shape is how a schedule moves from one knot to the next.
type Shape string

// The shapes. The zero value means Linear.
const (
	Linear Shape = "linear"
	// Cosine is half a period of a cosine.
	Cosine Shape = "cosine"
	// Exponential changes the value by the same factor at each step.
	Exponential Shape = "exponential"
	// Power makes the value a power of step + 1, such as 1/√(step + 1).
	Power Shape = "power"
	// Jump keeps the earlier value until the knot's step.
	Jump Shape = "jump"
)

// Knot is a schedule's value at one step, and the shape that leads to it.
type Knot struct {
	Step  int
	Value float64
	Shape Shape
}

// Schedule gives a value at every step. It starts with a knot at step 0, and keeps
// the last knot's value for good. A knot at every step states any sequence.
type Schedule []Knot

// At returns the value at a step. It is NaN for an empty schedule.
func (s Schedule) At(step int) float64 {
	next := sort.Search(len(s), func(i int) bool { return s[i].Step > step })
	switch {
	case len(s) == 0:
		return math.NaN()
	case next == 0:
		return s[0].Value
	case next == len(s):
		return s[next-1].Value
	}
	from, to := s[next-1], s[next]
	share := float64(step-from.Step) / float64(to.Step-from.Step)
	switch to.Shape {
	case Jump:
		share = 0
	case Cosine:
		sin := math.Sin(share * math.Pi / 2)
		share = sin * sin
	case Power:
		share = math.Log1p(float64(step-from.Step)/float64(from.Step+1)) / math.Log1p(float64(to.Step-from.Step)/float64(from.Step+1))
		fallthrough
	case Exponential:
		return from.Value * math.Exp(share*(math.Log(to.Value)-math.Log(from.Value)))
	}
	return from.Value + share*(to.Value-from.Value)
}

// end is the step from which the value is constant.
func (s Schedule) end() int {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Step
}

func (s Schedule) validate(name string) error {
	if s != nil && len(s) == 0 {
		return fault.Input("the %s schedule is empty; give it a knot at step 0, or leave it out", name)
	}
	for i, knot := range s {
		switch {
		case i == 0 && knot.Step != 0:
			return fault.Input("the %s schedule starts at step %d; its first knot must be at step 0", name, knot.Step)
		case i > 0 && knot.Step <= s[i-1].Step:
			return fault.Input("the %s schedule has step %d after step %d; its steps must rise", name, knot.Step, s[i-1].Step)
		case !(knot.Value >= 0) || math.IsInf(knot.Value, 0):
			return fault.Input("the %s schedule is %v at step %d; it must be finite and at least 0", name, knot.Value, knot.Step)
		}
		switch knot.Shape {
		case "", Linear, Cosine, Jump:
		case Exponential, Power:
			if i > 0 && min(knot.Value, s[i-1].Value) == 0 {
				return fault.Input("the %s schedule goes from %v to %v at step %d; the shape %s needs both to be positive", name, s[i-1].Value, knot.Value, knot.Step, knot.Shape)
			}
		default:
			return fault.Input("the %s schedule has the shape %q; choose linear, cosine, exponential, power or jump", name, knot.Shape)
		}
	}
	return nil
}

// String lists the knots, or gives the ends of a long schedule.
func (s Schedule) String() string {
	if last := len(s) - 1; last >= 6 {
		return fmt.Sprintf("%d knots, from %g to %g at step %d", len(s), s[0].Value, s[last].Value, s[last].Step)
	}
	var parts []string
	for i, knot := range s {
		text := fmt.Sprintf("%.6g at step %d", knot.Value, knot.Step)
		if i > 0 && knot.Shape == "" {
			text = "linear to " + text
		} else if i > 0 {
			text = fmt.Sprint(knot.Shape, " to ", text)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

// AverageKind names a way to average the iterates.
type AverageKind string

// The averages. The zero value means the last iterate alone.
const (
	// Moving is the exponential moving average θ̄⁺ = Decay·θ̄ + (1 − Decay)·θ⁺.
	Moving AverageKind = "ema"
	// Uniform gives all iterates the same weight: Polyak's average, or from a later step the tail average.
	Uniform AverageKind = "uniform"
)

// Average says at which point the loss is measured. Training does not see it.
type Average struct {
	Kind AverageKind
	// Decay, from 0 to below 1, belongs to Moving.
	Decay float64
	// From is the first iterate in the average; iterate 0 is the start. Until then
	// the average is the last iterate.
	From int
}

// weight is the share of iterate t in the average that it ends.
func (a Average) weight(t int) float64 {
	switch {
	case t <= a.From:
		return 1
	case a.Kind == Uniform:
		return 1 / float64(t-a.From+1)
	}
	return 1 - a.Decay
}

func (a Average) validate() error {
	switch {
	case a != Average{} && a.Kind != Moving && a.Kind != Uniform:
		return fault.Input("the average %q is unknown; choose ema or uniform", a.Kind)
	case a.From < 0:
		return fault.Input("the average starts at step %d; that cannot be negative", a.From)
	case !(a.Decay >= 0 && a.Decay < 1):
		return fault.Input("the average's decay is %v; it must be at least 0 and below 1", a.Decay)
	case a.Decay != 0 && a.Kind == Uniform:
		return fault.Input("the average's decay is %v, but a uniform average takes none; use ema", a.Decay)
	}
	return nil
}

// String names the point at which the loss is measured.
func (a Average) String() string {
	switch a.Kind {
	case Moving:
		return fmt.Sprintf("moving average with decay %g from step %d", a.Decay, a.From)
	case Uniform:
		return fmt.Sprintf("uniform average from step %d", a.From)
	}
	return "last iterate"
}
