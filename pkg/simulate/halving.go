package simulate

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

const (
	// maxDepth is the most halvings of a step, which keeps it a normal float.
	maxDepth = 900
	// A path that still leaves the domain, in a step of this share of the time that
	// has passed, has reached the boundary.
	instant = 0x1p-60
	// Steps that are halved this often last a share of a whole one below allowedError.
	fleeting = 24
	// entryDepth is the most halvings made to find when a path reaches the level.
	entryDepth = 12
	// maxTries bounds the work on one step of one swarm, and patience the work
	// that may go into passing one hard moment.
	maxTries, patience = 1 << 26, 1 << 20
)

// A tier holds what a worker needs for steps that have been halved so many times.
type tier struct {
	dt      float64
	limit   float64 // The largest squared error ratio that passes.
	modes   []mode
	springs []spring // In place of modes, for the harmonic integrator.
	// The step's unit noise, and that of the second half of the step above.
	noise, later []float64
	next, half   swarm
	failed       []int
}

// A mode holds one row's coefficients for a step, given the rate λ at which the
// scheme lets that row decay exactly. For λ = 0 they are 1, dt and dt.
type mode struct {
	rate     float64
	decay    float64 // exp(−λ dt)
	weight   float64 // ∫ exp(−λt) dt
	variance float64 // ∫ exp(−2λt) dt
}

func newMode(rate, dt float64) mode {
	return mode{rate, math.Exp(-rate * dt), dt * meanDecay(rate*dt), dt * meanDecay(2*rate*dt)}
}

// meanDecay returns (1 − exp(−x))/x.
func meanDecay(x float64) float64 {
	if x == 0 {
		return 1
	}
	return -math.Expm1(-x) / x
}

func (w *worker) tier(depth int) *tier {
	for d := len(w.tiers); d <= depth; d++ {
		t := &tier{
			dt: math.Ldexp(w.Time/float64(w.steps), -d), next: w.newSwarm(w.room), half: w.newSwarm(w.room),
			noise: kernel.Aligned((w.noiseRows() + 1) * w.room), later: kernel.Aligned(w.noiseRows() * w.room),
			modes: make([]mode, max(w.n, w.sources)),
		}
		for i := range t.modes {
			t.modes[i] = newMode(w.frame.rate(i), t.dt)
		}
		fastest := w.frame.rate(w.n - 1)
		if w.integrator == Harmonic {
			t.springs, fastest = newSprings(w.frame, t.dt), math.Sqrt(fastest)
		}
		// While a mode is far faster than the step, halving does not lower the
		// ratio, so a tightened tolerance would only waste many halvings. It would in
		// a fleeting descent too, whose errors only shift the clock.
		t.limit = w.tolerance * w.tolerance
		if fastest*t.dt < 2 && (d < fleeting || w.underdamped()) {
			t.limit /= w.tightening * w.tightening
		}
		// A rough path that nears the boundary makes an error at every scale on its
		// way, and their sum decides whether it arrives.
		if d > 0 && w.mayDiffuseOut() {
			t.limit /= float64(2 * min(d, 8))
		}
		w.tiers = append(w.tiers, t)
	}
	return w.tiers[depth]
}

// childKey derives the key of a node of the noise tree from its parent's, with
// the SplitMix64 finaliser.
func childKey(key uint64, child int) uint64 {
	key += 0x9E3779B97F4A7C15 * uint64(child+1)
	key = (key ^ key>>30) * 0xBF58476D1CE4E5B9
	key = (key ^ key>>27) * 0x94D049BB133111EB
	return key ^ key>>31
}

// noiseRows returns the normal draws that a step takes.
func (c *crowd) noiseRows() int {
	if c.integrator == Harmonic {
		return 2 * c.n
	}
	return c.sources
}

// draw fills dst with standard normals.
func (w *worker) draw(dst []float64, s *swarm, key uint64) []float64 {
	kernel.Normals(dst[:(w.noiseRows()+1)/2*2*s.width()], s.paths, key)
	return dst[:w.noiseRows()*s.width()]
}

// wholeStep takes step k of the plan.
func (w *worker) wholeStep(s *swarm, k int) {
	top, key := w.tier(0), childKey(childKey(w.Seed, 0), k)
	noise := w.draw(top.noise, s, key)
	top.spread(noise, s.width())
	w.tries, w.began = 0, float64(k)*top.dt
	w.advance(s, noise, w.began, 0, key)
	if w.Level > 0 {
		inside := s.note(noteInside)
		for j, h := range s.note(noteH) {
			if h <= w.Level {
				inside[j] += top.dt * w.share(k+1)
			}
		}
	}
}

// share returns the trapezoidal weight of the state after k steps.
func (w *worker) share(k int) float64 {
	if k == 0 || k == w.steps {
		return 0.5
	}
	return 1
}

// advance moves a swarm through one interval, given its noise. Paths for which
// one step will not do take two, recursively.
func (w *worker) advance(s *swarm, noise []float64, t float64, depth int, key uint64) {
	if w.spend(t); w.err != nil {
		return
	}
	here := w.tier(depth)
	next := &here.next
	next.resize(s.count)
	copy(next.rows(s.dim+s.n, s.kept), s.rows(s.dim+s.n, s.kept))
	ratio := w.ratio[:s.width()]
	w.final = w.isFinal(t, depth)
	switch {
	case depth < w.forced:
		fill(ratio, math.NaN())
	case depth == w.forced && w.integrator == Metropolis:
		w.metropolis(s, next, noise, t, here.dt, key, ratio)
	default:
		w.try(s, next, noise, t, here, ratio)
	}
	if w.judge(s, next, t, depth, ratio); len(here.failed) > 0 {
		half, below := &here.half, w.tier(depth+1)
		half.gather(s, here.failed)
		later := below.later[:w.noiseRows()*half.width()]
		gatherRows(later, half.width(), noise, s.width(), here.failed)
		earlier := w.draw(below.noise, half, childKey(key, 0))
		below.bridge(earlier, later, half.width())
		w.advance(half, earlier, t, depth+1, childKey(key, 1))
		w.advance(half, later, t+below.dt, depth+1, childKey(key, 2))
		half.scatter(next, here.failed)
	}
	s.data, next.data = next.data, s.data
}

// isFinal reports whether a step may not be halved. Shortness is judged against the
// time that has passed, because a start beside the boundary changes on every time
// scale. Nor is any step too short where the boundary is known to repel all paths.
func (w *worker) isFinal(t float64, depth int) bool {
	if w.integrator == EulerMaruyama {
		return depth >= w.forced
	}
	return depth == maxDepth || w.tiers[depth].dt <= instant*min(t, w.tiers[0].dt) && !w.enclosed()
}

// spend counts a try, and looks for reasons to stop.
func (w *worker) spend(t float64) {
	// The verdict comes early if the steps are far too short for this one to end.
	w.tries++
	if done := (t - w.began) / w.tiers[0].dt; float64(w.tries) > patience+done*maxTries {
		w.refuse("after time %.3g the paths need steps of about %.3g, which is too many; shorten the time, and check that the drift is smooth",
			w.began, (t-w.began)/float64(w.tries))
	}
	if w.work++; w.work%16 == 0 && w.err == nil {
		w.err = w.ctx.Err()
	}
	if w.probe != nil && w.err == nil {
		w.err = w.probe.spend()
	}
}

// spread turns standard normals into the noise of a step.
func (t *tier) spread(noise []float64, width int) {
	if t.springs != nil {
		spreadSprings(t.springs, noise, width)
		return
	}
	for i := range len(noise) / width {
		row := noise[i*width:][:width]
		kernel.Scale(math.Sqrt(t.modes[i].variance), row, row)
	}
}

// bridge splits the noise I of a step into its halves, I = decay·I₁ + I₂, by
// drawing I₁ given I. On entry earlier holds standard normals and later holds I.
func (t *tier) bridge(earlier, later []float64, width int) {
	if t.springs != nil {
		bridgeSprings(t.springs, earlier, later, width)
		return
	}
	for i := range len(later) / width {
		first, second, m := earlier[i*width:][:width], later[i*width:][:width], t.modes[i]
		total := 1 + m.decay*m.decay
		kernel.Axpby(m.decay/total, second, math.Sqrt(m.variance/total), first)
		kernel.Axpy(-m.decay, first, second)
	}
}

// judge accepts each path's step, lists it as failed, or loses the path. A
// ratio is NaN if the step left the domain.
func (w *worker) judge(s, next *swarm, t float64, depth int, ratio []float64) {
	here := w.tiers[depth]
	here.failed = here.failed[:0]
	final := w.final
	if depth == maxDepth && slices.ContainsFunc(ratio[:s.count], func(r float64) bool { return !(r <= here.limit) }) {
		w.refuse("at time %.3g no step in float64 is short enough to follow the paths; start further inside the domain", t)
	}
	limit, watching, passed, left := here.limit, w.Level > 0, 0, 0
	if final {
		limit = math.Inf(1)
	}
	for j, r := range ratio[:s.count] {
		switch {
		case r <= limit:
			if watching && !w.watch(s, next, j, t, here.dt, final || w.FixedStep || depth >= entryDepth) {
				here.failed = append(here.failed, j)
			}
			passed++
		case final || !s.alive(j):
			next.lose(j)
		default:
			if here.failed = append(here.failed, j); math.IsNaN(r) {
				left++
			}
		}
	}
	if w.probe != nil {
		w.passed[depth] += passed
		w.left[depth] += left
		w.probe.exits.Add(int64(left))
		if t == 0 {
			w.opening = max(w.opening, depth)
		}
	}
}

// watch notes a path's first entry. Unless the step is final, it reports false
// if the path may have reached the level within it: a Brownian bridge with
// variance rate σ² crosses with probability exp(−2 d₀d₁/σ²dt).
func (w *worker) watch(s, next *swarm, j int, t, dt float64, final bool) bool {
	if s.note(noteEntry)[j] <= w.Time {
		return true
	}
	before, after := s.note(noteH)[j]-w.Level, next.note(noteH)[j]-w.Level
	spread, latest := s.note(noteSpread)[j], (after-before)*(after-before)/dt
	if !final && !(before*after > 8*max(spread, latest)*dt) {
		return false
	}
	if math.IsInf(spread, 1) {
		spread = latest
	}
	next.note(noteSpread)[j] = (7*spread + latest) / 8
	if after <= 0 {
		next.note(noteEntry)[j] = min(w.Time, t+dt*before/(before-after))
	}
	return true
}
