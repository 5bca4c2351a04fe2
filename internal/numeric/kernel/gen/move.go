package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// pack copies the rows of B into C, whose tiles are a step apart.
func (t x86) pack() {
	t.panelFunction("pack")
	b, c, m := t.start(fieldB), t.start(fieldC), clone(t.field(fieldM))
	step, ahead := t.stride(fieldStep), t.stride(fieldAhead)
	t.setMask(t.field(fieldN))
	repeat("rows", m, 1, func() {
		from, to, n := clone(b), clone(c), clone(t.field(fieldN))
		repeat("tiles", n, vectorsPerTile*t.lanes(), func() {
			for j := range vectorsPerTile {
				PREFETCHT0(Mem{Base: from, Index: ahead, Scale: 1, Disp: j * t.width})
				t.load(at(from, j*t.width), t.v(j), false)
				t.store(t.v(j), at(to, j*t.width), false)
			}
			ADDQ(imm(vectorsPerTile*t.width), from)
			ADDQ(step, to)
		})
		t.sweep("rest", n, func(masked bool) {
			t.load(at(from, 0), t.v(0), masked)
			t.store(t.v(0), at(to, 0), masked)
			ADDQ(imm(t.width), from)
			ADDQ(imm(t.width), to)
		})
		t.advance(b, fieldLdb)
		t.advance(c, fieldLdc)
	})
	finish()
}

// transpose sets C to the transpose of B, in blocks of a vector's rows by half
// a vector's columns. B is at least one block; a last block that would not fit
// overlaps the one before.
func (t x86) transpose() {
	t.panelFunction("transpose")
	half := t.lanes() / 2
	ldb, ldc := t.stride(fieldLdb), t.stride(fieldLdc)
	row := GP64()
	XORQ(row, row)
	Label("rows")
	from, to := clone(row), t.start(fieldC)
	IMULQ(ldb, from)
	ADDQ(t.start(fieldB), from)
	LEAQ(Mem{Base: to, Index: row, Scale: uint8(t.size())}, to)
	b, c := newRowSet(from, ldb, t.lanes()), newRowSet(to, ldc, half)
	n := clone(t.field(fieldN))
	Label("blocks")
	repeat("columns", n, half, func() {
		for i := range half {
			VMOVUPS(b.row(i), xmm(i))
			VINSERTF128(U8(1), b.row(i+half), ymm(i), ymm(i))
		}
		if t.precision == 4 {
			VUNPCKLPS(ymm(1), ymm(0), ymm(4))
			VUNPCKHPS(ymm(1), ymm(0), ymm(5))
			VUNPCKLPS(ymm(3), ymm(2), ymm(1))
			VUNPCKHPS(ymm(3), ymm(2), ymm(3))
		}
		for j := range half {
			even := pick(t.precision, 0, 4+j/2)
			[]func(...Op){VUNPCKLPD, VUNPCKHPD}[j%2](ymm(1+j/2*2), ymm(even), ymm(6))
			VMOVUPS(ymm(6), c.row(j))
		}
		b.advance(imm(16))
		LEAQ(Mem{Base: to, Index: ldc, Scale: uint8(half)}, to)
	})
	TESTQ(n, n)
	JZ(LabelRef("next"))
	SUBQ(imm(half), n)
	for _, p := range b.pointers {
		LEAQ(Mem{Base: p, Index: n, Scale: uint8(t.size())}, p)
	}
	IMULQ(ldc, n)
	ADDQ(n, to)
	MOVQ(imm(half), n)
	JMP(LabelRef("blocks"))

	Label("next")
	lastRow := clone(t.field(fieldM))
	SUBQ(imm(t.lanes()), lastRow)
	CMPQ(row, lastRow)
	JE(LabelRef("done"))
	ADDQ(imm(t.lanes()), row)
	CMPQ(row, lastRow)
	CMOVQGT(lastRow, row)
	JMP(LabelRef("rows"))
	finish()
}
