package nativesdp

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	// The predictor's step only sets σ, so a rough one serves. The corrector's
	// goes up to 99% of the way to the boundary, and its error must fit in the rest.
	predictorPrecision, correctorPrecision = 0.03, 0.003
	// gapShare is the part of the gap, or of its tolerance, that one source of
	// error may take. Three such parts stay below the whole.
	gapShare = 0.3
)

// step does one iteration of Mehrotra's method with the factored M, where centre
// is A(S⁻¹). It reports whether it moved.
func (s *solver) step(centre []float64) bool {
	affine := s.affineTerm()
	secondOrder, predicted, product := s.predict(affine)
	sigma := s.centring(predicted, product)
	keep := s.keptResidual(sigma)
	defect := s.correct(affine, centre, secondOrder, sigma*s.now.product/s.order, keep)
	s.refine(defect)
	step := s.stepLengths(predicted)
	if !(max(step.s, step.y) > shortestStep) || math.IsNaN(step.s+step.y+kernel.Dot(s.dx, s.dx)) {
		return false
	}
	return s.move(step)
}

// affineTerm returns −c − A(S⁻¹RY), the right-hand side for μ = 0.
func (s *solver) affineTerm() []float64 {
	affine := s.buffers.affine
	if s.now.theta == 0 {
		kernel.Scale(-1, s.c, affine)
		return affine
	}
	kernel.Axpby(-1, s.c, -s.now.theta, s.cones.residualTerm(affine))
	return affine
}

// predict aims at μ = 0. It returns A(Q), the steps that the direction allows,
// and the ⟨S, Y⟩ that they would reach.
func (s *solver) predict(affine []float64) (secondOrder []float64, step steps, product float64) {
	copy(s.dx, affine)
	s.schur.solve(s.engine, s.dx)
	secondOrder = s.buffers.secondOrder
	dSY, dSdY := s.cones.predict(s.dx, s.now.theta, secondOrder)
	sdY := -s.now.product - dSY // The trace of the Newton equation, SY + dS·Y + S·dY = 0.
	step = s.cones.maxStep(1, predictorPrecision)
	return secondOrder, step, s.now.product + step.s*dSY + step.y*sdY + step.s*step.y*dSdY
}

// centring chooses the factor σ by which μ should fall, from how far the predictor got.
func (s *solver) centring(predicted steps, product float64) float64 {
	// Mehrotra's rule is the cube. As in SDPT3, the power is lower after a short step.
	power := max(1, 3*predicted.shorter()*predicted.shorter())
	sigma := math.Pow(min(1, max(0, product/s.now.product)), power)
	// After a long step the iterate is well centred, whatever the predictor says,
	// and μ can fall tenfold.
	sigma = min(sigma, 1-0.9*s.now.last.shorter())
	// Going far below the tolerance would only cost accuracy.
	return min(1, max(sigma, gapShare*s.settings.Tolerance()/s.now.errors.Complementarity))
}

// keptResidual returns the share of the dual residual that the step should
// leave. If no Y is strictly feasible, that residual is all that keeps Y's least
// eigenvalue above rounding. So it stays at a hundredth of the tolerance, unless
// the gap needs it lower.
func (s *solver) keptResidual(sigma float64) float64 {
	inGap := math.Abs(kernel.Dot(s.x, s.traces)-s.now.primal) / s.now.product
	keep := min(1, 0.01*s.settings.Tolerance()/s.now.errors.DualResidual, gapShare*sigma/inGap)
	if math.IsNaN(keep) {
		return 0
	}
	return keep
}

// correct forms the direction towards μ that leaves the share keep of the dual
// residual. It returns the defect: how far rounding has left A(dY) from that.
func (s *solver) correct(affine, centre, secondOrder []float64, mu, keep float64) (defect []float64) {
	for i := range s.dx {
		s.dx[i] = affine[i] + mu*centre[i] - secondOrder[i] - keep*(s.traces[i]-s.c[i])
	}
	s.schur.solve(s.engine, s.dx)
	defect = s.cones.correct(s.dx, s.now.theta, mu, s.buffers.defect)
	for i := range defect {
		defect[i] += (1 - keep) * (s.traces[i] - s.c[i])
	}
	return defect
}

// refine removes the defect from the direction. It runs conjugate gradients on
// M, preconditioned by its factors. Each correction is added to dY itself, which
// also removes the rounding errors made in forming dY.
func (s *solver) refine(defect []float64) {
	// With good factors, one or two steps of length near 1 are enough. Past
	// these limits, what the iteration follows is rounding.
	const maxSteps, maxGrowth, maxLength = 16, 10, 1e6
	gradient, search := s.buffers.gradient, s.buffers.search
	previous := math.Inf(1)
	clear(search)
	for range maxSteps {
		if s.tolerable(defect) {
			return
		}
		s.cones.useSubstitution()
		copy(gradient, defect)
		s.schur.solve(s.engine, gradient)
		energy := kernel.Dot(gradient, defect)
		if !(energy < maxGrowth*previous) {
			return
		}
		kernel.Axpby(1, gradient, energy/previous, search)
		previous = energy
		image := s.cones.multiply(search, s.buffers.image)
		length := energy / kernel.Dot(search, image)
		if !(length > 0 && length < maxLength) {
			return
		}
		s.cones.amend(search, length)
		kernel.Axpy(length, search, s.dx)
		kernel.Axpy(-length, image, defect)
	}
}

// tolerable reports whether a defect is a tenth of the errors that the iterate
// has or may keep. It ends up in the dual residual, and its product with x in the
// gap. The weights are empirical, from SDPLIB.
func (s *solver) tolerable(defect []float64) bool {
	e := s.now.errors
	goal := 0.1 * max(s.settings.Tolerance(), e.DualResidual, 0.01*min(sdp.InaccurateTol, e.Complementarity))
	inResidual := math.Sqrt(kernel.Dot(defect, defect)) / s.costSize
	inGap := math.Abs(kernel.Dot(defect, s.x)) / s.now.size()
	return !(max(inResidual, 0.2*inGap) > goal)
}

// stepLengths goes from 90% to 99% of the way to the boundary, and further the
// further the predictor went, as SDPT3 does. A full step is exactly 1.
func (s *solver) stepLengths(predicted steps) steps {
	fraction := 0.9 + 0.09*predicted.shorter()
	shorten := func(longest float64) float64 {
		if longest >= 1/fraction {
			return 1
		}
		return fraction * longest
	}
	longest := s.cones.maxStep(1/fraction, correctorPrecision)
	return steps{shorten(longest.s), shorten(longest.y)}
}

// move takes the steps, or shorter ones if Lanczos has overestimated them.
func (s *solver) move(step steps) bool {
	// Eight retreats leave a twentieth of the step. No estimate is that far out.
	const retreat, maxRetreats = 0.3, 8
	inside := s.advance(step)
	for try := 0; !inside && try < maxRetreats; try++ {
		inside = s.advance(step.times(-retreat))
		step = step.times(1 - retreat)
	}
	if !inside {
		s.keepBest(step)
		return false
	}
	s.iterations++
	s.now.last = step
	s.now.theta *= 1 - step.s
	s.now.startSize *= 1 - step.s
	s.now.errors = s.errors()
	return true
}
