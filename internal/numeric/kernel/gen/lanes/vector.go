package main

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A table holds the constants of all functions.
type table struct {
	base   Mem
	offset map[uint64]int
	roots  Mem // 2^(j/16), for j below 16.
}

func newTable() *table {
	roots := GLOBL("roots", RODATA|NOPTR)
	for j := range 16 {
		// Square roots in many bits give the same, correctly rounded, numbers on any machine.
		x := big.NewFloat(math.Ldexp(1, j)).SetPrec(200)
		root, _ := x.Sqrt(x).Sqrt(x).Sqrt(x).Sqrt(x).Float64()
		DATA(8*j, U64(math.Float64bits(root)))
	}
	return &table{base: GLOBL("constants", RODATA|NOPTR), offset: map[uint64]int{}, roots: roots}
}

// word returns the address of a constant.
func (t *table) word(bits uint64) Mem {
	if _, ok := t.offset[bits]; !ok {
		t.offset[bits] = 8 * len(t.offset)
		DATA(t.offset[bits], U64(bits))
	}
	return t.base.Offset(t.offset[bits])
}

// x86 emits arithmetic on a group of vectors, whose instructions are
// interleaved to hide their latency.
type x86 struct {
	isa   string
	bytes int // In a vector.
	group int
	table *table
}

// A value has a register for each vector of the group.
type value []Op

func (t x86) register() reg.VecVirtual {
	if t.bytes == 64 {
		return ZMM()
	}
	return YMM()
}

// each returns new registers, which emit fills.
func (t x86) each(emit func(i int, dst Op)) value {
	v := make(value, t.group)
	for i := range v {
		v[i] = t.register()
		emit(i, v[i])
	}
	return v
}

// broadcast returns the word at m in every lane.
func (t x86) broadcast(m Mem) value {
	r := t.register()
	VBROADCASTSD(m, r)
	return t.spread(value{r})
}

// spread makes one register serve the whole group.
func (t x86) spread(single value) value { return slices.Repeat(single, t.group) }

// memory is a value that instructions read in place, as their second operand.
func (t x86) memory(m Mem) value {
	v := make(value, t.group)
	for i := range v {
		v[i] = m.Offset(i * t.bytes)
	}
	return v
}

func (t x86) label(name string) string { return fmt.Sprint(name, "_of_", t.group) }

func (t x86) argument(name string) value {
	component, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return t.broadcast(component.Addr)
}

func (t x86) bits(word uint64) value { return t.broadcast(t.table.word(word)) }

func (t x86) number(x float64) value { return t.bits(math.Float64bits(x)) }

func (t x86) load(m Mem) value {
	return t.each(func(i int, dst Op) { VMOVUPD(m.Offset(i*t.bytes), dst) })
}

func (t x86) store(v value, m Mem) {
	for i, r := range v {
		VMOVUPD(r, m.Offset(i*t.bytes))
	}
}

func (t x86) copy(v value) value { return t.each(func(i int, dst Op) { VMOVAPD(v[i], dst) }) }

// op returns a op b. VMINPD and VMAXPD pass on a NaN in b.
func (t x86) op(instruction func(...Op), a, b value) value {
	return t.each(func(i int, dst Op) { instruction(b[i], a[i], dst) })
}

func (t x86) shift(instruction func(...Op), a value, by int) value {
	return t.each(func(i int, dst Op) { instruction(U8(by), a[i], dst) })
}

// update applies a fused multiply-add that overwrites dst.
func (t x86) update(instruction func(...Op), dst, a, b value) value {
	for i := range dst {
		instruction(b[i], a[i], dst[i])
	}
	return dst
}

// polynomial returns Σ coefficient(k)·xᵏ up to the degree.
func (t x86) polynomial(x value, degree int, coefficient func(k int) float64) value {
	sum := t.copy(t.number(coefficient(degree)))
	for k := degree - 1; k >= 0; k-- {
		t.update(VFMADD213PD, sum, x, t.number(coefficient(k)))
	}
	return sum
}

func (t x86) function(name, signature string) {
	TEXT(name+t.isa, NOSPLIT, "func"+signature)
	Pragma("noescape")
}

func base(name string) reg.Register   { return Load(Param(name).Base(), GP64()) }
func length(name string) reg.Register { return Load(Param(name).Len(), GP64()) }

// sweep emits body for n lanes: in whole groups, and then in smaller ones. The
// body addresses its lanes of a row through at.
func (t x86) sweep(n reg.Register, body func(t x86, at func(row reg.Register) Mem)) {
	done, after := GP64(), GP64()
	XORQ(done, done)
	for {
		top, end := t.label("groups"), t.label("after_groups")
		Label(top)
		LEAQ(Mem{Base: done, Disp: t.group * t.bytes / 8}, after)
		CMPQ(after, n)
		JG(LabelRef(end))
		body(t, func(row reg.Register) Mem { return Mem{Base: row, Index: done, Scale: 8} })
		MOVQ(after, done)
		JMP(LabelRef(top))
		Label(end)
		if t.group*t.bytes <= unitBytes {
			break
		}
		t.group /= 2
	}
	VZEROUPPER()
	RET()
}
