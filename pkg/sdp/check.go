package sdp

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/numeric/dense"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Assess recomputes r's objectives and errors from the problem's data and from
// r.X, r.Y and r.Slack, and sets r.Status to Optimal, Inaccurate or Undecided.
// A nil Slack stands for ΣxᵢFᵢ − F₀. It uses the tolerance and threads of s.
// A result of the wrong shape is an error.
func (p *Problem) Assess(r *Result, s Settings) error {
	if r == nil {
		return fault.Input("there is no result to assess")
	}
	if err := p.Validate(); err != nil {
		return err
	}
	if err := cmp.Or(p.checkPoint(r.X), p.checkBlocks("Y", r.Y)); err != nil {
		return err
	}
	if r.Slack != nil {
		if err := p.checkBlocks("Slack", r.Slack); err != nil {
			return err
		}
	}
	w := checker{engine: kernel.New(s.Threads)}
	defer w.engine.Close()

	var dual, product, residual, constant, negativeY, negativeS float64
	traces := make([]float64, len(p.C))
	for k := range p.Blocks {
		b := &p.Blocks[k]
		f, y := w.buffers(b)
		f.add(-1, b.Constant)
		for _, e := range b.Constant {
			constant = max(constant, math.Abs(f.data[f.index(e)]))
		}
		y.load(r.Y[k])
		dual += y.inner(b.Constant)
		for _, t := range b.Terms {
			f.add(r.X[t.Var], t.Entries)
			traces[t.Var] += y.inner(t.Entries)
		}
		if r.Slack != nil {
			y.load(r.Slack[k])
			kernel.Axpy(-1, y.data, f.data)
			residual += f.dot(f)
			f.load(r.Y[k])
			f, y = y, f
		}
		product += f.dot(y)
		negativeS = max(negativeS, w.negativity(f))
		negativeY = max(negativeY, w.negativity(y))
	}

	r.PrimalObjective, r.DualObjective = floats.Dot(p.C, r.X), dual
	cost := 1 + floats.Norm(p.C, math.Inf(1))
	size := 1 + math.Abs(r.PrimalObjective) + math.Abs(dual)
	floats.Sub(traces, p.C)
	r.Errors = Errors{
		DualResidual:    floats.Norm(traces, 2) / cost,
		DualCone:        negativeY / cost,
		PrimalResidual:  math.Sqrt(residual) / (1 + constant),
		PrimalCone:      negativeS / (1 + constant),
		Gap:             (r.PrimalObjective - dual) / size,
		Complementarity: product / size,
	}
	r.Status = r.Errors.status(s.Tolerance())
	return nil
}

func (p *Problem) checkPoint(x []float64) error {
	if len(x) != len(p.C) {
		return fault.Input("X has %d values; the problem has %d variables", len(x), len(p.C))
	}
	return nil
}

func (p *Problem) checkBlocks(name string, blocks []mat.Symmetric) error {
	if len(blocks) != len(p.Blocks) {
		return fault.Input("%s has %d blocks; the problem has %d", name, len(blocks), len(p.Blocks))
	}
	for k, m := range blocks {
		if m == nil || m.SymmetricDim() != p.Blocks[k].Size {
			return fault.Input("block %d of %s must have order %d", k, name, p.Blocks[k].Size)
		}
	}
	return nil
}

// A checker holds the scratch space for one block at a time.
type checker struct {
	engine *kernel.Engine
	space  []float64
}

// buffers returns two matrices shaped like b, the first of them zero.
func (w *checker) buffers(b *Block) (first, second triangle) {
	first = triangle{n: b.Size, stride: b.Size}
	size := b.Size * b.Size
	if b.Diagonal {
		first.stride, size = 0, b.Size
	}
	if len(w.space) < 2*size {
		w.space = make([]float64, 2*size)
	} else {
		clear(w.space[:2*size])
	}
	second = first
	first.data, second.data = w.space[:size], w.space[size:2*size]
	return first, second
}

// negativity returns max(0, −λmin(a)), or NaN if a is not finite. It overwrites a.
func (w *checker) negativity(a triangle) float64 {
	if a.stride == 0 {
		if floats.HasNaN(a.data) {
			return math.NaN()
		}
		return max(0, -floats.Min(a.data))
	}
	// Cholesky works in the lower triangle, so the upper one and the saved
	// diagonal still hold the matrix if it fails.
	g, diagonal := dense.Of(a.n, a.n, a.data), make([]float64, a.n)
	for i := range diagonal {
		diagonal[i] = a.data[i*a.n+i]
	}
	w.engine.Mirror(blas.Upper, g)
	if w.engine.Cholesky(g) {
		return 0
	}
	for i, d := range diagonal {
		a.data[i*a.n+i] = d
	}
	w.engine.Mirror(blas.Upper, g)
	if !w.engine.SymEigen(g, diagonal, false) {
		return math.NaN()
	}
	return max(0, -diagonal[0])
}
