package nativesdp

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	// A pivot this small, relative to its diagonal, has lost most of its digits.
	smallPivot = 1e-10
	// A combination is 0 if it cancels to 1e-13, a few hundred roundings. M squares that.
	cancelled = 1e-26
	// Costs that disagree by less than this leave a residual well within the default tolerance.
	costMismatch = 1e-9
)

// dropDependent freezes the variables whose Fᵢ is zero or a combination of
// others. At the starting point M is the Gram matrix of the scaled Fᵢ, so they
// show as vanishing pivots. If their costs are not the same combination, c'x
// falls along a direction that leaves S unchanged, and that ray is returned.
func (s *solver) dropDependent() *sdp.Result {
	for i := range s.x {
		if s.schur.independence(i) < smallPivot {
			s.frozen = append(s.frozen, int32(i))
		}
	}
	if s.frozen == nil {
		return nil
	}
	s.shift = 0
	if s.factorSchur() {
		// One generic combination tells dependent from nearly dependent.
		v := make([]float64, len(s.x))
		for k, i := range s.frozen {
			if d := s.schur.diagonal[i]; d > 0 {
				v[i] = (2 + math.Sin(float64(k))) / math.Sqrt(d)
			}
		}
		s.cancel(v)
		if kernel.Dot(v, s.cones.multiply(v, s.buffers.image)) <= cancelled*float64(len(s.frozen))*s.norm(v) {
			return s.inconsistency()
		}
	}
	empty := s.frozen[:0]
	for _, i := range s.frozen {
		if s.schur.diagonal[i] == 0 {
			empty = append(empty, i)
		}
	}
	s.frozen = empty
	if !s.factorSchur() {
		return nil // The step will fail, and end the solve.
	}
	return s.inconsistency()
}

// norm returns Σ Mᵢᵢvᵢ².
func (s *solver) norm(v []float64) float64 {
	var sum float64
	for i, d := range s.schur.diagonal {
		sum += d * v[i] * v[i]
	}
	return sum
}

// cancel changes the free variables of v so that ΣvᵢFᵢ is as small as it can be.
func (s *solver) cancel(v []float64) {
	for range 3 { // One step of Gauss-Newton, and two of refinement.
		image := s.cones.multiply(v, s.buffers.image)
		s.schur.solve(s.engine, image)
		kernel.Axpy(-1, image, v)
	}
}

// inconsistency returns the ray that the frozen variables' costs give, if there is one.
func (s *solver) inconsistency() *sdp.Result {
	v := slices.Clone(s.c)
	s.schur.solve(s.engine, v)
	image := s.cones.multiply(v, s.buffers.image)
	clear(v)
	found := false
	for _, i := range s.frozen {
		if miss := image[i] - s.c[i]; math.Abs(miss) > costMismatch*s.costSize || s.schur.diagonal[i] == 0 && miss != 0 && s.c[i] != 0 {
			v[i], found = miss, true
		}
	}
	if !found {
		return nil
	}
	s.cancel(v)
	if kernel.Dot(s.c, v) >= 0 {
		return nil
	}
	return s.dualRay(v)
}
