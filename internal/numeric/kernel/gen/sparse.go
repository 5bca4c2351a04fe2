package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// finishChecked ends a function that returns true at "done" and false at "bad".
func finishChecked() {
	for ok, name := range []string{"bad", "done"} {
		Label(name)
		r := GP64()
		MOVQ(imm(ok), r)
		Store(r.As8(), ReturnIndex(0))
		VZEROUPPER()
		RET()
	}
}

// checkedIndex loads an int32, and jumps to "bad" unless it is below the limit.
func checkedIndex(from Mem, limit Op) reg.Register {
	r := GP64()
	MOVLQSX(from, r)
	CMPQ(r, limit)
	JAE(LabelRef("bad"))
	return r
}

func byteCount(name string) reg.Register {
	r := Load(Param(name), GP64())
	SHLQ(U8(3), r)
	return r
}

// sparseRows keeps a chunk of an output row in registers while it sums the
// rows of B that the sparse row names.
func (t x86) sparseRows() {
	t.function("sparseRows", "(first, index []int32, value, b []T, rows, cols, ldb int, c *T, ldc int, add bool) bool")
	const coefficient = 15
	spill := AllocLocal(24)
	left, entries, rows := spill.Offset(0), spill.Offset(8), spill.Offset(16)
	MOVQ(Load(Param("first").Len(), GP64()), left)
	MOVQ(Load(Param("index").Len(), GP64()), entries)
	INCQ(entries)
	MOVQ(Load(Param("rows"), GP64()), rows)
	first := Load(Param("first").Base(), GP64())
	index := Load(Param("index").Base(), GP64())
	value := Load(Param("value").Base(), GP64())
	ldb, c := byteCount("ldb"), Load(Param("c"), GP64())

	Label("row")
	DECQ(left)
	JZ(LabelRef("done"))
	checkedIndex(at(first, 0), entries)
	end := checkedIndex(at(first, 4), entries)
	b, out, n := Load(Param("b").Base(), GP64()), clone(c), Load(Param("cols"), GP64())
	for _, width := range []int{32, 16, 8, 4, 1} {
		v, move, fma, broadcast := ymm, VMOVUPD, VFMADD231PD, VBROADCASTSD
		if width == 1 {
			v, move, fma, broadcast = xmm, VMOVSD, VFMADD231SD, VMOVSD
		}
		vectors := max(1, width/4)
		repeat(label("chunk", width), n, width, func() {
			for r := range vectors {
				t.zero(r)
			}
			add := Load(Param("add"), GP8())
			TESTB(add, add)
			JZ(label("start", width))
			for r := range vectors {
				move(at(out, 32*r), v(r))
			}
			mark(label("start", width))
			k := GP64()
			MOVLQSX(at(first, 0), k)
			JMP(label("test", width))
			mark(label("entry", width))
			row := checkedIndex(Mem{Base: index, Index: k, Scale: 4}, rows)
			IMULQ(ldb, row)
			ADDQ(b, row)
			broadcast(Mem{Base: value, Index: k, Scale: 8}, v(coefficient))
			for r := range vectors {
				fma(at(row, 32*r), v(coefficient), v(r))
			}
			INCQ(k)
			mark(label("test", width))
			CMPQ(k, end)
			JLT(label("entry", width))
			for r := range vectors {
				move(v(r), at(out, 32*r))
			}
			ADDQ(imm(8*width), b)
			ADDQ(imm(8*width), out)
		})
		TESTQ(n, n)
		JZ(LabelRef("next"))
	}
	Label("next")
	ADDQ(imm(4), first)
	ADDQ(byteCount("ldc"), c)
	JMP(LabelRef("row"))
	finishChecked()
}

func (t x86) sampleOuter() {
	t.function("sampleOuter", "(places *int32, vectors []T, rows, cols, stride int, table []T) bool")
	const lanes, half = 16, 16 * 8
	places, vectors := Load(Param("places"), GP64()), Load(Param("vectors").Base(), GP64())
	rows, cols, stride := Load(Param("rows"), GP64()), Load(Param("cols"), GP64()), byteCount("stride")
	table, n := Load(Param("table").Base(), GP64()), Load(Param("table").Len(), GP64())
	repeat("place", n, lanes, func() {
		ends := rowSet{pointers: []reg.Register{checkedIndex(at(places, 0), rows), checkedIndex(at(places, 4), rows)}}
		for _, p := range ends.pointers {
			IMULQ(stride, p)
			ADDQ(vectors, p)
		}
		for r := range 8 {
			t.zero(r)
		}
		repeat("product", clone(cols), 2*lanes, func() {
			for side, p := range ends.pointers {
				for r := range 4 {
					VMOVUPD(at(p, 32*r), ymm(8+r))
					VFMADD231PD(at(ends.pointers[1-side], half+32*r), ymm(8+r), ymm(4*side+r))
				}
			}
			ends.advance(imm(2 * half))
		})
		for r := range 4 {
			VADDPD(ymm(4+r), ymm(r), ymm(r))
			VMOVUPD(ymm(r), at(table, 32*r))
		}
		ADDQ(imm(8), places)
		ADDQ(imm(half), table)
	})
	JMP(LabelRef("done"))
	finishChecked()
}
