package nativesdp

import (
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

// A factorizer writes sparse or low-rank terms as sums of outer products.
type factorizer struct {
	n       int
	vectors kernel.Sparse
	pairs   arena[[2]int32]
	degree  []int32
	owner   []int32
	order   []int32
	column  []float64
}

func newFactorizer(n int) *factorizer {
	return &factorizer{n: n, vectors: kernel.Sparse{First: []int32{0}}, degree: make([]int32, n), column: make([]float64, n)}
}

// reserve allocates the vectors of the terms that are likely to be factored.
func (f *factorizer) reserve(terms []sdp.Term) {
	size := 0
	for _, t := range terms {
		if len(t.Entries) <= 4*f.n {
			size += len(t.Entries) + 4
		}
	}
	f.vectors.Index, f.vectors.Value = make([]int32, 0, size), make([]float64, 0, size)
}

// endVector closes the vector that was being pushed, and returns its index.
func (f *factorizer) endVector() int32 {
	f.vectors.EndRow()
	return int32(len(f.vectors.First) - 2)
}

// factor returns the outer products of a term, or nil if they would cost more
// than two matrix products.
func (f *factorizer) factor(entries []sdp.Entry) [][2]int32 {
	if u := f.firstRow(entries); u != nil {
		return f.rankOne(u)
	}
	return f.cover(entries)
}

// firstRow returns the first row u of a term that is uu'/u₀ up to rounding, and otherwise nil.
func (f *factorizer) firstRow(entries []sdp.Entry) []sdp.Entry {
	size := int(math.Sqrt(float64(2 * len(entries))))
	if size == 0 || size*(size+1)/2 != len(entries) || entries[0].Row != entries[0].Col || entries[size-1].Row != entries[0].Row {
		return nil
	}
	row, pivot := entries[:size], entries[0].Value
	for _, e := range row {
		f.column[e.Col] = e.Value
	}
	differs := slices.ContainsFunc(entries, func(e sdp.Entry) bool {
		return !(math.Abs(f.column[e.Row]*(f.column[e.Col]/pivot)-e.Value) <= 1e-15*math.Abs(e.Value))
	})
	for _, e := range row {
		f.column[e.Col] = 0
	}
	if differs {
		return nil
	}
	return row
}

// rankOne returns the outer product uu'/u₀.
func (f *factorizer) rankOne(u []sdp.Entry) [][2]int32 {
	pairs := f.pairs.take(1)
	for side, divisor := range [2]float64{1, u[0].Value} {
		for _, e := range u {
			f.vectors.Push(int32(e.Col), e.Value/divisor)
		}
		pairs[0][side] = f.endVector()
	}
	return pairs
}

// cover gives each entry to the fuller of its row and column, k. The term is
// then Σ eₖvₖ' + vₖeₖ' over few k, if it is sparse or fills only a few rows.
func (f *factorizer) cover(entries []sdp.Entry) [][2]int32 {
	for _, e := range entries {
		f.degree[e.Row]++
		f.degree[e.Col]++
	}
	f.owner = f.owner[:0]
	for _, e := range entries {
		k := e.Row
		if f.degree[e.Col] > f.degree[k] {
			k = e.Col
		}
		f.owner = append(f.owner, int32(k))
	}
	for _, e := range entries {
		f.degree[e.Row], f.degree[e.Col] = 0, 0
	}
	f.order = f.order[:0]
	for _, k := range f.owner {
		if f.degree[k] == 0 {
			f.degree[k] = 1
			f.order = append(f.order, k)
		}
	}
	for _, k := range f.order {
		f.degree[k] = 0
	}
	if len(entries) == 0 || len(f.order) > min(max(2, f.n/6), 32) {
		return nil
	}
	pairs := f.pairs.take(2 * len(f.order))[:0]
	for _, k := range f.order {
		f.vectors.Push(k, 1)
		unit := f.endVector()
		for i, e := range entries {
			if f.owner[i] == k {
				f.vectors.Push(int32(e.Row+e.Col)-k, halved(e))
			}
		}
		v := f.endVector()
		pairs = append(pairs, [2]int32{unit, v}, [2]int32{v, unit})
	}
	return pairs
}

// interleave appends the vectors of a batch's terms in the order that the batch reads them.
func (f *factorizer) interleave(plans []plan, rank int, dst *kernel.Sparse) {
	for q := range 2 * rank {
		for lane := range lanes {
			if lane < len(plans) && q/2 < len(plans[lane].pairs) {
				index, value := f.vectors.Row(int(plans[lane].pairs[q/2][q%2]))
				dst.Index, dst.Value = append(dst.Index, index...), append(dst.Value, value...)
			}
			dst.EndRow()
		}
	}
}
