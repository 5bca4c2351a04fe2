package rows

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A frame is a pencil in Nesterov and Todd's coordinates, where the slack S and
// the dual matrix Y are one diagonal matrix Λ = TSTᵀ. Its packed vectors hold the
// blocks one after another.
type frame struct {
	e *kernel.Engine
	p *pencil
	// value is the pencil at the present point.
	value value
	// offsets are where the blocks start in a packed vector, and turns their T.
	offsets []int
	turns   []blas64.General
	// dual is Y in the present coordinates. It is nil at first, which stands for S⁻¹.
	dual []float64
	// lambda and decay pack Λ and D(x), and row a of phi packs ∂S/∂xₐ.
	lambda, decay []float64
	phi           blas64.General
	// The first depth factors were divided out of phi, and with the next they
	// make a Cholesky factor of ΦΦᵀ.
	factors [2]blas64.General
	depth   int
	// scratch holds two runs of coefficients for each thread.
	scratch [][]float64
}

// run is how many coefficients go through one matrix product, so as to stay in cache.
const run = 16

func newFrame(e *kernel.Engine, p *pencil) *frame {
	f := &frame{e: e, p: p, turns: make([]blas64.General, len(p.blocks))}
	n, largest := 0, 0
	for _, b := range p.blocks {
		f.offsets = append(f.offsets, n)
		n, largest = n+packedLen(b.size), max(largest, b.size)
	}
	f.phi, f.lambda, f.decay = dense.New(p.vars, n), make([]float64, n), make([]float64, n)
	for range e.Threads() {
		f.scratch = append(f.scratch, make([]float64, 2*run*largest*largest))
	}
	return f
}

func (f *frame) unpack(packed []float64, block int) blas64.General {
	return unpack(packed[f.offsets[block]:], f.p.blocks[block].size)
}

// congruence is op(t)·a·op(t)ᵀ.
func (f *frame) congruence(op blas.Transpose, t, a blas64.General) blas64.General {
	return dense.Product(f.e, blas.NoTrans, blas.Trans+blas.NoTrans-op, dense.Product(f.e, op, blas.NoTrans, t, a), t)
}

// balance moves the frame to a point. It reports false unless S and Y are positive definite.
func (f *frame) balance(at point) bool {
	f.value = f.p.at(f.e, at.x)
	for i, v := range f.value {
		b := f.p.blocks[i]
		l := b.square(slices.Clone(v.fixed))
		kernel.Axpy(-at.tau, v.decay, l.Data)
		if !f.e.Cholesky(l) {
			return false
		}
		for j := range b.size {
			clear(dense.Row(l, j)[j+1:])
		}
		// With LᵀYL = UΛ²Uᵀ, T is √Λ·UᵀL⁻¹.
		turn, squares := dense.Identity(b.size), make([]float64, b.size)
		if f.dual != nil {
			turn = f.congruence(blas.Trans, dense.Product(f.e, blas.NoTrans, blas.NoTrans, f.turns[i], l), f.unpack(f.dual, i))
		}
		if !f.e.SymEigen(turn, squares, true) || !(squares[0] > 0) {
			return false
		}
		for j, square := range squares {
			f.lambda[f.offsets[i]+pairIndex(j, j)] = math.Sqrt(square)
			kernel.Scale(math.Sqrt(math.Sqrt(square)), dense.Row(turn, j), dense.Row(turn, j))
		}
		f.e.Trsm(blas.Right, blas.Lower, blas.NoTrans, 1, l, turn)
		f.turns[i] = turn
	}
	f.dual, f.decay = slices.Clone(f.lambda), f.scaledDecay(f.value)
	return true
}

// scaledDecay packs T·D·Tᵀ.
func (f *frame) scaledDecay(v value) []float64 {
	out := make([]float64, len(f.lambda))
	for i, b := range f.p.blocks {
		if b.decay.Data != nil {
			pack(out[f.offsets[i]:], f.congruence(blas.NoTrans, f.turns[i], b.square(v[i].decay)))
		}
	}
	return out
}

// pull returns ⟨Y, ∂D/∂xₐ⟩ for each variable, for a packed Y.
func (f *frame) pull(packed []float64) []float64 {
	out := make([]float64, f.p.vars)
	for i, b := range f.p.blocks {
		if b.decay.Data != nil {
			y := f.congruence(blas.Trans, f.turns[i], f.unpack(packed, i))
			for a, j := range b.vars {
				out[j] += kernel.Dot(y.Data, dense.Row(b.decay, a))
			}
		}
	}
	return out
}

// fill sets phi to the pencil's coefficients at τ.
func (f *frame) fill(tau float64) {
	clear(f.phi.Data)
	for i, b := range f.p.blocks {
		n := b.size
		f.e.For((len(b.vars)+run-1)/run, func(e *kernel.Engine, r int) {
			vars := b.vars[r*run : min((r+1)*run, len(b.vars))]
			size, scratch := len(vars)*n*n, f.scratch[e.Worker()]
			stack, half := dense.Of(len(vars)*n, n, scratch[:size]), dense.Of(len(vars)*n, n, scratch[size:2*size])
			copy(stack.Data, b.fixed.Data[r*run*n*n:])
			if b.decay.Data != nil {
				kernel.Axpy(-tau, b.decay.Data[r*run*n*n:][:size], stack.Data)
			}
			e.Gemm(blas.NoTrans, blas.Trans, 1, stack, f.turns[i], 0, half)
			for a, j := range vars {
				e.Gemmt(blas.Lower, blas.NoTrans, blas.NoTrans, 1, f.turns[i], b.square(half.Data[a*n*n:]), 0, b.square(stack.Data))
				pack(dense.Row(f.phi, j)[f.offsets[i]:], b.square(stack.Data))
			}
		})
	}
}

// factor factors ΦΦᵀ at τ. Where forming it loses too many digits, a first
// factor, with a ridge, only preconditions Φ for a second.
func (f *frame) factor(tau float64) bool {
	const ridge, smallPivot = 1e-14, 1e-11
	f.fill(tau)
	for f.depth = range f.factors {
		if f.factors[f.depth].Data == nil {
			f.factors[f.depth] = dense.New(f.p.vars, f.p.vars)
		}
		h := f.factors[f.depth]
		diagonal := make([]float64, h.Rows)
		ok := false
		for r := ridge; !ok && r < 1e-9; r *= 100 {
			f.e.Syrk(blas.Lower, blas.NoTrans, 1, f.phi, 0, h)
			for i := range diagonal {
				diagonal[i] = dense.Row(h, i)[i]
				dense.Row(h, i)[i] *= 1 + r
			}
			ok = f.e.Cholesky(h)
		}
		accurate := ok
		for i, v := range diagonal {
			accurate = accurate && dense.Row(h, i)[i]*dense.Row(h, i)[i] > smallPivot*v
		}
		if accurate || !ok || f.depth == len(f.factors)-1 {
			return ok
		}
		f.e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, h, f.phi)
	}
	return false
}

// local returns Φ·packed + linear in the coordinates where ΦΦᵀ is the identity. Either may be nil.
func (f *frame) local(packed, linear []float64) []float64 {
	y := make([]float64, f.p.vars)
	copy(y, linear)
	for _, l := range f.factors[:f.depth] {
		f.e.Trsv(blas.NoTrans, l, y)
	}
	if packed != nil {
		f.e.Gemv(blas.NoTrans, 1, f.phi, packed, 1, y)
	}
	f.e.Trsv(blas.NoTrans, f.factors[f.depth], y)
	return y
}

// global turns y from those coordinates into a value of x, and returns that with Φᵀx.
func (f *frame) global(y []float64) (x, packed []float64) {
	x, packed = slices.Clone(y), make([]float64, len(f.lambda))
	f.e.Trsv(blas.Trans, f.factors[f.depth], x)
	f.e.Gemv(blas.Trans, 1, f.phi, x, 0, packed)
	for _, l := range slices.Backward(f.factors[:f.depth]) {
		f.e.Trsv(blas.Trans, l, x)
	}
	return x, packed
}

// eigenvalue is entry j of Λ in a block.
func (f *frame) eigenvalue(block, j int) float64 { return f.lambda[f.offsets[block]+pairIndex(j, j)] }

// room returns the largest step, up to limit, that keeps Λ + step·packed semidefinite.
func (f *frame) room(packed []float64, limit float64) float64 {
	for i, b := range f.p.blocks {
		a, shifted := b.square(f.scratch[0]), b.square(f.scratch[0][b.size*b.size:])
		for j := range b.size {
			for l := range j + 1 {
				dense.Row(a, j)[l] = packed[f.offsets[i]+pairIndex(j, l)] / pairWeight(j, l) / math.Sqrt(f.eigenvalue(i, j)*f.eigenvalue(i, l))
			}
		}
		if copy(shifted.Data, a.Data); f.e.Cholesky(dense.Shift(shifted, 1/limit)) { // That is far cheaper than the eigenvalues.
			continue
		}
		values := make([]float64, b.size)
		if !f.e.SymEigen(a, values, false) {
			return 0
		}
		limit = min(limit, 1/math.Abs(values[0]))
	}
	return limit
}

// target solves (ΛV + VΛ)/2 = μI − (AB + BA)/2 for V, all packed.
func (f *frame) target(mu float64, a, b []float64) []float64 {
	v := make([]float64, len(f.lambda))
	for i := range f.p.blocks {
		ab := dense.Product(f.e, blas.NoTrans, blas.NoTrans, f.unpack(a, i), f.unpack(b, i))
		for j := range ab.Rows {
			for l := range j + 1 {
				v[f.offsets[i]+pairIndex(j, l)] = -pairWeight(j, l) * (dense.Row(ab, j)[l] + dense.Row(ab, l)[j]) / (f.eigenvalue(i, j) + f.eigenvalue(i, l))
			}
			v[f.offsets[i]+pairIndex(j, j)] += mu / f.eigenvalue(i, j)
		}
	}
	return v
}
