package sdptest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
	"github.com/optcert/optcert/pkg/sdp/sdptest"
)

func ExampleCheck() {
	fmt.Println(sdptest.Check(context.Background(), nativesdp.Backend{}))
	// Output: <nil>
}

// faulty is the native backend with one flaw, before or after the solve.
type faulty struct {
	nativesdp.Backend
	before func(*context.Context, *sdp.Settings)
	after  func(*sdp.Problem, *sdp.Result)
}

func (f faulty) Solve(ctx context.Context, p *sdp.Problem, s sdp.Settings) (*sdp.Result, error) {
	if f.before != nil {
		f.before(&ctx, &s)
	}
	r, err := f.Backend.Solve(ctx, p, s)
	if err == nil && f.after != nil {
		f.after(p, r)
	}
	return r, err
}

func TestFlawsAreCaught(t *testing.T) {
	for want, b := range map[string]faulty{
		"recomputed error":  {after: func(_ *sdp.Problem, r *sdp.Result) { r.X[0] += 1e-4 }},
		"that it reports":   {after: func(_ *sdp.Problem, r *sdp.Result) { r.PrimalObjective *= -1 }},
		"its ray has error": {after: func(_ *sdp.Problem, r *sdp.Result) { r.Status = sdp.DualInfeasible }},
		"want optimal":      {after: func(_ *sdp.Problem, r *sdp.Result) { r.Status, r.Reason = sdp.Undecided, "lazy" }},
		"was modified":      {after: func(p *sdp.Problem, _ *sdp.Result) { p.C[0]++ }},
		"names backend":     {after: func(_ *sdp.Problem, r *sdp.Result) { r.Backend = "" }},
		"panic":             {after: func(*sdp.Problem, *sdp.Result) { panic("broken") }},
		"cancellation":      {before: func(ctx *context.Context, _ *sdp.Settings) { *ctx = context.Background() }},
		"with a limit of 2": {before: func(_ *context.Context, s *sdp.Settings) { s.MaxIterations = 0 }},
		"was accepted":      {before: func(_ *context.Context, s *sdp.Settings) { s.MaxMemory = 0 }},
		"nothing was log":   {before: func(_ *context.Context, s *sdp.Settings) { s.Log = nil }},
	} {
		if err := sdptest.Check(t.Context(), b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a failure with %q, got %v", want, err)
		}
	}
}
