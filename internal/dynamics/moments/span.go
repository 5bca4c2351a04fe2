package moments

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

const (
	// With fewer lanes the operator itself is cheaper than a span.
	minSpanLanes = 100
	spanSize     = 12
	// maxHeld is the default for the most that is held back, relative to √(WᵢᵢWₗₗ) in entry (i, l).
	maxHeld = 1e-10
)

// A span applies a costly linear operator to a sequence of packed matrices W.
//
// Once transients have died, W stays for many steps in the span of a few earlier
// ones, whose images are known. What lies outside is held back and added to the
// next W, so errors do not add up: the sum of all inputs so far is always right to
// a small share of the latest one. When more is outside, it joins the basis.
type span struct {
	e        *kernel.Engine
	operator func(q, w []float64)
	diagonal []int
	maxHeld  float64
	// The first used rows of basis are orthonormal, in units of √(WᵢᵢWₗₗ) at the
	// last restart. So a faint mode keeps as many digits as a strong one.
	basis, images        blas64.General
	used                 int
	unit, inverse        []float64
	held, outside, roots []float64
	weights, correction  [spanSize]float64
}

func newSpan(e *kernel.Engine, operator func(q, w []float64), diagonal []int, held float64) *span {
	n := diagonal[len(diagonal)-1] + 1
	rows := func() blas64.General {
		return blas64.General{Rows: spanSize, Cols: n, Stride: kernel.Width(n), Data: kernel.Aligned(spanSize * kernel.Width(n))}
	}
	return &span{
		e: e, operator: operator, diagonal: diagonal, maxHeld: cmp.Or(held, maxHeld),
		basis: rows(), images: rows(), roots: make([]float64, len(diagonal)),
		unit: kernel.Aligned(n), inverse: kernel.Aligned(n), held: kernel.Aligned(n), outside: kernel.Aligned(n),
	}
}

func (s *span) apply(q, w []float64) {
	kernel.Axpy(1, w, s.held)
	if least, fits := s.least(w); fits {
		kernel.Mul(s.inverse, s.held, s.outside)
		s.project(s.weights[:])
		if kernel.Dot(s.outside, s.outside) <= s.maxHeld*s.maxHeld*least*least {
			kernel.Mul(s.unit, s.outside, s.held)
			s.combine(q)
			return
		}
		if s.used < spanSize {
			s.project(s.correction[:]) // Once is not enough after so much cancellation.
			kernel.Axpy(1, s.correction[:s.used], s.weights[:])
			s.extend(q)
			return
		}
	}
	if s.restart(w) {
		kernel.Mul(s.inverse, s.held, s.outside)
		s.extend(q)
		return
	}
	s.operator(q, s.held)
	clear(s.held)
}

// least returns the smallest diagonal entry of w in the basis's units, and whether those still fit w.
func (s *span) least(w []float64) (least float64, fits bool) {
	least, most := math.Inf(1), 0.0
	for _, lane := range s.diagonal {
		v := w[lane] * s.inverse[lane]
		if v < least {
			least = v
		}
		if v > most {
			most = v
		}
	}
	return least, s.used > 0 && most < 1e3*least && least > 1e-30 && most < 1e30
}

// restart empties the basis and takes its units from w, if that can give any.
func (s *span) restart(w []float64) bool {
	s.used = 0
	for i, lane := range s.diagonal {
		if !(w[lane] > 1e-240 && w[lane] < 1e240) {
			return false
		}
		s.roots[i] = math.Sqrt(w[lane])
		kernel.Scale(s.roots[i], s.roots[:i+1], s.unit[lane-i:])
	}
	for lane, unit := range s.unit {
		s.inverse[lane] = 1 / unit
	}
	return true
}

// project moves what the basis spans from outside to weights.
func (s *span) project(weights []float64) {
	basis := kernel.View(s.basis, 0, 0, s.used, s.basis.Cols)
	s.e.Gemv(blas.NoTrans, 1, basis, s.outside, 0, weights)
	s.e.Gemv(blas.Trans, -1, basis, weights, 1, s.outside)
}

func (s *span) combine(q []float64) {
	s.e.Gemv(blas.Trans, 1, kernel.View(s.images, 0, 0, s.used, s.images.Cols), s.weights[:], 0, q)
}

// extend adds what is outside to the basis, and sets q with nothing held back.
func (s *span) extend(q []float64) {
	n, at := s.basis.Cols, s.used*s.basis.Stride
	direction, length := s.basis.Data[at:at+n], math.Sqrt(kernel.Dot(s.outside, s.outside))
	kernel.Scale(1/length, s.outside, direction)
	kernel.Mul(s.unit, direction, s.outside)
	s.operator(s.images.Data[at:at+n], s.outside)
	s.weights[s.used] = length
	s.used++
	clear(s.held)
	s.combine(q)
}
