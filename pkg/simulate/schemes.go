package simulate

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// try takes one step from s to next. It sets each path's ratio to the square of
// a scale-free measure of the step's length, about dt‖Hessian‖/2 when
// overdamped, or to NaN if the path left the domain. The relative bias of a
// stationary mean is about that square.
func (w *worker) try(s, next *swarm, noise []float64, t float64, here *tier, ratio []float64) {
	clear(ratio)
	switch w.integrator {
	case EulerMaruyama:
		w.euler(s, next, noise, t, here.dt)
	case BAOAB:
		w.baoab(s, next, noise, t, here.dt, ratio)
	case Harmonic:
		w.harmonic(s, next, noise, t, here, ratio)
	default:
		w.trapezoid(s, next, noise, t, here, ratio)
	}
	// Zero times a sum is NaN unless all its terms are finite.
	kernel.AddSquares(ratio, 0, next.rows(0, s.dim+s.n))
}

func (w *worker) euler(s, next *swarm, noise []float64, t, dt float64) {
	scale, kick := w.noiseTerm(s, noise, t)
	copy(next.x(), s.x())
	driven := next.z()
	if w.underdamped() {
		kernel.Axpy(dt, s.v(), next.z())
		driven = next.v()
		if !w.tuned() {
			kernel.Scale(1-dt*w.langevin.Damping, driven, driven)
		} else {
			w.damp(driven, s, func(c float64) float64 { return 1 - c*dt })
		}
	}
	kernel.Axpy(dt, s.f(), driven)
	kernel.Axpy(scale, kick, driven)
	w.field(next, t+dt)
}

// trapezoid is the Heun and the exponential step. Each row is dx = (−λx + N) dt
// plus noise, and N is replaced by the mean of its values at the start and at a
// predicted end. Equal weights, unlike those of ETD2RK, keep the stationary law
// right to first order in N however large λ·dt is.
func (w *worker) trapezoid(s, next *swarm, noise []float64, t float64, here *tier, ratio []float64) {
	width := s.width()
	scale, kick := w.noiseTerm(s, noise, t+here.dt/2)
	moves, above, below := w.change[:w.n*width], w.above[:width], w.below[:width]
	kernel.Scale(scale, kick, moves)
	for i, m := range here.modes[:w.n] {
		kernel.Axpy(m.weight, s.rows(s.dim+i, 1), moves[i*width:][:width])
	}
	copy(next.x(), s.x())
	kernel.Axpy(1, moves, next.x())
	w.predict(next, t+here.dt)

	// Rows are compared in units of their own noise, so that slow ones, which
	// move far, do not hide fast ones.
	clear(above)
	clear(below)
	corrections := next.f()
	kernel.Axpy(-1, s.f(), corrections)
	for i, m := range here.modes[:w.n] {
		move, correction, unit := moves[i*width:][:width], corrections[i*width:][:width], here.dt/m.variance
		kernel.Axpby(m.rate*m.weight/2, move, m.weight/2, correction)
		kernel.AddSquares(above, unit, correction)
		kernel.AddSquares(below, unit, move)
	}
	w.divide(ratio, above, below, s)
	if w.probe != nil && w.gain != nil {
		w.probeGain(s, next, noise, t, here.dt, ratio)
	}
	kernel.Axpy(1, corrections, next.x())
	w.conclude(next, t, here, ratio)
}

// predict sets the field at a point that will be corrected, and so is not measured.
func (w *worker) predict(next *swarm, t float64) {
	measuring := w.measuring
	w.measuring = false
	w.field(next, t)
	w.measuring = measuring
}

// conclude sets the field at the corrected point, unless no path will stay there.
func (w *worker) conclude(next *swarm, t float64, here *tier, ratio []float64) {
	if w.final || slices.ContainsFunc(ratio[:next.count], func(r float64) bool { return r <= here.limit }) {
		w.field(next, t+here.dt)
	}
}

// divide sets ratio = above/below. A floor under the squared move keeps
// rounding from looking like an error.
func (w *worker) divide(ratio, above, below []float64, s *swarm) {
	const rounding = 1e-22
	kernel.AddSquares(below, rounding, s.z())
	floor := rounding*w.extent + 0x1p-1000
	for j := range ratio {
		ratio[j] = above[j] / (below[j] + floor)
	}
}

// baoab is a half kick, a half move, the exact friction and noise, a half move
// and a half kick. Kicks and moves are shortened by √(tanh(c dt/2)/(c dt/2)),
// after Sivak, Chodera and Crooks (2014), so that diffusion is right however
// large c·dt is. Friction that depends on the state acts at the two ends instead.
func (w *worker) baoab(s, next *swarm, noise []float64, t, dt float64, ratio []float64) {
	z, v, width := next.z(), next.v(), s.width()
	half, friction, tuned := dt/2, w.langevin.Damping*dt, w.tuned()
	if friction > 1e-8 {
		half *= math.Sqrt(math.Tanh(friction/2) / (friction / 2))
	}
	decay := func(c float64) float64 { return math.Exp(-c * dt / 2) }
	copy(next.x(), s.x())
	if tuned {
		w.damp(v, s, decay)
	}
	kernel.Axpy(half, s.f(), v)
	kernel.Axpy(half, v, z)
	scale, kick := w.noiseTerm(next, noise, t+dt/2)
	kernel.Axpby(scale*math.Sqrt(meanDecay(2*friction)), kick, math.Exp(-friction), v)
	kernel.Axpy(half, v, z)
	w.field(next, t+dt)
	kernel.Axpy(half, next.f(), v)
	if tuned {
		w.damp(v, next, decay)
	}

	// The ratio is (ω dt/2)², with ω² = |Δf|/|Δz|.
	above, below := w.above[:width], w.below[:width]
	w.distances(above, next.f(), s.f(), half*half)
	w.distances(below, z, s.z(), 1)
	w.divide(ratio, above, below, s)
	for j, r := range ratio {
		ratio[j] = math.Sqrt(r)
	}
	if tuned {
		for j, c := range next.note(noteDamping) {
			loss := max(c, s.note(noteDamping)[j]) * dt / 2
			ratio[j] = max(ratio[j], loss*loss)
		}
	}
	if w.probe != nil && w.gain != nil {
		w.probeGain(s, next, noise, t, dt, ratio)
	}
}

// distances sets dst to |scale·(a − b)|² for each lane.
func (w *worker) distances(dst, a, b []float64, scale float64) {
	difference := w.change[:len(a)]
	copy(difference, a)
	kernel.Axpby(-scale, b, scale, difference)
	clear(dst)
	kernel.AddSquares(dst, 1, difference)
}

// damp multiplies each path's velocity by a function of its damping in s.
func (w *worker) damp(v []float64, s *swarm, factor func(c float64) float64) {
	factors := w.above[:s.width()]
	for j, c := range s.note(noteDamping) {
		factors[j] = factor(c)
	}
	multiplyRows(v, factors)
}

// probeGain raises the ratios to the relative change of the noise term over the
// step, squared, which is the size of the bias from freezing G. Only probes use
// it: in a real run, halving where the noise is large would bias the Itô sum.
func (w *worker) probeGain(s, next *swarm, noise []float64, t, dt float64, ratio []float64) {
	if dt < w.tiers[0].dt/(1<<14) {
		return // G may vanish at a point, and its relative change is then unbounded.
	}
	_, kick := w.noiseTerm(s, noise, t+dt/2)
	before, above, below := w.slopes[:len(kick)], w.above[:s.width()], w.below[:s.width()]
	copy(before, kick)
	_, after := w.noiseTerm(next, noise, t+dt/2)
	w.distances(above, before, after, 1)
	clear(below)
	kernel.AddSquares(below, 3, before) // The 0.9 quantile of a squared normal is near 3.
	for j := range ratio {
		if below[j] > 0 {
			ratio[j] = max(ratio[j], above[j]/below[j])
		}
	}
}
