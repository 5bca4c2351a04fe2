package simulate

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/objective"
)

// reversible reports whether the dynamics are in detailed balance with the
// density exp(−2U(h)/s), where U is the integral of η.
func (m *model) reversible() bool {
	return m.isotropicGradient() && !m.underdamped() && m.langevin.Noise.Covariance > 0
}

// walledIn reports whether no path can reach the boundary of the domain. An LQR
// cost grows like 1/distance there, which is enough unless η decays.
func (m *model) walledIn() bool {
	lqr, ok := m.langevin.Objective.(*objective.LQR)
	if !ok {
		return false
	}
	if rate := m.langevin.Rate; rate != nil {
		_, cost := lqr.Optimum()
		far := 1e12 * (1 + cost + m.langevin.Noise.Covariance)
		return rate(far) > 0 && rate(1e6*far) > rate(far)/2
	}
	return true
}

// mayDiffuseOut reports whether noise might carry a path out of the domain.
func (m *model) mayDiffuseOut() bool {
	switch m.langevin.Objective.(type) {
	case *objective.Quadratic, *objective.Logistic:
		return false
	}
	return !m.underdamped() && !m.noiseless() && !m.walledIn()
}

// enclosed reports whether the domain has a boundary that no path can reach.
func (m *model) enclosed() bool {
	_, lqr := m.langevin.Objective.(*objective.LQR)
	return lqr && m.gain == nil && !m.mayDiffuseOut()
}

// metropolis proposes an Euler step whose drift is capped near the size of the
// noise, and stays put with the probability that keeps detailed balance. That
// reflects paths at a wall too thin to resolve.
//
// The cap would hold back a path that starts on a steep slope. So until its
// drift first falls below the cap, a path's ratio is NaN, and it takes halved
// Heun steps instead.
func (w *worker) metropolis(s, next *swarm, noise []float64, t, dt float64, key uint64, ratio []float64) {
	width, covariance := s.width(), w.langevin.Noise.Covariance
	limit := covariance * dt * math.Sqrt(float64(w.n))
	moves, back := w.change[:w.n*width], w.mixed[:w.n*width]
	settled := next.note(noteSettled)
	for j, length := range w.cappedDrift(moves, s, dt, limit) {
		if length == dt {
			settled[j] = 1
		}
	}
	kernel.Axpy(math.Sqrt(covariance), noise, moves)
	copy(next.x(), s.x())
	kernel.Axpy(1, moves, next.x())
	w.field(next, t+dt)

	// Half the sum of two squared normals is −log of a uniform draw.
	slack, draws := w.below[:width], w.pair[:2*width]
	w.cappedDrift(back, next, dt, limit)
	kernel.Axpy(1, moves, back)
	kernel.Normals(draws, s.paths, childKey(key, 3))
	clear(slack)
	kernel.AddSquares(slack, 0.5, draws)
	kernel.AddSquares(slack, 0.5/dt, noise)
	kernel.AddSquares(slack, -0.5/(covariance*dt), back)
	before, after := s.note(noteH), next.note(noteH)
	for j := range s.count {
		if settled[j] == 0 {
			ratio[j] = math.NaN()
			continue
		}
		if ratio[j] = 0; valid.Finite(slack[j]) && 2*w.rise(before[j], after[j]) < covariance*slack[j] {
			continue
		}
		w.rejected++
		for i := range s.dim + s.n + noteH + 1 {
			next.data[i*width+j] = s.data[i*width+j]
		}
	}
}

// cappedDrift sets dst to each path's drift times a length of time, which is dt
// unless the squared move would exceed the limit. It returns those lengths.
func (w *worker) cappedDrift(dst []float64, s *swarm, dt, limit float64) []float64 {
	lengths := w.above[:s.width()]
	clear(lengths)
	kernel.AddSquares(lengths, 1/limit, s.f())
	for j, square := range lengths {
		if lengths[j] = dt; square*dt*dt > 1 {
			lengths[j] = 1 / math.Sqrt(square)
		}
	}
	copy(dst, s.f())
	multiplyRows(dst, lengths)
	return lengths
}

// rise returns the integral of η between two gaps. Three-point Gauss quadrature
// is exact for rates up to h⁵.
func (w *worker) rise(from, to float64) float64 {
	rate := w.langevin.Rate
	if rate == nil {
		return to - from
	}
	middle, half := (max(from, 0)+max(to, 0))/2, (max(to, 0)-max(from, 0))/2
	node := half * math.Sqrt(0.6)
	return half * (8*rate(middle) + 5*(rate(middle-node)+rate(middle+node))) / 9
}

// rejectionRate returns the share of the crowd's steps so far that stayed put.
func (c *crowd) rejectionRate() float64 {
	return c.total(func(w *worker) int { return w.rejected }) / float64(len(c.h)) / float64(c.step<<c.forced)
}

// probeMetropolis returns the fewest steps of which few are rejected.
func (j *job) probeMetropolis(ctx context.Context, p plan) (int, error) {
	const few, enough = 0.04, 1 << 15
	for p.steps = j.checkpoints(); p.steps <= maxSteps; {
		j.report(0, j.Records)
		c, err := j.trial(ctx, p, probePaths)
		if err == nil {
			err = c.advanceTo(min(p.steps, enough))
		}
		if err != nil || c.rejectionRate() <= few {
			return p.steps, err
		}
		p.steps *= int(min(math.Ceil(c.rejectionRate()/few), 8))
	}
	return p.steps, nil
}
