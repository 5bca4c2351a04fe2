package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is an instruction set at one precision. Its methods emit code.
type x86 struct {
	precision
	isa     string
	width   int // Bytes in a vector.
	rows    int // Rows in a tile of the product.
	dotRows int // Rows in a tile of dot products.
	masks   Mem // AVX2's table of masks.
	decls   *stubs
	half    bool // Whether AVX-512 code uses the lower halves of its registers.

	args reg.Register // Points to the current function's panel.
	mask Op           // Selects the lanes of a row's last vector.
}

// maskTable holds a vector of ones and then one of zeros, so that each mask is
// a window on it.
func maskTable() Mem {
	table := GLOBL("masks", RODATA|NOPTR)
	for i := range 8 {
		DATA(8*i, I64(i/4-1))
	}
	return table
}

func (t x86) size() int  { return int(t.precision) }
func (t x86) lanes() int { return t.width / t.size() }

func vector(spec reg.Spec, i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), spec) }
func xmm(i int) reg.Register                   { return vector(reg.S128, i) }
func ymm(i int) reg.Register                   { return vector(reg.S256, i) }

// v is vector register i at the width in use.
func (t x86) v(i int) reg.Register {
	if t.width == 64 && !t.half {
		return vector(reg.S512, i)
	}
	return ymm(i)
}

func at(base reg.Register, disp int) Mem { return Mem{Base: base, Disp: disp} }
func imm(n int) Op                       { return I32(n) }

func label(parts ...any) LabelRef {
	return LabelRef(strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(parts...)), " ", "_"))
}

func mark(l LabelRef) { Label(string(l)) }

func clone(r Op) reg.GPVirtual {
	c := GP64()
	MOVQ(r, c)
	return c
}

// function starts a function whose signature has T for the element type.
func (t x86) function(name, signature string) {
	name = t.decls.declare(name, t.isa, t.precision, signature)
	// To avo a panel is only an address.
	signature = strings.NewReplacer("panel[T]", "byte", "T", t.goType()).Replace(signature)
	TEXT(name, NOSPLIT, "func"+signature)
}

// panelFunction starts a function of one panel.
func (t *x86) panelFunction(name string) {
	t.function(name, "(p *panel[T])")
	t.args = Load(Param("p"), GP64())
}

func finish() {
	Label("done")
	VZEROUPPER()
	RET()
}

func (t x86) field(offset int) Mem { return at(t.args, offset) }

// stride loads a field that counts elements, as bytes.
func (t x86) stride(offset int) reg.GPVirtual {
	r := clone(t.field(offset))
	SHLQ(U8(t.shift()), r)
	return r
}

// start loads the address of the first element of the operand a, b or c.
func (t x86) start(slice int) reg.GPVirtual {
	r := t.stride(indexFromSlice + slice/3)
	ADDQ(t.field(slice), r)
	return r
}

// advance moves a pointer by the number of elements in a field.
func (t x86) advance(pointer reg.Register, offset int) {
	LEAQ(Mem{Base: pointer, Index: clone(t.field(offset)), Scale: uint8(t.size())}, pointer)
}

// A rowSet addresses rows a stride apart, four from each pointer.
type rowSet struct {
	pointers        []reg.Register
	stride, stride3 reg.Register
}

func newRowSet(first, stride reg.Register, n int) rowSet {
	s := rowSet{pointers: []reg.Register{first}, stride: stride}
	if n > 3 {
		s.stride3 = GP64()
		LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, s.stride3)
	}
	if n > 4 {
		second := GP64()
		LEAQ(Mem{Base: first, Index: stride, Scale: 4}, second)
		s.pointers = append(s.pointers, second)
	}
	return s
}

func (s rowSet) row(i int) Mem {
	base := s.pointers[i/4]
	return [4]Mem{
		{Base: base},
		{Base: base, Index: s.stride, Scale: 1},
		{Base: base, Index: s.stride, Scale: 2},
		{Base: base, Index: s.stride3, Scale: 1},
	}[i%4]
}

func (s rowSet) advance(by Op) {
	for _, p := range s.pointers {
		ADDQ(by, p)
	}
}

// setMask selects the lanes that the last vector of a row of n elements fills.
func (t *x86) setMask(n Op) {
	empty := clone(n)
	NEGQ(empty)
	ANDQ(imm(t.lanes()-1), empty)
	r := GP64()
	if t.width == 64 {
		MOVQ(imm(1<<t.lanes()-1), r)
		SHRXQ(empty, r, r)
		KMOVW(r.As32(), reg.K1)
		t.mask = reg.K1
		return
	}
	LEAQ(t.masks, r)
	LEAQ(Mem{Base: r, Index: empty, Scale: uint8(t.size())}, r)
	t.mask = at(r, 0)
}

// load reads a vector. Lanes outside the mask become zero.
func (t x86) load(m Mem, r reg.Register, masked bool) {
	switch {
	case !masked:
		VMOVUPS(m, r)
	case t.width == 64:
		pick(t.precision, VMOVUPD_Z, VMOVUPS_Z)(m, t.mask, r)
	default:
		VMOVUPS(t.mask, r)
		VMASKMOVPS(m, r, r)
	}
}

// store writes a vector. With AVX2, a masked store overwrites register 15.
func (t x86) store(r reg.Register, m Mem, masked bool) {
	switch {
	case !masked:
		VMOVUPS(r, m)
	case t.width == 64:
		pick(t.precision, VMOVUPD, VMOVUPS)(r, t.mask, m)
	default:
		VMOVUPS(t.mask, ymm(15))
		VMASKMOVPS(r, ymm(15), m)
	}
}

func (t x86) zero(i int)          { VXORPS(xmm(i), xmm(i), xmm(i)) }
func (t x86) broadcast(m, r Op)   { pick(t.precision, VBROADCASTSD, VBROADCASTSS)(m, r) }
func (t x86) add(x, y, sum Op)    { pick(t.precision, VADDPD, VADDPS)(x, y, sum) }
func (t x86) mul(x, y, result Op) { pick(t.precision, VMULPD, VMULPS)(x, y, result) }
func (t x86) fma(x, y, sum Op)    { pick(t.precision, VFMADD231PD, VFMADD231PS)(x, y, sum) }

// repeat emits body in a loop that takes step from n while n is at least step.
func repeat(name LabelRef, n reg.Register, step int, body func()) {
	CMPQ(n, imm(step))
	JL(name + "_end")
	mark(name)
	body()
	SUBQ(imm(step), n)
	CMPQ(n, imm(step))
	JGE(name)
	mark(name + "_end")
}

// sweep emits body for each of the vectors in a row of n elements, masked for
// a partial last one. It consumes n.
func (t x86) sweep(name LabelRef, n reg.Register, body func(masked bool)) {
	repeat(name, n, t.lanes(), func() { body(false) })
	TESTQ(n, n)
	JZ(name + "_swept")
	body(true)
	mark(name + "_swept")
}

// byRows emits body for each row count up to limit, and runs the panel's.
func (t x86) byRows(limit int, body func(m int)) {
	for m := limit; m > 1; m-- {
		CMPQ(t.field(fieldM), imm(m))
		JE(label("rows", m))
	}
	for m := 1; m <= limit; m++ {
		mark(label("rows", m))
		body(m)
		JMP(LabelRef("done"))
	}
}

// jumpIfNoBeta jumps if beta is zero, of either sign.
func (t x86) jumpIfNoBeta(to LabelRef) {
	beta, r := t.field(fieldAlpha+t.size()), GP64()
	if t.precision == 8 {
		MOVQ(beta, r)
		ADDQ(r, r)
	} else {
		MOVL(beta, r.As32())
		ADDL(r.As32(), r.As32())
	}
	JZ(to)
}
