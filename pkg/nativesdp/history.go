package nativesdp

import (
	"math"

	"github.com/optcert/optcert/pkg/sdp"
)

// best is the iterate with the least error so far. The cones hold its matrices.
type best struct {
	error float64
	saved bool // It is not the current iterate.
	x     []float64
}

func (s *solver) recordBest() {
	if worst := s.now.errors.Max(); worst < s.best.error {
		s.best.error, s.best.saved = worst, false
		return
	}
	s.keepBest(s.now.last)
}

// keepBest saves the iterate from before the given steps, if it was the best.
// Recovering it from the direction spares a copy in every iteration that improves.
func (s *solver) keepBest(last steps) {
	if !s.best.saved {
		s.cones.save(last)
		stepBack(s.best.x, s.x, s.dx, last.s)
		s.best.saved = true
	}
}

// A history notices when progress along one path ends. Its thresholds are
// empirical: they end no solve of SDPLIB that would go on to succeed.
type history struct {
	points int
	error  float64    // The least so far.
	stale  int        // Iterations since that fell markedly.
	lowest [3]float64 // The residuals and ⟨S, Y⟩ when they last fell markedly.
	idle   int        // Iterations since one did.
	short  int        // How many steps in a row were short on one side.
	tiny   int        // The same for steps that make no difference.
}

func (h *history) record(p *point) {
	const errorFall, residualFall, shortStep, tinyStep = 0.8, 0.9, 0.03, 0.001
	e := p.errors
	measures := [3]float64{e.PrimalResidual, e.DualResidual, p.product}
	if h.points++; h.points == 1 {
		h.error, h.lowest = e.Max(), measures
		return
	}
	if h.stale++; e.Max() < errorFall*h.error {
		h.stale = 0
	}
	h.error = min(h.error, e.Max())
	h.idle++
	for i, v := range measures {
		if v < residualFall*h.lowest[i] {
			h.lowest[i], h.idle = v, 0
		}
	}
	if h.short++; p.last.shorter() > shortStep {
		h.short = 0
	}
	if h.tiny++; p.last.shorter() > tinyStep {
		h.tiny = 0
	}
}

// stalled returns a reason to leave the path. Near a solution the errors should
// fall in every iteration. Far from one they may rise while a residual falls.
func (h *history) stalled() stop {
	stalled := h.idle >= 25 || h.tiny >= 3 || math.IsNaN(h.error)
	switch {
	case h.error <= 1e-5:
		stalled = h.stale >= 5
	case h.error <= sdp.InaccurateTol:
		stalled = h.stale >= 10
	}
	if stalled {
		return noProgress
	}
	return ""
}

// rayTolerance returns the error at which a ray ends the solve. A weak ray might
// only mean that the solution is large, so it counts only after a run of short steps.
func (h *history) rayTolerance() float64 {
	if h.short >= 6 {
		return sdp.RayTol / 10
	}
	return 1e-12
}
