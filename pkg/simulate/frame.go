package simulate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/pkg/objective"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A frame is the eigenbasis of the Hessian at the optimum, in which the
// exponential and harmonic integrators work.
type frame struct {
	axes    blas64.General // One in each row.
	rates   []float64      // η(0) times the eigenvalues, ascending unless slowed.
	start   []float64
	damping float64 // c at the optimum.
	ceiling float64 // The rate to which faster modes were slowed, or 0.
}

// newFrame returns nil if the Hessian is not known.
func (j *job) newFrame() *frame {
	optimum, _ := j.langevin.Objective.Optimum()
	return j.frameOf(j.langevin.Objective.Hessian(optimum))
}

// typicalFrame returns the frame of the mean Hessian where a rough run's paths end,
// or else the plan's own. Noise flattens a logistic loss in all directions at once, so
// stiff modes are far nearer to that mean than to the Hessian at the optimum.
func (j *job) typicalFrame(ctx context.Context, p plan) *frame {
	_, logistic := j.langevin.Objective.(*objective.Logistic)
	if !logistic || !j.reversible() || p.frame.rate(j.n-1)*j.Time < float64(j.checkpoints()) {
		return p.frame
	}
	p.steps, p.tolerance = j.checkpoints(), math.Inf(1)
	c, err := j.trial(ctx, p, probePaths)
	if err != nil || c.advanceTo(p.steps) != nil || floats.HasNaN(c.h) {
		return p.frame
	}
	mean, z := mat.NewSymDense(j.n, nil), make([]float64, j.n)
	for path := range probePaths {
		c.state(z, path)
		mean.AddSym(mean, j.langevin.Objective.Hessian(z))
	}
	mean.ScaleSym(1.0/probePaths, mean)
	return cmp.Or(j.frameOf(mean), p.frame)
}

func (j *job) frameOf(hessian *mat.SymDense) *frame {
	if hessian == nil {
		return nil
	}
	f := &frame{axes: mat.DenseCopyOf(hessian).RawMatrix(), rates: make([]float64, j.n), start: make([]float64, len(j.start))}
	eta, damping := j.resting()
	if f.damping = damping; !nonNegative(eta) || !nonNegative(damping) || !j.engine.SymEigen(f.axes, f.rates, true) {
		return nil
	}
	for i, value := range f.rates {
		f.rates[i] = eta * max(value, 0)
	}
	for i := 0; i < len(j.start); i += j.n {
		j.engine.Gemv(blas.NoTrans, 1, f.axes, j.start[i:i+j.n], 0, f.start[i:i+j.n])
	}
	return f
}

// resting returns η and c at the optimum.
func (m *model) resting() (eta, damping float64) {
	l := m.langevin
	switch optimum, _ := l.Objective.Optimum(); {
	case l.Tuning != nil:
		return l.Tuning(optimum, 0)
	case l.HessianTuning != nil:
		return l.HessianTuning(0, objective.HessianNorm(l.Objective, optimum))
	case l.Rate != nil:
		return l.Rate(0), l.Damping
	}
	return 1, l.Damping
}

// rate returns the rate at which row i decays exactly, which is 0 without a frame.
func (f *frame) rate(i int) float64 {
	if f == nil {
		return 0
	}
	return f.rates[i]
}

// restore takes a state back to the user's coordinates, which without a frame it has.
func (f *frame) restore(state []float64) {
	if f == nil {
		return
	}
	for x := range slices.Chunk(state, f.axes.Cols) {
		along := slices.Clone(x)
		clear(x)
		for i, a := range along {
			floats.AddScaled(x, a, dense.Row(f.axes, i))
		}
	}
}
