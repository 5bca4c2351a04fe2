package simulate

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A large η, such as Theorem 5.2's, makes underdamped paths oscillate thousands of
// times between records, and keeps them so near the optimum that J is almost
// quadratic. In the Hessian's eigenbasis each row is then a damped spring,
//
//	dz = v dt,   dv = (−kz − cv + N) dt + √s dB,
//
// which is integrated exactly, with the small rest N of the force held at the mean
// of its values at the two ends of a step. That also gets the first moments after
// a start at rest right, for which BAOAB needs short steps.

// oscillates reports whether the harmonic integrator applies.
func (m *model) oscillates() bool {
	return m.underdamped() && m.isotropicGradient() && m.langevin.Noise.Covariance > 0
}

// underdampedCandidates is [job.candidates] for underdamped dynamics.
func (j *job) underdampedCandidates(p plan) ([]plan, error) {
	p.integrator = BAOAB
	asked := j.Integrator == Harmonic
	if !asked && (j.Integrator != Auto || j.Step > 0 || j.Level > 0 || j.n > maxFrame || !j.oscillates()) {
		return []plan{p}, nil
	}
	harmonic := p
	harmonic.integrator, harmonic.frame = Harmonic, j.newFrame()
	switch f := harmonic.frame; {
	case asked && f == nil:
		return nil, fault.Input("the integrator harmonic needs a finite Hessian, learning rate and damping at the optimum; use baoab")
	case asked:
		return []plan{harmonic}, nil
	case f == nil:
		return []plan{p}, nil
	}
	// Long steps miss what N does to the phase, and no pilot can see that. So the
	// start may have no swing of its own, beyond the accuracy that is asked.
	eta, c := j.resting()
	swing := eta*j.langevin.Objective.Gap(j.start[:j.n], nil) + floats.Dot(j.start[j.n:], j.start[j.n:])/2
	if thermal := float64(j.n) * j.langevin.Noise.Covariance * j.Time / 2 * meanDecay(c*j.Time); swing > p.tolerance*p.tolerance*thermal {
		return []plan{p}, nil
	}
	return []plan{harmonic, p}, nil
}

// harmonicOrNot is [job.cheapest], but gives the harmonic probe little more work than it
// would take to follow the fastest oscillation.
func (j *job) harmonicOrNot(ctx context.Context, candidates []plan) (plan, error) {
	p := candidates[0]
	budget := min(math.Sqrt(p.frame.rate(j.n-1))*j.Time/p.tolerance, patience) + float64(affordableTries*j.checkpoints())/8
	if best, err := j.cheapest(ctx, candidates, int64(budget)); err == nil || ctx.Err() != nil {
		return best, err
	}
	return j.cheapest(ctx, candidates[1:], math.MaxInt64)
}

// A square is a 2×2 matrix that acts on (z, v).
type square [2][2]float64

func (a square) times(b square) (c square) {
	for i := range 2 {
		for j := range 2 {
			c[i][j] = a[i][0]*b[0][j] + a[i][1]*b[1][j]
		}
	}
	return c
}

func (a square) plus(scale float64, b square) square {
	for i := range 2 {
		for j := range 2 {
			a[i][j] += scale * b[i][j]
		}
	}
	return a
}

func (a square) transpose() square { return square{{a[0][0], a[1][0]}, {a[0][1], a[1][1]}} }

// root returns the lower Cholesky factor. A z that has underflowed gets no noise.
func (a square) root() square {
	if !(a[0][0] > 0) {
		return square{{}, {0, math.Sqrt(max(a[1][1], 0))}}
	}
	top := math.Sqrt(a[0][0])
	cross := a[1][0] / top
	return square{{top, 0}, {cross, math.Sqrt(max(a[1][1]-cross*cross, 0))}}
}

func (a square) inverse() square {
	return square{}.plus(1/(a[0][0]*a[1][1]-a[0][1]*a[1][0]), square{{a[1][1], -a[0][1]}, {-a[1][0], a[0][0]}})
}

// apply multiplies each lane's (z, v) by a, and adds the product to (toZ, toV) times keep.
func (a square) apply(z, v []float64, keep float64, toZ, toV []float64) {
	for j, x := range z {
		y := v[j]
		toZ[j], toV[j] = keep*toZ[j]+a[0][0]*x+a[0][1]*y, keep*toV[j]+a[1][0]*x+a[1][1]*y
	}
}

// A spring holds one row's coefficients for a step.
type spring struct {
	flow  square // E(dt), where E(t) = exp(Mt) and M = [0 1; −k −c].
	push  square // ∫E dt. Its second column is the response to a constant force.
	noise square // ∫E·e₂e₂ᵀ·Eᵀ dt, the covariance that unit noise leaves.
}

func newSprings(f *frame, dt float64) []spring {
	springs := make([]spring, len(f.rates))
	for i, k := range f.rates {
		springs[i] = newSpring(k, f.damping, dt)
	}
	return springs
}

// newSpring sums Taylor series for a short step and doubles it, which needs no
// cases for light, critical and heavy damping.
func newSpring(k, c, dt float64) spring {
	const terms = 20 // Enough for ‖M‖·dt ≤ ½, in the norm of the energy.
	_, doublings := math.Frexp(2 * (math.Sqrt(k) + c) * dt)
	doublings = max(doublings, 0)
	dt = math.Ldexp(dt, -doublings)
	m := square{{0, dt}, {-k * dt, -c * dt}}
	var s spring
	power, spread := square{{1, 0}, {0, 1}}, square{{}, {0, 1}}
	for n := 1.0; n <= terms; n++ {
		s = spring{s.flow.plus(1, power), s.push.plus(dt/n, power), s.noise.plus(dt/n, spread)}
		power, spread = square{}.plus(1/n, m.times(power)), square{}.plus(1/n, m.times(spread).plus(1, spread.times(m.transpose())))
	}
	for range doublings {
		s = s.twice()
	}
	return s
}

func (s spring) twice() spring {
	return spring{s.flow.times(s.flow), s.push.plus(1, s.flow.times(s.push)), s.noise.plus(1, s.flow.times(s.noise).times(s.flow.transpose()))}
}

// pair returns row i of the first and of the second half of some rows.
func pair(rows []float64, i, width int) (z, v []float64) {
	return rows[i*width:][:width], rows[len(rows)/2+i*width:][:width]
}

// spreadSprings is [tier.spread] for pairs of rows.
func spreadSprings(springs []spring, noise []float64, width int) {
	for i, s := range springs {
		z, v := pair(noise, i, width)
		s.noise.root().apply(z, v, 0, z, v)
	}
}

// bridgeSprings is [tier.bridge] for pairs of rows, where I = flow·I₁ + I₂.
func bridgeSprings(springs []spring, earlier, later []float64, width int) {
	for i, s := range springs {
		shared := s.noise.times(s.flow.transpose())
		gain := shared.times(s.twice().noise.inverse())
		z1, v1 := pair(earlier, i, width)
		z2, v2 := pair(later, i, width)
		s.noise.plus(-1, gain.times(shared.transpose())).root().apply(z1, v1, 0, z1, v1)
		gain.apply(z2, v2, 1, z1, v1)
		square{}.plus(-1, s.flow).apply(z1, v1, 1, z2, v2)
	}
}

// harmonic takes a step. Its ratio is the energy of the correction over that which
// the noise brings, because errors of random phase heat the paths as noise does.
// Damping beyond that at the optimum acts at the two ends.
func (w *worker) harmonic(s, next *swarm, noise []float64, t float64, here *tier, ratio []float64) {
	width, covariance, resting := s.width(), w.langevin.Noise.Covariance, w.frame.damping
	extra := func(c float64) float64 { return math.Exp((resting - c) * here.dt / 2) }
	copy(next.v(), s.v())
	if w.tuned() {
		w.damp(next.v(), s, extra)
	}
	moves := w.change[:w.n*width]
	for i, sp := range here.springs {
		move, v := moves[i*width:][:width], next.rows(w.n+i, 1)
		clear(move)
		square{{sp.push[0][1], sp.flow[0][1]}, {sp.push[1][1], sp.flow[1][1]}}.apply(s.rows(s.dim+i, 1), v, 0, move, v)
	}
	kernel.Axpy(math.Sqrt(covariance), noise[:len(moves)], moves)
	kernel.Axpy(math.Sqrt(covariance), noise[len(moves):], next.v())
	copy(next.z(), s.z())
	kernel.Axpy(1, moves, next.z())
	w.predict(next, t+here.dt)

	heat := float64(w.n) * covariance * here.dt * meanDecay(resting*here.dt)
	kernel.Axpy(-1, s.f(), next.f())
	for i, sp := range here.springs {
		k, change := w.frame.rates[i], next.rows(s.dim+i, 1) // The change of N.
		toZ, toV := sp.push[0][1]/2, sp.push[1][1]/2
		kernel.Axpy(k, moves[i*width:][:width], change)
		kernel.Axpy(toZ, change, next.rows(i, 1))
		kernel.Axpy(toV, change, next.rows(w.n+i, 1))
		kernel.AddSquares(ratio, (k*toZ*toZ+toV*toV)/heat, change)
	}
	w.sameNorms = true // The correction is of second order.
	w.conclude(next, t, here, ratio)
	w.sameNorms = false
	if w.tuned() {
		w.damp(next.v(), next, extra)
		for j, c := range next.note(noteDamping) {
			ratio[j] = max(ratio[j], math.Abs(c-resting)*here.dt*min(1, c*here.dt))
		}
	}
}
