package nativesdp

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	// A block within both limits treats every term as dense.
	smallOrder = 12
	smallTerms = 64
	// denseWidth is the most terms in a batch that is multiplied in full.
	denseWidth = 48
)

// A plan says how one term is stored, and how its Schur column is computed.
type plan struct {
	sdp.Term      // With distinct nonzero entries, on or below the diagonal.
	dense    bool // Stored at every place.
	pairs    [][2]int32
}

func (p *plan) class() int {
	switch {
	case p.dense:
		return 200
	case p.pairs == nil:
		return 100 + bits.Len(uint(len(p.Entries)))
	}
	return bits.Len(uint(len(p.Entries)))
}

// setTerms stores a block's terms, and chooses a Schur formula for each.
func (b *builder) setTerms(t *terms, n int, given []sdp.Term) {
	t.n, t.vars = n, b.ints.take(len(given))
	if n <= smallOrder && len(given) <= smallTerms {
		b.setSmallTerms(t, given)
		return
	}

	plans := make([]plan, len(given))
	f := newFactorizer(n)
	f.reserve(given)
	for i, term := range given {
		p := &plans[i]
		p.Term = sdp.Term{Var: term.Var, Entries: canonical(term.Entries)}
		p.pairs = f.factor(p.Entries)
		p.dense = p.pairs == nil && 3*len(p.Entries) > n*(n+1)/2
	}
	slices.SortStableFunc(plans, func(p, q plan) int { return cmp.Compare(q.class(), p.class()) })

	// A vector of a cover is used on both sides.
	used := 2 * len(f.vectors.Index)
	t.vectors = kernel.Sparse{First: []int32{0}, Index: make([]int32, 0, used), Value: make([]float64, 0, used)}
	for i := range plans {
		t.vars[i] = int32(plans[i].Var)
		if plans[i].dense {
			t.dense++
		}
	}
	needed := b.store(t, plans)
	for lo := 0; lo < len(plans); {
		next := nextBatch(plans, lo, needed[lo])
		next.vectors = len(t.vectors.First) - 1
		f.interleave(plans[lo:next.hi], next.rank, &t.vectors)
		t.batches = append(t.batches, next)
		b.scratch = max(b.scratch, t.batchScratch(next))
		lo = next.hi
	}
}

// setSmallTerms is the fast path for one of many small blocks.
func (b *builder) setSmallTerms(t *terms, given []sdp.Term) {
	if t.places = b.triangles[t.n]; t.places == nil {
		for row := range int32(t.n) {
			for col := range row + 1 {
				t.places = append(t.places, kernel.Place{Row: row, Col: col})
			}
		}
		b.triangles[t.n] = t.places
	}
	t.dense = len(given)
	if t.dense == 0 {
		return
	}
	t.packed, t.gram = b.floats.take(t.dense*len(t.places)), b.floats.take(t.dense*t.dense)
	for i, term := range given {
		t.vars[i] = int32(term.Var)
		values := t.packed[i*len(t.places):]
		for _, e := range term.Entries {
			row := max(e.Row, e.Col)
			values[row*(row+1)/2+min(e.Row, e.Col)] += halved(e)
		}
	}
	t.batches = b.single.take(1)
	t.batches[0] = batch{hi: t.dense, places: len(t.places)}
	b.scratch = max(b.scratch, t.batchScratch(t.batches[0]))
}

func halved(e sdp.Entry) float64 {
	if e.Row == e.Col {
		return e.Value / 2
	}
	return e.Value
}

// canonical returns the entries without repeats or zeros, and with Row ≤ Col,
// in order. Entries that are so already are not copied.
func canonical(entries []sdp.Entry) []sdp.Entry {
	compare := func(a, b sdp.Entry) int { return cmp.Or(a.Row-b.Row, a.Col-b.Col) }
	clean := true
	for i, e := range entries {
		clean = clean && e.Row <= e.Col && e.Value != 0 && (i == 0 || compare(entries[i-1], e) < 0)
	}
	if clean {
		return entries
	}
	sorted := make([]sdp.Entry, len(entries))
	for i, e := range entries {
		sorted[i] = sdp.Entry{Row: min(e.Row, e.Col), Col: max(e.Row, e.Col), Value: e.Value}
	}
	slices.SortFunc(sorted, compare)
	return kernel.SumRepeats(sorted, compare, func(e *sdp.Entry) *float64 { return &e.Value })
}

// store numbers the places from the last term to the first, and stores the
// values. It returns how many places each term and its successors use.
func (b *builder) store(t *terms, plans []plan) []int {
	number := make([]int32, t.n*(t.n+1)/2) // 1 + a place's index.
	at := func(e sdp.Entry) *int32 { return &number[e.Col*(e.Col+1)/2+e.Row] }
	needed, total := make([]int, len(plans)), 0
	for i := len(plans) - 1; i >= 0; i-- {
		for _, e := range plans[i].Entries {
			if k := at(e); *k == 0 {
				t.places = append(t.places, kernel.Place{Row: int32(e.Col), Col: int32(e.Row)})
				*k = int32(len(t.places))
			}
		}
		needed[i] = len(t.places)
		if i >= t.dense {
			total += len(plans[i].Entries)
		}
	}
	t.packed = b.floats.take(t.dense * len(t.places))
	t.sparse = kernel.Sparse{First: []int32{0}, Index: make([]int32, 0, total), Value: make([]float64, 0, total)}
	for i := range plans {
		if i < t.dense {
			needed[i] = len(t.places)
			for _, e := range plans[i].Entries {
				t.packed[i*len(t.places)+int(*at(e))-1] = halved(e)
			}
			continue
		}
		for _, e := range plans[i].Entries {
			t.sparse.Push(*at(e)-1, halved(e))
		}
		t.sparse.EndRow()
	}
	return needed
}

// nextBatch gathers the terms from lo on that share a formula and are of similar rank.
func nextBatch(plans []plan, lo, places int) batch {
	b := batch{lo: lo, hi: lo + 1, places: places, rank: len(plans[lo].pairs)}
	width := lanes
	if b.rank == 0 {
		width = max(1, min(denseWidth, 1<<20/max(1, places)))
	}
	for ; b.hi < min(len(plans), lo+width); b.hi++ {
		rank := len(plans[b.hi].pairs)
		if (rank == 0) != (b.rank == 0) {
			break
		}
		b.rank = max(b.rank, rank)
	}
	return b
}
