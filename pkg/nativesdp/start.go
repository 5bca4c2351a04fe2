package nativesdp

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// start sets x = 0, and S and Y to multiples of the identity in equilibrated
// units, large enough to dominate a solution. The method is invariant under
// scaling, so this does all that scaling the data would.
func (s *solver) start() bool {
	p, scaling := s.problem, s.scaling
	s.costSize, s.constantSize = 1+floats.Norm(p.C, math.Inf(1)), 1
	sizeS, sizeY := s.bindingConstant(), scaling.Cost
	if sizeS == 0 {
		sizeS = 1
	}
	if sizeY == 0 {
		sizeY = 1
	}
	widest := 1
	for k := range p.Blocks {
		b := &p.Blocks[k]
		s.order += float64(b.Size)
		if !b.Diagonal {
			widest = max(widest, b.Size)
		}
		for _, e := range b.Constant {
			s.constantSize = max(s.constantSize, 1+math.Abs(e.Value))
		}
	}
	// If no Y is strictly feasible, x must grow like 1/tolerance. A large S costs
	// an iteration or two, and lets it do so while M is still well conditioned.
	spread := max(1, math.Sqrt(float64(widest))/10)
	sizeS *= spread * min(3000, max(1, 3e-4/s.settings.Tolerance()))
	sizeY *= spread
	for k, c := range s.cones {
		c.start(sizeS, sizeY, scaling.Rows[k])
	}
	s.startSize, s.remaining = sizeS, 1
	s.resync()
	ok := s.advance(0, 0)
	s.measure()
	return ok
}

// bindingConstant is the size of F₀ in equilibrated units, leaving out linear
// rows that hold at x = 0 with vastly more room than the rest. A bound such as
// x ≤ 1e20 says nothing of the solution's size, and starting there loses all its digits.
func (s *solver) bindingConstant() float64 {
	rest := 0.0
	for k := range s.problem.Blocks {
		b, d := &s.problem.Blocks[k], s.scaling.Rows[k]
		for _, e := range b.Constant {
			if !b.Diagonal || e.Value > 0 {
				rest = max(rest, math.Abs(e.Value)*d[e.Row]*d[e.Col])
			}
		}
	}
	if rest > 0 && s.scaling.Constant > 1e8*rest {
		return rest
	}
	return s.scaling.Constant
}
