// Command moments writes the assembly of kernel.MomentStep. The moments package's
// fused.go states what it computes.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The rows of a block, and the constants, in the order of fused.go.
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

const (
	gain = iota
	carry
	push
	decay
	shared
	own
	pushPush
	twoPushDecay
	decayDecay
	weight
	keep
	weightWeight
	twoWeightKeep
	keepKeep
)

const rowBytes = 64

func main() {
	ConstraintExpr("!purego")
	for _, t := range []x86{{"AVX2", 32}, {"AVX512", 64}} {
		t.step("momentsLast", false)
		t.step("momentsAveraged", true)
	}
	Generate()
}

type x86 struct {
	isa   string
	bytes int // In a vector.
}

// make returns a new register, which emit fills.
func (t x86) make(emit func(dst Op)) reg.VecVirtual {
	r := YMM()
	if t.bytes == 64 {
		r = ZMM()
	}
	emit(r)
	return r
}

func (t x86) load(from Op) reg.VecVirtual { return t.make(func(dst Op) { VMOVUPD(from, dst) }) }
func (t x86) mul(a, b Op) reg.VecVirtual  { return t.make(func(dst Op) { VMULPD(a, b, dst) }) }

// add overwrites sum with sum + ab.
func add(sum reg.VecVirtual, a, b Op) reg.VecVirtual {
	VFMADD231PD(a, b, sum)
	return sum
}

// constants returns a source of broadcast constants. Only AVX-512 has the registers to keep them.
func (t x86) constants(count int) func(i int) Op {
	base := Load(Param("c"), GP64())
	fetch := func(i int) Op {
		return t.make(func(dst Op) { VBROADCASTSD(Mem{Base: base, Disp: 8 * i}, dst) })
	}
	if t.bytes < 64 {
		return fetch
	}
	kept := make([]Op, count)
	for i := range kept {
		kept[i] = fetch(i)
	}
	return func(i int) Op { return kept[i] }
}

func (t x86) step(name string, averaged bool) {
	TEXT(name+t.isa, NOSPLIT, "func(blocks []float64, c *[14]float64) (last, average float64)")
	Pragma("noescape")
	rows, count := rowAY, weight
	if averaged {
		rows, count = rowAA+1, keepKeep+1
	}
	block, end := Load(Param("blocks").Base(), GP64()), Load(Param("blocks").Len(), GP64())
	LEAQ(Mem{Base: block, Index: end, Scale: 8}, end)
	c := t.constants(count)
	zero := func(dst Op) { VXORPD(dst, dst, dst) }
	last, average := t.make(zero), t.make(zero)

	Label("block")
	for offset := 0; offset < rowBytes; offset += t.bytes {
		at := func(row int) Mem { return Mem{Base: block, Disp: row*rowBytes + offset} }
		h, yy, yw, ww := t.load(at(rowH)), t.load(at(rowYY)), t.load(at(rowYW)), t.load(at(rowWW))
		alpha, pi := t.mul(h, c(gain)), t.mul(h, c(carry))
		noise := add(t.load(c(shared)), yy, c(own))
		input := t.make(func(dst Op) { VADDPD(yy, noise, dst) })
		VMOVUPD(add(add(t.mul(input, c(pushPush)), yw, c(twoPushDecay)), ww, c(decayDecay)), at(rowWW))
		withY := add(add(yy, alpha, yy), pi, yw) // E y⁺y
		withW := add(add(yw, alpha, yw), pi, ww) // E y⁺w
		withInput := add(t.load(withY), alpha, noise)
		yy = add(add(withY, alpha, withInput), pi, withW)
		yw = add(t.mul(withInput, c(push)), withW, c(decay))
		VMOVUPD(yy, at(rowYY))
		VMOVUPD(yw, at(rowYW))
		add(last, at(rowCount), yy)
		if averaged {
			ay, aw := t.load(at(rowAY)), t.load(at(rowAW))
			next := add(t.mul(ay, c(push)), aw, c(decay))
			add(add(ay, alpha, ay), pi, aw)
			aa := add(add(t.mul(at(rowAA), c(keepKeep)), ay, c(twoWeightKeep)), yy, c(weightWeight))
			VMOVUPD(add(t.mul(ay, c(keep)), yy, c(weight)), at(rowAY))
			VMOVUPD(add(t.mul(next, c(keep)), yw, c(weight)), at(rowAW))
			VMOVUPD(aa, at(rowAA))
			add(average, at(rowCount), aa)
		}
	}
	ADDQ(U32(rows*rowBytes), block)
	CMPQ(block, end)
	JB(LabelRef("block"))

	Store(t.total(last), Return("last"))
	Store(t.total(average), Return("average"))
	VZEROUPPER()
	RET()
}

// total adds up the lanes of v.
func (t x86) total(v reg.VecVirtual) reg.Register {
	half, quarter := YMM(), XMM()
	if t.bytes == 64 {
		VEXTRACTF64X4(U8(1), v, half)
		VADDPD(v.AsY(), half, half)
	} else {
		VMOVUPD(v, half)
	}
	VEXTRACTF128(U8(1), half, quarter)
	VADDPD(half.AsX(), quarter, quarter)
	VHADDPD(quarter, quarter, quarter)
	return quarter
}
