package rows

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

// A pencil is the block-diagonal inequality S(x, τ) = F(x) − τD(x) ≻ 0, with F and
// D linear in x. D(x) ⪰ 0 wherever it holds below ceiling, so a larger τ asks more.
type pencil struct {
	vars    int
	blocks  []block
	ceiling float64
}

// A block holds the coefficients of its variables, in increasing order, one square matrix a row.
type block struct {
	size int
	vars []int
	// decay is D's part. It has no data if the block does not depend on τ.
	fixed, decay blas64.General
}

func newBlock(size int, vars []int, decays bool) block {
	b := block{size: size, vars: vars, fixed: dense.New(len(vars), size*size)}
	if decays {
		b.decay = dense.New(len(vars), size*size)
	}
	return b
}

// scalarBlock is a block of order 1, with the given coefficients. It ignores the variable −1.
func scalarBlock(fixed, decay map[int]float64) block {
	vars := slices.Concat(slices.Collect(maps.Keys(fixed)), slices.Collect(maps.Keys(decay)))
	slices.Sort(vars)
	b := newBlock(1, slices.DeleteFunc(vars, func(v int) bool { return v < 0 }), decay != nil)
	for a, v := range b.vars {
		if b.fixed.Data[a] = fixed[v]; decay != nil {
			b.decay.Data[a] = decay[v]
		}
	}
	return b
}

// term and decayTerm are a variable's coefficients in F and in D.
func (b block) term(variable int) blas64.General      { return b.coefficient(b.fixed, variable) }
func (b block) decayTerm(variable int) blas64.General { return b.coefficient(b.decay, variable) }

func (b block) coefficient(in blas64.General, variable int) blas64.General {
	a, _ := slices.BinarySearch(b.vars, variable)
	return b.square(dense.Row(in, a))
}

func (b block) square(data []float64) blas64.General {
	return dense.Of(b.size, b.size, data[:b.size*b.size])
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

// inside reports whether S(x + s·dx, τ) ≻ 0, given the values at x and dx. Scratch has room for any block.
func (p *pencil) inside(e *kernel.Engine, x, dx value, s, tau float64, scratch []float64) bool {
	for i, b := range p.blocks {
		l := b.square(scratch)
		for j := range l.Data {
			l.Data[j] = (x[i].fixed[j] - tau*x[i].decay[j]) + s*(dx[i].fixed[j]-tau*dx[i].decay[j])
		}
		if !e.Cholesky(l) {
			return false
		}
	}
	return tau < p.ceiling
}

// holds reports whether a point satisfies the pencil strictly.
func (p *pencil) holds(e *kernel.Engine, at point) bool {
	v := p.at(e, at.x)
	largest := slices.MaxFunc(p.blocks, func(a, b block) int { return a.size - b.size }).size
	return p.inside(e, v, v, 0, at.tau, make([]float64, largest*largest))
}

// solve has the backend find an x with S(x, τ) ≻ 0. It maximises the margin t in
// S ⪰ t·S₀ under tr(S₀⁻¹S) ≤ order, where S₀ is the slack at a point near the answer.
func (p *pencil) solve(ctx context.Context, e *kernel.Engine, near point, tau float64, o model.Options) ([]float64, error) {
	f := newFrame(e, p)
	if !f.balance(point{near.x, min(near.tau, tau)}) || !f.factor(tau) {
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
					if v := dense.Row(f.phi, a)[offset+pairIndex(i, j)]; v != 0 {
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
		v := -kernel.Dot(f.lambda, dense.Row(f.phi, a)) / float64(p.order())
		trace.Terms = append(trace.Terms, sdp.Term{Var: a, Entries: []sdp.Entry{{Value: v}}})
	}
	problem.Blocks = append(problem.Blocks, trace)

	// Any positive margin makes a proof, so a few digits are enough.
	result, err := o.Backend.Solve(ctx, problem, sdp.Settings{Tol: 1e-2, Threads: o.Threads})
	if err != nil {
		return nil, err
	}
	if len(result.X) != len(problem.C) || !(result.X[margin] > 0) {
		return nil, fmt.Errorf("backend %s found no positive margin (status %v)", o.Backend.Name(), result.Status)
	}
	x, _ := f.global(result.X[:margin])
	return x, nil
}
