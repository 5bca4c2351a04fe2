package batch

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

const (
	// chunk samples are taken through both products while their margins are in cache.
	chunk = 48
	// Below this gap, J − J* has lost more digits than the quadratic model has.
	tinyGap = 1e-11
)

// logistic evaluates J = mean softplus(Sz) and ∇J = Sᵀ sigmoid(Sz)/N, where row i
// of S is (1 − 2yᵢ)xᵢ.
func logistic(o *objective.Logistic) func(*kernel.Engine) Evaluator {
	x, y := o.Data()
	samples, n := x.Dims()
	signed := mat.NewDense(samples, n, nil)
	for i, label := range y {
		kernel.Scale(1-2*label, x.RawRowView(i), signed.RawRowView(i))
	}
	optimum, minimum := o.Optimum()
	curvature := sync.OnceValue(func() blas64.General { return mat.DenseCopyOf(o.Hessian(optimum)).RawMatrix() })
	fused := kernel.NewLogistic(signed.RawMatrix())

	return func(engine *kernel.Engine) Evaluator {
		losses := fusedLosses(fused)
		if fused == nil {
			losses = productLosses(signed.RawMatrix(), engine)
		}
		offset, nearby := make([]float64, n*MaxWidth), make([]float64, MaxWidth)
		var model Evaluator
		return func(z blas64.General, count int, grad, h []float64) {
			width := z.Cols
			losses(z, count, grad, h)
			if h == nil {
				return
			}
			floats.AddConst(-minimum, h)
			if !slices.ContainsFunc(h[:count], func(gap float64) bool { return gap < tinyGap }) {
				return
			}
			if model == nil {
				model = quadratic(curvature(), engine)
			}
			for i, v := range z.Data {
				offset[i] = v - optimum[i/width]
			}
			model(Rows(offset[:n*width], width), count, nil, nearby[:width])
			for j, gap := range h {
				if gap < tinyGap {
					h[j] = nearby[j]
				}
			}
		}
	}
}

// fusedLosses gives J in place of the gap.
func fusedLosses(l *kernel.Logistic) Evaluator {
	scratch := kernel.Aligned(kernel.LogisticScratch)
	return func(z blas64.General, _ int, grad, loss []float64) { l.Evaluate(z.Data, grad, loss, scratch) }
}

// productLosses does the same on any processor, with two matrix products.
func productLosses(signed blas64.General, engine *kernel.Engine) Evaluator {
	buffer, losses := kernel.Aligned(chunk*MaxWidth), kernel.Aligned(chunk*MaxWidth)
	ones, share := slices.Repeat([]float64{1}, chunk), 1/float64(signed.Rows)
	return func(z blas64.General, _ int, grad, loss []float64) {
		width, keep := z.Cols, 0.0
		for first := 0; first < signed.Rows; first += chunk {
			rows := min(chunk, signed.Rows-first)
			s, margins := kernel.View(signed, first, 0, rows, signed.Cols), Rows(buffer[:rows*width], width)
			engine.Gemm(blas.NoTrans, blas.NoTrans, math.Log2E, s, z, 0, margins)
			if loss != nil {
				kernel.Softplus(losses, margins.Data)
				engine.Gemv(blas.Trans, share, Rows(losses[:rows*width], width), ones, keep, loss)
			}
			if grad != nil {
				kernel.Sigmoid(margins.Data)
				engine.Gemm(blas.Trans, blas.NoTrans, share, s, margins, keep, Rows(grad, width))
			}
			keep = 1
		}
	}
}

// quadratic evaluates zᵀHz/2.
func quadratic(hessian blas64.General, engine *kernel.Engine) Evaluator {
	buffer, row := kernel.Aligned(hessian.Rows*MaxWidth), kernel.Aligned(MaxWidth)
	return func(z blas64.General, _ int, grad, h []float64) {
		width := z.Cols
		if grad == nil {
			grad = buffer[:len(z.Data)]
		}
		engine.Gemm(blas.NoTrans, blas.NoTrans, 1, hessian, z, 0, Rows(grad, width))
		if h == nil {
			return
		}
		clear(h)
		for i := range z.Rows {
			kernel.Mul(z.Data[i*width:][:width], grad[i*width:], row)
			kernel.Axpy(0.5, row[:width], h)
		}
	}
}
