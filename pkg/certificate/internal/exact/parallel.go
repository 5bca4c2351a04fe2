package exact

import "sync"

// Each calls step for i = 0…n−1 on several threads, which take chunk indices at a time.
// It returns the error of the least index that has one, at any thread count.
//
// A matrix that a call makes is valid only during that call, and the call must
// use the workspace that it is given.
func (w *Workspace) Each(n, chunk int, step func(w *Workspace, i int) error) error {
	return w.eachRange(n, chunk, func(w *Workspace, from, to int) error {
		for i, mark := from, w.used; i < to; i++ {
			w.release(mark)
			if err := step(w, i); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sum adds up term over ranges of at most chunk indices that cover 0…n−1.
// The rules of [Workspace.Each] hold for term.
func (w *Workspace) Sum(n, chunk int, term func(w *Workspace, from, to int) Matrix) Matrix {
	return w.reduce(n, chunk, term, func(w *Workspace, total, part Matrix) Matrix {
		if part.exp < total.exp || part.den != total.den || part.rows > total.rows || part.cols > total.cols {
			return w.Add(total, part)
		}
		w.place(total, 0, 0, part, +1)
		return total
	})
}

// Max is the largest of 0 and the scalars term(i), for i = 0…n−1.
// The rules of [Workspace.Each] hold for term.
func (w *Workspace) Max(n, chunk int, term func(w *Workspace, i int) Matrix) Matrix {
	larger := func(w *Workspace, a, b Matrix) Matrix {
		if w.Less(a, b) {
			return w.Repeat(1, b) // A copy, in this workspace's storage.
		}
		return a
	}
	return w.reduce(n, chunk, func(w *Workspace, from, to int) Matrix {
		most := w.Number(0)
		for i := from; i < to; i++ {
			most = larger(w, most, term(w, i))
		}
		return most
	}, larger)
}

// reduce joins each range's term to a total that starts at 0. The term's storage
// is about to be reused, so join must not return it.
func (w *Workspace) reduce(n, chunk int, term func(w *Workspace, from, to int) Matrix, join func(w *Workspace, total, part Matrix) Matrix) Matrix {
	var mu sync.Mutex
	keeper := &Workspace{meter: w.meter} // It reuses no storage.
	total := keeper.Number(0)
	_ = w.eachRange(n, chunk, func(w *Workspace, from, to int) error { // No step fails.
		part := term(w, from, to)
		mu.Lock()
		defer mu.Unlock()
		total = join(keeper, total, part)
		return nil
	})
	return total
}

// eachRange covers 0…n−1 with calls of step, and reuses each call's storage for the next.
func (w *Workspace) eachRange(n, chunk int, step func(w *Workspace, from, to int) error) error {
	var (
		mu       sync.Mutex
		next     int
		failedAt = n
		failure  error
	)
	work := func(w *Workspace) {
		defer w.report()
		for mark := w.used; ; w.release(mark) {
			mu.Lock()
			from, end := next, failedAt
			next += chunk
			mu.Unlock()
			// The first range runs even in a stopped check, so that a sum has its shape.
			if from >= end || from > 0 && !w.Running() {
				return
			}
			if err := step(w, from, min(from+chunk, n)); err != nil {
				mu.Lock()
				if from < failedAt {
					failedAt, failure = from, err
				}
				mu.Unlock()
			}
		}
	}
	if w.nested {
		work(w)
		return failure
	}
	var wg sync.WaitGroup
	for range min(w.meter.threads, (n+chunk-1)/chunk) - 1 {
		wg.Go(func() { work(&Workspace{meter: w.meter, nested: true}) })
	}
	work(&Workspace{meter: w.meter, nested: true})
	wg.Wait()
	return failure
}
