package batch

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

const (
	// maxSquared is the most variables whose Hessians are squared across lanes.
	maxSquared = 48
	// normError is the relative error at which squaring stops. It takes at most
	// log₂(1/normError) rounds.
	normError = 0x1p-27
)

// A Norms sets the spectral norms of the Hessians at the first count columns of
// z, to about six digits, given the gradients there. It skips columns whose
// gradient is NaN, and serves one goroutine.
//
// If the objective [Tracks], the norms have about three digits. The guess is then
// laid out like z, starts as zeros, and is carried along each path.
type Norms func(z blas64.General, count int, grad, guess, norms []float64)

// A hessians writes a row to upper for each entry of a triangle, in the order of [packed].
type hessians func(z blas64.General, count int, grad, upper []float64)

func packed(i, j int) int { return max(i, j)*(max(i, j)+1)/2 + min(i, j) }

// NewNorms returns the Norms of an objective, given one of its evaluators.
func NewNorms(o objective.Objective, evaluate Evaluator, engine *kernel.Engine) Norms {
	n := o.Dim()
	var form hessians
	switch o := o.(type) {
	case *objective.Quadratic:
		norm := objective.HessianNorm(o, make([]float64, n))
		return func(_ blas64.General, count int, _, _, norms []float64) {
			for j := range count {
				norms[j] = norm
			}
		}
	case *objective.Logistic:
		if Tracks(o) {
			return newTracker(o, engine).norms
		}
		form = logisticHessians(o, engine)
	case *objective.LQR:
		form = differences(o, evaluate)
	}
	var squares *squaring
	var upper []float64
	if form != nil && n <= maxSquared {
		squares, upper = newSquaring(n), kernel.Aligned(packed(n, 0)*MaxWidth)
	}
	point := make([]float64, n)
	return func(z blas64.General, count int, grad, _, norms []float64) {
		if squares != nil {
			upper := upper[:packed(n, 0)*z.Cols]
			form(z, count, grad, upper)
			squares.norms(Rows(upper, z.Cols), norms[:count])
		}
		for j, norm := range norms[:count] {
			if (squares == nil || !(norm > 0 && norm <= math.MaxFloat64)) && !math.IsNaN(grad[j]) {
				Column(point, z.Data, z.Cols, j)
				norms[j] = objective.HessianNorm(o, point)
			}
		}
	}
}

// curvatures sets dst to p(1 − p), for each sample of x and each lane of z.
func curvatures(engine *kernel.Engine, x, z blas64.General, dst, scratch []float64) {
	engine.Gemm(blas.NoTrans, blas.NoTrans, math.Log2E, x, z, 0, Rows(dst, z.Cols))
	kernel.Sigmoid(dst)
	kernel.Mul(dst, dst, scratch)
	kernel.Axpy(-1, scratch[:len(dst)], dst)
}

// logisticHessians forms the mean of p(1 − p)xxᵀ as one product for all lanes.
func logisticHessians(o *objective.Logistic, engine *kernel.Engine) hessians {
	x, _ := o.Data()
	samples, n := x.Dims()
	size := packed(min(n, maxSquared), 0)
	buffer, squares, outer := kernel.Aligned(chunk*MaxWidth), kernel.Aligned(chunk*MaxWidth), make([]float64, chunk*size)
	return func(z blas64.General, _ int, _, upper []float64) {
		for first, keep := 0, 0.0; first < samples; first, keep = first+chunk, 1 {
			rows := min(chunk, samples-first)
			p := Rows(buffer[:rows*z.Cols], z.Cols)
			curvatures(engine, kernel.View(x.RawMatrix(), first, 0, rows, n), z, p.Data, squares)
			for i := range rows {
				row := x.RawRowView(first + i)
				for k, v := range row {
					kernel.Scale(v, row[:k+1], outer[i*size+packed(k, 0):][:k+1])
				}
			}
			engine.Gemm(blas.Trans, blas.NoTrans, 1/float64(samples), Rows(outer[:rows*size], size), p, keep, Rows(upper, z.Cols))
		}
	}
}

// differences forms Hessians from forward differences of the gradient. The step
// is a small share of the distance over which each entry doubles the optimal cost.
func differences(o *objective.LQR, evaluate Evaluator) hessians {
	optimum, cost := o.Optimum()
	curvature := o.Hessian(optimum)
	if curvature == nil || !(cost > 0) {
		return nil
	}
	moved, slopes := kernel.Aligned(len(optimum)*MaxWidth), kernel.Aligned(len(optimum)*MaxWidth)
	return func(z blas64.General, count int, grad, upper []float64) {
		width := z.Cols
		moved, slopes := moved[:len(z.Data)], slopes[:len(z.Data)]
		copy(moved, z.Data)
		for k := range optimum {
			step, row := 5e-8*math.Sqrt(cost/curvature.At(k, k)), moved[k*width:][:width]
			for j := range row {
				row[j] += step
			}
			evaluate(Rows(moved, width), count, slopes, nil)
			copy(row, z.Data[k*width:])
			column := upper[packed(k, 0)*width:][:(k+1)*width]
			copy(column, slopes)
			kernel.Axpy(-1, grad[:len(column)], column)
			kernel.Scale(1/step, column, column)
		}
	}
}

// A squaring finds the norms of symmetric matrices with no branch that differs
// between lanes. With t = tr M² and M′ = M²/t, it holds that ‖M‖ = √(t‖M′‖).
// Repeating that drives M towards rank one, and t ≤ ‖M‖ ≤ 1 once tr M is 1.
type squaring struct {
	machine *kernel.Machine
	in, out []kernel.Slot
	trace   kernel.Slot
	traces  [][kernel.Block]float64
}

func newSquaring(n int) *squaring {
	p, s := kernel.NewProgram(), &squaring{}
	for range packed(n, 0) {
		s.in = append(s.in, p.Input())
	}
	m := newGrid(n, n, func(i, j int) kernel.Slot { return s.in[packed(i, j)] })
	diagonal := make([]kernel.Term, n)
	for i := range n {
		diagonal[i] = kernel.Term{p.Sum(terms(m, m, i, i, n)), kernel.One}
	}
	s.trace = p.Sum(diagonal)
	scale := p.Reduce(p.Inverse(s.trace), nil, kernel.MinusOne)
	for i := range n {
		for j := range i + 1 {
			s.out = append(s.out, p.Reduce(kernel.Zero, terms(m, m, i, j, n), scale))
		}
	}
	s.machine = p.NewMachine()
	return s
}

func (s *squaring) norms(upper blas64.General, norms []float64) {
	for first := 0; first < len(norms); first += kernel.Block {
		block := norms[first:min(first+kernel.Block, len(norms))]
		for i, slot := range s.in {
			copy(s.machine.At(slot)[:], upper.Data[i*upper.Stride+first:][:len(block)])
		}
		s.traces = s.traces[:0]
		for allowed, done := normError, false; !done; allowed *= 2 {
			s.machine.Run()
			trace := s.machine.At(s.trace)
			done, s.traces = len(s.traces) > 0, append(s.traces, *trace)
			for _, t := range trace[:len(block)] {
				done = done && !(1-t > allowed)
			}
			for i, slot := range s.in {
				*s.machine.At(slot) = *s.machine.At(s.out[i])
			}
		}
		last := len(s.traces) - 1
		copy(block, s.traces[last][:])
		for k := last - 1; k >= 0; k-- {
			for j := range block {
				block[j] = math.Sqrt(block[j] * s.traces[k][j])
			}
		}
	}
}
