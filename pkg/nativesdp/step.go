package nativesdp

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// step does one iteration with the factored M, and reports whether it moved.
func (s *solver) step(h *history) bool {
	sigma, predictedStep := s.predict()
	s.correct(sigma)

	// Go closer to the boundary when the predictor went far.
	fraction := 0.9 + 0.09*predictedStep
	stepS, stepY := s.reach(1/fraction, 0.003)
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
	if s.stuck++; min(stepS, stepY) > 0.03 {
		s.stuck = 0
	}
	s.residual *= 1 - stepS
	s.remaining *= 1 - stepS
	s.decay *= 1 - stepS
	s.feasible = s.residual == 0
	s.iterations++
	s.measure()
	return true
}

// predict aims at μ = 0. From how far that gets, it chooses the factor σ by
// which μ should fall. It leaves A(S⁻¹ dS dY) in work[0].
func (s *solver) predict() (sigma, step float64) {
	copy(s.dx, s.rhs)
	s.schur.solve(s.engine, s.dx)
	s.vector = s.dx
	sum := s.run(cone.predict)
	s.collect(0, s.work[0])
	stepS, stepY := s.reach(1, 0.03)
	step = min(stepS, stepY)

	product := s.now.product
	predicted := product + stepS*sum.dSY - stepY*(product+sum.dSY) + stepS*stepY*sum.dSdY
	sigma = math.Pow(min(1, max(0, predicted/product)), max(1, 3*step*step))
	// After a long step the iterate is well centred, whatever the predictor says.
	sigma = min(sigma, 1-0.9*min(s.lastS, s.lastY))
	// Going far below the tolerance would only cost accuracy.
	return min(1, max(sigma, 0.3*s.settings.Tolerance()/s.now.errors.Complementarity)), step
}

// correct forms the direction towards σμ, with the predictor's second-order term.
func (s *solver) correct(sigma float64) {
	s.mu = sigma * s.now.product / s.order
	keep := s.keptResidual(sigma)
	for i, rhs := range s.rhs {
		s.dx[i] = rhs + s.mu*s.centre[i] - s.work[0][i] - keep*(s.traces[i]-s.c[i])
	}
	s.schur.solve(s.engine, s.dx)
	s.run(cone.correct)
	s.refine(keep)
}

// keptResidual returns the share of the dual residual that the step should
// leave. If no Y is strictly feasible, that residual is all that keeps Y's least
// eigenvalue above rounding. So it stays at a hundredth of the tolerance, unless
// the gap needs it lower.
func (s *solver) keptResidual(sigma float64) float64 {
	shareOfGap := math.Abs(kernel.Dot(s.x, s.traces)-s.now.primal) / s.now.product
	keep := min(1, 0.01*s.settings.Tolerance()/s.now.errors.DualResidual, 0.3*sigma/shareOfGap)
	if math.IsNaN(keep) {
		return 0
	}
	return keep
}

// refine repairs the direction until it changes A(Y) as it should. It runs
// conjugate gradients on M, preconditioned by its factors. Each correction is
// added to dY itself, which also removes the rounding errors made in forming dY.
func (s *solver) refine(keep float64) {
	defect, z, p, product := s.work[0], s.work[1], s.work[2], s.work[3]
	s.collect(0, defect)
	for i := range defect {
		defect[i] += (1 - keep) * (s.traces[i] - s.c[i])
	}
	e, size := s.now.errors, 1+math.Abs(s.now.primal)+math.Abs(s.now.dual)
	goal := 0.1 * max(s.settings.Tolerance(), e.DualResidual, 0.01*min(1e-3, e.Complementarity))
	var previous float64
	for k := range 16 {
		// The defect ends up in the residual, and its product with x in the gap.
		if !(max(math.Sqrt(kernel.Dot(defect, defect))/s.costSize, 0.2*math.Abs(kernel.Dot(defect, s.x))/size) > goal) {
			return
		}
		s.careful = true
		copy(z, defect)
		s.schur.solve(s.engine, z)
		energy := kernel.Dot(z, defect)
		switch {
		case k == 0:
			copy(p, z)
		case energy < 10*previous:
			kernel.Axpby(1, z, energy/previous, p)
		default:
			return
		}
		previous = energy
		s.multiply(p, product)
		s.weight = energy / kernel.Dot(p, product)
		if !(s.weight > 0 && s.weight < 1e6) {
			return
		}
		s.run(cone.amend)
		kernel.Axpy(s.weight, p, s.dx)
		kernel.Axpy(-s.weight, product, defect)
	}
}

// reach returns the longest steps, up to limit, that keep S and Y positive definite.
func (s *solver) reach(limit, precision float64) (stepS, stepY float64) {
	s.stepS, s.stepY, s.precision = limit, limit, precision
	sum := s.run(cone.reach)
	return sum.stepS, sum.stepY
}

// lengthen turns the distance to the boundary into a step, exactly 1 if that is allowed.
func lengthen(reach, fraction float64) float64 {
	if reach >= 1/fraction {
		return 1
	}
	return fraction * reach
}
