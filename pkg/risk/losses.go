package risk

import (
	"context"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
)

// Losses returns the expected loss after each of the given numbers of steps, in
// their order. A run that diverges is a result, not an error.
func Losses(ctx context.Context, p certify.Problem, steps []int, s Settings) (*Curve, error) {
	return curveAt(steps, func(c *Curve) error { return fillCurve(ctx, p, s, c) })
}

// curveAt lets fill make the curve at the distinct steps in rising order, and then restores theirs.
func curveAt(steps []int, fill func(*Curve) error) (*Curve, error) {
	if len(steps) == 0 {
		return nil, fault.Input("no steps are listed; give at least one number of steps")
	}
	rising := Curve{Steps: slices.Compact(slices.Sorted(slices.Values(steps)))}
	for _, step := range rising.Steps {
		if step < 0 || step > MaxSteps {
			return nil, fault.Input("the number of steps is %d; it cannot be negative, or above %d", step, MaxSteps)
		}
	}
	if err := fill(&rising); err != nil {
		return nil, err
	}
	c := rising
	c.Steps, c.Risk, c.StdErr = slices.Clone(steps), nil, nil
	for _, step := range steps {
		i, _ := slices.BinarySearch(rising.Steps, step)
		if c.Risk = append(c.Risk, rising.Risk[i]); rising.StdErr != nil {
			c.StdErr = append(c.StdErr, rising.StdErr[i])
		}
	}
	return &c, nil
}

func fillCurve(ctx context.Context, p certify.Problem, s Settings, c *Curve) error {
	r, err := newRun(p, s)
	if err != nil {
		return err
	}
	if err := r.checkSize(1); err != nil {
		return err
	}
	c.Setup = r.setup()
	if c.Steady, err = r.steady(ctx); err != nil {
		return err
	}
	if r.measured() {
		t, err := r.task()
		if err != nil {
			return err
		}
		return r.measure(ctx, t, r.Optimizer, c)
	}
	if len(r.H) > highRank {
		r.held = finalHeld
	}
	c.Risk, err = r.recurse(ctx, c.Steps)
	return err
}
