// Package batch evaluates an objective at many points at once.
package batch

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

// MaxWidth is the most lanes in a batch.
const MaxWidth = 128

// An Evaluator sets the gradients and the gaps h of the first count columns of
// z. Either output may be nil, and the gradients are laid out like z. Outside
// the domain, and for a column that starts with NaN, the outputs are not
// finite. The width of z is its stride, and a multiple of kernel.Unit; outputs
// past count may be overwritten. An Evaluator serves one goroutine.
type Evaluator func(z blas64.General, count int, grad, h []float64)

// Afford refuses an objective whose copies for [Compile] would not fit in memory.
func Afford(o objective.Objective) error {
	l, ok := o.(*objective.Logistic)
	if !ok {
		return nil
	}
	const copies = 3.1 // With signs, and laid out for each of the two products, with a little padding.
	x, _ := l.Data()
	samples, n := x.Dims()
	return memory.Budget(0).Afford(copies*float64(samples)*float64(n), "runs on the logistic data")
}

// Compile prepares an objective, and returns a function that makes evaluators.
func Compile(o objective.Objective) func(*kernel.Engine) Evaluator {
	switch o := o.(type) {
	case *objective.Quadratic:
		hessian := mat.DenseCopyOf(o.Hessian(nil)).RawMatrix()
		return func(engine *kernel.Engine) Evaluator { return quadratic(hessian, engine) }
	case *objective.Logistic:
		return logistic(o)
	case *objective.LQR:
		return policy(o)
	}
	return func(*kernel.Engine) Evaluator { return oneByOne(o.Dim(), o.Gap) }
}

// Rows views data as rows of the given width.
func Rows(data []float64, width int) blas64.General {
	return blas64.General{Rows: len(data) / width, Cols: width, Stride: width, Data: data}
}

// Column copies column j of rows of the given width to dst.
func Column(dst, rows []float64, width, j int) {
	for i := range dst {
		dst[i] = rows[i*width+j]
	}
}

// SetColumn is the reverse of [Column].
func SetColumn(rows []float64, width, j int, src []float64) {
	for i, x := range src {
		rows[i*width+j] = x
	}
}

// A pointwise is [objective.Objective.Gap].
type pointwise func(z, grad []float64) float64

func oneByOne(n int, gap pointwise) Evaluator {
	lane := oneLane(n, gap)
	return func(z blas64.General, count int, grad, h []float64) {
		for j := range count {
			if value := lane(z, j, grad); h != nil {
				h[j] = value
			}
		}
	}
}

// oneLane returns a function that gives the gap of column j, and sets its gradient.
func oneLane(n int, gap pointwise) func(z blas64.General, j int, grad []float64) float64 {
	point, slope := make([]float64, n), make([]float64, n)
	return func(z blas64.General, j int, grad []float64) float64 {
		wanted, h := slope, math.NaN()
		if grad == nil {
			wanted = nil
		}
		if Column(point, z.Data, z.Stride, j); !math.IsNaN(point[0]) {
			h = gap(point, wanted)
		}
		for i, g := range wanted {
			grad[i*z.Stride+j] = g + (h - h) // NaN unless the gap is finite.
		}
		return h
	}
}
