package nativesdp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// schur is the Schur matrix M = A + Σ uₖuₖ', where A is a block arrow: diagonal
// blocks, the leaves, and then a dense border. A dense M has no leaves.
//
// The rank-one terms come from long linear rows, whose weight grows without
// bound when they are active. Woodbury's formula would then cancel, so they are
// applied in product form (Goldfarb and Scheinberg), which is as stable as a
// dense factorization:
//
//	M = L·L₁⋯Lₖ·Lₖ'⋯L₁'·L',  A = LL',  LⱼLⱼ' = I + pⱼpⱼ'.
type schur struct {
	m      int
	leaves []int32 // Leaf k is the variables leaves[k] to leaves[k+1]. The last is where the border starts.
	base   []int   // A[i, j] is data[base[i]+j], for j ≤ i.
	data   []float64
	terms  []rankOne
	// diagonal is that of M before it is factored.
	diagonal []float64
	// panel collects long rows in the border, to add them in one product.
	panel blas64.General
}

// A rankOne is uu', and then the factor of I + pp'. With tⱼ = 1 + p₁² + … + pⱼ²,
// that factor is (I + strictly lower(p·beta'))·diag(1/scale), where
// betaⱼ = pⱼ/tⱼ and scaleⱼ² = tⱼ₋₁/tⱼ.
type rankOne struct {
	p, beta, scale []float64
}

// storage returns the length of the Schur matrix's data.
func (l *layout) storage() int {
	m := len(l.position)
	size := m * (m - int(l.leaves[len(l.leaves)-1]))
	for k, end := range l.leaves[1:] {
		size += int(end-l.leaves[k]) * int(end-l.leaves[k])
	}
	return size
}

func newSchur(l *layout, space []float64) *schur {
	m := len(l.position)
	s := &schur{m: m, leaves: l.leaves, base: make([]int, m), diagonal: make([]float64, m)}
	size := 0
	for k := range len(s.leaves) - 1 {
		lo, hi := int(s.leaves[k]), int(s.leaves[k+1])
		for i := lo; i < hi; i++ {
			s.base[i] = size - lo
			size += hi - lo
		}
	}
	for i := s.borderStart(); i < m; i++ {
		s.base[i] = size
		size += m
	}
	s.data = space[:size]
	s.terms = make([]rankOne, l.lowRank)
	for k := range s.terms {
		space := make([]float64, 3*m)
		s.terms[k] = rankOne{cut(&space, m), cut(&space, m), space}
	}
	return s
}

func (s *schur) borderStart() int { return int(s.leaves[len(s.leaves)-1]) }

// border returns columns lo to hi of the border's rows.
func (s *schur) border(lo, hi int) blas64.General {
	start := s.borderStart()
	return blas64.General{Rows: s.m - start, Cols: hi - lo, Stride: s.m, Data: s.data[s.base[start]+lo:]}
}

func (s *schur) reset() {
	start := s.borderStart()
	if start == s.m {
		clear(s.data)
		return
	}
	clear(s.data[:s.base[start]])
	for i := start; i < s.m; i++ {
		clear(s.data[s.base[i]:][:i+1])
	}
}

func (s *schur) add(i, j int32, v float64) { s.data[s.base[max(i, j)]+int(min(i, j))] += v }

// addColumns adds values[j·stride + i] to M[vars[j], vars[i]], for i < count and j ≥ i.
func (s *schur) addColumns(vars []int32, count, stride int, values []float64) {
	cols := vars[:count]
	last, adjacent := cols[0], count >= 8
	for i, col := range cols {
		last, adjacent = max(last, col), adjacent && col == cols[0]+int32(i)
	}
	for j, row := range vars {
		from := values[j*stride:][:min(j+1, count)]
		switch {
		case row < last || j < count:
			for i, v := range from {
				s.add(row, cols[i], v)
			}
		case adjacent:
			kernel.Axpy(1, from, s.data[s.base[row]+int(cols[0]):])
		default:
			to := s.data[s.base[row]:]
			for i, col := range cols[:len(from)] {
				to[col] += from[i]
			}
		}
	}
}

// addOuter adds weight·aa', where a has the given distinct variables.
func (s *schur) addOuter(e *kernel.Engine, weight float64, vars []int32, a []float64) {
	const height = 64
	if start := s.borderStart(); len(vars) >= 16+(s.m-start)/5 && int(slices.Min(vars)) >= start {
		if s.panel.Data == nil {
			s.panel = dense.Of(0, s.m-start, make([]float64, height*(s.m-start)))
		}
		row, root := s.panel.Data[s.panel.Rows*s.panel.Stride:], math.Sqrt(weight)
		for i, v := range vars {
			row[int(v)-start] = root * a[i]
		}
		if s.panel.Rows++; s.panel.Rows == height {
			s.flush(e)
		}
		return
	}
	for j, row := range vars {
		scaled := weight * a[j]
		for i, col := range vars[:j+1] {
			s.add(row, col, scaled*a[i])
		}
	}
}

func (s *schur) flush(e *kernel.Engine) {
	if s.panel.Rows > 0 {
		e.Syrk(blas.Lower, blas.Trans, 1, s.panel, 1, s.border(s.borderStart(), s.m))
		clear(s.panel.Data[:s.panel.Rows*s.panel.Stride])
		s.panel.Rows = 0
	}
}

// setLowRank makes weight·aa' rank-one term k.
func (s *schur) setLowRank(k int, weight float64, vars []int32, a []float64) {
	p, root := s.terms[k].p, math.Sqrt(weight)
	clear(p)
	for i, v := range vars {
		p[v] = root * a[i]
	}
}

// factor factors M in place, after raising A's diagonal by the relative amount
// shift and pinning the frozen variables. It reports false if A is not positive definite.
func (s *schur) factor(e *kernel.Engine, shift float64, frozen []int32) bool {
	s.flush(e)
	for i, base := range s.base {
		a := s.data[base+i]
		full := a
		for k := range s.terms {
			full += s.terms[k].p[i] * s.terms[k].p[i]
		}
		s.diagonal[i] = full
		switch {
		case full == 0:
			s.data[base+i] = 1
		case a == 0:
			s.data[base+i] = 1e-20 * full
		default:
			s.data[base+i] = a + shift*a
		}
	}
	for _, i := range frozen {
		s.data[s.base[i]+int(i)] = 1e40 * (1 + s.diagonal[i])
	}

	start := s.borderStart()
	for k := range len(s.leaves) - 1 {
		if !s.factorLeaf(e, int(s.leaves[k]), int(s.leaves[k+1])) {
			return false
		}
	}
	if start < s.m {
		corner := s.border(start, s.m)
		if start > 0 {
			e.Syrk(blas.Lower, blas.NoTrans, -1, s.border(0, start), 1, corner)
		}
		if !e.Cholesky(corner) {
			return false
		}
	}
	for k := range s.terms {
		term := &s.terms[k]
		s.forward(e, term.p, k)
		t := 1.0
		for j, p := range term.p {
			next := t + p*p
			term.beta[j], term.scale[j] = p/next, math.Sqrt(t/next)
			t = next
		}
	}
	return true
}

func (s *schur) factorLeaf(e *kernel.Engine, lo, hi int) bool {
	leaf := square(hi-lo, s.data[s.base[lo]+lo:])
	if !e.Cholesky(leaf) {
		return false
	}
	if hi-lo > 16 && s.borderStart() < s.m {
		e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, leaf, s.border(lo, hi))
		return true
	}
	for _, base := range s.base[s.borderStart():] {
		s.forwardLeaves(lo, hi, s.data[base:])
	}
	return true
}

// forwardLeaves solves with rows lo to hi of L, which make up one leaf.
func (s *schur) forwardLeaves(lo, hi int, x []float64) {
	x = x[lo:hi]
	for i := range x {
		row := s.data[s.base[lo+i]+lo:][:i+1]
		v := x[i]
		for j, l := range row[:i] {
			v -= l * x[j]
		}
		x[i] = v / row[i]
	}
}

// forward solves with L·L₁⋯Lₖ in place.
func (s *schur) forward(e *kernel.Engine, x []float64, k int) {
	for leaf := range len(s.leaves) - 1 {
		s.forwardLeaves(int(s.leaves[leaf]), int(s.leaves[leaf+1]), x)
	}
	if start := s.borderStart(); start < s.m {
		if start > 0 {
			e.Gemv(blas.NoTrans, -1, s.border(0, start), x[:start], 1, x[start:])
		}
		e.Trsv(blas.NoTrans, s.border(start, s.m), x[start:])
	}
	for _, term := range s.terms[:k] {
		var sum float64
		for j, p := range term.p {
			z := x[j] - p*sum
			sum += term.beta[j] * z
			x[j] = z * term.scale[j]
		}
	}
}

// solve replaces x by M⁻¹x.
func (s *schur) solve(e *kernel.Engine, x []float64) {
	s.forward(e, x, len(s.terms))
	for k := len(s.terms) - 1; k >= 0; k-- {
		term := &s.terms[k]
		var sum float64
		for j := s.m - 1; j >= 0; j-- {
			x[j] = x[j]*term.scale[j] - term.beta[j]*sum
			sum += term.p[j] * x[j]
		}
	}
	if start := s.borderStart(); start < s.m {
		e.Trsv(blas.Trans, s.border(start, s.m), x[start:])
		if start > 0 {
			e.Gemv(blas.Trans, -1, s.border(0, start), x[start:], 1, x[:start])
		}
	}
	for leaf := range len(s.leaves) - 1 {
		lo := int(s.leaves[leaf])
		part := x[lo:s.leaves[leaf+1]]
		for i := len(part) - 1; i >= 0; i-- {
			row := s.data[s.base[lo+i]+lo:][:i+1]
			v := part[i] / row[i]
			part[i] = v
			for j, l := range row[:i] {
				part[j] -= l * v
			}
		}
	}
}

// independence returns the share of M[i, i] that earlier variables do not explain.
func (s *schur) independence(i int) float64 {
	if s.diagonal[i] == 0 {
		return 0
	}
	pivot := s.data[s.base[i]+i]
	for k := range s.terms {
		pivot /= s.terms[k].scale[i]
	}
	return pivot * pivot / s.diagonal[i]
}
