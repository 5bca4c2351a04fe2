package nativesdp

import (
	"context"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const defaultIterations = 200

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
	stuck        int // How many steps in a row were very short on one side.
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
		worthwhile := history.record(s) // Before an export can overwrite the last step.
		if s.now.errors.Max() <= s.settings.Tolerance() {
			if r, err := s.result(false); err != nil || r.Status == sdp.Optimal {
				return r, err
			}
			s.resync()
		} else if s.drifted() {
			s.resync()
		}
		if r, err := s.ray(s.rayTolerance()); r != nil || err != nil {
			return r, err
		}
		switch {
		case !worthwhile:
			reason = "no further progress"
		case s.iterations == limit:
			reason = fmt.Sprintf("reached the limit of %d iterations", limit)
		case !deadline.IsZero() && time.Now().After(deadline):
			reason = fmt.Sprintf("reached the time limit of %v", s.settings.TimeLimit)
		case !s.factor():
			reason = "the Schur matrix cannot be factored"
		case ctx.Err() != nil: // Factoring is much of an iteration.
			return nil, ctx.Err()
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

// drifted reports whether rounding has moved S from ΣxᵢFᵢ − F₀ by enough to
// show in the gap, which is ⟨S, Y⟩ + x'(c − A(Y)) when R = 0.
func (s *solver) drifted() bool {
	p := &s.now
	drift := math.Abs(kernel.Dot(s.x, s.traces) - p.dual - p.product)
	return p.errors.PrimalResidual < 1e-14 && drift > 0.3*p.product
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
	for ; s.shift < 1e-3; s.shift = max(10*s.shift, 5e-15) {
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
