package moments

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// System is a loss, its noise and a start.
type System struct {
	// H holds the eigenvalues, and Counts their multiplicities.
	H, Counts []float64
	// Start is the first y of each mode, and Rest the state that goes with y = 1.
	Start, Rest []float64
	// Isotropic is a in Q = a(tr W·I + 2W).
	Isotropic float64
	// Rows, if set, is the minibatch noise instead. It sets q from w, which hold lower
	// triangles by rows, with the entries off the diagonal times √2.
	Rows func(q, w []float64)
	// Label is added to the diagonal of Q.
	Label float64
	// Averaged asks for the loss of the average.
	Averaged bool
	// Momentum promises that every update has A = [1], or A = [1 *; 0 *] and Rest = [1 0].
	Momentum bool
	// Constant promises that all updates have the same A and B.
	Constant bool
}

// Update is the matrices of one step. A is stored by rows.
type Update struct {
	A, B []float64
	// Weight is the new iterate's share of the average.
	Weight float64
}

// A part carries a share of the expected loss.
type part interface {
	step(u *Update)
	// squares is twice that share.
	squares() float64
	// flush zeroes what would soon be subnormal, and so slow on many processors.
	flush()
}

// Recursion is the state after some number of steps. It serves one goroutine.
type Recursion struct {
	parts []part
	steps int
}

// New returns the state before the first step.
func New(e *kernel.Engine, s System) *Recursion {
	r := &Recursion{}
	if s.Isotropic == 0 && s.Rows == nil {
		r.parts = append(r.parts, newMean(s))
		if s.Start = make([]float64, len(s.H)); s.Label == 0 {
			return r
		}
		if s.Constant && !s.Averaged {
			r.parts = append(r.parts, &impulse{System: s})
			return r
		}
	}
	if code := kernel.NewMomentStep(s.Averaged); code != nil && s.Momentum && s.Rows == nil {
		r.parts = append(r.parts, newFused(e, s, code))
	} else {
		r.parts = append(r.parts, newPairs(e, s))
	}
	return r
}

// Step takes one step.
func (r *Recursion) Step(u *Update) {
	r.steps++
	for _, p := range r.parts {
		if p.step(u); r.steps%256 == 0 {
			p.flush()
		}
	}
}

// Loss is the expected loss. It is +Inf after an overflow.
func (r *Recursion) Loss() float64 {
	sum := 0.0
	for _, p := range r.parts {
		sum += p.squares()
	}
	if !(math.Abs(sum) <= math.MaxFloat64) {
		return math.Inf(1)
	}
	return max(sum/2, 0)
}

// Second moments below tiny, and means below tinyMean, are flushed.
const tiny, tinyMean = 1e-280, 1e-145

func flush(below float64, rows ...[]float64) {
	for _, row := range rows {
		for i, v := range row {
			if math.Abs(v) < below {
				row[i] = 0
			}
		}
	}
}
