package schur

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// block is a diagonal block of T.
type block struct {
	size int
	re   float64
	rank int // Blocks are sorted by rank.
}

// Leftmost returns k orthonormal rows that span the invariant subspace of the k
// eigenvalues with the least real parts, and destroys f.
//
// The caller must check the result: nearly equal eigenvalues on both sides blur it,
// and if k splits a complex pair, that is taken for a double real eigenvalue.
func (f *Form) Leftmost(k int) (blas64.General, bool) {
	n := f.T.Rows
	var blocks []*block
	for i := 0; i < n; i += f.blockAt(i) {
		blocks = append(blocks, &block{size: f.blockAt(i), re: dense.Row(f.T, i)[i]})
	}
	byPart := slices.Clone(blocks)
	slices.SortStableFunc(byPart, func(a, b *block) int { return cmp.Compare(a.re, b.re) })
	taken, split := 0, false
	for _, b := range byPart {
		if taken >= k {
			b.rank = 2
		} else if taken+b.size > k {
			b.rank, split = 1, true
		}
		taken += b.size
	}
	w := workspace{f.T, f.Zt}
	start := 0
	for i, b := range blocks {
		for j, at := i, start; j > 0 && blocks[j-1].rank > b.rank; j-- {
			at -= blocks[j-1].size
			if !w.swap(at, blocks[j-1].size, b.size) {
				return blas64.General{}, false
			}
			blocks[j-1], blocks[j] = b, blocks[j-1]
		}
		start += b.size
	}
	if split {
		if w.standardize(k - 1); math.Abs(dense.Row(w.t, k)[k-1]) > math.Abs(dense.Row(w.t, k-1)[k]) {
			copy(dense.Row(w.zt, k-1), dense.Row(w.zt, k))
		}
	}
	return kernel.View(w.zt, 0, 0, k, n), true
}

// swap exchanges the adjacent blocks T₁ and T₂, of orders p and q, that start at row
// at. With T₁X − XT₂ = −T₁₂, the columns of [X; I] span the subspace of T₂, and q
// reflectors bring it to the front.
func (w *workspace) swap(at, p, q int) bool {
	var s smallSystem
	t, n := w.t.Data[at*w.t.Stride+at:], w.t.Stride
	for b := range q {
		right := [2]float64{-t[p*n+p+b], -t[(p+1)*n+p+b]}
		for a := range p {
			s.setRow(a, b, t[a*n:a*n+p], right[:q], -t[a*n+p+b], false)
		}
	}
	x := s.solve(p * q)
	size := max(1, dense.MaxAbs(x[:]))
	if !(size <= math.MaxFloat64) {
		return false
	}
	var basis [2][4]float64
	for b := range q {
		for a := range p {
			basis[b][a] = x[a*q+b] / size
		}
		basis[b][p+b] = 1 / size
	}
	var r reflector
	next := &basis[1]
	for b := range q {
		r.set(basis[b][b], basis[b][b+1], basis[b][b+2])
		w.apply(&r, at+b, at, w.t.Cols-1, 0, at+p+q-1)
		along := r.u[0]*next[0] + r.u[1]*next[1] + r.u[2]*next[2]
		next[1], next[2] = next[1]-along*r.w[1], next[2]-along*r.w[2]
	}
	for a := range p {
		clear(t[(q+a)*n:][:q])
	}
	return true
}
