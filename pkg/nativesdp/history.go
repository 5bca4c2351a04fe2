package nativesdp

import (
	"math"

	"github.com/optcert/optcert/pkg/sdp"
)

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
		if worst < 0.8*h.best {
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
	switch {
	case h.best <= 1e-5:
		return h.stale < 5
	case h.best <= sdp.InaccurateTol:
		return h.stale < 10
	}
	return h.idle < 25 && !math.IsNaN(e.Max())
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
