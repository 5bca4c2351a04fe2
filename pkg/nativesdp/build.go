package nativesdp

import (
	"slices"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

const (
	// A block of this order keeps all threads busy by itself.
	largeOrder = 96
	// groupWork is roughly the operations in one group of small cones.
	groupWork = 1 << 14
	// Below threadedWork, starting a thread takes longer than it saves.
	threadedWork = 1 << 16
)

// A builder turns blocks into cones. It stores the data first, and the matrices
// only once their size has been approved.
type builder struct {
	floats arena[float64]
	saved  arena[float64] // For the best iterate, which most solves never touch.
	ints   arena[int32]
	dense  arena[denseCone]
	linear arena[linearCone]
	single arena[batch]

	triangles map[int][]kernel.Place // The whole lower triangle, by order.
	termOf    []int32                // For each variable, 1 + its term in the block at hand.
	cones     []cone
	links     []*link
	groups    [][]cone
	large     []cone
	work      int // In the last group.
	totalWork int

	scratch, mainScratch int
}

func newBuilder(p *sdp.Problem) *builder {
	b := &builder{termOf: make([]int32, len(p.C)), triangles: map[int][]kernel.Place{}}
	b.cones = make([]cone, 0, len(p.Blocks))
	b.links = make([]*link, 0, len(p.Blocks))
	for k := range p.Blocks {
		block := &p.Blocks[k]
		if block.Diagonal || block.Size == 1 {
			b.addLinear(block)
		} else {
			b.addSemidefinite(block)
		}
	}
	return b
}

// add puts a cone in the last group, or in a new one if that is full.
func (b *builder) add(c cone, l *link, work int, large bool) {
	b.cones, b.links = append(b.cones, c), append(b.links, l)
	b.totalWork += work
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
	b.add(c, &c.link, 32+4*len(c.coef), false)
}

func (b *builder) addSemidefinite(block *sdp.Block) {
	n, terms := block.Size, b.merged(block)
	var (
		c    cone
		l    *link
		need int
	)
	if sparse := b.newSparse(block, terms); sparse != nil {
		c, l, need = sparse, &sparse.link, sparse.traceScratch()+len(terms)+denseStepScratch(n)
		// The main worker assembles the spikes, whatever the order.
		b.scratch, b.mainScratch = max(b.scratch, stripScratch(n)), max(b.mainScratch, need)
	} else {
		dense := &b.dense.take(1)[0]
		dense.constant = block.Constant
		b.setTerms(&dense.terms, n, terms)
		c, l, need = dense, &dense.link, dense.traceScratch()+n*n
	}
	large := n >= largeOrder
	if large {
		b.mainScratch = max(b.mainScratch, need)
	} else {
		b.scratch = max(b.scratch, need)
	}
	b.scratch = max(b.scratch, denseStepScratch(n), min(n, bandRows)*n)
	b.add(c, l, n*n*(n+len(terms)), large)
}

// allocate gives a cone its matrices, from take.
func allocate(c cone, take func(n int) []float64) {
	var b *block
	switch c := c.(type) {
	case *linearCone:
		return
	case *denseCone:
		b = &c.block
		size := c.n * c.n
		c.s, c.ds, c.r, c.inverse = take(size), take(size), take(size), take(size)
		if c.factorS = c.inverse; c.n > bisectionOrder {
			c.factorS = take(size)
		}
	case *sparseCone:
		b = &c.block
		tail := c.n - c.factor.head
		c.inverse, c.factor.tail = take(c.n*c.n), square(tail, take(tail*tail))
	}
	size := b.n * b.n
	b.y, b.dy, b.second = take(size), take(size), take(size)
	if b.n > bisectionOrder {
		b.factorY = take(size)
	}
}

// aligned rounds the size of a matrix up to whole cache lines, unless it is small.
func aligned(n int) int {
	if n < 64 {
		return n
	}
	return (n + 7) &^ 7
}

// matrixSize returns how many numbers the cones' matrices take.
func (b *builder) matrixSize() (size int) {
	take := func(n int) []float64 {
		size += aligned(n)
		return nil
	}
	for _, c := range b.cones {
		allocate(c, take)
	}
	return size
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

// finish allocates the matrices, renumbers the variables and returns the cones.
func (b *builder) finish(l *layout, engine *kernel.Engine, space []float64) *compositeCone {
	take := func(n int) []float64 { return cut(&space, aligned(n))[:n:n] }
	slots, lowRank := 0, int32(0)
	for _, link := range b.links {
		link.slot = slots
		slots += len(link.vars)
	}
	composite := &compositeCone{
		all: b.cones, groups: b.groups, large: b.large, main: newWorker(engine, b.mainScratch, b.scratch),
		partial: make([]pair, len(b.groups)), slots: make([]int32, slots), out: make([]float64, slots),
	}
	for k, c := range b.cones {
		allocate(c, take)
		link := b.links[k]
		for i, v := range link.vars {
			composite.slots[link.slot+i] = l.position[v]
		}
		link.vars = composite.slots[link.slot:][:len(link.vars)]
		switch c := c.(type) {
		case *denseCone:
			c.savedS, c.savedY = b.saved.take(len(c.s)), b.saved.take(len(c.y))
		case *sparseCone:
			c.terms.vars, c.savedY = c.vars[:len(c.terms.vars)], b.saved.take(len(c.y))
		case *linearCone:
			for r := range c.lowRank {
				c.lowRank[r] = -1
				if int(c.first[r+1]-c.first[r]) > l.longest {
					c.lowRank[r] = lowRank
					lowRank++
				}
			}
		}
	}
	return composite
}
