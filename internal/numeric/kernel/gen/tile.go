package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Offsets of the fields of the kernel package's tileJob type.
const (
	tileA, tileB, tileC, tileMasks = 0, 8, 16, 24
	tileW, tileV, tileNext         = 32, 40, 48
	tileRows, tileLines, tileAdd   = 56, 64, 72
	tileRule, tileTiny             = 80, 96

	rowShift = 8 // A tile's row is 64 float32 values.
	rowBytes = 1 << rowShift
)

// Predicates of VCMPPS. Both are true of NaN.
const notLess, notLessOrEqual = 5, 6

func (t *x86) tileFunction(name string) {
	TEXT(t.decls.declare(name, t.isa, t.precision, "(j *tileJob)"), NOSPLIT, "func(j *byte)")
	t.args = Load(Param("j"), GP64())
}

func (t x86) tileFunctions() {
	t.tileFunction("tileProduct")
	next := clone(t.field(tileNext))
	t.maskedProduct(false, func(c reg.Register) {
		t.storeRow(c)
		lines := clone(t.field(tileLines))
		repeat("fetch", lines, 4, func() {
			for i := range 4 {
				PREFETCHT1(at(next, 64*i))
			}
			ADDQ(imm(rowBytes), next)
		})
	})

	t.tileFunction("tileGradient")
	t.maskedProduct(true, t.storeRow)

	t.tileUpdate()
	if t.width == 32 {
		t.tileGate()
	}
}

func (t x86) storeRow(c reg.Register) {
	for i := range rowBytes / t.width {
		VMOVUPS(t.v(i), at(c, i*t.width))
	}
}

// maskedProduct sums, for each row, the rows of B that its mask names, and
// calls use with the sum in the first registers. With AVX-512, two rows with
// the same mask, as dense data has, share their loads of B.
func (t x86) maskedProduct(transposed bool, use func(c reg.Register)) {
	const sums, factor, second, shared = 8, 8, 16, 24 // Eight independent sums hide the latency of the multiply-add.
	vectors, aRow := rowBytes/t.width, rowBytes
	if transposed {
		aRow = 4
	}
	a, b, c := clone(t.field(tileA)), clone(t.field(tileB)), clone(t.field(tileC))
	masks, rows, mask, waiting := clone(t.field(tileMasks)), clone(t.field(tileRows)), GP64(), GP64()
	start := func(row int) {
		for i := range sums {
			if row == 0 {
				t.zero(i)
			} else {
				VXORPS(t.v(second+i), t.v(second+i), t.v(second+i))
			}
		}
		CMPQ(t.field(tileAdd), imm(0))
		JE(label("started", row))
		for i := range vectors {
			VMOVUPS(at(c, row*rowBytes+i*t.width), t.v(row*second+i))
		}
		mark(label("started", row))
	}
	terms := func(count int) {
		mark(label("term", count))
		for set := range sums / vectors {
			index, rest := GP64(), GP64()
			TZCNTQ(mask, index)
			scale := uint8(4)
			if transposed {
				SHLQ(U8(rowShift), index)
				scale = 1
			}
			for row := range count {
				t.broadcast(Mem{Base: a, Index: index, Scale: scale, Disp: row * aRow}, t.v(factor+row))
			}
			if !transposed {
				SHLQ(U8(rowShift), index)
			}
			ADDQ(b, index)
			for i := range vectors {
				var x Op = at(index, i*t.width)
				if count > 1 {
					VMOVUPS(x, t.v(shared))
					x = t.v(shared)
				}
				for row := range count {
					t.fma(x, t.v(factor+row), t.v(row*second+set*vectors+i))
				}
			}
			LEAQ(at(mask, -1), rest)
			ANDQ(rest, mask)
			if set+1 < sums/vectors {
				JZ(LabelRef("summed"))
			}
		}
		JNZ(label("term", count))
	}

	XORQ(waiting, waiting)
	Label("row")
	start(0)
	MOVQ(at(masks, 0), mask)
	TESTQ(mask, mask)
	JZ(LabelRef("summed"))
	if t.width == 64 {
		CMPQ(rows, imm(1))
		JE(label("term", 1))
		CMPQ(mask, at(masks, 8))
		JNE(label("term", 1))
		INCQ(waiting)
		start(1)
		terms(2)
		JMP(LabelRef("summed"))
	}
	terms(1)
	Label("summed")
	for i := vectors; i < sums; i++ {
		t.add(t.v(i), t.v(i-vectors), t.v(i-vectors))
	}
	use(c)
	ADDQ(imm(aRow), a)
	ADDQ(imm(rowBytes), c)
	ADDQ(imm(8), masks)
	DECQ(rows)
	if t.width == 64 {
		JZ(LabelRef("done"))
		TESTQ(waiting, waiting)
		JZ(LabelRef("row"))
		DECQ(waiting)
		for i := range sums {
			VMOVAPS(t.v(second+i), t.v(i))
		}
		JMP(LabelRef("summed"))
	} else {
		JNZ(LabelRef("row"))
	}
	finish()
}

// tileUpdate applies a step to each row of the gradient while it is in registers.
func (t x86) tileUpdate() {
	t.tileFunction("tileUpdate")
	const ahead = 8 * rowBytes
	carry, gain, decay, push, tiny := t.v(11), t.v(12), t.v(13), t.v(14), t.v(15)
	for i, r := range []reg.Register{carry, gain, decay, push, tiny} {
		t.broadcast(t.field(tileRule+4*i), r)
	}
	w, v := clone(t.field(tileW)), clone(t.field(tileV))
	t.maskedProduct(true, func(reg.Register) {
		for i := range rowBytes / t.width {
			g, old, step, offset := t.v(i), t.v(8), t.v(9), i*t.width
			if offset%64 == 0 {
				PREFETCHT0(at(w, offset+ahead))
				PREFETCHT0(at(v, offset+ahead))
			}
			VMOVUPS(at(v, offset), old)
			t.mul(g, gain, step)
			t.fma(old, carry, step)
			t.add(at(w, offset), step, step)
			VMOVUPS(step, at(w, offset))
			t.mul(g, push, g)
			t.fma(old, decay, g)
			if t.width == 64 {
				VRANGEPS(U8(0b1011), g, g, old) // The magnitude.
				VCMPPS(U8(notLess), tiny, old, reg.K1)
				VMOVAPS_Z(g, reg.K1, g)
			} else {
				notTiny(g, tiny, old)
				VANDPS(old, g, g)
			}
			VMOVUPS(g, at(v, offset))
		}
		ADDQ(imm(rowBytes), w)
		ADDQ(imm(rowBytes), v)
	})
}

// notTiny sets the lanes of keep in which |x| is not below tiny.
func notTiny(x, tiny, keep reg.Register) {
	VPSLLD(U8(1), x, keep)
	VPSRLD(U8(1), keep, keep)
	VCMPPS(U8(notLess), tiny, keep, keep)
}

// tileGate zeroes the entries of C that are tiny or where A, if any, is not
// positive, and writes the masks of the others.
func (t x86) tileGate() {
	t.tileFunction("tileGate")
	a, c := clone(t.field(tileA)), clone(t.field(tileC))
	masks, rows := clone(t.field(tileMasks)), clone(t.field(tileRows))
	x, keep, open, zero, tiny := ymm(0), ymm(1), ymm(2), ymm(3), ymm(4)
	t.zero(3)
	t.broadcast(t.field(tileTiny), tiny)
	TESTQ(a, a)
	JZ(label("row", false))
	for _, gated := range []bool{true, false} {
		mark(label("row", gated))
		for i := range rowBytes / t.width {
			VMOVUPS(at(c, i*t.width), x)
			notTiny(x, tiny, keep)
			if gated {
				VMOVUPS(at(a, i*t.width), open)
				VCMPPS(U8(notLessOrEqual), zero, open, open)
				VANDPS(open, keep, keep)
			}
			VANDPS(keep, x, x)
			VMOVUPS(x, at(c, i*t.width))
			bits := GP32()
			VMOVMSKPS(keep, bits)
			MOVB(bits.As8(), at(masks, i))
		}
		ADDQ(imm(rowBytes), a)
		ADDQ(imm(rowBytes), c)
		ADDQ(imm(8), masks)
		DECQ(rows)
		JNZ(label("row", gated))
		JMP(LabelRef("done"))
	}
	finish()
}
