package nativesdp

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/valid"
)

// A start is x = 0 with diagonal S and Y, given by block. The method is invariant
// under scaling, so choosing these does all that scaling the data would.
//
// The steps of an infeasible method are long only if the start dominates a
// solution: ⟨S, Y*⟩ + ⟨S*, Y⟩ must not be far above ⟨S, Y⟩. Yet a start that is
// far too large buries the solution in its rounding errors.
type start []diagonals

type diagonals struct{ s, y []float64 }

// firstStart has multiples of the identity in equilibrated units, which the data
// suggest are large enough.
func (s *solver) firstStart() start {
	widest := 1
	for _, b := range s.problem.Blocks {
		if !b.Diagonal {
			widest = max(widest, b.Size)
		}
	}
	// The norm of a block of random entries grows as the root of its order.
	spread := max(1, math.Sqrt(float64(widest))/10)
	// If no Y is strictly feasible, x must grow like 1/tolerance. A large S costs
	// an iteration or two, and lets it do so while M is still well conditioned.
	margin := min(3000, max(1, 3e-4/s.settings.Tolerance()))
	sizeS, sizeY := spread*margin*cmp.Or(s.bindingConstant(), 1), spread*cmp.Or(s.scaling.Cost, 1)
	var space arena[float64]
	from := make(start, len(s.scaling.Rows))
	for k, rows := range s.scaling.Rows {
		from[k] = diagonals{space.take(len(rows)), space.take(len(rows))}
		for i, d := range rows {
			from[k].s[i], from[k].y[i] = sizeS/(d*d), sizeY*d*d
		}
	}
	return from
}

// plainStart has multiples of the identity in the problem's own units, for when
// equilibration has misled. S is ten times every entry of the data, and Y is ten
// times what any ⟨Fᵢ, Y⟩ = cᵢ suggests.
func (s *solver) plainStart() start {
	largest := make([]float64, len(s.c))
	for _, b := range s.problem.Blocks {
		for _, t := range b.Terms {
			for _, e := range t.Entries {
				largest[t.Var] = max(largest[t.Var], math.Abs(e.Value))
			}
		}
	}
	sizeS, sizeY := s.constantSize, 0.0
	for i, c := range s.problem.C {
		sizeS, sizeY = max(sizeS, 1+largest[i]), max(sizeY, (1+math.Abs(c))/(1+largest[i]))
	}
	from := make(start, len(s.problem.Blocks))
	for k, b := range s.problem.Blocks {
		from[k] = diagonals{slices.Repeat([]float64{10 * sizeS}, b.Size), slices.Repeat([]float64{10 * s.order * sizeY}, b.Size)}
	}
	return from
}

// nextStart is for a path that was lost. The data cannot show how large a
// solution is, but the iterate has moved towards it. So each row keeps its ratio
// of S to Y, and all grow to one product, which centres the point. It returns nil
// if the iterate is of no use.
func (s *solver) nextStart() start {
	// On badly scaled Riccati and Lyapunov inequalities, 10 to 1000 do about equally well.
	const growth = 100
	var product float64
	from := make(start, len(s.cones.all))
	for k, c := range s.cones.all {
		slack, dual := c.matrices(false)
		for i := range slack.SymmetricDim() {
			from[k].s, from[k].y = append(from[k].s, slack.At(i, i)), append(from[k].y, dual.At(i, i))
			product = max(product, slack.At(i, i)*dual.At(i, i))
		}
	}
	for _, block := range from {
		for i := range block.s {
			factor := growth * math.Sqrt(product/(block.s[i]*block.y[i]))
			if !valid.Finite(factor) {
				return nil
			}
			block.s[i], block.y[i] = factor*block.s[i], factor*block.y[i]
		}
	}
	return from
}

// startAt reports false if the starting point overflows.
func (s *solver) startAt(from start) bool {
	s.now, s.shift = point{}, 0
	for k, c := range s.cones.all {
		c.start(from[k].s, from[k].y)
		for i, d := range s.scaling.Rows[k] {
			s.now.startSize = max(s.now.startSize, from[k].s[i]*d*d)
		}
	}
	clear(s.x)
	clear(s.dx)
	s.recomputeResidual()
	inside := s.advance(steps{})
	s.now.errors = s.errors()
	return inside
}

// bindingConstant is the size of F₀ in equilibrated units, leaving out linear
// rows that hold at x = 0 with vastly more slack than the rest. A bound such as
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
	if rest > 0 && s.scaling.Constant > 1e8*rest { // Half of the digits.
		return rest
	}
	return s.scaling.Constant
}
