package kernel

import (
	"runtime"
	"unsafe"
)

// An Engine owns the buffers and worker threads of the kernels. It serves one
// goroutine at a time.
type Engine struct {
	threads int
	worker  int
	own     *Engine // The caller's single-threaded engine in a parallel loop.
	pool    *pool
	isa     isa

	double     gemmState[float64]
	single     gemmState[float32]
	triangular leafJob
	symv       symvJob
	leaf       buffer[float64] // The working copy of a small triangle or a strip.
	eigen      *eigenSolver
}

// New returns an engine that uses up to the given number of threads, or all
// cores if that is 0. Workers start, and buffers grow, when first needed.
func New(threads int) *Engine {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Engine{threads: threads, isa: bestISA()}
}

// Close stops the workers. Using the engine again starts new ones.
func (e *Engine) Close() {
	if e.pool != nil {
		e.pool.close()
		e.pool = nil
	}
}

// Threads returns the most threads that e uses.
func (e *Engine) Threads() int { return e.threads }

// Worker identifies the engine that [Engine.For] passes to a loop's body. It is
// below Threads of the engine that runs the loop, and differs between bodies
// that run at once, so it can index per-thread scratch space.
func (e *Engine) Worker() int { return e.worker }

// For calls body(w, i) for each i below n, in parallel, and returns when all
// calls have. Items are claimed one at a time in order, so each should take a
// microsecond or more. The body must use the single-threaded engine w, not e.
//
// For allocates nothing, but Go allocates a closure or method value each time
// one is made: in a hot loop, make body once and keep it.
func (e *Engine) For(n int, body func(w *Engine, i int)) { e.each(n, funcTask(body)) }

// each shares n items of t among the threads.
func (e *Engine) each(n int, t task) {
	if e.own == nil {
		e.own = e.child(0)
	}
	if e.threads == 1 || n <= 1 {
		for i := range n {
			t.run(e.own, i)
		}
		return
	}
	if e.pool == nil {
		engines := make([]*Engine, e.threads-1)
		for i := range engines {
			engines[i] = e.child(i + 1)
		}
		e.pool = newPool(engines)
	}
	e.pool.run(e.own, n, t)
}

func (e *Engine) child(worker int) *Engine {
	return &Engine{threads: 1, worker: worker, isa: e.isa}
}

// minWork is the fewest multiply-adds that repay handing them to a thread.
const minWork = 100_000

// threadsFor returns the number of threads that so many multiply-adds can use.
func (e *Engine) threadsFor(work int) int { return max(1, min(e.threads, work/minWork)) }

// A buffer is scratch space that starts on a cache line.
type buffer[T Float] []T

// get returns n elements with arbitrary values.
func (b *buffer[T]) get(n int) []T {
	if len(*b) < n {
		const line = 64
		s := make([]T, max(n, len(*b)*3/2)+line)
		skip := -uintptr(unsafe.Pointer(&s[0])) % line
		*b = s[int(skip)/sizeOf[T]():]
	}
	return (*b)[:n]
}

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

func ceilDiv(n, d int) int { return (n + d - 1) / d }

// roundUp rounds n up to a multiple of unit, which is a power of two.
func roundUp(n, unit int) int { return (n + unit - 1) &^ (unit - 1) }
