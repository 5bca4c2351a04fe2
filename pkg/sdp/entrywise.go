package sdp

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A ray's error against the largest data cannot tell "no solution" from "a
// solution that is large because some coefficient is small". So each violation is
// also compared with the terms that it is the sum of. That error depends on no
// choice of units, and no coefficient counts as 0 for being small.

// leastOverCutoffs returns the first error within [RayTol], or else the least,
// as the cutoff rises from 0. An iterate that has run far along a ray still
// carries the point that it left, which is all that some sums hold. The cutoff
// is the size below which a part of it is dropped, and largest is its largest part.
func leastOverCutoffs(largest float64, errorAt func(cutoff float64) float64) float64 {
	least := errorAt(0)
	for share := epsilon; share < 1 && !(least <= RayTol); share *= 100 {
		least = min(least, errorAt(share*largest))
	}
	return least
}

// entrywiseDualError returns an ε such that changing each coefficient by at most
// ε of itself makes ΣxᵢFᵢ ⪰ 0, for x without its smallest values.
func (p *Problem) entrywiseDualError(x []float64, scaling *Scaling, w *checker) float64 {
	sizes, kept := make([]float64, len(x)), make([]float64, len(x))
	for i, v := range x {
		sizes[i] = math.Abs(v) / scaling.Vars[i]
	}
	return leastOverCutoffs(floats.Max(sizes), func(cutoff float64) float64 {
		for i, v := range x {
			if kept[i] = v; sizes[i] < cutoff {
				kept[i] = 0
			}
		}
		if p.descent(kept) == 0 {
			return math.Inf(1)
		}
		var worst float64
		for k := range p.Blocks {
			sum, terms := w.buffers(&p.Blocks[k])
			clear(terms.data)
			for _, t := range p.Blocks[k].Terms {
				sum.add(kept[t.Var], t.Entries)
				for _, e := range t.Entries {
					terms.data[terms.index(e)] += math.Abs(kept[t.Var] * e.Value)
				}
			}
			worst = max(worst, w.relativeNegativity(sum, terms))
		}
		return worst
	})
}

// relativeNegativity returns an ε such that changing each element of a by at most
// ε times that of bound makes it positive semidefinite. It overwrites a.
func (w *checker) relativeNegativity(a, bound triangle) float64 {
	roots := bound.rootDiagonal()
	var cancelled float64
	for i := range a.n {
		for j := i; j < a.rowEnd(i); j++ {
			v, terms := &a.data[i*a.stride+j], bound.data[i*a.stride+j]
			switch scale := roots[i] * roots[j]; {
			case *v == 0:
			case i != j && terms > scale && math.Abs(*v) <= RayTol*terms:
				// The diagonal is too small to cover even the rounding of this element.
				cancelled, *v = max(cancelled, math.Abs(*v)/terms), 0
			case scale == 0:
				return math.Inf(1)
			default:
				*v /= scale
			}
		}
	}
	negativity := w.negativity(a)
	if math.IsNaN(negativity) {
		return math.Inf(1)
	}
	return max(cancelled, negativity)
}

// entrywisePrimalError returns the largest |⟨Fᵢ, Y⟩| / Σ|Fᵢ[j, k]|·√(Y[j, j]·Y[k, k]),
// or the negativity of Y on the scale of its diagonal, for Y without its smallest rows.
func (p *Problem) entrywisePrimalError(y []mat.Symmetric, scaling *Scaling, w *checker) float64 {
	size := func(k, i int) float64 { return y[k].At(i, i) / (scaling.Rows[k][i] * scaling.Rows[k][i]) }
	var largest float64
	for k := range p.Blocks {
		for i := range p.Blocks[k].Size {
			largest = max(largest, size(k, i))
		}
	}
	traces, terms := make([]float64, len(p.C)), make([]float64, len(p.C))
	return leastOverCutoffs(largest, func(cutoff float64) float64 {
		var worst, dual, dualTerms float64
		clear(traces)
		clear(terms)
		for k := range p.Blocks {
			b := &p.Blocks[k]
			a, bound := w.buffers(b)
			a.load(y[k])
			roots := a.rootDiagonal()
			for i := range roots {
				if size(k, i) <= cutoff {
					roots[i] = 0
				}
			}
			bound.update(func(i, j int, _ float64) float64 { return roots[i] * roots[j] })
			a.update(func(i, j int, v float64) float64 {
				if roots[i] == 0 || roots[j] == 0 {
					return 0
				}
				return v
			})
			dual, dualTerms = dual+a.inner(b.Constant), dualTerms+a.innerMagnitude(b.Constant)
			for _, t := range b.Terms {
				traces[t.Var] += a.inner(t.Entries)
				terms[t.Var] += bound.innerMagnitude(t.Entries)
			}
			worst = max(worst, w.relativeNegativity(a, bound))
		}
		if !(dual > rounding*dualTerms) {
			return math.Inf(1)
		}
		for i, trace := range traces {
			if trace != 0 {
				worst = max(worst, math.Abs(trace)/terms[i])
			}
		}
		return worst
	})
}
