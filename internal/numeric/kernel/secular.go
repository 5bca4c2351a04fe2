package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
)

// secularChunk is the number of roots in one item of a parallel loop.
const secularChunk = 32

// secular finds the eigenpairs of D + rho z z' for distinct ascending poles d.
// Root i of
//
//	f(x) = 1 + sum_j w_j/(d_j - x),  w_j = rho z_j^2,
//
// lies between d_i and the next pole. Following Gu and Eisenstat, the vectors
// come from the z for which the computed roots are exact, which makes them
// orthogonal to working precision.
type secular struct {
	poles, weights, roots, z []float64
	slot                     []int
	gaps                     blas64.General // Row i holds d_j - root_i, and finally vector i.
	phase                    func(s *secular, w *Engine, first, end int)
	storage                  buffer[float64]
}

// solve takes the poles and z from the kept entries of d and z, and puts the
// roots there in d. Entry j of eigenvector i goes to vectors[i, slot[j]].
func (s *secular) solve(e *Engine, kept, slot []int, d, z []float64, rho float64, vectors blas64.General) bool {
	k := len(kept)
	all := s.storage.get(4 * k)
	s.poles, s.weights, s.roots, s.z = all[:k], all[k:2*k], all[2*k:3*k], all[3*k:]
	s.slot, s.gaps = slot, vectors
	for i, row := range kept {
		s.poles[i], s.z[i], s.weights[i] = d[row], z[row], rho*z[row]*z[row]
	}
	for _, s.phase = range [...]func(*secular, *Engine, int, int){(*secular).findRoots, (*secular).refitZ, (*secular).formVectors} {
		e.each(ceilDiv(k, secularChunk), s)
	}
	for i, row := range kept {
		if d[row] = s.roots[i]; math.IsNaN(d[row]) {
			return false
		}
	}
	return true
}

func (s *secular) run(w *Engine, chunk int) {
	s.phase(s, w, chunk*secularChunk, min((chunk+1)*secularChunk, len(s.poles)))
}

func (s *secular) findRoots(_ *Engine, first, end int) {
	for i := first; i < end; i++ {
		origin, offset := s.root(i)
		s.roots[i] = origin + offset
		gaps := rowOf(s.gaps, i)
		for j, pole := range s.poles {
			gaps[j] = (pole - origin) - offset
		}
	}
}

// terms returns the part of f due to poles first to end, and its derivative, at
// origin + offset.
func (s *secular) terms(first, end int, origin, offset float64) (sum, slope float64) {
	weights := s.weights[first:end]
	for j, pole := range s.poles[first:end] {
		r := 1 / ((pole - origin) - offset)
		t := weights[j] * r
		sum += t
		slope += t * r
	}
	return sum, slope
}

// root returns root i as an offset from the nearer pole, so that its distance to
// each pole has high relative accuracy. The offset is NaN on failure.
//
// Each step fits the poles on either side by one pole each, matching value and
// slope, and solves that model. A step that leaves the bracket is a bisection.
func (s *secular) root(i int) (origin, offset float64) {
	k := len(s.poles)
	origin = s.poles[i]
	if k == 1 {
		return origin, s.weights[0]
	}
	last, left := i == k-1, min(i, k-2) // The model's poles are left and left+1.
	var low, high float64
	if last {
		for _, w := range s.weights {
			high += 2 * w
		}
	} else {
		high = s.poles[i+1] - origin
	}
	offset = high / 2
	for step := range 400 {
		below, belowSlope := s.terms(0, left+1, origin, offset)
		above, aboveSlope := s.terms(left+1, k, origin, offset)
		f := 1 + below + above
		if step == 0 && f < 0 && !last {
			origin, offset, low, high = s.poles[i+1], -offset, -high, 0
		}
		if math.Abs(f) <= 4*epsilon*(1+math.Abs(below)+math.Abs(above)) {
			return origin, offset
		}
		if f < 0 {
			low = offset
		} else {
			high = offset
		}
		p, q := (s.poles[left]-origin)-offset, (s.poles[left+1]-origin)-offset
		// The model's root is offset + x, where c x^2 - a x + b = 0.
		a, b, c := (p+q)*f-p*q*(belowSlope+aboveSlope), p*q*f, f-p*belowSlope-q*aboveSlope
		radical := math.Sqrt(math.Abs(a*a - 4*b*c))
		if last {
			radical = -radical
		}
		x := (a - radical) / (2 * c)
		if a*radical > 0 {
			x = 2 * b / (a + radical)
		}
		if math.Abs(x) <= 2*epsilon*math.Abs(offset) {
			return origin, offset
		}
		next := offset + x
		if !(low < next && next < high) || step >= 30 && step%2 == 0 {
			if next = (low + high) / 2; next == low || next == high {
				return origin, offset
			}
		}
		offset = next
	}
	return origin, math.NaN()
}

// refitZ recomputes entries first to end of z, up to a common factor, from
// z_j^2 = prod_i (root_i - d_j) / prod_{i != j} (d_i - d_j).
func (s *secular) refitZ(_ *Engine, first, end int) {
	var storage [secularChunk]float64
	products, poles := storage[:end-first], s.poles[first:end]
	for j := range products {
		products[j] = 1
	}
	for i, other := range s.poles {
		for j, gap := range rowOf(s.gaps, i)[first:end] {
			if first+j != i {
				gap /= poles[j] - other
			}
			products[j] *= gap
		}
	}
	for j, p := range products {
		s.z[first+j] = math.Copysign(math.Sqrt(math.Abs(p)), s.z[first+j])
	}
}

func (s *secular) formVectors(w *Engine, first, end int) {
	v := w.leaf.get(len(s.z))
	for i := first; i < end; i++ {
		row := rowOf(s.gaps, i)
		for j, gap := range row {
			v[s.slot[j]] = s.z[j] / gap
		}
		Scale(1/math.Sqrt(Dot(v, v)), v, row)
	}
}
