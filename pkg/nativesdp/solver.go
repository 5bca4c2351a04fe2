package nativesdp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	defaultIterations = 200
	// On badly scaled Riccati inequalities, more restarts solve next to nothing more.
	maxRestarts = 6
)

// A solver holds one solve. Its vectors are in the Schur matrix's order.
type solver struct {
	problem  *sdp.Problem
	settings sdp.Settings
	began    time.Time
	scaling  *sdp.Scaling
	position []int32 // Of each variable, in that order.
	c        []float64

	order                  float64 // The sum of the blocks' orders.
	costSize, constantSize float64 // 1 + the largest magnitude in c and in F₀.

	engine *kernel.Engine
	cones  *compositeCone // They hold S, Y, dS, dY and R₀.
	schur  *schur
	frozen []int32 // Variables that depend on others, and stay 0.
	shift  float64 // The relative regularization that M needs.

	x, dx      []float64
	traces     []float64 // A(Y)
	now        point
	iterations int
	best       best
	buffers    buffers
}

// buffers are where a step keeps the vectors of the same names.
type buffers struct {
	centre, affine, secondOrder, defect []float64
	gradient, search, image             []float64
}

// A point summarises the iterate.
type point struct {
	primal, dual, product float64 // c'x, ⟨F₀, Y⟩ and ⟨S, Y⟩.
	residual, theta       float64 // ‖R₀‖, and the share θ of R₀ that remains.
	startSize             float64 // What remains of the first S in the residual, in equilibrated units.
	errors                sdp.Errors
	last                  steps // The steps that led here.
}

// size is what the gap is relative to.
func (p *point) size() float64 { return 1 + math.Abs(p.primal) + math.Abs(p.dual) }

// A stop is the reason that iterations ended without an answer.
type stop string

const (
	overflow   stop = "the data overflow"
	noProgress stop = "no further progress"
	noFactor   stop = "the Schur matrix cannot be factored"
	noStep     stop = "no step stays in the cone"
)

// solve follows the central path. If it loses the path far from a solution, the
// start was too small, and it begins again further out. If M was singular to
// rounding, the units may be at fault instead, so it tries others once.
func (s *solver) solve(ctx context.Context) (*sdp.Result, error) {
	s.log("iter  primal objective    dual objective  primal res  dual res   compl.  step S  step Y")
	from, triedPlain := s.firstStart(), false
	for restarts := 0; ; restarts++ {
		r, why, err := s.followPath(ctx, from)
		if r != nil || err != nil {
			return r, err
		}
		if s.best.error <= sdp.InaccurateTol {
			return s.bestResult(why)
		}
		if r := s.ray(sdp.RayTol); r != nil {
			return r, nil
		}
		s.keepBest(steps{})
		if s.shift > 0 && !triedPlain {
			from, triedPlain = s.plainStart(), true
		} else {
			from = s.nextStart()
		}
		if from == nil || restarts == maxRestarts || s.limitReached() != "" {
			return s.bestResult(cmp.Or(s.limitReached(), why))
		}
		s.log("      " + string(why) + "; starting again")
	}
}

// followPath iterates from a start until it has an answer, or a reason to stop.
func (s *solver) followPath(ctx context.Context, from start) (*sdp.Result, stop, error) {
	if !s.startAt(from) {
		return nil, overflow, nil
	}
	var history history
	for ctx.Err() == nil {
		s.report()
		s.recordBest() // Before an answer can overwrite the last step.
		history.record(&s.now)
		if r, err := s.answer(history.rayTolerance()); r != nil || err != nil {
			return r, "", err
		}
		if why := cmp.Or(history.stalled(), s.limitReached()); why != "" {
			return nil, why, nil
		}
		if s.drifted() {
			s.recomputeResidual()
		}
		centre := s.cones.invert(s.buffers.centre)
		if !s.factorSchur() {
			return nil, noFactor, nil
		}
		if s.iterations == 0 {
			if r := s.dropDependent(); r != nil {
				return r, "", nil
			}
		}
		// Factoring is much of an iteration, so cancellation is checked after it too.
		if ctx.Err() == nil && !s.step(centre) {
			return nil, noStep, nil
		}
	}
	return nil, "", ctx.Err()
}

func (s *solver) limitReached() stop {
	switch limit := cmp.Or(s.settings.MaxIterations, defaultIterations); {
	case s.iterations >= limit:
		return stop(fmt.Sprintf("reached the limit of %d iterations", limit))
	case s.settings.TimeLimit > 0 && time.Since(s.began) > s.settings.TimeLimit:
		return stop(fmt.Sprintf("reached the time limit of %v", s.settings.TimeLimit))
	}
	return ""
}

// drifted reports whether rounding may have moved S from ΣxᵢFᵢ − F₀ − θR₀ by
// enough to matter.
func (s *solver) drifted() bool {
	const (
		smallShare = 1e-6  // The rounding errors of R₀ have become 1e-10 of θR₀.
		negligible = 1e-14 // A relative residual that is all rounding.
	)
	p := &s.now
	if p.theta > 0 && p.theta < smallShare {
		return true
	}
	if p.errors.Max() <= s.settings.Tolerance() { // The real errors did not pass.
		return true
	}
	// Without a residual, the gap is ⟨S, Y⟩ + x'(c − A(Y)).
	drift := math.Abs(kernel.Dot(s.x, s.traces) - p.dual - p.product)
	return p.errors.PrimalResidual < negligible && drift > gapShare*p.product
}

func (s *solver) recomputeResidual() { s.now.residual, s.now.theta = s.cones.residual(s.x), 1 }

// advance moves along the direction, and reports whether S and Y are positive definite there.
func (s *solver) advance(step steps) bool {
	kernel.Axpy(step.s, s.dx, s.x)
	s.now.primal = kernel.Dot(s.c, s.x)
	s.now.product, s.now.dual = s.cones.advance(step, s.traces)
	return !math.IsNaN(s.now.product)
}

// errors estimates the errors of the iterate.
func (s *solver) errors() sdp.Errors {
	p := &s.now
	return sdp.Errors{
		DualResidual:    floats.Distance(s.traces, s.c, 2) / s.costSize,
		PrimalResidual:  p.theta * p.residual / s.constantSize,
		Gap:             (p.primal - p.dual) / p.size(),
		Complementarity: p.product / p.size(),
	}
}

// factorSchur assembles and factors M, with the least shift that succeeds.
func (s *solver) factorSchur() bool {
	// The first shift is a few roundings. Past the last, the factors say little of M.
	const first, last = 5e-15, 1e-3
	for ; s.shift < last; s.shift = max(10*s.shift, first) {
		s.cones.assemble(s.schur)
		if s.schur.factor(s.engine, s.shift, s.frozen) {
			return true
		}
	}
	return false
}

func (s *solver) report() {
	if s.settings.Progress != nil {
		s.settings.Progress(s.iterations, 0)
	}
	if p, e := &s.now, &s.now.errors; s.settings.Log != nil {
		s.log(fmt.Sprintf("%4d %17.9e %17.9e %11.1e %9.1e %8.1e %7.3f %7.3f",
			s.iterations, p.primal, p.dual, e.PrimalResidual, e.DualResidual, e.Complementarity, p.last.s, p.last.y))
	}
}

func (s *solver) log(line string) {
	if s.settings.Log != nil {
		fmt.Fprintln(s.settings.Log, line)
	}
}
