package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	panelRows, passColumns, lookAhead = 10, 11, 4 // As in the lanes package.
	// pairedColumns of a later pass use Winograd's identity, which loads the adder
	// and the multiplier about equally.
	pairedColumns = 7
)

// logistic emits the AVX-512 kernels of lanes.Logistic, for a tile of t.group vectors.
func (t x86) logistic() {
	t.isa = fmt.Sprint(t.group * t.bytes / 8)
	t.exponents()
	t.losses()
	t.firstSlopes()
	t.laterSlopes()
}

// inPlace returns a op x, and spends no register on the constant x.
func (t x86) inPlace(instruction func(...Op), a value, x float64) value {
	return t.each(func(i int, dst Op) { instruction(t.table.word(math.Float64bits(x)), a[i], dst) })
}

// onePlusExp2 returns 1 + 2ˣ = above/below. With x = k + j/16 + r, a table gives
// 2^(j/16), and |r| ≤ 1/32 leaves the Padé approximant of degree 3 an error of
// 2e-17. Only four instructions need the multiplier, which the products keep busy.
func (t x86) onePlusExp2(x value) (above, below value) {
	const (
		sixteenths = 4<<4 | 8 // Keep four bits, round to nearest, and raise no exception.
		rounder    = 0x1.8p48 // Adding this leaves j in the low bits.
		ln2        = math.Ln2
	)
	r := t.each(func(i int, dst Op) { VREDUCEPD(U8(sixteenths), x[i], dst) })
	power, low := t.inPlace(VADDPD_BCST, x, rounder), t.register()
	VMOVUPD(t.table.roots, low)
	t.update(VPERMI2PD, power, t.spread(value{low}), t.spread(value{t.table.roots.Offset(t.bytes)}))
	power = t.op(VSCALEFPD, power, t.op(VSUBPD, x, r))
	even := t.op(VMULPD, r, r)
	odd := t.op(VMULPD, t.inPlace(VADDPD_BCST, even, 60/(ln2*ln2)), r)
	t.update(VFMADD213PD_BCST, even, t.number(12/ln2), t.spread(value{t.table.word(math.Float64bits(120 / (ln2 * ln2 * ln2)))}))
	below = t.op(VSUBPD, even, odd)
	return t.update(VFMADD213PD, t.op(VADDPD, even, odd), power, below), below
}

func (t x86) zeros(count int) []value {
	sums := make([]value, count)
	zero := t.number(0)
	for i := range sums {
		sums[i] = t.copy(zero)
	}
	return sums
}

// outer adds x times consecutive numbers at m to the sums. Separate broadcasts
// would take turns from the sigmoid's additions.
func (t x86) outer(sums []value, x value, m Mem) {
	for i, sum := range sums {
		t.update(VFMADD231PD_BCST, sum, x, t.spread(value{m.Offset(8 * i)}))
	}
}

// inBytes loads an argument that counts float64s.
func inBytes(name string) reg.Register {
	r := Load(Param(name), GP64())
	SHLQ(U8(3), r)
	return r
}

// bounds returns the addresses at which a slice starts and ends.
func bounds(name string) (start, end reg.Register) {
	start, end = base(name), length(name)
	LEAQ(Mem{Base: start, Index: end, Scale: 8}, end)
	return start, end
}

// repeat steps a pointer, and jumps to the label until it reaches its end.
func repeat(label string, pointer reg.Register, step Op, end reg.Register) {
	ADDQ(step, pointer)
	CMPQ(pointer, end)
	JB(LabelRef(label))
}

func (t x86) rowBytes(rows int) U32 { return U32(rows * t.group * t.bytes) }

func (t x86) exponents() {
	t.function("exponents", "(dst, panels, z []float64, width int)")
	dst, dstEnd := bounds("dst")
	z, zEnd := bounds("z")
	panels, width, row := base("panels"), inBytes("width"), GP64()
	Label("panel")
	sums := t.zeros(panelRows)
	MOVQ(z, row)
	Label("column")
	t.outer(sums, t.load(Mem{Base: row}), Mem{Base: panels})
	ADDQ(U8(8*panelRows), panels)
	repeat("column", row, width, zEnd)
	for i, sum := range sums {
		t.store(sum, Mem{Base: dst, Disp: int(t.rowBytes(i))})
	}
	repeat("panel", dst, t.rowBytes(panelRows), dstEnd)
	VZEROUPPER()
	RET()
}

func (t x86) losses() {
	t.function("losses", "(sum, product, exponents []float64)")
	x, end := bounds("exponents")
	sum, product, zero := t.copy(t.number(0)), t.copy(t.number(1)), t.number(0)
	Label("sample")
	exponent := t.load(Mem{Base: x})
	above, below := t.onePlusExp2(t.op(VORPD, exponent, t.bits(signBit)))
	t.update(VSUBPD, sum, sum, t.op(VMINPD, zero, exponent))
	t.update(VMULPD, product, product, t.op(VDIVPD, above, below))
	repeat("sample", x, t.rowBytes(1), end)
	t.store(sum, Mem{Base: base("sum")})
	t.store(product, Mem{Base: base("product")})
	VZEROUPPER()
	RET()
}

// firstSlopes emits a loop for each number of columns, so none is padding. The
// loop turns exponents into sigmoids some rows before it needs them, which hides
// the division and the additions behind the products.
func (t x86) firstSlopes() {
	t.function("firstSlopes", "(grad, weights, data []float64, width, stride, columns int, scale float64)")
	weights, end := bounds("weights")
	grad, data, width, stride := base("grad"), base("data"), inBytes("width"), inBytes("stride")
	sigmoid := func(m Mem) {
		above, below := t.onePlusExp2(t.load(m))
		t.store(t.op(VDIVPD, below, above), m)
	}
	for i := range lookAhead {
		sigmoid(Mem{Base: weights, Disp: int(t.rowBytes(i))})
	}
	wanted := Load(Param("columns"), GP64())
	for columns := 1; columns <= passColumns; columns++ {
		loop, next := fmt.Sprint("sample_of_", columns), fmt.Sprint("above_", columns)
		if columns < passColumns {
			CMPQ(wanted, U8(columns))
			JG(LabelRef(next))
		}
		sums := t.zeros(columns)
		Label(loop)
		sigmoid(Mem{Base: weights, Disp: int(t.rowBytes(lookAhead))})
		t.outer(sums, t.load(Mem{Base: weights}), Mem{Base: data})
		ADDQ(stride, data)
		repeat(loop, weights, t.rowBytes(1), end)
		scale := t.argument("scale")
		for _, sum := range sums {
			t.store(t.update(VFMADD213PD, sum, scale, t.memory(Mem{Base: grad})), Mem{Base: grad})
			ADDQ(width, grad)
		}
		VZEROUPPER()
		RET()
		if columns < passColumns {
			Label(next)
		}
	}
}

// laterSlopes takes two samples at a time, with the weights u and v.
func (t x86) laterSlopes() {
	t.function("laterSlopes", "(grad, weights, pass []float64, width int)")
	weights, end := bounds("weights")
	grad, pass, width := base("grad"), base("pass"), inBytes("width")
	entry := func(i int) value { return t.spread(value{Mem{Base: pass, Disp: 8 * i}}) }
	sums, cross := t.zeros(passColumns), t.zeros(1)[0]
	Label("pair")
	u, v := t.load(Mem{Base: weights}), t.load(Mem{Base: weights, Disp: int(t.rowBytes(1))})
	t.update(VFMADD231PD, cross, u, v)
	// The two kinds of column alternate, to keep both kinds of pipe busy.
	plainUpTo := func(i int) int { return pairedColumns + i*(passColumns-pairedColumns)/pairedColumns }
	for i := range pairedColumns {
		t.update(VFMADD231PD, sums[i], t.op(VADDPD_BCST, u, entry(2*i+1)), t.op(VADDPD_BCST, v, entry(2*i)))
		for k := plainUpTo(i); k < plainUpTo(i+1); k++ {
			t.update(VFMADD231PD_BCST, sums[k], u, entry(2*k))
			t.update(VFMADD231PD_BCST, sums[k], v, entry(2*k+1))
		}
	}
	ADDQ(U32(16*passColumns), pass)
	repeat("pair", weights, t.rowBytes(2), end)
	for i, sum := range sums {
		if i < pairedColumns {
			sum = t.op(VSUBPD_BCST, t.op(VSUBPD, sum, cross), entry(2*i))
		}
		t.store(t.update(VFMADD231PD_BCST, t.load(Mem{Base: grad}), sum, entry(2*i+1)), Mem{Base: grad})
		ADDQ(width, grad)
	}
	VZEROUPPER()
	RET()
}
