package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// arithmetic holds the instructions for whole vectors or for single elements.
type arithmetic struct {
	v        func(int) reg.Register
	mov      func(...Op)
	mul, fma func(...Op)
}

// elementwise emits body over the named slices: four vectors at a time, then
// one, then single elements. It calls between before the single elements.
func (t x86) elementwise(slices []string, body func(op arithmetic, r int, m []Mem), between func()) {
	p := t.precision
	packed := arithmetic{ymm, VMOVUPS, pick(p, VMULPD, VMULPS), pick(p, VFMADD231PD, VFMADD231PS)}
	single := arithmetic{xmm, pick(p, VMOVSD, VMOVSS), pick(p, VMULSD, VMULSS), pick(p, VFMADD231SD, VFMADD231SS)}
	n := Load(Param(slices[0]).Len(), GP64())
	var pointers []reg.Register
	for _, s := range slices {
		pointers = append(pointers, Load(Param(s).Base(), GP64()))
	}
	loop := func(name LabelRef, op arithmetic, copies, bytes int) {
		repeat(name, n, copies*bytes/t.size(), func() {
			for r := range copies {
				var m []Mem
				for _, p := range pointers {
					m = append(m, at(p, r*bytes))
				}
				body(op, r, m)
			}
			rowSet{pointers: pointers}.advance(imm(copies * bytes))
		})
	}
	loop("four", packed, 4, t.width)
	loop("one", packed, 1, t.width)
	between()
	loop("single", single, 1, t.size())
}

func (t x86) vectorFunctions() {
	const alpha, beta, spare = 4, 5, 6
	scalar := func(name string, r int) {
		Load(Param(name), xmm(r))
		t.broadcast(xmm(r), ymm(r))
	}

	t.function("dot", "(x, y []T) T")
	for r := range 4 {
		t.zero(r)
	}
	t.elementwise([]string{"x", "y"}, func(op arithmetic, r int, m []Mem) {
		op.mov(m[0], op.v(spare))
		op.fma(m[1], op.v(spare), op.v(r))
	}, func() {
		t.add(ymm(1), ymm(0), ymm(0))
		t.add(ymm(3), ymm(2), ymm(2))
		t.add(ymm(2), ymm(0), ymm(0))
		VEXTRACTF128(U8(1), ymm(0), xmm(1))
		t.add(xmm(1), xmm(0), xmm(0))
		for range t.lanes() / 4 {
			pick(t.precision, VHADDPD, VHADDPS)(xmm(0), xmm(0), xmm(0))
		}
		VZEROUPPER()
	})
	Store(xmm(0), ReturnIndex(0))
	RET()

	t.function("axpby", "(alpha T, x []T, beta T, y []T)")
	Load(Param("beta"), xmm(beta))
	scalar("alpha", alpha)
	t.broadcast(xmm(beta), ymm(beta))
	t.elementwise([]string{"x", "y"}, func(op arithmetic, r int, m []Mem) {
		op.mul(m[1], op.v(beta), op.v(r))
		op.fma(m[0], op.v(alpha), op.v(r))
		op.mov(op.v(r), m[1])
	}, func() {})
	finish()

	t.function("scale", "(alpha T, x, y []T)")
	scalar("alpha", alpha)
	t.elementwise([]string{"x", "y"}, func(op arithmetic, r int, m []Mem) {
		op.mul(m[0], op.v(alpha), op.v(r))
		op.mov(op.v(r), m[1])
	}, func() {})
	finish()

	t.function("mul", "(x, y, z []T)")
	t.elementwise([]string{"x", "y", "z"}, func(op arithmetic, r int, m []Mem) {
		op.mov(m[0], op.v(r))
		op.mul(m[1], op.v(r), op.v(r))
		op.mov(op.v(r), m[2])
	}, func() {})
	finish()
}
