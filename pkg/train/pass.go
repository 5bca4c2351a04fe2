package train

import (
	"context"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// slab is the most samples that go through the network at once, which bounds
// the memory of a large batch. They are cut into chunks of one tile's rows.
const slab = 16 * side

// lossSlab is the slab on which the loss is evaluated, small enough to stay in the cache.
const lossSlab = 4 * side

// minParallel is the least work, in rows of tile products, that repays threads.
const minParallel = 512

// A sheet holds a value for each sample and unit of one layer, in tiles.
type sheet struct {
	blocks int
	tiles  []kernel.Tile
	// byRow and byColumn mark each tile's nonzero entries.
	byRow, byColumn []kernel.Masks
}

func (s *sheet) at(chunk, block int) int { return chunk*s.blocks + block }

// reserve makes room for so many samples of the given width.
func (s *sheet) reserve(samples, width int, a *arena) {
	if n := max(1, blocks(samples)) * blocks(width); n > len(s.tiles) {
		*s = sheet{blocks(width), a.take(n), make([]kernel.Masks, n), make([]kernel.Masks, n)}
	}
}

// A pass carries a slab of samples forward and backward through a network.
// Each tile of a result is computed by one thread in a fixed order, so the
// number of threads does not change it.
type pass struct {
	net    *Network
	data   *Data
	arena  *arena
	engine *kernel.Engine
	// values[k] is the input of layer k, and errors[k] the loss's gradient at its output.
	values, errors []sheet
	ones           *kernel.Tile // The input of the biases, in its first column,
	onesMasks      kernel.Masks // and its masks.
	scratch        [][]kernel.Tile

	// gradient is the sum over the slabs so far. A step on one slab needs none.
	gradient []kernel.Tile
	// update, if set, is applied to the weights in place of storing the gradient.
	update *update
	// carried says that gradient holds earlier slabs.
	carried bool

	indices []int
	chunks  int
	members [slab / side]uint64 // The mask of each chunk's samples.
	layer   int                 // The layer at work.

	loadBody, forwardBody, backwardBody, inputBody func(*kernel.Engine, int)
}

// The tiles of each thread's scratch space. Those of an update's states follow.
const (
	scratchTransposed = iota
	scratchGradient
	scratchState
)

// newPass has room for width samples at once, and grows if it must.
func newPass(n *Network, d *Data, width, threads int, a *arena) *pass {
	p := &pass{
		net: n, data: d, arena: a, engine: kernel.New(threads), ones: &kernel.NewTiles(1)[0],
		values: make([]sheet, len(n.layers)), errors: make([]sheet, len(n.layers)),
	}
	for i := range side {
		p.ones[i][0], p.onesMasks[i] = 1, 1
	}
	p.reserve(min(width, slab))
	p.reserveScratch(0)
	p.loadBody, p.forwardBody, p.backwardBody, p.inputBody = p.loadChunk, p.forwardTile, p.backwardRow, p.inputColumn
	return p
}

func (p *pass) reserve(samples int) {
	for k, l := range p.net.layers {
		p.values[k].reserve(samples, l.in, p.arena)
		p.errors[k].reserve(samples, l.out, p.arena)
	}
}

func (p *pass) reserveScratch(states int) {
	p.scratch = make([][]kernel.Tile, p.engine.Threads())
	for i := range p.scratch {
		p.scratch[i] = kernel.NewTiles(scratchState + states)
	}
}

// rows is the number of samples in a chunk.
func (p *pass) rows(chunk int) int { return extent(len(p.indices), chunk) }

// each runs n items that between them cover so many tiles for each chunk.
func (p *pass) each(n, tiles int, body func(*kernel.Engine, int)) {
	if tiles*(len(p.indices)+8) >= minParallel {
		p.engine.For(n, body)
		return
	}
	for i := range n {
		body(p.engine, i)
	}
}

// forward leaves the outputs for a slab of samples in the last sheet of errors.
func (p *pass) forward(indices []int) {
	// An empty batch is a chunk without rows, since momentum still moves the weights.
	p.indices, p.chunks = indices, max(1, blocks(len(indices)))
	for chunk := range p.chunks {
		p.members[chunk] = 1<<p.rows(chunk) - 1
	}
	p.reserve(len(indices))
	p.each(p.chunks, blocks(p.data.inputs), p.loadBody)
	for k, l := range p.net.layers {
		p.layer = k
		p.each(blocks(l.out)*p.chunks, blocks(l.in)*blocks(l.out), p.forwardBody)
	}
}

func (p *pass) loadChunk(e *kernel.Engine, chunk int) {
	s, width := &p.values[0], p.data.inputs
	for row, sample := range p.indices[chunk*side:][:p.rows(chunk)] {
		x := p.data.x[sample*width:][:width]
		for block := range s.blocks {
			copy(s.tiles[s.at(chunk, block)][row][:], x[block*side:])
		}
	}
	for block := range s.blocks {
		p.mark(e, s, chunk, block, nil)
	}
}

// mark gates a tile of values and sets its masks.
func (p *pass) mark(e *kernel.Engine, s *sheet, chunk, block int, gate *kernel.Tile) {
	t := s.at(chunk, block)
	masks := s.byRow[t][:p.rows(chunk)]
	e.TileGate(&s.tiles[t], gate, masks)
	s.byColumn[t].Transpose(masks)
}

func (p *pass) forwardTile(e *kernel.Engine, item int) {
	j, chunk := item/p.chunks, item%p.chunks
	l, in, out := &p.net.layers[p.layer], &p.values[p.layer], &p.errors[p.layer]
	hidden := p.layer+1 < len(p.net.layers)
	if hidden {
		out = &p.values[p.layer+1]
	}
	z, rows, w := &out.tiles[out.at(chunk, j)], p.rows(chunk), p.net.weights
	for i := range in.blocks {
		var next *kernel.Tile
		if i+1 < in.blocks {
			next = &w[l.tile(i+1, j)]
		}
		t := in.at(chunk, i)
		e.TileProduct(z, &in.tiles[t], in.byRow[t][:rows], &w[l.tile(i, j)], i > 0, next)
	}
	if l.bias {
		e.TileProduct(z, p.ones, p.onesMasks[:rows], &w[l.tile(in.blocks, j)], true, nil)
	}
	if hidden {
		p.mark(e, out, chunk, j, z)
	}
}

// output returns one block of the outputs of the slab's sample i.
func (p *pass) output(i, block int) []float32 {
	s := &p.errors[len(p.errors)-1]
	return s.tiles[s.at(i/side, block)][i%side][:extent(p.data.outputs, block)]
}

// residuals takes the targets from the outputs, and returns the sum of the samples' losses.
func (p *pass) residuals() float64 {
	sum := 0.0
	for i, sample := range p.indices {
		for block := range blocks(p.data.outputs) {
			f, y := p.output(i, block), p.data.y[sample*p.data.outputs+block*side:]
			for j := range f {
				f[j] -= y[j]
				sum += float64(f[j]) * float64(f[j])
			}
		}
	}
	return sum / 2
}

// backward carries the last sheet of errors back to the weights. It applies u
// if that is not nil, and otherwise leaves the sum in p.gradient. Carried adds
// what p.gradient holds already.
func (p *pass) backward(u *update, carried bool) {
	if p.update, p.carried = u, carried; u == nil && p.gradient == nil {
		p.gradient = p.arena.take(p.net.tiles)
	}
	top := &p.errors[len(p.errors)-1]
	for t := range p.chunks * top.blocks {
		p.engine.TileGate(&top.tiles[t], nil, top.byRow[t][:p.rows(t/top.blocks)])
	}
	for p.layer = len(p.net.layers) - 1; p.layer >= 0; p.layer-- {
		l := &p.net.layers[p.layer]
		if tiles := blocks(l.in) * blocks(l.out); p.layer == 0 && p.chunks > 1 && l.out > side {
			p.each(blocks(l.out), tiles, p.inputBody)
		} else {
			p.each(l.rowBlocks(), tiles, p.backwardBody)
		}
	}
}

// backwardRow handles one row of a layer's tiles. Each passes the errors down
// with its old weights, and is updated while it is still in the cache.
func (p *pass) backwardRow(e *kernel.Engine, i int) {
	l, above := &p.net.layers[p.layer], &p.errors[p.layer]
	if p.layer == 0 || i == blocks(l.in) {
		for j := range above.blocks {
			p.learn(e, i, j)
		}
		return
	}
	below, transposed := &p.errors[p.layer-1], &p.scratch[e.Worker()][scratchTransposed]
	for j := range above.blocks {
		e.TileTranspose(transposed, &p.net.weights[l.tile(i, j)], extent(l.out, j))
		for chunk := range p.chunks {
			var next *kernel.Tile
			if j+1 < above.blocks && chunk == 0 {
				next = &p.net.weights[l.tile(i, j+1)]
			}
			t := above.at(chunk, j)
			e.TileProduct(&below.tiles[below.at(chunk, i)], &above.tiles[t], above.byRow[t][:p.rows(chunk)], transposed, j > 0, next)
		}
		p.learn(e, i, j)
	}
	for chunk := range p.chunks {
		t := below.at(chunk, i)
		e.TileGate(&below.tiles[t], &p.values[p.layer].tiles[t], below.byRow[t][:p.rows(chunk)])
	}
}

// inputColumn handles one column of the first layer's tiles, which keeps a large batch's errors in the cache.
func (p *pass) inputColumn(e *kernel.Engine, j int) {
	for i := range p.net.layers[0].rowBlocks() {
		p.learn(e, i, j)
	}
}

// learn forms the gradient of tile (i, j) of the layer, and stores or applies it.
func (p *pass) learn(e *kernel.Engine, i, j int) {
	l, in, above := &p.net.layers[p.layer], &p.values[p.layer], &p.errors[p.layer]
	t, scratch := l.tile(i, j), p.scratch[e.Worker()]
	g := &scratch[scratchGradient]
	if p.update == nil || p.carried {
		g = &p.gradient[t]
	}
	for chunk := range p.chunks {
		x, masks, rate := p.ones, p.members[chunk:chunk+1], l.ofBiases.rate
		if i < in.blocks {
			at := in.at(chunk, i)
			x, masks, rate = &in.tiles[at], in.byColumn[at][:extent(l.in, i)], l.ofWeights.rate
		}
		errors, add := &above.tiles[above.at(chunk, j)], p.carried || chunk > 0
		u := p.update
		if u == nil || chunk+1 < p.chunks {
			e.TileGradient(g, x, masks, errors, add)
		} else if u.fused() {
			e.TileUpdate(&p.net.weights[t], u.velocity(t, scratch), u.step(rate), g, x, masks, errors, add)
		} else {
			e.TileGradient(g, x, masks, errors, add)
			u.apply(e, &p.net.weights[t], t, rate, g, len(masks), scratch[scratchState:])
		}
	}
}

// sweep takes all of the data forward, a slab at a time, and calls use after each.
func (p *pass) sweep(ctx context.Context, size int, use func(first int) error) error {
	indices := make([]int, 0, size)
	for first := 0; first < p.data.samples; first += size {
		if err := ctx.Err(); err != nil {
			return err
		}
		indices = indices[:0]
		for i := first; i < min(first+size, p.data.samples); i++ {
			indices = append(indices, i)
		}
		p.forward(indices)
		if err := use(first); err != nil {
			return err
		}
	}
	return nil
}

// loss is the mean loss over all of the data.
func (p *pass) loss(ctx context.Context) (float64, error) {
	sum := 0.0
	err := p.sweep(ctx, lossSlab, func(int) error {
		sum += p.residuals()
		return nil
	})
	return sum / float64(p.data.samples), err
}
