package nativesdp

import (
	"context"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	defaultIterations = 200
	// patience is how many iterations may pass without progress.
	patience = 8
)

// A solver holds one solve. Its vectors are in the Schur matrix's order.
type solver struct {
	team
	problem  *sdp.Problem
	settings sdp.Settings
	scaling  *sdp.Scaling
	position []int32
	schur    *schur
	frozen   []int32 // Variables that depend on others, and stay 0.
	shift    float64 // The relative regularization that M needs.

	order                  float64 // The sum of the blocks' orders.
	costSize, constantSize float64 // 1 + the largest magnitude in c and in F₀.
	startSize              float64 // The largest element of the first S, in scaled units.

	c, x, dx, savedX []float64
	traces           []float64 // A(Y)
	centre           []float64 // A(S⁻¹)
	rhs              []float64
	work             [4][]float64

	now          point
	residual     float64 // ‖R‖
	remaining    float64 // The share of the first residual that is left.
	decay        float64 // The factor that the cones' R still lacks.
	lastS, lastY float64 // The last steps.
	iterations   int
}

// A point summarises an iterate.
type point struct {
	primal, dual, product float64
	errors                sdp.Errors
}

// iterate runs Mehrotra's predictor-corrector method until it has an answer,
// makes no more progress or meets a limit.
func (s *solver) iterate(ctx context.Context, deadline time.Time) (*sdp.Result, error) {
	limit := s.settings.MaxIterations
	if limit == 0 {
		limit = defaultIterations
	}
	var (
		history history
		reason  string
	)
	if !s.start() {
		reason = "the data overflow"
	}
	for reason == "" {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s.report()
		if s.now.errors.Max() <= s.settings.Tolerance() {
			if r, err := s.result(false); err != nil || r.Status == sdp.Optimal {
				return r, err
			}
			s.resync() // Rounding has built up in S.
		}
		if r, err := s.ray(strongRay); r != nil || err != nil {
			return r, err
		}
		switch {
		case !history.record(s):
			reason = "no further progress"
		case s.iterations == limit:
			reason = fmt.Sprintf("reached the limit of %d iterations", limit)
		case !deadline.IsZero() && time.Now().After(deadline):
			reason = fmt.Sprintf("reached the time limit of %v", s.settings.TimeLimit)
		case !s.factor():
			reason = "the Schur matrix cannot be factored"
		default:
			if s.iterations == 0 {
				if r, err := s.dropDependent(); r != nil || err != nil {
					return r, err
				}
			}
			if !s.step(&history) {
				reason = "no step stays in the cone"
			}
		}
	}
	if !(history.best <= sdp.InaccurateTol) {
		if r, err := s.ray(sdp.RayTol); r != nil || err != nil {
			return r, err
		}
	}
	r, err := s.result(history.saved)
	if err == nil && r.Status != sdp.Optimal {
		r.Reason = reason
	}
	return r, err
}

// resync recomputes the residual R.
func (s *solver) resync() {
	s.vector = s.x
	s.residual, s.decay = math.Sqrt(s.run(cone.resync).residual), 1
	s.feasible = false
}

// advance moves along the direction, and reports whether S and Y are positive definite there.
func (s *solver) advance(stepS, stepY float64) bool {
	s.stepS, s.stepY = stepS, stepY
	sum := s.run(cone.advance)
	kernel.Axpy(stepS, s.dx, s.x)
	s.collect(0, s.traces)
	s.now = point{primal: kernel.Dot(s.c, s.x), dual: sum.dual, product: sum.product}
	return !sum.failed
}

// measure estimates the errors of the iterate.
func (s *solver) measure() {
	p := &s.now
	size := 1 + math.Abs(p.primal) + math.Abs(p.dual)
	p.errors = sdp.Errors{
		DualResidual:    floats.Distance(s.traces, s.c, 2) / s.costSize,
		PrimalResidual:  s.residual / s.constantSize,
		Gap:             (p.primal - p.dual) / size,
		Complementarity: p.product / size,
	}
}

// factor forms S⁻¹, the predictor's right-hand side and the factors of M.
func (s *solver) factor() bool {
	s.weight, s.decay = s.decay, 1
	s.run(cone.invert)
	s.collect(0, s.centre)
	if s.feasible {
		clear(s.rhs)
	} else {
		s.collect(1, s.rhs)
	}
	kernel.Axpby(-1, s.c, -1, s.rhs)
	return s.factorSchur()
}

// factorSchur assembles and factors M, with the least shift that succeeds.
func (s *solver) factorSchur() bool {
	for ; s.shift < 1e-3; s.shift = max(10*s.shift, 1e-15) {
		s.schur.reset()
		for _, c := range s.cones {
			c.assemble(&s.lead, s.schur)
		}
		if s.schur.factor(s.engine, s.shift, s.frozen) {
			return true
		}
	}
	return false
}

// reach returns the longest steps, up to limit, that keep S and Y positive definite.
func (s *solver) reach(limit, precision float64) (stepS, stepY float64) {
	s.stepS, s.stepY, s.precision = limit, limit, precision
	sum := s.run(cone.reach)
	return sum.stepS, sum.stepY
}

// step does one iteration, and reports whether it moved.
func (s *solver) step(h *history) bool {
	// Predictor: aim at μ = 0, and see how far that gets.
	copy(s.dx, s.rhs)
	s.schur.solve(s.engine, s.dx)
	s.vector = s.dx
	sum := s.run(cone.predict)
	s.collect(0, s.work[0])
	stepS, stepY := s.reach(1, 0.01)
	product := s.now.product
	predicted := product + stepS*sum.dSY - stepY*(product+sum.dSY) + stepS*stepY*sum.dSdY
	shorter := min(stepS, stepY)
	sigma := math.Pow(min(1, max(0, predicted/product)), max(1, 3*shorter*shorter))

	// Corrector: aim at σμ, with the predictor's second-order term. Going far
	// below the tolerance would only cost accuracy.
	floor := 0.3 * s.settings.Tolerance() / s.now.errors.Complementarity
	s.mu = min(1, max(sigma, floor)) * product / s.order
	for i, rhs := range s.rhs {
		s.dx[i] = rhs + s.mu*s.centre[i] - s.work[0][i]
	}
	s.schur.solve(s.engine, s.dx)
	s.run(cone.correct)
	s.refine()

	fraction := 0.9 + 0.09*shorter
	stepS, stepY = s.reach(1/fraction, 0.002)
	stepS, stepY = lengthen(stepS, fraction), lengthen(stepY, fraction)
	if !(max(stepS, stepY) > shortestStep) || math.IsNaN(stepS+stepY+kernel.Dot(s.dx, s.dx)) {
		return false
	}
	ok := s.advance(stepS, stepY)
	for try := 0; !ok && try < 8; try++ {
		const back = 0.3
		ok = s.advance(-back*stepS, -back*stepY)
		stepS, stepY = stepS-back*stepS, stepY-back*stepY
	}
	s.lastS, s.lastY = stepS, stepY
	if !ok {
		h.keepPrevious(s)
		return false
	}
	s.residual *= 1 - stepS
	s.remaining *= 1 - stepS
	s.decay *= 1 - stepS
	s.feasible = s.residual == 0
	s.iterations++
	s.measure()
	return true
}

// lengthen turns the distance to the boundary into a step, exactly 1 if that is allowed.
func lengthen(reach, fraction float64) float64 {
	if reach >= 1/fraction {
		return 1
	}
	return fraction * reach
}

// refine repairs the direction until A(Y + dY) = c holds well enough. It runs
// conjugate gradients on M, preconditioned by its factors. Each correction is
// added to dY itself, which also removes the rounding errors made in forming dY.
func (s *solver) refine() {
	defect, z, p, product := s.work[0], s.work[1], s.work[2], s.work[3]
	s.collect(0, defect)
	for i := range defect {
		defect[i] += s.traces[i] - s.c[i]
	}
	size := 1 + math.Abs(s.now.primal) + math.Abs(s.now.dual)
	harm := func() float64 {
		return max(math.Sqrt(kernel.Dot(defect, defect))/s.costSize, math.Abs(kernel.Dot(defect, s.x))/size)
	}
	goal := 0.1 * max(s.settings.Tolerance(), s.now.errors.DualResidual, 0.01*min(1e-3, s.now.errors.Complementarity))
	var previous float64
	for k := 0; k < 8 && harm() > goal; k++ {
		copy(z, defect)
		s.schur.solve(s.engine, z)
		energy := kernel.Dot(z, defect)
		if k == 0 {
			copy(p, z)
		} else {
			if !(energy < previous) {
				break
			}
			kernel.Axpby(1, z, energy/previous, p)
		}
		previous = energy
		s.vector = p
		s.run(cone.probe)
		s.collect(0, product)
		s.weight = energy / kernel.Dot(p, product)
		if !(s.weight > 0 && s.weight < 1e6) {
			break
		}
		s.run(cone.amend)
		kernel.Axpy(s.weight, p, s.dx)
		kernel.Axpy(-s.weight, product, defect)
	}
}

func (s *solver) report() {
	if s.settings.Progress != nil {
		s.settings.Progress(s.iterations)
	}
	log := s.settings.Log
	if log == nil {
		return
	}
	if s.iterations == 0 {
		fmt.Fprintln(log, "iter  primal objective    dual objective  primal res  dual res   compl.  step S  step Y")
	}
	e := s.now.errors
	fmt.Fprintf(log, "%4d %17.9e %17.9e %11.1e %9.1e %8.1e %7.3f %7.3f\n",
		s.iterations, s.now.primal, s.now.dual, e.PrimalResidual, e.DualResidual, e.Complementarity, s.lastS, s.lastY)
}

// A history keeps the best iterate, and notices when progress ends.
type history struct {
	best   float64    // The largest error of the best iterate.
	saved  bool       // The best iterate is not the current one.
	lowest [3]float64 // The residuals and ⟨S, Y⟩ when they last fell markedly.
	idle   int        // Iterations since then.
	stale  int        // Iterations since the best iterate.
}

// record notes the current iterate, and reports whether going on is worthwhile.
func (h *history) record(s *solver) bool {
	e := s.now.errors
	h.idle++
	h.stale++
	if worst := e.Max(); s.iterations == 0 || worst < h.best {
		if worst < 0.9*h.best {
			h.stale = 0
		}
		h.best, h.saved = worst, false
	} else {
		h.keepPrevious(s)
	}
	for i, v := range [3]float64{e.PrimalResidual, e.DualResidual, s.now.product} {
		if s.iterations == 0 || v < 0.9*h.lowest[i] {
			h.lowest[i], h.idle = v, 0
		}
	}
	if h.best <= sdp.InaccurateTol {
		return h.stale < patience
	}
	return h.idle < 3*patience && !math.IsNaN(e.Max())
}

// keepPrevious saves the previous iterate if it was the best. Recovering it
// from the last step spares a copy in every iteration that improves.
func (h *history) keepPrevious(s *solver) {
	if !h.saved {
		s.stepS, s.stepY = s.lastS, s.lastY
		s.run(cone.save)
		stepBack(s.savedX, s.x, s.dx, s.lastS)
		h.saved = true
	}
}
