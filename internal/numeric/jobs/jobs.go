// Package jobs runs independent pieces of work side by side.
package jobs

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Share divides threads, or all cores if that is 0, among n jobs. It returns how
// many may run at once, and the threads of each.
func Share(threads, n int) (atOnce, each int) {
	atOnce = cmp.Or(threads, runtime.GOMAXPROCS(0))
	return atOnce, max(1, atOnce/max(1, n))
}

// Run calls job for each i below n, starting them in order, on atOnce goroutines
// or on all cores if that is 0. The first failure cancels the rest, and is returned
// once they have stopped. If progress is not nil it is called after each success,
// never from two goroutines at once. A single worker is the caller's own goroutine,
// so Run is cheap enough for an inner loop.
func Run(ctx context.Context, n, atOnce int, progress func(done, total int), job func(ctx context.Context, i int) error) error {
	var shared struct {
		sync.Mutex
		started atomic.Int64
		done    int
	}
	work := func(ctx context.Context) error {
		for i := int(shared.started.Add(1)) - 1; i < n; i = int(shared.started.Add(1)) - 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := job(ctx, i); err != nil {
				return err
			}
			if progress != nil {
				shared.Lock()
				shared.done++
				progress(shared.done, n)
				shared.Unlock()
			}
		}
		return nil
	}
	if n <= 1 || atOnce == 1 {
		return work(ctx)
	}
	atOnce, _ = Share(max(atOnce, 0), n)
	group, running := errgroup.WithContext(ctx)
	for range min(atOnce, n) {
		group.Go(func() error { return work(running) })
	}
	return group.Wait()
}
