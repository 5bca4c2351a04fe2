package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/kernel"
)

// A point satisfies a pencil strictly.
type point struct {
	x   []float64
	tau float64
}

// A goal says when a path has gone far enough.
type goal struct {
	// The path ends once τ passes enough, or is shown to stay below needed.
	needed, enough float64
	// tol is the accuracy wanted in the largest τ, relative to it.
	tol float64
}

const (
	maxNewtonSteps = 400
	// centred is the squared Newton decrement under which the path moves on.
	centred = 1.0
)

// maximise finds the largest τ that the pencil allows, by the method of centres.
// It returns a τ that is attained, and a point well inside the pencil just below it.
//
// The centre at τ minimises cᵀx − log det S(x, τ), where c makes the start a
// centre. From each centre the path follows its tangent most of the way to the
// boundary, which is about μ = 1/tr(S⁻¹D) away for each active constraint.
func (p *pencil) maximise(ctx context.Context, e *kernel.Engine, start point, g goal) (best float64, inner point, err error) {
	f := newFrame(e, p)
	now := point{slices.Clone(start.x), start.tau}
	best, inner = start.tau, start
	var c []float64
	fraction, corrections := 0.8, 0
	for range maxNewtonSteps {
		if err := ctx.Err(); err != nil {
			return 0, point{}, err
		}
		if !f.scale(now.x, now.tau, now.tau) {
			return best, inner, nil // Rounding has ended the path.
		}
		if c == nil {
			c = make([]float64, p.vars)
			e.Gemv(blas.NoTrans, 1, f.phi, f.identity, 0, c)
		}
		if !f.factor() {
			return best, inner, nil
		}
		step := f.local(f.identity, c)
		decrement := kernel.Dot(step, step)
		gained := p.descend(e, now, f.global(step), c)
		if corrections++; decrement > centred {
			if gained < 1e-3 { // In exact arithmetic a step gains at least 1 − log 2.
				return best, inner, nil
			}
			continue
		}

		trace := kernel.Dot(f.identity, f.decay)
		tangent := f.global(f.local(f.decay, f.pull))
		reach := p.reach(e, now, tangent, 1/trace)
		best = max(best, now.tau+reach)
		bound := now.tau + 2*float64(p.order())/trace
		left := max(reach, trace/kernel.Dot(f.decay, f.decay))

		// Bolder steps pay while the path is nearly straight.
		switch {
		case corrections <= 2:
			fraction = min(1-(1-fraction)/2, 0.98)
		case corrections > 4:
			fraction = max(1-(1-fraction)*2, 0.6)
		}
		inner = point{slices.Clone(now.x), now.tau}
		kernel.Axpy(fraction*reach, tangent, now.x)
		now.tau += fraction * reach
		corrections = 0
		switch {
		case now.tau > g.enough:
			return best, now, nil
		case bound < g.needed, 2*left <= g.tol*math.Abs(best), left <= 1e-14*p.ceiling:
			return best, inner, nil
		}
	}
	return 0, point{}, errNoConverge
}

// descend moves at.x along dx to near the least of cᵀx − log det S, and returns the decrease.
func (p *pencil) descend(e *kernel.Engine, at point, dx, c []float64) float64 {
	x, d, slope := p.at(e, at.x), p.at(e, dx), kernel.Dot(c, dx)
	barrier := func(s float64) float64 { return s*slope - p.logDet(e, x, d, s, at.tau) }
	const ratio = 1.25
	origin := barrier(0)
	s, least := 1.0, barrier(1)
	for ; !(least < origin); least = barrier(s) {
		if s /= 2; s < 1e-6 {
			return 0
		}
	}
	for _, factor := range [...]float64{ratio, 1 / ratio} {
		for next := barrier(s * factor); next < least; next = barrier(s * factor) {
			s, least = s*factor, next
		}
	}
	kernel.Axpy(s, dx, at.x)
	return origin - least
}

// reach returns how far τ can rise while x follows the tangent. guess is about that far.
func (p *pencil) reach(e *kernel.Engine, at point, tangent []float64, guess float64) float64 {
	x, d := p.at(e, at.x), p.at(e, tangent)
	inside := func(s float64) bool { return !math.IsInf(p.logDet(e, x, d, s, at.tau+s), -1) }
	lo, hi := 0.0, guess
	for hi > 0 && inside(hi) {
		lo, hi = hi, 2*hi
	}
	for i := 0; i < 40 && hi-lo > hi/512; i++ {
		if mid := (lo + hi) / 2; inside(mid) {
			lo = mid
		} else {
			hi = mid
		}
	}
	return lo
}
