package schur

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/optcert/optcert/internal/kernel"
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
// If k splits a complex pair, the pair is taken for a double real eigenvalue that
// rounding has moved, so the caller must check the result.
func (f Form) Leftmost(e *kernel.Engine, k int) (blas64.General, bool) {
	n := f.T.Rows
	var blocks []*block
	for i := 0; i < n; i += f.blockAt(i) {
		blocks = append(blocks, &block{size: f.blockAt(i), re: f.T.Data[i*n+i]})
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
	s := swapper{Form: f, e: e, scratch: make([]float64, 4*n)}
	start := 0
	for i, b := range blocks {
		for j, at := i, start; j > 0 && blocks[j-1].rank > b.rank; j-- {
			at -= blocks[j-1].size
			if !s.swap(at, blocks[j-1].size, b.size) {
				return blas64.General{}, false
			}
			blocks[j-1], blocks[j] = b, blocks[j-1]
		}
		start += b.size
	}
	if split && math.Abs(f.T.Data[k*n+k-1]) > math.Abs(f.T.Data[(k-1)*n+k]) {
		copy(Row(f.Zt, k-1), Row(f.Zt, k))
	}
	return kernel.View(f.Zt, 0, 0, k, n), true
}

type swapper struct {
	Form
	e       *kernel.Engine
	scratch []float64
	t, q    [16]float64
}

// swap exchanges the adjacent blocks of orders n1 and n2 that start at row at.
// LAPACK finds the rotation on a copy of the blocks, and the kernels apply it.
func (s *swapper) swap(at, n1, n2 int) bool {
	n, m := s.T.Rows, n1+n2
	s.q = [16]float64{0: 1, 5: 1, 10: 1, 15: 1}
	for i := range m {
		copy(s.t[4*i:4*i+m], Row(s.T, at+i)[at:])
	}
	if !(gonum.Implementation{}).Dlaexc(true, m, s.t[:], 4, s.q[:], 4, 0, n1, n2, s.scratch) {
		return false
	}
	for i := range m {
		copy(Row(s.T, at+i)[at:], s.t[4*i:4*i+m])
	}
	q := blas64.General{Rows: m, Cols: m, Stride: 4, Data: s.q[:]}
	s.rotateRows(q, kernel.View(s.Zt, at, 0, m, n))
	if at+m < n {
		s.rotateRows(q, kernel.View(s.T, at, at+m, m, n-at-m))
	}
	if at > 0 {
		above := kernel.View(s.T, 0, at, at, m)
		s.e.Gemm(blas.NoTrans, blas.NoTrans, 1, s.saved(above), q, 0, above)
	}
	return true
}

func (s *swapper) rotateRows(q, a blas64.General) {
	s.e.Gemm(blas.Trans, blas.NoTrans, 1, q, s.saved(a), 0, a)
}

// saved copies a to the scratch space.
func (s *swapper) saved(a blas64.General) blas64.General {
	b := blas64.General{Rows: a.Rows, Cols: a.Cols, Stride: a.Cols, Data: s.scratch}
	for i := range a.Rows {
		copy(Row(b, i), Row(a, i))
	}
	return b
}
