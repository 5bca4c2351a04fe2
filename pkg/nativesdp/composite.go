package nativesdp

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A compositeCone is all blocks together. Its methods are those of [cone], with
// the shares added up. Small cones are divided among the threads in fixed groups,
// and sums are taken in a fixed order, so that results do not depend on the
// thread count. A large cone gets all threads to itself.
type compositeCone struct {
	all     []cone
	groups  [][]cone
	large   []cone
	main    *worker
	partial []pair // The result of each group.

	slots []int32   // The variable of each slot.
	out   []float64 // A share of a trace in each slot.
}

// A worker is a thread's engine and scratch space.
type worker struct {
	*kernel.Engine
	scratch []float64
	threads []worker // One for each thread. Only the main worker has them.
}

func newWorker(engine *kernel.Engine, mainScratch, threadScratch int) *worker {
	w := &worker{Engine: engine, scratch: make([]float64, mainScratch), threads: make([]worker, engine.Threads())}
	for i := range w.threads {
		w.threads[i].scratch = make([]float64, threadScratch)
	}
	return w
}

// each calls body for each i below n, in parallel if w is the main worker.
func (w *worker) each(n int, body func(w *worker, i int)) {
	if w.threads == nil {
		for i := range n {
			body(w, i)
		}
		return
	}
	w.For(n, func(e *kernel.Engine, i int) {
		thread := &w.threads[e.Worker()]
		if thread.Engine != e { // Writing every time would make threads contend for the cache line.
			thread.Engine = e
		}
		body(thread, i)
	})
}

type pair = [2]float64

// reduce passes a pair of numbers through the cones of each group, merges the
// groups' results, and passes that through the large cones.
func (k *compositeCone) reduce(start pair, visit func(cone, *worker, pair) pair, merge func(a, b float64) float64) pair {
	k.main.each(len(k.groups), func(w *worker, i int) {
		result := start
		for _, c := range k.groups[i] {
			result = visit(c, w, result)
		}
		k.partial[i] = result
	})
	result := start
	for _, p := range k.partial {
		result = pair{merge(result[0], p[0]), merge(result[1], p[1])}
	}
	for _, c := range k.large {
		result = visit(c, k.main, result)
	}
	return result
}

// sum adds up the two numbers that each cone gives.
func (k *compositeCone) sum(f func(cone, *worker) (a, b float64)) (a, b float64) {
	total := k.reduce(pair{}, func(c cone, w *worker, total pair) pair {
		a, b := f(c, w)
		return pair{total[0] + a, total[1] + b}
	}, func(a, b float64) float64 { return a + b })
	return total[0], total[1]
}

func (k *compositeCone) each(f func(cone, *worker)) {
	k.reduce(pair{}, func(c cone, w *worker, none pair) pair {
		f(c, w)
		return none
	}, math.Min)
}

// gather sets traces to the sum of the shares that the cones last wrote, and returns it.
func (k *compositeCone) gather(traces []float64) []float64 {
	clear(traces)
	for slot, v := range k.out {
		traces[k.slots[slot]] += v
	}
	return traces
}

// residual returns ‖R₀‖.
func (k *compositeCone) residual(x []float64) float64 {
	squares, _ := k.sum(func(c cone, w *worker) (a, b float64) { return c.residual(w, x), 0 })
	return math.Sqrt(squares)
}

func (k *compositeCone) advance(step steps, traces []float64) (product, dual float64) {
	product, dual = k.sum(func(c cone, w *worker) (a, b float64) { return c.advance(w, step, k.out) })
	k.gather(traces)
	return product, dual
}

func (k *compositeCone) invert(traces []float64) []float64 {
	k.each(func(c cone, w *worker) { c.invert(w, k.out) })
	return k.gather(traces)
}

func (k *compositeCone) residualTerm(traces []float64) []float64 {
	k.each(func(c cone, w *worker) { c.residualTerm(w, k.out) })
	return k.gather(traces)
}

func (k *compositeCone) assemble(m *schur) {
	m.reset()
	for _, c := range k.all {
		c.assemble(k.main, m)
	}
}

func (k *compositeCone) predict(dx []float64, theta float64, traces []float64) (dSY, dSdY float64) {
	dSY, dSdY = k.sum(func(c cone, w *worker) (a, b float64) { return c.predict(w, dx, theta, k.out) })
	k.gather(traces)
	return dSY, dSdY
}

func (k *compositeCone) correct(dx []float64, theta, mu float64, traces []float64) []float64 {
	k.each(func(c cone, w *worker) { c.correct(w, dx, theta, mu, k.out) })
	return k.gather(traces)
}

func (k *compositeCone) multiply(v, image []float64) []float64 {
	k.each(func(c cone, w *worker) { c.multiply(w, v, k.out) })
	return k.gather(image)
}

func (k *compositeCone) amend(v []float64, weight float64) {
	k.each(func(c cone, w *worker) { c.amend(w, v, weight) })
}

func (k *compositeCone) maxStep(limit, precision float64) steps {
	least := k.reduce(pair{limit, limit}, func(c cone, w *worker, limit pair) pair {
		step := c.maxStep(w, steps{limit[0], limit[1]}, precision)
		return pair{step.s, step.y}
	}, math.Min)
	return steps{least[0], least[1]}
}

func (k *compositeCone) save(last steps) { k.each(func(c cone, _ *worker) { c.save(last) }) }

// useSubstitution makes dense cones apply S⁻¹ in the slower and more accurate way from now on.
func (k *compositeCone) useSubstitution() {
	for _, c := range k.all {
		if dense, ok := c.(*denseCone); ok && dense.factorY != nil {
			dense.substitution = true
		}
	}
}
