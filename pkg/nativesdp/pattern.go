package nativesdp

import (
	"math/bits"
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	sparseOrder = 40 // Smaller blocks are dense.
	maxSpikes   = 8
)

// A graph holds the pattern of a symmetric matrix, as a set of bits for each row.
type graph struct {
	n, words int
	bits     []uint64
}

func newGraph(n int) graph {
	words := (n + 63) / 64
	return graph{n, words, make([]uint64, n*words)}
}

func (g graph) row(i int) []uint64 { return g.bits[i*g.words:][:g.words] }

func (g graph) set(i, j int) { g.bits[i*g.words+j/64] |= 1 << (j % 64) }

func (g graph) add(entries []sdp.Entry) {
	for _, e := range entries {
		g.set(e.Row, e.Col)
		g.set(e.Col, e.Row)
	}
}

func count(set []uint64) (n int) {
	for _, word := range set {
		n += bits.OnesCount64(word)
	}
	return n
}

func appendMembers(list []int32, set []uint64) []int32 {
	for k, word := range set {
		for ; word != 0; word &= word - 1 {
			list = append(list, int32(64*k+bits.TrailingZeros64(word)))
		}
	}
	return list
}

// eliminate orders the rows by minimum degree, until those that remain are so
// well connected that dense arithmetic is quicker. It returns each row's
// position, and the pattern of the factor's sparse columns. It destroys g,
// which must include the diagonal.
func (g graph) eliminate(sparse bool) (position []int32, below [][]int32) {
	degree, remaining := make([]int, g.n), make([]int32, g.n)
	for i := range g.n {
		degree[i], remaining[i] = count(g.row(i)), int32(i)
	}
	position = make([]int32, g.n)
	var lists arena[int32]
	for sparse {
		at := 0
		for k, i := range remaining {
			if degree[i] < degree[remaining[at]] {
				at = k
			}
		}
		pivot := int(remaining[at])
		if 4*degree[pivot] > len(remaining) {
			break
		}
		row := g.row(pivot)
		row[pivot/64] &^= 1 << (pivot % 64)
		neighbours := appendMembers(lists.take(degree[pivot])[:0], row)
		for _, i := range neighbours {
			other := g.row(int(i))
			for k, word := range row {
				other[k] |= word
			}
			other[pivot/64] &^= 1 << (pivot % 64)
			degree[i] = count(other)
		}
		position[pivot], below = int32(len(below)), append(below, neighbours)
		remaining = slices.Delete(remaining, at, at+1)
	}
	for k, i := range remaining {
		position[i] = int32(len(below) + k)
	}
	for _, rows := range below {
		for k, i := range rows {
			rows[k] = position[i]
		}
		slices.Sort(rows)
	}
	return position, below
}

// newSparse returns the block as a sparse cone, or nil if dense arithmetic suits it better.
func (b *builder) newSparse(block *sdp.Block, given []sdp.Term) *sparseCone {
	n := block.Size
	if n < sparseOrder {
		return nil
	}
	var terms, long []sdp.Term // A spike is given by its first row.
	f, g := newFactorizer(n), newGraph(n)
	for _, t := range given {
		if len(t.Entries) > n*n/32 && len(long) < maxSpikes {
			if u := f.firstRow(canonical(t.Entries)); u != nil {
				long = append(long, sdp.Term{Var: t.Var, Entries: u})
				continue
			}
		}
		terms = append(terms, t)
		g.add(t.Entries)
	}
	wanted := count(g.bits)
	g.add(block.Constant)
	for i := range n {
		g.set(i, i)
	}
	if long == nil && count(g.bits)+2*wanted > n*n/2 || 2*wanted > n*n/2 {
		return nil
	}

	position, below := g.eliminate(long == nil)
	c := &sparseCone{position: position, factor: newSparseCholesky(n, below)}
	clear(g.bits)
	var moved arena[sdp.Entry]
	renumber := func(entries []sdp.Entry) []sdp.Entry {
		to := moved.take(len(entries))
		for k, e := range entries {
			row, col := int(position[e.Row]), int(position[e.Col])
			to[k] = sdp.Entry{Row: min(row, col), Col: max(row, col), Value: e.Value}
		}
		g.add(to)
		return to
	}
	for i := range terms {
		terms[i].Entries = renumber(terms[i].Entries)
	}
	constant := renumber(block.Constant)
	b.setTerms(&c.terms, n, terms)
	c.vars = slices.Clone(c.terms.vars)
	for _, t := range long { // With spikes, no row has moved.
		p := spike{b.floats.take(n), 1 / t.Entries[0].Value, b.floats.take(n), b.floats.take(n)}
		for _, e := range t.Entries {
			p.u[e.Col] = e.Value
		}
		c.spikes, c.vars = append(c.spikes, p), append(c.vars, int32(t.Var))
	}
	b.setPattern(c, g, constant)
	return c
}

// setPattern lays out the slack vectors.
func (b *builder) setPattern(c *sparseCone, g graph, constant []sdp.Entry) {
	c.pattern = kernel.Sparse{First: []int32{0}}
	for i := range c.n {
		g.set(i, i)
		c.pattern.Index = appendMembers(c.pattern.Index, g.row(i))
		c.pattern.EndRow()
	}
	for _, v := range []*[]float64{&c.constant, &c.s, &c.ds, &c.r, &c.savedS, &c.predicted, &c.samples} {
		*v = b.floats.take(c.size() + len(c.spikes))
	}
	for _, e := range constant {
		at := c.find(int32(e.Row), int32(e.Col))
		c.constant[at] += e.Value
		c.constant[c.find(int32(e.Col), int32(e.Row))] = c.constant[at]
	}
	c.slots, c.wanted = make([][2]int32, len(c.places)), make([]bool, c.size())
	for k, p := range c.places {
		c.slots[k] = [2]int32{c.find(p.Row, p.Col), c.find(p.Col, p.Row)}
		c.wanted[c.slots[k][0]], c.wanted[c.slots[k][1]] = true, true
	}
}

// find returns the place of an element in the pattern.
func (c *sparseCone) find(row, col int32) int32 {
	first := c.pattern.First[row]
	k, _ := slices.BinarySearch(c.pattern.Index[first:c.pattern.First[row+1]], col)
	return first + int32(k)
}
