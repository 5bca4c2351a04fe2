package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Modes returns the eigenvalues in the order of the whitened signals.
func (m *Model) Modes() []float64 {
	values := make([]float64, len(m.h))
	for i, h := range m.h {
		values[i] = h.Hi
	}
	return values
}

// maxKeptAxes is the most entries of right singular vectors that are kept although
// the left ones are smaller. They take 256 MiB.
const maxKeptAxes = 1 << 25

// coordinates take a θ to the modes, for data that is not kept.
type coordinates struct {
	// right has a row of the right singular vectors for each used column. It is empty if too large.
	right blas64.General
	used  []int
	// ones is the image of θ = all ones.
	ones []float64
}

func newCoordinates(e *kernel.Engine, right blas64.General, used []int, limit int) coordinates {
	c := coordinates{used: used, ones: make([]float64, right.Cols)}
	e.Gemv(blas.Trans, 1, right, slices.Repeat([]float64{1}, right.Rows), 0, c.ones)
	if right.Rows*right.Cols <= limit {
		c.right = right
	}
	return c
}

// Whiten returns √h·θ for each mode. θ has a value for each column of the data, and nil means all ones.
func (m *Model) Whiten(theta []float64) ([]float64, error) {
	if theta == nil {
		theta = slices.Repeat([]float64{1}, m.cols)
	}
	e, y, c := kernel.New(1), make([]float64, len(m.h)), m.coordinates
	switch {
	case len(theta) != m.cols:
		return nil, fault.Input("the start has %d values; it needs one for each of the data's %d columns", len(theta), m.cols)
	case m.exact != nil:
		outputs := make([]float64, m.u.Rows)
		for i, line := range m.exact.data {
			outputs[i] = kernel.Dot(line, theta)
		}
		e.Gemv(blas.Trans, 1/math.Sqrt(float64(m.samples)), m.u, outputs, 0, y)
		return y, nil
	case slices.Min(theta) == slices.Max(theta):
		kernel.Scale(theta[0], c.ones, y)
	case c.right.Rows == 0:
		return nil, fault.Input("the %d × %d data has more columns than rows and over %d values, so the start must have one value in every coordinate; "+
			"for another start, project the data and the start on the span of the rows", m.u.Rows, m.cols, maxKeptAxes)
	default:
		for j, column := range c.used {
			kernel.Axpy(theta[column], row(c.right, j), y)
		}
	}
	for i, h := range m.h {
		y[i] *= math.Sqrt(h.Hi)
	}
	return y, nil
}

// Noise returns the map from a packed W to the covariance c·𝒩(W) of the minibatch
// noise, or nil for a full batch. The map serves one goroutine.
func (m *Model) Noise(e *kernel.Engine, batch int) func(q, w []float64) {
	c := m.noise(model.Case{Batch: batch})
	if c == 0 {
		return nil
	}
	d, n := len(m.h), packedLen(len(m.h))
	phi := &bySample{e: e, u: m.u, outputs: m.outputs}
	t, calls := make([]float64, phi.size()), 0
	// 𝒩 as a matrix is cheaper for many samples, but costs about n/8 products to form.
	const maxMatrixOrder = 4000
	matrixPays := n <= maxMatrixOrder && n*n < m.u.Rows*(d*d+400)
	return func(q, w []float64) {
		if calls++; matrixPays && calls > n/8 {
			e.Symv(c, m.moment(), w, 0, q)
			return
		}
		phi.gather(t, w)
		kernel.Scale(c, t, t)
		phi.spread(q, t)
	}
}

// SteadyNoise returns the variance of each mode's noise in the steady state of a
// stable case, under label noise of variance 1, and the risk that it leaves.
func (m *Model) SteadyNoise(ctx context.Context, e *kernel.Engine, c model.Case) (variances []float64, risk float64, err error) {
	r, stable := newLoop(c.Optimizer, m.h).response(0, 1)
	if !stable {
		return nil, math.Inf(1), errNotFeasible
	}
	// The whitened outputs have the covariance K∘(Q + I)/b, and the risk is half its trace.
	d := len(m.h)
	gain := make([]float64, packedLen(d))
	r.gains(e, gain, 1, false)
	q, err := amplify(ctx, m.factor(e), m.noise(c), gain, packedIdentity(d))
	if err != nil {
		return nil, math.Inf(1), err
	}
	variances = make([]float64, d)
	for i := range variances {
		variances[i] = (q[pairIndex(i, i)] + 1) / float64(c.Batch)
		risk += gain[pairIndex(i, i)] * variances[i] / 2
	}
	return variances, risk, nil
}
