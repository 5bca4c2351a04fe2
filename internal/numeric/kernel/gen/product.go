package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// product multiplies a few rows of A by any number of columns of B, one tile of
// registers at a time.
func (t x86) product() {
	t.panelFunction("product")
	b, c, n := t.start(fieldB), t.start(fieldC), clone(t.field(fieldN))
	t.setMask(n)
	t.byRows(t.rows, func(m int) {
		repeat(label("full", m), n, vectorsPerTile*t.lanes(), func() {
			t.tile(m, vectorsPerTile, false, b, c)
			t.advance(b, fieldStep)
			ADDQ(imm(vectorsPerTile*t.width), c)
		})
		for vectors := vectorsPerTile; vectors > 0; vectors-- {
			narrower := label("narrower", m, vectors)
			CMPQ(n, imm((vectors-1)*t.lanes()))
			JLE(narrower)
			if vectors == 1 && t.width == 64 {
				// Some processors do a half vector in half the time.
				half, wide := t, label("wide", m)
				half.half = true
				CMPQ(n, imm(t.lanes()/2))
				JG(wide)
				half.tile(m, 1, true, b, c)
				JMP(LabelRef("done"))
				mark(wide)
			}
			t.tile(m, vectors, true, b, c)
			JMP(LabelRef("done"))
			mark(narrower)
		}
	})
	finish()
}

// tile computes m rows by the given number of vectors of C.
func (t x86) tile(m, vectors int, masked bool, bStart, cStart reg.Register) {
	name := label("tile", m, vectors, masked, t.half)
	spare := t.rows * vectorsPerTile // The first of four registers.
	sum := func(i, j int) reg.Register { return t.v(i*vectorsPerTile + j) }
	last := func(j int) bool { return masked && j == vectors-1 }
	eachOfC := func(f func(i, j int, c Mem)) {
		c := newRowSet(cStart, t.stride(fieldLdc), m)
		for i := range m {
			for j := range vectors {
				f(i, j, c.row(i).Offset(j*t.width))
			}
		}
	}

	eachOfC(func(i, j int, c Mem) {
		t.zero(i*vectorsPerTile + j)
		if !masked && j*t.width%64 == 0 {
			PREFETCHT0(c.Offset(63))
		}
	})

	a := newRowSet(t.start(fieldA), t.stride(fieldARow), m)
	aCol, ldb, ahead := t.stride(fieldACol), t.stride(fieldLdb), t.stride(fieldAhead)
	b, k := clone(bStart), clone(t.field(fieldK))
	TESTQ(k, k)
	JZ(name + "_scale")
	mark(name)
	for j := range vectors {
		t.load(at(b, j*t.width), t.v(spare+j), last(j))
		if j*t.width%64 == 0 {
			PREFETCHT0(Mem{Base: b, Index: ahead, Scale: 1, Disp: j * t.width})
		}
	}
	for i := range m {
		t.broadcast(a.row(i), t.v(spare+3))
		for j := range vectors {
			t.fma(t.v(spare+j), t.v(spare+3), sum(i, j))
		}
	}
	a.advance(aCol)
	ADDQ(ldb, b)
	DECQ(k)
	JNZ(name)

	mark(name + "_scale")
	alpha, beta, old := t.v(spare), t.v(spare+1), t.v(spare+2)
	t.broadcast(t.field(fieldAlpha), alpha)
	for i := range m {
		for j := range vectors {
			t.mul(alpha, sum(i, j), sum(i, j))
		}
	}
	t.jumpIfNoBeta(name + "_store")
	t.broadcast(t.field(fieldAlpha+t.size()), beta)
	// All loads come before the stores: a load that overlaps the unused lanes
	// of a masked store would wait for it.
	eachOfC(func(i, j int, c Mem) {
		if last(j) {
			t.load(c, old, true)
			t.fma(old, beta, sum(i, j))
		} else {
			t.fma(c, beta, sum(i, j))
		}
	})
	mark(name + "_store")
	eachOfC(func(i, j int, c Mem) { t.store(sum(i, j), c, last(j)) })
}

// dots multiplies a few rows of A by four rows of B, with vectors along k.
func (t x86) dots() {
	t.panelFunction("dots")
	t.setMask(t.field(fieldK))
	spare := t.dotRows * dotColumn
	t.byRows(t.dotRows, func(m int) {
		for i := range m * dotColumn {
			t.zero(i)
		}
		a := newRowSet(t.start(fieldA), t.stride(fieldARow), m)
		b := newRowSet(t.start(fieldB), t.stride(fieldLdb), dotColumn)
		next := b
		next.pointers = []reg.Register{t.start(fieldB)}
		t.advance(next.pointers[0], fieldAhead)
		t.sweep(label("sum", m), clone(t.field(fieldK)), func(masked bool) {
			for j := range dotColumn {
				t.load(b.row(j), t.v(spare+j), masked)
				if !masked && m > 1 {
					PREFETCHT1(next.row(j))
				}
			}
			for i := range m {
				t.load(a.row(i), t.v(spare+dotColumn), masked)
				for j := range dotColumn {
					t.fma(t.v(spare+j), t.v(spare+dotColumn), t.v(i*dotColumn+j))
				}
			}
			for _, s := range []rowSet{a, b, next} {
				s.advance(imm(t.width))
			}
		})

		four := pick(t.precision, ymm, xmm)
		c := newRowSet(t.start(fieldC), t.stride(fieldLdc), m)
		for i := range m {
			sum, scalar, store := four(i*dotColumn), four(i*dotColumn+1), label("store", m, i)
			t.reduceFour(i*dotColumn, spare)
			t.broadcast(t.field(fieldAlpha), scalar)
			t.mul(scalar, sum, sum)
			t.jumpIfNoBeta(store)
			t.broadcast(t.field(fieldAlpha+t.size()), scalar)
			t.fma(c.row(i), scalar, sum)
			mark(store)
			VMOVUPS(sum, c.row(i))
		}
	})
	finish()
}

// reduceFour puts the totals of registers r to r+3, which are below 16, in the
// first four lanes of r.
func (t x86) reduceFour(r, spare int) {
	if t.width == 64 {
		for j := r; j < r+4; j++ {
			VEXTRACTF64X4(U8(1), t.v(j), ymm(spare))
			t.add(ymm(spare), ymm(j), ymm(j))
		}
	}
	pairs := pick(t.precision, VHADDPD, VHADDPS)
	pairs(ymm(r+1), ymm(r), ymm(r))
	pairs(ymm(r+3), ymm(r+2), ymm(r+2))
	if t.precision == 8 {
		VPERM2F128(U8(0x21), ymm(r+2), ymm(r), ymm(r+1))
		VBLENDPD(U8(0xc), ymm(r+2), ymm(r), ymm(r))
		t.add(ymm(r+1), ymm(r), ymm(r))
		return
	}
	pairs(ymm(r+2), ymm(r), ymm(r))
	VEXTRACTF128(U8(1), ymm(r), xmm(r+1))
	t.add(xmm(r+1), xmm(r), xmm(r))
}

// triangle solves with, or multiplies by, a triangle of one tile's rows.
func (t x86) triangle(name string, solve bool) {
	t.panelFunction(name)
	a, c, ldc := t.start(fieldA), t.start(fieldC), t.stride(fieldLdc)
	m, n := clone(t.field(fieldM)), clone(t.field(fieldN))
	t.setMask(n)
	coefficient, result := t.v(t.rows), t.v(t.rows+1)
	t.sweep("columns", n, func(masked bool) {
		row, end := clone(c), label("end", masked)
		for i := range t.rows {
			entry := func(j int) reg.Register {
				t.broadcast(at(a, (i*t.rows+j)*t.size()), coefficient)
				return coefficient
			}
			t.load(at(row, 0), t.v(i), masked)
			if solve {
				for j := range i {
					VFNMADD231PD(t.v(j), entry(j), t.v(i))
				}
				t.mul(t.v(i), entry(i), t.v(i))
				t.store(t.v(i), at(row, 0), masked)
			} else {
				t.mul(t.v(i), entry(i), result)
				for j := range i {
					t.fma(t.v(j), entry(j), result)
				}
				t.store(result, at(row, 0), masked)
			}
			CMPQ(m, imm(i+1))
			JE(end)
			ADDQ(ldc, row)
		}
		mark(end)
		ADDQ(imm(t.width), c)
	})
	finish()
}

// symv uses four rows of a symmetric matrix both as rows and as columns.
func (t x86) symv() {
	t.panelFunction("symv")
	const sums, scales, xs, ys, entries = 0, 4, 8, 9, 10
	a := newRowSet(t.start(fieldA), t.stride(fieldARow), 4)
	x, y, n := t.start(fieldB), t.start(fieldC), clone(t.field(fieldN))
	t.setMask(n)
	t.broadcast(t.field(fieldAlpha), t.v(xs))
	for i := range 4 {
		t.zero(sums + i)
		t.broadcast(Mem{Base: x, Index: n, Scale: 8, Disp: 8 * i}, t.v(scales+i))
		t.mul(t.v(xs), t.v(scales+i), t.v(scales+i))
	}
	diagonal := GP64()
	LEAQ(Mem{Base: y, Index: n, Scale: 8}, diagonal)
	t.sweep("columns", n, func(masked bool) {
		t.load(at(x, 0), t.v(xs), masked)
		t.load(at(y, 0), t.v(ys), masked)
		for i := range 4 {
			t.load(a.row(i), t.v(entries), masked)
			t.fma(t.v(entries), t.v(xs), t.v(sums+i))
			t.fma(t.v(entries), t.v(scales+i), t.v(ys))
		}
		t.store(t.v(ys), at(y, 0), masked)
		a.advance(imm(t.width))
		ADDQ(imm(t.width), x)
		ADDQ(imm(t.width), y)
	})
	t.reduceFour(sums, entries)
	t.broadcast(t.field(fieldAlpha), ymm(xs))
	VFMADD213PD(at(diagonal, 0), ymm(xs), ymm(sums))
	VMOVUPS(ymm(sums), at(diagonal, 0))
	finish()
}
