package main

import (
	"fmt"
	"strings"
)

// neon emits arm64 assembly, which avo does not cover, at one precision. NEON
// has no masks, so its functions take whole vectors and Go does the rest.
type neon struct {
	precision
	out   *strings.Builder
	decls *stubs
}

const neonRows = 8

func writeNEON(stem string) {
	var out strings.Builder
	var decls stubs
	for _, p := range []precision{8, 4} {
		t := neon{p, &out, &decls}
		t.product()
		t.dot()
		t.axpby()
	}
	write(stem+".s", header+"#include \"textflag.h\"\n"+out.String())
	decls.write(stem + ".go")
}

func (t neon) lanes() int { return 16 / int(t.precision) }

func (t neon) op(format string, args ...any) { fmt.Fprintf(t.out, "\t"+format+"\n", args...) }
func (t neon) mark(l any)                    { fmt.Fprintf(t.out, "\n%s:\n", l) }

func (t neon) function(name, signature string, argumentBytes int) {
	name = t.decls.declare(name, "NEON", t.precision, signature)
	fmt.Fprintf(t.out, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, argumentBytes)
}

func (t neon) v(i int) string { return fmt.Sprintf("V%d.%s", i, pick(t.precision, "D2", "S4")) }

// list names n vector registers from the given one.
func (t neon) list(first, n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = t.v(first + i)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func (t neon) zero(i int)        { t.op("VEOR V%[1]d.B16, V%[1]d.B16, V%[1]d.B16", i) }
func (t neon) fma(x, y, sum int) { t.op("VFMLA %s, %s, %s", t.v(x), t.v(y), t.v(sum)) }

// stride loads a field of the panel at R0 that counts elements, as bytes.
func (t neon) stride(offset int, r string) {
	t.op("MOVD %d(R0), %s", offset, r)
	t.op("LSL $%d, %s", t.shift(), r)
}

// product is the x86 product for a whole number of vectors. It keeps the panel
// in R0, the starts of A, B and C in R1 to R3, the columns left in R4 and
// strides in R5 to R9.
func (t neon) product() {
	t.function("product", "(p *panel[T])", 8)
	t.op("MOVD p+0(FP), R0")
	for i, slice := range []int{fieldA, fieldB, fieldC} {
		t.stride(indexFromSlice+slice/3, "R10")
		t.op("MOVD %d(R0), R%d", slice, i+1)
		t.op("ADD R10, R%d", i+1)
	}
	t.op("MOVD %d(R0), R4", fieldN)
	for i, offset := range []int{fieldARow, fieldACol, fieldLdb, fieldLdc, fieldStep} {
		t.stride(offset, fmt.Sprint("R", 5+i))
	}
	t.op("ADD $%d, R0, R10", fieldAlpha)
	t.op("VLD1R.P %d(R10), %s", t.precision, t.list(30, 1))
	t.op("VLD1R (R10), %s", t.list(31, 1))
	t.op("%s (R10), R13", pick(t.precision, "MOVD", "MOVWU"))
	t.op("LSL $%d, R13", 65-8*int(t.precision)) // Zero if beta is, of either sign.
	t.op("MOVD %d(R0), R10", fieldM)
	for m := neonRows; m > 1; m-- {
		t.op("CMP $%d, R10", m)
		t.op("BEQ %s", label("rows", m, vectorsPerTile))
	}
	for m := 1; m <= neonRows; m++ {
		for vectors := vectorsPerTile; vectors > 0; vectors-- {
			t.mark(label("rows", m, vectors))
			t.op("CMP $%d, R4", vectors*t.lanes())
			t.op("BLT %s", label("rows", m, vectors-1))
			t.tile(m, vectors)
			t.op("ADD R9, R2")
			t.op("ADD $%d, R3", 16*vectors)
			t.op("SUB $%d, R4", vectors*t.lanes())
			t.op("B %s", label("rows", m, vectors))
		}
		t.mark(label("rows", m, 0))
		t.op("RET")
	}
}

// tile has the rows of A in R19 to R26, its sums in V0 to V23, and alpha and
// beta in V30 and V31.
func (t neon) tile(m, vectors int) {
	const rowOfB, entryOfA, rowOfA = 24, 27, 19
	name := label("tile", m, vectors)
	t.op("MOVD R1, R%d", rowOfA)
	for i := range m {
		if i > 0 {
			t.op("ADD R5, R%d, R%d", rowOfA+i-1, rowOfA+i)
		}
		for j := range vectors {
			t.zero(i*vectorsPerTile + j)
		}
	}
	t.op("MOVD R2, R11")
	t.op("MOVD R3, R12")
	t.op("MOVD %d(R0), R10", fieldK)
	t.op("CBZ R10, %s_store", name)
	t.mark(name)
	t.op("VLD1.P (R11)(R7), %s", t.list(rowOfB, vectors))
	for i := range m {
		t.op("VLD1R.P (R%d)(R6), %s", rowOfA+i, t.list(entryOfA+i%3, 1))
		for j := range vectors {
			t.fma(rowOfB+j, entryOfA+i%3, i*vectorsPerTile+j)
		}
	}
	t.op("SUB $1, R10")
	t.op("CBNZ R10, %s", name)
	t.mark(name + "_store")
	const result, old = rowOfB, entryOfA
	for i := range m {
		for j := range vectors {
			t.zero(result + j)
			t.fma(i*vectorsPerTile+j, 30, result+j)
		}
		t.op("CBZ R13, %d(PC)", vectors+2)
		t.op("VLD1 (R12), %s", t.list(old, vectors))
		for j := range vectors {
			t.fma(old+j, 31, result+j)
		}
		t.op("VST1 %s, (R12)", t.list(result, vectors))
		t.op("ADD R8, R12")
	}
}

// loop emits body for each four vectors of the R2 elements, of which there are
// at least that many.
func (t neon) loop(body func()) {
	t.mark("loop")
	body()
	t.op("SUB $%d, R2", 4*t.lanes())
	t.op("CBNZ R2, loop")
}

// dot stores four vectors of partial sums.
func (t neon) dot() {
	t.function("dot", "(x, y []T, sums *[16]T)", 56)
	t.op("MOVD x_base+0(FP), R0")
	t.op("MOVD x_len+8(FP), R2")
	t.op("MOVD y_base+24(FP), R1")
	for r := range 4 {
		t.zero(r)
	}
	t.loop(func() {
		t.op("VLD1.P 64(R0), %s", t.list(4, 4))
		t.op("VLD1.P 64(R1), %s", t.list(8, 4))
		for r := range 4 {
			t.fma(4+r, 8+r, r)
		}
	})
	t.op("MOVD sums+48(FP), R0")
	t.op("VST1 %s, (R0)", t.list(0, 4))
	t.op("RET")
}

func (t neon) axpby() {
	t.function("axpby", "(alpha T, x []T, beta T, y []T)", 64)
	for i, argument := range []string{"alpha+0", "beta+32"} {
		t.op("%s %s(FP), R0", pick(t.precision, "MOVD", "MOVWU"), argument)
		t.op("VDUP R0, %s", t.v(30+i))
	}
	// Adding a product to -0 gives exactly that product, even if it is a zero.
	t.op("MOVD $%d, R0", int64(-1)<<(8*t.precision-1))
	t.op("VDUP R0, %s", t.v(29))
	t.op("MOVD x_base+8(FP), R0")
	t.op("MOVD x_len+16(FP), R2")
	t.op("MOVD y_base+40(FP), R1")
	t.loop(func() {
		t.op("VLD1.P 64(R0), %s", t.list(4, 4))
		t.op("VLD1 (R1), %s", t.list(8, 4))
		for r := range 4 {
			t.op("VMOV V29.B16, V%d.B16", r)
			t.fma(8+r, 31, r)
			t.fma(4+r, 30, r)
		}
		t.op("VST1.P %s, 64(R1)", t.list(0, 4))
	})
	t.op("RET")
}
