package kernel

import (
	"math"
	"math/bits"
	"unsafe"
)

// TileSize is the order of a [Tile]: one row's mask fills a word.
const TileSize = 64

// Tiny is the magnitude below which the tile kernels store zero. A decaying
// velocity would otherwise come to rest on a subnormal number, which some
// processors multiply a hundred times more slowly.
const Tiny = 0x1p-100

// A Tile is a block of a network's weights or activations. Products of tiles
// skip the zeros of their left factor, which are half of a ReLU layer's output.
type Tile [TileSize][TileSize]float32

// Masks has bit j of word i set where entry (i, j) of a tile is not zero. Columns
// beyond the last bit of all the masks are not read, and may hold anything.
type Masks [TileSize]uint64

// A Step is the update w += Carry v + Gain g, v = Decay v + Push g, for a gradient g.
type Step struct {
	Carry, Gain, Decay, Push float32
}

// A tileJob is the argument of the tile kernels. gen/tile.go holds its offsets.
type tileJob struct {
	a, b, c *Tile
	masks   *uint64
	w, v    *Tile
	next    *Tile // To be prefetched,
	rows    int
	lines   int // so many cache lines after each row.
	add     int // Nonzero to start from c.
	step    Step
	tiny    float32
}

type tileKernel int

const (
	tileProduct tileKernel = iota
	tileGradient
	tileUpdate
	tileGate
)

// NewTiles returns n tiles of zeros that start on a cache line.
func NewTiles(n int) []Tile {
	if n == 0 {
		return nil
	}
	var b buffer[float32]
	return unsafe.Slice((*Tile)(unsafe.Pointer(&b.get(n * TileSize * TileSize)[0])), n)
}

// Values returns the first rows of t as one slice.
func (t *Tile) Values(rows int) []float32 {
	return (*[TileSize * TileSize]float32)(unsafe.Pointer(t))[:rows*TileSize]
}

// TileProduct sets C = A B, or adds it to C, in the rows that have a mask.
// Next, if not nil, is a tile that the caller will need soon.
func (e *Engine) TileProduct(c, a *Tile, masks []uint64, b *Tile, add bool, next *Tile) {
	j := tileJob{a: a, b: b, c: c, next: next}
	if rows := len(masks); next != nil && rows > 0 {
		j.lines = 4 * ceilDiv(TileSize, rows)
	}
	j.run(e.isa, tileProduct, masks, add)
}

// TileGradient sets C = A'B, or adds it to C. The masks are those of A'.
func (e *Engine) TileGradient(c, a *Tile, masks []uint64, b *Tile, add bool) {
	j := tileJob{a: a, b: b, c: c}
	j.run(e.isa, tileGradient, masks, add)
}

// TileUpdate takes a step with the gradient that [Engine.TileGradient] would
// leave in C, but does not store it.
func (e *Engine) TileUpdate(w, v *Tile, s Step, c, a *Tile, masks []uint64, b *Tile, add bool) {
	j := tileJob{a: a, b: b, c: c, w: w, v: v, step: s}
	j.run(e.isa, tileUpdate, masks, add)
}

// TileGate zeroes the entries of C that are below [Tiny] in magnitude, or where
// the gate is zero or negative, and sets the masks to the entries that remain.
// NaN remains. The gate may be nil, or C itself, which makes this a ReLU.
func (e *Engine) TileGate(c, gate *Tile, masks []uint64) {
	j := tileJob{a: gate, c: c}
	j.run(e.isa, tileGate, masks, false)
}

// TileTranspose sets the first rows of dst to the first columns of A.
func (e *Engine) TileTranspose(dst, a *Tile, rows int) {
	transpose(e.isa, &panel[float32]{
		b: a.Values(TileSize), ldb: TileSize, c: dst.Values(rows), ldc: TileSize, m: TileSize, n: rows,
	})
}

func (j *tileJob) run(s isa, k tileKernel, masks []uint64, add bool) {
	if len(masks) == 0 {
		return
	}
	_ = j.c[len(masks)-1] // The assembly checks no bounds.
	j.masks, j.rows, j.tiny = &masks[0], len(masks), Tiny
	if add {
		j.add = 1
	}
	if !j.assembly(s, k) {
		j.portable(s, k, masks)
	}
}

// portable runs a kernel on the dense product, which beats skipping zeros in Go.
func (j *tileJob) portable(s isa, k tileKernel, masks []uint64) {
	if k == tileGate {
		for i := range masks {
			masks[i] = j.gateRow(i)
		}
		return
	}
	var sums [maxRows * TileSize]float32
	p := panel[float32]{
		a: j.a.Values(TileSize), aRow: 1, aCol: TileSize, b: j.b.Values(TileSize), ldb: TileSize, step: tileCols[float32](s),
		c: sums[:], ldc: TileSize, n: TileSize, alpha: 1, beta: float32(j.add),
	}
	if k == tileProduct {
		p.aRow, p.aCol = TileSize, 1
	}
	for i := 0; i < len(masks); i += p.m {
		p.m, p.ai = min(s.rows(), len(masks)-i), i*p.aRow
		var used uint64
		for _, mask := range masks[i:][:p.m] {
			used |= mask
		}
		p.k = bits.Len64(used)
		rows := func(t *Tile) []float32 { return t.Values(i + p.m)[i*TileSize:] }
		if j.add != 0 {
			copy(sums[:], rows(j.c))
		}
		product(s, &p)
		if k != tileUpdate {
			copy(rows(j.c), sums[:])
			continue
		}
		w, v := rows(j.w), rows(j.v)
		g := sums[:len(w)]
		axpby(s, j.step.Carry, v, 1, w)
		axpby(s, j.step.Gain, g, 1, w)
		axpby(s, j.step.Push, g, j.step.Decay, v)
		for l, x := range v {
			if isTiny(x) {
				v[l] = 0
			}
		}
	}
}

func (j *tileJob) gateRow(i int) (mask uint64) {
	for l, x := range &j.c[i] {
		if isTiny(x) || j.a != nil && j.a[i][l] <= 0 {
			j.c[i][l] = 0
		} else {
			mask |= 1 << l
		}
	}
	return mask
}

func isTiny(x float32) bool { return math.Float32bits(x)<<1 < math.Float32bits(Tiny)<<1 }

// Transpose sets m to the masks of the transpose of a tile whose first rows
// have the given masks, and whose other rows are zero.
func (m *Masks) Transpose(rows []uint64) {
	clear(m[copy(m[:], rows):])
	// Swap the off-diagonal quarters of ever smaller blocks.
	low := uint64(1)<<32 - 1
	for half := 32; half > 0; half, low = half/2, low^low<<(half/2) {
		for i := 0; i < TileSize; i = (i + half + 1) &^ half {
			top, bottom := &m[i&63], &m[(i+half)&63]
			swap := (*top>>(half&63) ^ *bottom) & low
			*top ^= swap << (half & 63)
			*bottom ^= swap
		}
	}
}
