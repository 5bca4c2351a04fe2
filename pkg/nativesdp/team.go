package nativesdp

import "github.com/optcert/optcert/internal/numeric/kernel"

// A team runs a phase over all cones. Small cones are shared among the threads
// in fixed groups, and sums are taken in a fixed order, so that results do not
// depend on the thread count. A large cone gets all threads to itself.
type team struct {
	request
	engine  *kernel.Engine
	cones   []cone
	groups  [][]cone
	large   []cone
	tallies []tally
	lead    worker   // Holds the threaded engine.
	workers []worker // One for each thread.

	slots   []int32 // The variable of each slot in the outputs.
	outputs [2][]float64

	phase     func(cone, *worker)
	groupBody func(*kernel.Engine, int)
	job       job
	jobBody   func(*kernel.Engine, int)
}

// A job is a parallel loop inside one cone.
type job interface {
	do(w *worker, i int)
}

// hire gives each thread its scratch space.
func (t *team) hire(engine *kernel.Engine, leadScratch, scratch int) {
	t.engine = engine
	t.tallies = make([]tally, len(t.groups))
	for k := range t.outputs {
		t.outputs[k] = make([]float64, len(t.slots))
	}
	t.lead = worker{Engine: engine, request: &t.request, outputs: &t.outputs, team: t}
	t.workers = make([]worker, engine.Threads())
	for i := range t.workers {
		t.workers[i] = t.lead
		t.workers[i].scratch = make([]float64, scratch)
	}
	t.lead.scratch = make([]float64, leadScratch)
	t.groupBody = func(e *kernel.Engine, i int) {
		w := t.worker(e)
		w.tally = t.lead.tally
		for _, c := range t.groups[i] {
			t.phase(c, w)
		}
		t.tallies[i] = w.tally
	}
	t.jobBody = func(e *kernel.Engine, i int) { t.job.do(t.worker(e), i) }
}

func (t *team) worker(e *kernel.Engine) *worker {
	w := &t.workers[e.Worker()]
	w.Engine = e
	return w
}

// run does one phase, and returns the sum of the tallies.
func (t *team) run(phase func(cone, *worker)) tally {
	t.phase = phase
	t.lead.tally = tally{stepS: t.stepS, stepY: t.stepY}
	t.engine.For(len(t.groups), t.groupBody)
	for i := range t.tallies {
		t.lead.add(&t.tallies[i])
	}
	for _, c := range t.large {
		phase(c, &t.lead)
	}
	return t.lead.tally
}

// collect sums output k over the cones.
func (t *team) collect(k int, sum []float64) {
	clear(sum)
	for slot, v := range t.outputs[k] {
		sum[t.slots[slot]] += v
	}
}

// share does items 0 to n-1 of a job, in parallel if w is the lead.
func (w *worker) share(n int, j job) {
	if t := w.team; w == &t.lead {
		t.job = j
		t.engine.For(n, t.jobBody)
		return
	}
	for i := range n {
		j.do(w, i)
	}
}
