package simulate

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A frame is the eigenbasis of the Hessian at the optimum, in which the
// exponential integrator works.
type frame struct {
	axes    blas64.General // One in each row.
	rates   []float64      // η(0) times the eigenvalues, ascending unless slowed.
	start   []float64
	ceiling float64 // The rate to which faster modes were slowed, or 0.
}

// newFrame returns nil if the Hessian is not known.
func (j *job) newFrame() *frame {
	optimum, _ := j.langevin.Objective.Optimum()
	hessian := j.langevin.Objective.Hessian(optimum)
	if hessian == nil {
		return nil
	}
	f := &frame{axes: mat.DenseCopyOf(hessian).RawMatrix(), rates: make([]float64, j.n), start: make([]float64, j.n)}
	eta := j.restingRate()
	if !nonNegative(eta) || !j.engine.SymEigen(f.axes, f.rates, true) {
		return nil
	}
	for i, value := range f.rates {
		f.rates[i] = eta * max(value, 0)
	}
	j.engine.Gemv(blas.NoTrans, 1, f.axes, j.start, 0, f.start)
	return f
}

// restingRate returns η(0).
func (m *model) restingRate() float64 {
	if m.langevin.Rate == nil {
		return 1
	}
	return m.langevin.Rate(0)
}

// rate returns the rate at which row i decays exactly, which is 0 without a frame.
func (f *frame) rate(i int) float64 {
	if f == nil {
		return 0
	}
	return f.rates[i]
}

// restore takes a point back to the user's coordinates.
func (f *frame) restore(x []float64) {
	along := slices.Clone(x)
	clear(x)
	for i, a := range along {
		floats.AddScaled(x, a, f.axes.Data[i*f.axes.Stride:][:len(x)])
	}
}
