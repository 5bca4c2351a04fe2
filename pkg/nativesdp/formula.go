package nativesdp

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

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
	for i, term := range given {
		p := &plans[i]
		p.Term = sdp.Term{Var: term.Var, Entries: canonical(term.Entries)}
		p.pairs = f.factor(p.Entries)
		p.dense = p.pairs == nil && 3*len(p.Entries) > n*(n+1)/2
	}
	slices.SortStableFunc(plans, func(p, q plan) int { return cmp.Compare(q.class(), p.class()) })

	t.factors = &factors{vectors: f.vectors, first: make([]int32, 1, len(plans)+1)}
	for i := range plans {
		t.vars[i] = int32(plans[i].Var)
		t.factors.pairs = append(t.factors.pairs, plans[i].pairs...)
		t.factors.first = append(t.factors.first, int32(len(t.factors.pairs)))
		if plans[i].dense {
			t.dense++
		}
	}
	needed := b.store(t, plans)
	for lo := 0; lo < len(plans); {
		next := nextBatch(plans, lo, needed[lo])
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
				t.places = append(t.places, place{row, col})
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
	merged := sorted[:0]
	for _, e := range sorted {
		if last := len(merged) - 1; last >= 0 && compare(merged[last], e) == 0 {
			merged[last].Value += e.Value
		} else {
			merged = append(merged, e)
		}
	}
	return slices.DeleteFunc(merged, func(e sdp.Entry) bool { return e.Value == 0 })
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
				t.places = append(t.places, place{int32(e.Col), int32(e.Row)})
				*k = int32(len(t.places))
			}
		}
		needed[i] = len(t.places)
		if i >= t.dense {
			total += len(plans[i].Entries)
		}
	}
	t.packed = b.floats.take(t.dense * len(t.places))
	t.sparse = sparseRows{[]int32{0}, make([]int32, 0, total), make([]float64, 0, total)}
	for i := range plans {
		if i < t.dense {
			needed[i] = len(t.places)
			for _, e := range plans[i].Entries {
				t.packed[i*len(t.places)+int(*at(e))-1] = halved(e)
			}
			continue
		}
		for _, e := range plans[i].Entries {
			t.sparse.push(*at(e)-1, halved(e))
		}
		t.sparse.endRow()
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

// A factorizer writes sparse or low-rank terms as sums of outer products.
type factorizer struct {
	n       int
	vectors sparseRows
	pairs   arena[[2]int32]
	degree  []int32
	owner   []int32
	order   []int32
	column  []float64
}

func newFactorizer(n int) *factorizer {
	return &factorizer{n: n, vectors: sparseRows{first: []int32{0}}, degree: make([]int32, n), column: make([]float64, n)}
}

// endVector closes the vector that was being pushed, and returns its index.
func (f *factorizer) endVector() int32 {
	f.vectors.endRow()
	return int32(len(f.vectors.first) - 2)
}

// factor returns the outer products of a term, or nil if they would cost more
// than two matrix products.
func (f *factorizer) factor(entries []sdp.Entry) [][2]int32 {
	if pairs := f.rankOne(entries); pairs != nil {
		return pairs
	}
	return f.cover(entries)
}

// rankOne recognises a term that is uu'/u₀, up to rounding, where u is its first row.
func (f *factorizer) rankOne(entries []sdp.Entry) [][2]int32 {
	size := int(math.Sqrt(float64(2 * len(entries))))
	if size == 0 || size*(size+1)/2 != len(entries) || entries[0].Row != entries[0].Col || entries[size-1].Row != entries[0].Row {
		return nil
	}
	row, pivot := entries[:size], entries[0].Value
	for _, e := range row {
		f.column[e.Col] = e.Value
	}
	exact := !slices.ContainsFunc(entries, func(e sdp.Entry) bool {
		return !(math.Abs(f.column[e.Row]*(f.column[e.Col]/pivot)-e.Value) <= 1e-15*math.Abs(e.Value))
	})
	for _, e := range row {
		f.column[e.Col] = 0
	}
	if !exact {
		return nil
	}
	pairs := f.pairs.take(1)
	for side, divisor := range [2]float64{1, pivot} {
		for _, e := range row {
			f.vectors.push(int32(e.Col), e.Value/divisor)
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
		f.vectors.push(k, 1)
		unit := f.endVector()
		for i, e := range entries {
			if f.owner[i] == k {
				f.vectors.push(int32(e.Row+e.Col)-k, halved(e))
			}
		}
		v := f.endVector()
		pairs = append(pairs, [2]int32{unit, v}, [2]int32{v, unit})
	}
	return pairs
}
