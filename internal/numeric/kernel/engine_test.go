package kernel

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/blas"
)

func TestForRunsEachItemOnce(t *testing.T) {
	const threads = 4
	e := New(threads)
	defer e.Close()
	var busy [threads]atomic.Bool
	for round := range 3000 {
		counts := make([]int, round%9)
		e.For(len(counts), func(w *Engine, i int) {
			if busy[w.Worker()].Swap(true) || w.Threads() != 1 {
				t.Errorf("worker %d is shared or threaded", w.Worker())
			}
			w.For(2, func(*Engine, int) { counts[i]++ })
			busy[w.Worker()].Store(false)
		})
		for i, count := range counts {
			if count != 2 {
				t.Fatalf("round %d: item %d counted %d, want 2", round, i, count)
			}
		}
		if round%1000 == 0 {
			e.Close()
		}
	}
}

// The items meet, so the loop ends only if the sleeping worker wakes. The
// worker's then outlasts the caller's patience.
func TestForWakesSleepers(t *testing.T) {
	e := New(2)
	defer e.Close()
	e.For(2, func(*Engine, int) {})
	awaitSleep := func(s *sleeper) {
		for !s.asleep.Load() {
			runtime.Gosched()
		}
	}
	for range 5 {
		awaitSleep(&e.pool.workers[0])
		meeting, finished := make(chan struct{}), false
		e.For(2, func(w *Engine, _ int) {
			if w.Worker() == 0 {
				<-meeting
				return
			}
			meeting <- struct{}{}
			awaitSleep(&e.pool.caller)
			finished = true
		})
		if !finished {
			t.Fatal("For returned before its items")
		}
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	r := rig{T: t, rng: rand.New(rand.NewPCG(1, 2))}
	const n = 140
	a, l := r.positiveDefinite(n)
	b, c, x, y := r.random(n, n), r.random(n, n), make([]float64, n), make([]float64, n)
	b32, c32, square := narrow(b), narrow(c), clone(a)
	body := func(*Engine, int) {}
	for _, threads := range []int{1, 2} {
		e := New(threads)
		allocations := testing.AllocsPerRun(10, func() {
			e.Gemm(blas.Trans, blas.Trans, 1, b, b, 0, c)
			e.Gemm32(blas.NoTrans, blas.Trans, 1, b32, b32, 0, c32)
			e.Syrk(blas.Lower, blas.NoTrans, 1, b, 0, c)
			e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, l, c)
			e.Trmm(blas.Left, blas.Lower, blas.Trans, 1, l, c)
			e.Symv(1, a, x, 0, y)
			e.Trsv(blas.Trans, l, y)
			copy(square.Data, a.Data)
			e.Cholesky(square)
			e.CholeskyInverse(square)
			e.SymEigen(square, y, true)
			e.For(5, body)
			var local [20]float64
			Axpy(Dot(local[:], x), local[:], y)
		})
		if allocations != 0 {
			t.Errorf("%d threads: %v allocations a round", threads, allocations)
		}
		e.Close()
	}
}
