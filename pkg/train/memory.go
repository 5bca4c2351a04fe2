package train

import (
	"unsafe"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// afford refuses so many tiles if they do not fit, each with the two masks that a sheet adds.
func afford(tiles int, what string) error {
	const bytes = unsafe.Sizeof(kernel.Tile{}) + 2*unsafe.Sizeof(kernel.Masks{})
	return memory.Budget(0).Afford(float64(tiles)*float64(bytes)/8, what)
}

// An arena is memory for one run. A sweep reuses it for the next, because the budget
// cannot count on what has been freed. The zero value allocates as it goes.
type arena struct{ free []kernel.Tile }

// take returns n tiles of zeros.
func (a *arena) take(n int) []kernel.Tile {
	if n > len(a.free) {
		return kernel.NewTiles(n)
	}
	tiles := a.free[:n:n]
	a.free = a.free[n:]
	clear(tiles)
	return tiles
}

// passTiles is the size of the sheets that carry so many samples through the network.
func (n *Network) passTiles(samples int) (tiles int) {
	for _, l := range n.layers {
		tiles += blocks(min(samples, slab)) * (blocks(l.in) + blocks(l.out))
	}
	return tiles
}

// tiles is the size of a run: the weights, the optimizer's states, the sheets and,
// if a batch may take several slabs, their summed gradient.
func (p plan) tiles() int {
	copies := 1 + len(p.rule.Push)
	if p.width > slab {
		copies++
	}
	return copies*p.net.tiles + p.net.passTiles(p.width)
}

// newArenas returns memory for as many of the runs as fit side by side, and for at least one.
func newArenas(runs, tiles int) (chan arena, error) {
	for runs > 1 && afford(runs*tiles, "training") != nil {
		runs--
	}
	if err := afford(tiles, "training"); err != nil {
		return nil, err
	}
	arenas := make(chan arena, max(1, runs))
	for range cap(arenas) {
		arenas <- arena{kernel.NewTiles(tiles)}
	}
	return arenas, nil
}
