package kernel

import (
	"runtime"
	"sync/atomic"
)

// A task is the body of a parallel loop.
type task interface {
	run(w *Engine, i int)
}

type funcTask func(w *Engine, i int)

func (f funcTask) run(w *Engine, i int) { f(w, i) }

// Waking a sleeping thread costs as much as a product of order 100, so an idle
// thread polls for a fraction of a millisecond before it sleeps.
const (
	pollsPerYield = 1 << 14
	yieldsPerWait = 16
)

// A pool shares the items of one loop at a time among its workers and the
// caller. The caller waits only for items that were claimed, so a worker that
// is slow to wake delays nothing.
type pool struct {
	// ticket holds the loop's length in its high half and the next item in its
	// low half. One word makes a claim valid whichever loop it lands in.
	ticket atomic.Uint64
	_      [56]byte
	left   atomic.Int64 // Items not yet finished.
	_      [56]byte
	task   task
	closed atomic.Bool

	caller  sleeper
	workers []sleeper
}

// A sleeper is a goroutine that waits for a condition.
type sleeper struct {
	asleep atomic.Bool
	bell   chan struct{}
}

// await returns once ready reports true. Whoever makes it true calls wake.
func (s *sleeper) await(ready func() bool) {
	for {
		for range yieldsPerWait {
			for range pollsPerYield {
				if ready() {
					return
				}
			}
			runtime.Gosched()
		}
		s.asleep.Store(true)
		if ready() && s.asleep.CompareAndSwap(true, false) {
			return
		}
		<-s.bell
	}
}

func (s *sleeper) wake() {
	if s.asleep.Load() && s.asleep.CompareAndSwap(true, false) {
		s.bell <- struct{}{}
	}
}

// newPool starts a goroutine for each of the engines.
func newPool(engines []*Engine) *pool {
	p := &pool{workers: make([]sleeper, len(engines))}
	p.caller.bell = make(chan struct{}, 1)
	for i, w := range engines {
		p.workers[i].bell = make(chan struct{}, 1)
		go p.serve(&p.workers[i], w)
	}
	return p
}

func (p *pool) serve(s *sleeper, w *Engine) {
	for !p.closed.Load() {
		p.drain(w)
		s.await(func() bool { return unclaimed(p.ticket.Load()) || p.closed.Load() })
	}
}

func unclaimed(ticket uint64) bool { return uint32(ticket) < uint32(ticket>>32) }

// drain runs items until none is left to claim.
func (p *pool) drain(w *Engine) {
	for t := p.ticket.Load(); unclaimed(t); t = p.ticket.Load() {
		if !p.ticket.CompareAndSwap(t, t+1) {
			continue
		}
		p.task.run(w, int(uint32(t)))
		if p.left.Add(-1) == 0 {
			p.caller.wake()
		}
	}
}

// run does items 0 to n-1 of t, with w as the caller's engine.
func (p *pool) run(w *Engine, n int, t task) {
	p.task = t
	p.left.Store(int64(n))
	p.ticket.Store(uint64(n) << 32)
	for i := range min(n-1, len(p.workers)) {
		p.workers[i].wake()
	}
	p.drain(w)
	p.caller.await(func() bool { return p.left.Load() == 0 })
}

func (p *pool) close() {
	p.closed.Store(true)
	for i := range p.workers {
		p.workers[i].wake()
	}
}
