// Package sdptest is the conformance suite for an [sdp.Backend].
//
// It poses small problems with known answers, recomputes every claim from the
// problem's data, and tries each promise of the interface: limits, cancellation,
// bad input and concurrent use. To test a backend of your own:
//
//	if err := sdptest.Check(t.Context(), myBackend); err != nil {
//		t.Fatal(err)
//	}
package sdptest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/pkg/sdp"
)

// Check runs the suite, and returns an error with a line for each case that
// failed. A panic in the backend is a failure.
func Check(ctx context.Context, b sdp.Backend) error {
	var failures []error
	run := func(name string, test func() error) {
		if err := guard(test); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, c := range cases() {
		run(c.name, func() error { return c.check(ctx, b) })
	}
	for _, p := range promises() {
		run(p.name, func() error { return p.check(ctx, b) })
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(failures...)
}

func guard(test func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return test()
}

// known is a problem with its answer.
type known struct {
	name  string
	build func() *sdp.Problem
	// status is Undecided for an ill-posed problem, on which a backend need only be honest.
	status    sdp.Status
	objective float64
	// x is the solution, if it is unique.
	x []float64
}

func (k known) check(ctx context.Context, b sdp.Backend) error {
	r, err := solve(ctx, b, k.build, sdp.Settings{})
	switch {
	case err != nil:
		return err
	case k.status == sdp.Undecided:
		return nil
	case r.Status != k.status:
		return fmt.Errorf("the status is %v (%s), want %v", r.Status, r.Reason, k.status)
	case r.Status != sdp.Optimal:
		return nil
	case !near(r.PrimalObjective, k.objective, 1e-5):
		return fmt.Errorf("the objective is %v, want %v", r.PrimalObjective, k.objective)
	case k.x != nil && !floats.EqualApprox(r.X, k.x, 1e-3):
		return fmt.Errorf("x is %v, want %v", r.X, k.x)
	}
	return nil
}

// solve returns the backend's result, if its claims hold.
func solve(ctx context.Context, b sdp.Backend, build func() *sdp.Problem, s sdp.Settings) (*sdp.Result, error) {
	p := build()
	r, err := b.Solve(ctx, p, s)
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		return nil, errors.New("there is neither a result nor an error")
	case !reflect.DeepEqual(p, build()):
		return nil, errors.New("the problem was modified")
	case r.Backend == "" || r.Backend != b.Name():
		return nil, fmt.Errorf("the result names backend %q, want %q", r.Backend, b.Name())
	case r.Reason == "" && (r.Status == sdp.Inaccurate || r.Status == sdp.Undecided):
		return nil, fmt.Errorf("the status is %v, with no reason", r.Status)
	}
	if err := audit(p, r, s); err != nil {
		return nil, fmt.Errorf("the status is %v, but %w", r.Status, err)
	}
	return r, nil
}

// audit recomputes what a result claims.
func audit(p *sdp.Problem, r *sdp.Result, s sdp.Settings) error {
	again := *r
	switch r.Status {
	case sdp.Undecided:
		return nil
	case sdp.DualInfeasible:
		rayError, err := p.DualInfeasibility(r.X)
		if err != nil {
			return err
		}
		return auditRay(r, rayError, -floats.Dot(p.C, r.X), -1)
	case sdp.PrimalInfeasible:
		again.X, again.Slack = make([]float64, len(p.C)), nil
		rayError, err := p.PrimalInfeasibility(r.Y)
		if err := errors.Join(err, p.Assess(&again, s)); err != nil {
			return err
		}
		return auditRay(r, rayError, again.DualObjective, 1)
	}
	if err := p.Assess(&again, s); err != nil {
		return err
	}
	switch {
	case again.Status != r.Status:
		return fmt.Errorf("its recomputed error of %.1e makes it %v", again.Errors.Max(), again.Status)
	case !near(r.PrimalObjective, again.PrimalObjective, 1e-9) || !near(r.DualObjective, again.DualObjective, 1e-9):
		return fmt.Errorf("its objectives are %v and %v, not the %v and %v that it reports",
			again.PrimalObjective, again.DualObjective, r.PrimalObjective, r.DualObjective)
	case !(r.Errors.Max() >= again.Errors.Max()/2-1e-12):
		return fmt.Errorf("its error is %.1e, not the %.1e that it reports", again.Errors.Max(), r.Errors.Max())
	}
	return nil
}

func auditRay(r *sdp.Result, rayError, length float64, sign int) error {
	switch {
	case !(rayError <= sdp.RayTol):
		return fmt.Errorf("its ray has error %.1e", rayError)
	case !near(length, 1, 1e-6):
		return fmt.Errorf("its ray is scaled to %v, not 1", length)
	case !math.IsInf(r.PrimalObjective, sign) || !math.IsInf(r.DualObjective, sign):
		return fmt.Errorf("its objectives are %v and %v, not %v", r.PrimalObjective, r.DualObjective, math.Inf(sign))
	}
	return nil
}

func near(got, want, tol float64) bool { return math.Abs(got-want) <= tol*(1+math.Abs(want)) }
