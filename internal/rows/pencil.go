package rows

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/internal/search"
	"github.com/optcert/optcert/pkg/sdp"
)

// A pencil is the block-diagonal inequality S(x, τ) = F(x) − τD(x) ≻ 0, with F and
// D linear in x. D(x) ⪰ 0 wherever it holds below ceiling, so a larger τ asks more.
type pencil struct {
	vars    int
	blocks  []block
	ceiling float64
}

// A block holds the coefficients of its variables, one square matrix a row.
type block struct {
	size int
	vars []int
	// decay is D's part. It has no data if the block does not depend on τ.
	fixed, decay blas64.General
}

func newBlock(size int, vars []int, decays bool) block {
	b := block{size: size, vars: vars, fixed: general(len(vars), size*size)}
	if decays {
		b.decay = general(len(vars), size*size)
	}
	return b
}

func (b block) square(data []float64) blas64.General {
	return blas64.General{Rows: b.size, Cols: b.size, Stride: b.size, Data: data[:b.size*b.size]}
}

// order is the sum of the blocks' orders.
func (p *pencil) order() (n int) {
	for _, b := range p.blocks {
		n += b.size
	}
	return n
}

// A value holds each block of F(x) and D(x).
type value []struct{ fixed, decay []float64 }

func (p *pencil) at(e *kernel.Engine, x []float64) value {
	v := make(value, len(p.blocks))
	for i, b := range p.blocks {
		own := make([]float64, len(b.vars))
		for a, j := range b.vars {
			own[a] = x[j]
		}
		v[i].fixed, v[i].decay = make([]float64, b.size*b.size), make([]float64, b.size*b.size)
		e.Gemv(blas.Trans, 1, b.fixed, own, 0, v[i].fixed)
		if b.decay.Data != nil {
			e.Gemv(blas.Trans, 1, b.decay, own, 0, v[i].decay)
		}
	}
	return v
}

// logDet is log det S(x + s·dx, τ), given the values at x and dx. It is −∞ unless S ≻ 0.
func (p *pencil) logDet(e *kernel.Engine, x, dx value, s, tau float64) (sum float64) {
	if !(tau < p.ceiling) {
		return math.Inf(-1)
	}
	for i, b := range p.blocks {
		l := b.square(make([]float64, b.size*b.size))
		for j := range l.Data {
			l.Data[j] = (x[i].fixed[j] - tau*x[i].decay[j]) + s*(dx[i].fixed[j]-tau*dx[i].decay[j])
		}
		if !e.Cholesky(l) {
			return math.Inf(-1)
		}
		for j := range b.size {
			sum += 2 * math.Log(row(l, j)[j])
		}
	}
	return sum
}

// A frame is the pencil in the coordinates where S is the identity at one point.
type frame struct {
	e *kernel.Engine
	p *pencil
	// Row a of phi packs the blocks of ∂S/∂xₐ. identity and decay pack S and D(x).
	phi             blas64.General
	identity, decay []float64
	// pull holds tr(S⁻¹ ∂D/∂xₐ).
	pull []float64
	// The first depth factors were divided out of phi, and with the next they
	// make a Cholesky factor of the barrier's Hessian.
	factors [2]blas64.General
	depth   int
	scratch []float64
}

func newFrame(e *kernel.Engine, p *pencil) *frame {
	f := &frame{e: e, p: p, pull: make([]float64, p.vars)}
	largest := 0
	for _, b := range p.blocks {
		f.identity = append(f.identity, packedIdentity(b.size)...)
		largest = max(largest, (len(b.vars)+1)*b.size*b.size)
	}
	f.phi, f.decay = general(p.vars, len(f.identity)), make([]float64, len(f.identity))
	f.scratch = make([]float64, largest)
	return f
}

// scale fills the frame with the pencil at τ, scaled by S(x, scaleTau).
// It reports false if that is not positive definite.
func (f *frame) scale(x []float64, scaleTau, tau float64) bool {
	e, offset := f.e, 0
	clear(f.phi.Data)
	clear(f.pull)
	for i, v := range f.p.at(e, x) {
		b := f.p.blocks[i]
		n, count := b.size, len(b.vars)
		l := b.square(v.fixed)
		kernel.Axpy(-scaleTau, v.decay, l.Data)
		if !e.Cholesky(l) {
			return false
		}
		inverse := b.square(append([]float64(nil), l.Data...))
		e.CholeskyInverse(inverse)
		e.TriInverse(l)

		// The coefficients, and D(x) after them, are stacked to go through two products.
		stack := blas64.General{Rows: (count + 1) * n, Cols: n, Stride: n, Data: f.scratch[:(count+1)*n*n]}
		copy(stack.Data[copy(stack.Data, b.fixed.Data):], v.decay)
		if b.decay.Data != nil {
			kernel.Axpy(-tau, b.decay.Data, stack.Data)
			for a, j := range b.vars {
				f.pull[j] += kernel.Dot(inverse.Data, row(b.decay, a))
			}
		}
		e.Trmm(blas.Right, blas.Lower, blas.Trans, 1, l, stack)
		for a := range count + 1 {
			transpose(stack.Data[a*n*n:], n)
		}
		e.Trmm(blas.Right, blas.Lower, blas.Trans, 1, l, stack)
		for a, j := range b.vars {
			pack(row(f.phi, j)[offset:], b.square(stack.Data[a*n*n:]))
		}
		pack(f.decay[offset:], b.square(stack.Data[count*n*n:]))
		offset += packedLen(n)
	}
	return true
}

func transpose(a []float64, n int) {
	for i := range n {
		for j := range i {
			a[i*n+j], a[j*n+i] = a[j*n+i], a[i*n+j]
		}
	}
}

// factor factors the Hessian ΦΦᵀ. Where forming it loses too many digits, a
// first factor, with a ridge, only preconditions Φ for a second.
func (f *frame) factor() bool {
	const ridge, smallPivot = 1e-14, 1e-11
	for f.depth = range f.factors {
		if f.factors[f.depth].Data == nil {
			f.factors[f.depth] = general(f.p.vars, f.p.vars)
		}
		h := f.factors[f.depth]
		diagonal := make([]float64, h.Rows)
		ok := false
		for r := ridge; !ok && r < 1e-9; r *= 100 {
			f.e.Syrk(blas.Lower, blas.NoTrans, 1, f.phi, 0, h)
			for i := range diagonal {
				diagonal[i] = row(h, i)[i]
				row(h, i)[i] *= 1 + r
			}
			ok = f.e.Cholesky(h)
		}
		accurate := ok
		for i, v := range diagonal {
			accurate = accurate && row(h, i)[i]*row(h, i)[i] > smallPivot*v
		}
		if accurate || !ok || f.depth == len(f.factors)-1 {
			return ok
		}
		f.e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, h, f.phi)
	}
	return false
}

// local returns Φ·packed − linear in the coordinates where the Hessian is the identity.
func (f *frame) local(packed, linear []float64) []float64 {
	y := append([]float64(nil), linear...)
	for _, l := range f.factors[:f.depth] {
		f.e.Trsv(blas.NoTrans, l, y)
	}
	f.e.Gemv(blas.NoTrans, 1, f.phi, packed, -1, y)
	f.e.Trsv(blas.NoTrans, f.factors[f.depth], y)
	return y
}

// global turns y from those coordinates into a value of x.
func (f *frame) global(y []float64) []float64 {
	for i := f.depth; i >= 0; i-- {
		f.e.Trsv(blas.Trans, f.factors[i], y)
	}
	return y
}

// solve has the backend find an x with S(x, τ) ≻ 0. It maximises the margin t in
// S ⪰ t·S₀ under tr(S₀⁻¹S) ≤ order, where S₀ is the slack at a point near the answer.
func (p *pencil) solve(ctx context.Context, e *kernel.Engine, near point, tau float64, o search.Options) ([]float64, error) {
	f := newFrame(e, p)
	if !f.scale(near.x, min(near.tau, tau), tau) || !f.factor() {
		return nil, errNoConverge
	}
	e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, f.factors[f.depth], f.phi)

	margin := p.vars
	problem := &sdp.Problem{C: make([]float64, p.vars+1)}
	problem.C[margin] = -1
	offset := 0
	for _, b := range p.blocks {
		out := sdp.Block{Size: b.size}
		for a := range p.vars {
			entries := make([]sdp.Entry, 0, packedLen(b.size))
			for i := range b.size {
				for j := range i + 1 {
					if v := row(f.phi, a)[offset+pairIndex(i, j)]; v != 0 {
						entries = append(entries, sdp.Entry{Row: j, Col: i, Value: v / pairWeight(i, j)})
					}
				}
			}
			if len(entries) > 0 {
				out.Terms = append(out.Terms, sdp.Term{Var: a, Entries: entries})
			}
		}
		identity := sdp.Term{Var: margin}
		for i := range b.size {
			identity.Entries = append(identity.Entries, sdp.Entry{Row: i, Col: i, Value: -1})
		}
		out.Terms = append(out.Terms, identity)
		problem.Blocks = append(problem.Blocks, out)
		offset += packedLen(b.size)
	}
	trace := sdp.Block{Size: 1, Diagonal: true, Constant: []sdp.Entry{{Value: -1}}}
	for a := range p.vars {
		v := -kernel.Dot(f.identity, row(f.phi, a)) / float64(p.order())
		trace.Terms = append(trace.Terms, sdp.Term{Var: a, Entries: []sdp.Entry{{Value: v}}})
	}
	problem.Blocks = append(problem.Blocks, trace)

	// Any positive margin makes a proof, so a few digits are enough.
	result, err := o.Backend.Solve(ctx, problem, sdp.Settings{Tol: 1e-3, Threads: o.Threads})
	if err != nil {
		return nil, err
	}
	if len(result.X) != len(problem.C) || !(result.X[margin] > 0) {
		return nil, fmt.Errorf("backend %s found no positive margin (status %v)", o.Backend.Name(), result.Status)
	}
	return f.global(append([]float64(nil), result.X[:margin]...)), nil
}
