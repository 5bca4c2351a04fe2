package jobs

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestEachJobRunsOnceAndIsCounted(t *testing.T) {
	runs := make([]int, 5)
	var counts []int
	err := Run(t.Context(), len(runs), 3, func(done, _ int) { counts = append(counts, done) }, func(_ context.Context, i int) error {
		runs[i]++
		return nil
	})
	if err != nil || !slices.Equal(runs, []int{1, 1, 1, 1, 1}) || !slices.Equal(counts, []int{1, 2, 3, 4, 5}) {
		t.Errorf("got runs %v, progress %v and error %v", runs, counts, err)
	}
}

func TestSkippedJobsAreNeverASuccess(t *testing.T) {
	failure := errors.New("failure")
	for _, returned := range []error{failure, nil} {
		ctx, cancel := context.WithCancel(t.Context())
		started, want := 0, failure
		if returned == nil {
			want = context.Canceled
		}
		err := Run(ctx, 100, 1, nil, func(context.Context, int) error {
			if started++; returned == nil {
				cancel()
			}
			return returned
		})
		if cancel(); !errors.Is(err, want) || started > 2 {
			t.Errorf("got %v after %d jobs, want %v", err, started, want)
		}
	}
}
