package certificate

import (
	"context"
	"fmt"
	"math/big"
	"runtime"
	"sync"
	"sync/atomic"
)

// meter ends a check that is cancelled or has used up its allowance of work.
// From then on arithmetic returns at once with meaningless values, so Check
// asks the meter before it believes any outcome.
type meter struct {
	ctx     context.Context
	left    atomic.Int64 // in products of machine words
	widest  int          // the most machine words in one integer
	stopped atomic.Bool
}

func (m *meter) err() error {
	if err := m.ctx.Err(); err != nil || !m.stopped.Load() {
		return err
	}
	return fmt.Errorf("%w: its numbers span so many orders of magnitude, or its inequality is so nearly singular, "+
		"that deciding it would take far more time or memory than its size allows", ErrTooLarge)
}

// workspace is one goroutine's storage for exact arithmetic.
type workspace struct {
	meter   *meter
	spent   int // work not yet reported to the meter
	scratch big.Int
	// pool holds the integers of the matrices handed out, of which used are live.
	pool [][]big.Int
	used int
	// nested is set inside each, where the cores are already taken.
	nested bool
}

func newWorkspace(ctx context.Context, work int64, widest int) *workspace {
	w := &workspace{meter: &meter{ctx: ctx, widest: widest}}
	w.meter.left.Store(work)
	return w
}

// running reports whether the check may go on.
func (w *workspace) running() bool {
	if w.spent > 1<<18 {
		w.report()
	}
	return !w.meter.stopped.Load()
}

func (w *workspace) report() {
	if w.meter.left.Add(-int64(w.spent)) < 0 || w.meter.ctx.Err() != nil {
		w.meter.stopped.Store(true)
	}
	w.spent = 0
}

// multiply sets z to xy and counts the work.
func (w *workspace) multiply(z, x, y *big.Int) *big.Int {
	w.spent += 16 + len(x.Bits())*len(y.Bits())
	return w.bounded(z.Mul(x, y))
}

// bounded returns z, and stops the check if z is too wide.
func (w *workspace) bounded(z *big.Int) *big.Int {
	if len(z.Bits()) > w.meter.widest {
		w.meter.stopped.Store(true)
	}
	return z
}

// zeros returns a zero matrix. Inside each, it reuses the last step's storage.
func (w *workspace) zeros(rows, cols, exp int) matrix {
	out := matrix{rows: rows, cols: cols, rowStep: cols, colStep: 1, exp: exp}
	n := rows * cols
	if !w.nested {
		out.ints = make([]big.Int, n)
		return out
	}
	if w.used == len(w.pool) {
		w.pool = append(w.pool, nil)
	}
	if len(w.pool[w.used]) < n {
		w.pool[w.used] = make([]big.Int, n)
	}
	out.ints = w.pool[w.used][:n]
	w.used++
	for i := range out.ints {
		out.ints[i].SetBits(out.ints[i].Bits()[:0])
	}
	return out
}

// release lets zeros reuse every matrix made since w.used was mark.
func (w *workspace) release(mark int) { w.used = mark }

// each covers 0…n−1 with calls of step on ranges of the given size, on all
// cores. A matrix that a call makes is valid only during that call.
// It returns the error of the first range that has one, at any thread count.
func (w *workspace) each(n, size int, step func(w *workspace, from, to int) error) error {
	var (
		mu       sync.Mutex
		next     int
		failedAt = n
		failure  error
	)
	work := func(w *workspace) {
		defer w.report()
		for mark := w.used; w.running(); w.release(mark) {
			mu.Lock()
			from, end := next, failedAt
			next += size
			mu.Unlock()
			if from >= end {
				return
			}
			if err := step(w, from, min(from+size, n)); err != nil {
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
	for range min(runtime.GOMAXPROCS(0), (n+size-1)/size) - 1 {
		wg.Go(func() { work(&workspace{meter: w.meter, nested: true}) })
	}
	work(&workspace{meter: w.meter, nested: true})
	wg.Wait()
	return failure
}

// sum adds up the rows×cols matrices that term returns for the ranges of each.
func (w *workspace) sum(rows, cols, n, size int, term func(w *workspace, from, to int) matrix) matrix {
	var mu sync.Mutex
	keeper := workspace{meter: w.meter} // Its matrices outlive the calls.
	total := keeper.zeros(rows, cols, 0)
	_ = w.each(n, size, func(w *workspace, from, to int) error { // No step fails.
		part := term(w, from, to)
		mu.Lock()
		defer mu.Unlock()
		if part.exp < total.exp {
			total = keeper.add(total, part)
		} else {
			keeper.place(total, 0, 0, part, 1)
		}
		return nil
	})
	return total
}
