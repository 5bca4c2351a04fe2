package moments

import (
	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A block holds these rows for kernel.Unit modes. The letter w is the second state
// divided by h, and a is the average, whose rows are left out if there is none.
const (
	rowH = iota
	rowCount
	rowYY
	rowYW
	rowWW
	rowAY
	rowAW
	rowAA
)

// chunkBlocks is the size of a piece of work. It is fixed, so that sums do not
// depend on the number of threads.
const chunkBlocks = 1024

// fused is [pairs] in one pass of assembly, for a momentum method under isotropic noise:
//
//	y⁺ = y + h(gain·(y + e) + carry·w),  w⁺ = push·(y + e) + decay·w.
type fused struct {
	System
	e             *kernel.Engine
	blocks        []float64
	constants     [14]float64
	last, average float64
	sums          [][2]float64
	stepChunk     func(_ *kernel.Engine, i int)
}

func newFused(e *kernel.Engine, s System, code kernel.MomentStep) *fused {
	size := rowAY * kernel.Unit
	if s.Averaged {
		size = (rowAA + 1) * kernel.Unit
	}
	blocks := kernel.Width(len(s.H)) / kernel.Unit
	f := &fused{System: s, e: e, blocks: kernel.Aligned(blocks * size), sums: make([][2]float64, (blocks+chunkBlocks-1)/chunkBlocks)}
	for i, y := range s.Start {
		lane := f.blocks[i/kernel.Unit*size+i%kernel.Unit:]
		lane[rowH*kernel.Unit], lane[rowCount*kernel.Unit], lane[rowYY*kernel.Unit] = s.H[i], s.Counts[i], y*y
		if s.Averaged {
			lane[rowAY*kernel.Unit], lane[rowAA*kernel.Unit] = y*y, y*y
		}
		f.last += s.Counts[i] * y * y
	}
	f.average = f.last
	f.stepChunk = func(_ *kernel.Engine, i int) {
		chunk := f.blocks[i*chunkBlocks*size : min((i+1)*chunkBlocks, blocks)*size]
		f.sums[i][0], f.sums[i][1] = code(chunk, &f.constants)
	}
	return f
}

func (f *fused) step(u *steprule.Rule, w float64) {
	var carry, push, decay float64
	if len(u.B) == 2 {
		carry, push, decay = u.A[1], u.B[1], u.A[3]
	}
	keep := 1 - w
	f.constants = [...]float64{
		u.B[0], carry, push, decay,
		f.Isotropic*f.last + f.Label, f.Own, // Q is the first plus the second times yy.
		push * push, 2 * push * decay, decay * decay,
		w, keep, w * w, 2 * w * keep, keep * keep,
	}
	f.e.For(len(f.sums), f.stepChunk)
	f.last, f.average = 0, 0
	for _, sum := range f.sums {
		f.last, f.average = f.last+sum[0], f.average+sum[1]
	}
}

func (f *fused) squares() float64 {
	if f.Averaged {
		return f.average
	}
	return f.last
}

func (f *fused) flush() { vector{f.blocks}.Flush(tiny) }
