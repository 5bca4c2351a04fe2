package sdptest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/optcert/optcert/pkg/sdp"
)

// promise is something that the interface guarantees, whatever the problem.
type promise struct {
	name  string
	check func(context.Context, sdp.Backend) error
}

func promises() []promise {
	return []promise{
		{"bad input", refusesBadInput},
		{"tolerance", meetsTolerances},
		{"limits", obeysLimits},
		{"log and progress", reports},
		{"cancellation", cancels},
		{"concurrent use", solvesConcurrently},
	}
}

func refusesBadInput(ctx context.Context, b sdp.Backend) error {
	for _, bad := range []struct {
		what     string
		problem  *sdp.Problem
		settings sdp.Settings
	}{
		{"a nil problem", nil, sdp.Settings{}},
		{"a cost of NaN", problem(row{math.NaN()}, linear(row{1}, row{1})), sdp.Settings{}},
		{"an infinite entry", problem(row{1}, linear(row{math.Inf(1)}, row{1})), sdp.Settings{}},
		{"a variable out of range", problem(row{1}, linear(row{1}, row{1}, row{1})), sdp.Settings{}},
		{"an entry outside its block", problem(row{1}, sdp.Block{Size: 2, Constant: []sdp.Entry{{Row: 2, Value: 1}}}), sdp.Settings{}},
		{"a negative tolerance", pentagon(), sdp.Settings{Tol: -1}},
		{"a memory limit of 8 bytes", pentagon(), sdp.Settings{MaxMemory: 8}},
	} {
		if _, err := b.Solve(ctx, bad.problem, bad.settings); err == nil {
			return fmt.Errorf("%s was accepted", bad.what)
		}
	}
	return nil
}

func meetsTolerances(ctx context.Context, b sdp.Backend) error {
	for _, tol := range []float64{1e-2, 1e-8, 1e-30} {
		r, err := solve(ctx, b, planted(1).build, sdp.Settings{Tol: tol, Threads: 1})
		if err != nil {
			return fmt.Errorf("at %g, %w", tol, err)
		}
		if reachable := tol > 1e-30; reachable && r.Status != sdp.Optimal {
			return fmt.Errorf("at %g, the status is %v (%s)", tol, r.Status, r.Reason)
		}
	}
	return nil
}

func obeysLimits(ctx context.Context, b sdp.Backend) error {
	r, err := solve(ctx, b, planted(2).build, sdp.Settings{MaxIterations: 2})
	if err != nil {
		return err
	}
	if r.Iterations > 2 || r.Status == sdp.Optimal {
		return fmt.Errorf("with a limit of 2, the status is %v after %d iterations", r.Status, r.Iterations)
	}
	// A coarse clock may let the solve finish, so it only has to stay honest.
	_, err = solve(ctx, b, planted(2).build, sdp.Settings{TimeLimit: time.Nanosecond})
	return err
}

func reports(ctx context.Context, b sdp.Backend) error {
	var log strings.Builder
	last, backwards := 0, false
	r, err := solve(ctx, b, planted(2).build, sdp.Settings{Log: &log, Progress: func(done, _ int) {
		last, backwards = done, backwards || done < last
	}})
	switch {
	case err != nil:
		return err
	case log.Len() == 0:
		return errors.New("nothing was logged")
	case last == 0 || backwards || last > r.Iterations:
		return fmt.Errorf("progress must rise to at most the %d iterations, and it ended at %d", r.Iterations, last)
	}
	return nil
}

func cancels(ctx context.Context, b sdp.Backend) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, when := range []string{"during", "before"} {
		_, err := b.Solve(ctx, planted(3).build(), sdp.Settings{Progress: func(int, int) { cancel() }})
		if !errors.Is(err, context.Canceled) {
			return fmt.Errorf("cancelled %s the solve, the error is %v", when, fmt.Sprint(err))
		}
	}
	return nil
}

func solvesConcurrently(ctx context.Context, b sdp.Backend) error {
	failures := make([]error, 8)
	var group sync.WaitGroup
	for i := range failures {
		group.Go(func() { failures[i] = guard(func() error { return planted(uint64(i%4)).check(ctx, b) }) })
	}
	group.Wait()
	return errors.Join(failures...)
}
