package nativesdp

import (
	"slices"

	"github.com/optcert/optcert/pkg/sdp"
)

const (
	// A block of this order keeps all threads busy by itself.
	largeOrder = 96
	// groupWork is roughly the operations in one group of small cones.
	groupWork = 1 << 14
)

// A builder turns blocks into cones. It stores the data first, and the matrices
// only once their size has been approved.
type builder struct {
	floats arena[float64]
	ints   arena[int32]
	dense  arena[denseCone]
	linear arena[linearCone]
	single arena[batch]

	triangles map[int][]place // The whole lower triangle, by order.
	termOf    []int32         // For each variable, 1 + its term in the block at hand.
	cones     []cone
	links     []*link
	groups    [][]cone
	large     []cone
	work      int // In the last group.

	scratch, leadScratch int
}

func newBuilder(p *sdp.Problem) *builder {
	b := &builder{termOf: make([]int32, len(p.C)), triangles: map[int][]place{}}
	b.cones = make([]cone, 0, len(p.Blocks))
	b.links = make([]*link, 0, len(p.Blocks))
	for k := range p.Blocks {
		block := &p.Blocks[k]
		if block.Diagonal || block.Size == 1 {
			b.addLinear(block)
		} else {
			b.addDense(block)
		}
	}
	return b
}

// enlist puts a cone in the last group, or in a new one if that is full.
func (b *builder) enlist(c cone, l *link, work int, large bool) {
	b.cones, b.links = append(b.cones, c), append(b.links, l)
	if large {
		b.large, b.work = append(b.large, c), 0
		return
	}
	if last := len(b.groups) - 1; b.work == 0 || b.work > groupWork {
		b.groups, b.work = append(b.groups, b.cones[len(b.cones)-1:]), 0
	} else {
		b.groups[last] = b.groups[last][:len(b.groups[last])+1]
	}
	b.work += work
}

// merged returns the block's terms with one for each variable.
func (b *builder) merged(block *sdp.Block) []sdp.Term {
	repeats := false
	for _, t := range block.Terms {
		repeats = repeats || b.termOf[t.Var] != 0 || len(t.Entries) == 0
		b.termOf[t.Var] = -1
	}
	terms := block.Terms
	if repeats {
		terms = nil
		for _, t := range block.Terms {
			if i := b.termOf[t.Var]; i > 0 {
				terms[i-1].Entries = append(terms[i-1].Entries, t.Entries...)
			} else if len(t.Entries) > 0 {
				terms = append(terms, sdp.Term{Var: t.Var, Entries: slices.Clip(t.Entries)})
				b.termOf[t.Var] = int32(len(terms))
			}
		}
	}
	for _, t := range block.Terms {
		b.termOf[t.Var] = 0
	}
	return terms
}

func (b *builder) addLinear(block *sdp.Block) {
	n, terms := block.Size, b.merged(block)
	c := &b.linear.take(1)[0]
	c.first, c.lowRank = b.ints.take(n+1), b.ints.take(n)
	for _, v := range []*[]float64{&c.constant, &c.s, &c.y, &c.ds, &c.dy, &c.r, &c.second, &c.savedS, &c.savedY} {
		*v = b.floats.take(n)
	}
	for _, e := range block.Constant {
		c.constant[e.Row] += e.Value
	}
	cursor := c.lowRank // First the last term seen in each row, then its next free place.
	for i, t := range terms {
		for _, e := range t.Entries {
			if cursor[e.Row] != int32(i+1) {
				cursor[e.Row] = int32(i + 1)
				c.first[e.Row+1]++
			}
		}
	}
	for r := range n {
		cursor[r] = c.first[r]
		c.first[r+1] += c.first[r]
	}
	c.vars, c.coef = b.ints.take(int(c.first[n])), b.floats.take(int(c.first[n]))
	for _, t := range terms {
		for _, e := range t.Entries {
			if k := cursor[e.Row]; k == c.first[e.Row] || c.vars[k-1] != int32(t.Var) {
				c.vars[k] = int32(t.Var)
				cursor[e.Row]++
			}
			c.coef[cursor[e.Row]-1] += e.Value
		}
	}
	b.enlist(c, &c.link, 32+4*len(c.coef), false)
}

func (b *builder) addDense(block *sdp.Block) {
	n := block.Size
	c := &b.dense.take(1)[0]
	c.constant = block.Constant
	b.setTerms(&c.terms, n, b.merged(block))
	large, need := n >= largeOrder, c.traceScratch()+n*n
	if large {
		b.leadScratch = max(b.leadScratch, need)
	} else {
		b.scratch = max(b.scratch, need)
	}
	b.scratch = max(b.scratch, lanczosScratch(n))
	b.enlist(c, &c.link, n*n*(n+len(c.vars)), large)
}

// allocate gives a cone its matrices.
func (b *builder) allocate(c cone) {
	if c, ok := c.(*denseCone); ok {
		size := c.n * c.n
		for _, v := range []*[]float64{&c.s, &c.y, &c.ds, &c.dy, &c.r, &c.inverse, &c.second, &c.savedS, &c.savedY} {
			*v = b.floats.take(size)
		}
		c.factorS = c.inverse
		if c.n > bisectionOrder {
			c.factorS, c.factorY = b.floats.take(size), b.floats.take(size)
		}
	}
}

// layout chooses the order of the variables.
func (b *builder) layout() *layout {
	cliques := make([]clique, 0, len(b.cones)+8)
	visit := func(vars []int32, row int) { cliques = append(cliques, clique{vars, row >= 0}) }
	for _, c := range b.cones {
		c.cliques(visit)
	}
	return chooseLayout(len(b.termOf), cliques)
}

// finish allocates the matrices, renumbers the variables and hands the cones to a team.
func (b *builder) finish(l *layout, t *team) {
	slots, lowRank := 0, int32(0)
	for _, link := range b.links {
		link.slot = slots
		slots += len(link.vars)
	}
	t.slots = make([]int32, slots)
	for k, c := range b.cones {
		b.allocate(c)
		link := b.links[k]
		for i, v := range link.vars {
			t.slots[link.slot+i] = l.position[v]
		}
		link.vars = t.slots[link.slot:][:len(link.vars)]
		if c, ok := c.(*linearCone); ok {
			for r := range c.lowRank {
				c.lowRank[r] = -1
				if int(c.first[r+1]-c.first[r]) > l.longest {
					c.lowRank[r] = lowRank
					lowRank++
				}
			}
		}
	}
	t.cones, t.groups, t.large = b.cones, b.groups, b.large
}
