// Command lanes writes the assembly of the lane kernels, whose portable code
// states what each function computes.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	unitBytes, blockBytes = 64, 128 // kernel.Unit and kernel.Block.
	signBit               = 1 << 63
	oneBits               = 0x3FF << 52
)

func main() {
	ConstraintExpr("!purego")
	constants := newTable()
	for _, t := range []x86{{"AVX2", 32, 2, constants}, {"AVX512", 64, 4, constants}} {
		t.sigmoid()
		t.softplus()
		t.squares()
		t.run()
		if t.bytes == 32 {
			t.group = 1 // Sixteen registers hold no more.
		}
		t.normals()
	}
	for group := 1; group <= 2; group++ {
		x86{bytes: 64, group: group, table: constants}.logistic()
	}
	Generate()
}

func inverseFactorial(k int) float64 { return 1 / math.Round(math.Gamma(float64(k+1))) }

// reduce returns 2⁻ˣ = power·2^rest, with x clamped to ±980 and |rest| ≤ ½.
func (t x86) reduce(x value) (power, rest value) {
	// Adding this rounds to a whole number, and leaves the biased exponent in the low bits.
	const rounder = 0x1.8p52 + 1023
	x = t.op(VMINPD, t.number(980), t.op(VMAXPD, t.number(-980), x))
	big := t.number(rounder)
	biased := t.op(VSUBPD, big, x)
	rest = t.op(VSUBPD, t.op(VSUBPD, big, biased), x)
	return t.shift(VPSLLQ, biased, 52), rest
}

// pade returns 2ˣ = above/below by the Padé approximant of degree 5, whose error is
// below 9e-16. It needs half the products of a polynomial, shares the division that
// its callers have anyway, and keeps three registers for each vector.
func (t x86) pade(x value) (above, below value) {
	const l = math.Ln2 // The terms are divided by that of x⁴, which is 30l⁴.
	square := t.op(VMULPD, x, x)
	odd := t.op(VMULPD, x, t.polynomial(square, 2, func(k int) float64 { return []float64{504 / (l * l * l), 14 / l, l / 30}[k] }))
	even := t.update(VFMADD213PD, t.op(VADDPD, square, t.number(112/(l*l))), square, t.number(1008/(l*l*l*l)))
	return t.op(VADDPD, even, odd), t.op(VSUBPD, even, odd)
}

// logRatio returns log((1 + u)/(1 − u)) by its series.
func (t x86) logRatio(u value, degree int) value {
	series := t.polynomial(t.op(VMULPD, u, u), degree, func(k int) float64 { return 2 / float64(2*k+1) })
	return t.op(VMULPD, series, u)
}

// log returns the logarithm of a positive normal x = 2ᵏm, with m in [√½, √2).
func (t x86) log(x value) value {
	biased := t.shift(VPSRLQ, t.op(VPADDQ, x, t.bits(oneBits-math.Float64bits(math.Sqrt2/2))), 52)
	m := t.op(VPADDQ, t.op(VPSUBQ, x, t.shift(VPSLLQ, biased, 52)), t.bits(oneBits))
	k := t.op(VSUBPD, t.op(VORPD, biased, t.number(0x1p52)), t.number(0x1p52+1023))
	one := t.number(1)
	rest := t.logRatio(t.op(VDIVPD, t.op(VSUBPD, m, one), t.op(VADDPD, m, one)), 9)
	return t.update(VFMADD231PD, rest, k, t.number(math.Ln2))
}

func (t x86) sigmoid() {
	t.function("sigmoid", "(x []float64)")
	x := base("x")
	t.group = 4 // Fewer leave the pipes waiting. AVX2 has the registers if the power waits in memory.
	t.sweep(length("x"), func(t x86, at func(reg.Register) Mem) {
		power, rest := t.reduce(t.load(at(x)))
		t.store(power, at(x))
		above, below := t.pade(rest)
		t.store(t.op(VDIVPD, below, t.update(VFMADD132PD, above, below, t.memory(at(x)))), at(x))
	})
}

func (t x86) softplus() {
	t.function("softplus", "(dst, x []float64)")
	dst, x := base("dst"), base("x")
	t.sweep(length("x"), func(t x86, at func(reg.Register) Mem) {
		power, reduced := t.reduce(t.op(VANDPD, t.load(at(x)), t.bits(signBit-1)))
		above, below := t.pade(reduced)
		// For e = 2^−|x|, 1 + e is (1 + u)/(1 − u) with u = e/(2 + e).
		above = t.op(VMULPD, above, power)
		rest := t.logRatio(t.op(VDIVPD, above, t.update(VFMADD213PD, below, t.number(2), above)), 15)
		t.store(t.update(VFMADD231PD, rest, t.op(VMAXPD, t.number(0), t.load(at(x))), t.number(math.Ln2)), at(dst))
	})
}

func (t x86) squares() {
	t.function("squares", "(sum []float64, weight float64, rows []float64)")
	sum, width, rows, end, weight := base("sum"), length("sum"), base("rows"), length("rows"), t.argument("weight")
	LEAQ(Mem{Base: rows, Index: end, Scale: 8}, end)
	t.sweep(width, func(t x86, at func(reg.Register) Mem) {
		total, row, top := t.load(at(sum)), GP64(), t.label("row")
		LEAQ(at(rows), row)
		Label(top)
		x := t.load(Mem{Base: row})
		t.update(VFMADD231PD, total, t.op(VMULPD, weight, x), x)
		LEAQ(Mem{Base: row, Index: width, Scale: 8}, row)
		CMPQ(row, end)
		JB(LabelRef(top))
		t.store(total, at(sum))
	})
}

// philox keeps each 32-bit word in the low half of a lane, and ignores the high half.
func (t x86) philox(path value) (hi, lo value) {
	c0, c1, c2 := path, t.argument("pair"), t.bits(0)
	c3, k0 := c2, t.argument("key")
	once := t
	once.group = 1 // All vectors share the keys.
	k1 := t.spread(once.shift(VPSRLQ, k0, 32))
	for range 10 {
		p, q := t.op(VPMULUDQ, c0, t.bits(0xD2511F53)), t.op(VPMULUDQ, c2, t.bits(0xCD9E8D57))
		c0, c1 = t.op(VXORPD, t.shift(VPSRLQ, q, 32), t.op(VXORPD, c1, k0)), q
		c2, c3 = t.op(VXORPD, t.shift(VPSRLQ, p, 32), t.op(VXORPD, c3, k1)), p
		k0, k1 = t.spread(once.op(VPADDQ, k0, t.bits(0x9E3779B9))), t.spread(once.op(VPADDQ, k1, t.bits(0xBB67AE85)))
	}
	join := func(high, low value) value {
		return t.op(VORPD, t.shift(VPSLLQ, high, 32), t.op(VANDPD, low, t.bits(1<<32-1)))
	}
	return join(c0, c1), join(c2, c3)
}

func (t x86) normals() {
	t.function("normals", "(first, second []float64, paths []uint64, pair, key uint64)")
	first, second, paths := base("first"), base("second"), base("paths")
	t.sweep(length("paths"), func(t x86, at func(reg.Register) Mem) {
		a, b := t.philox(t.load(at(paths)))
		uniform := func(word value) value { return t.op(VORPD, t.shift(VPSRLQ, word, 12), t.number(1)) }
		square := t.op(VMULPD, t.log(t.op(VSUBPD, t.number(2), uniform(a))), t.number(-2))
		radius := t.each(func(i int, dst Op) { VSQRTPD(square[i], dst) })
		angle := t.op(VMULPD, t.op(VSUBPD, uniform(b), t.number(1.5)), t.number(math.Pi))
		minusSquare := t.op(VXORPD, t.op(VMULPD, angle, angle), t.bits(signBit))
		sin := t.op(VMULPD, angle, t.polynomial(minusSquare, 10, func(k int) float64 { return inverseFactorial(2*k + 1) }))
		cos := t.polynomial(minusSquare, 10, func(k int) float64 { return inverseFactorial(2 * k) })
		t.store(t.op(VMULPD, radius, sin), at(first))
		t.store(t.op(VXORPD, t.op(VMULPD, radius, cos), t.shift(VPSLLQ, b, 63)), at(second))
	})
}

// run interprets a kernel.Program.
func (t x86) run() {
	t.function("run", "(code []int32, slots []float64)")
	t.group = blockBytes / t.bytes
	code, end, slots := base("code"), length("code"), base("slots")
	LEAQ(Mem{Base: code, Index: end, Scale: 4}, end)
	slot := func(word int) Mem {
		offset := GP64()
		MOVL(Mem{Base: code, Disp: 4 * word}, offset.As32())
		return Mem{Base: slots, Index: offset, Scale: 1}
	}
	Label("instruction")
	CMPQ(code, end)
	JAE(LabelRef("done"))
	terms := GP32()
	MOVL(Mem{Base: code}, terms)
	dst, sum, scale := slot(1), t.load(slot(2)), slot(3)
	ADDQ(U8(16), code)
	TESTL(terms, terms)
	JS(LabelRef("divide"))
	JZ(LabelRef("scale"))
	Label("term")
	t.update(VFNMADD231PD, sum, t.load(slot(0)), t.memory(slot(1)))
	ADDQ(U8(8), code)
	DECL(terms)
	JNZ(LabelRef("term"))
	Label("scale")
	t.store(t.op(VMULPD, sum, t.memory(scale)), dst)
	JMP(LabelRef("instruction"))
	Label("divide")
	t.store(t.op(VDIVPD, sum, t.memory(scale)), dst)
	JMP(LabelRef("instruction"))
	Label("done")
	VZEROUPPER()
	RET()
}
