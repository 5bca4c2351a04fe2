// Package jobs runs the independent points of a sweep side by side.
package jobs

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Share divides threads, or all cores if that is 0, among n jobs. It returns how
// many may run at once, and the threads of each.
func Share(threads, n int) (atOnce, each int) {
	atOnce = cmp.Or(threads, runtime.GOMAXPROCS(0))
	return atOnce, max(1, atOnce/max(1, n))
}

// Run calls job for each i below n, and waits for those that it started. The
// first failure cancels the rest, and is returned. If progress is not nil it is
// called after each success, never from two goroutines at once.
func Run(ctx context.Context, n, atOnce int, progress func(done, total int), job func(ctx context.Context, i int) error) error {
	var mu sync.Mutex
	done := 0
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range n {
		if err := running.Err(); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			err := job(running, i)
			if err == nil && progress != nil {
				mu.Lock()
				defer mu.Unlock()
				done++
				progress(done, n)
			}
			return err
		})
	}
	return group.Wait()
}
