package rows

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/internal/search"
)

// Modes returns the eigenvalues in the order of the whitened signals.
func (m *Model) Modes() []float64 {
	values := make([]float64, len(m.h))
	for i, h := range m.h {
		values[i] = h.Hi
	}
	return values
}

// Whiten returns the y of a θ from its outputs Xθ, which has a value for each row of the data.
func (m *Model) Whiten(e *kernel.Engine, outputs []float64) []float64 {
	y := make([]float64, len(m.h))
	e.Gemv(blas.Trans, 1/math.Sqrt(float64(m.samples)), m.u, outputs, 0, y)
	return y
}

// Size returns the shape of the data.
func (m *Model) Size() (rows, cols int) { return m.u.Rows, m.cols }

// Noise returns the map from a packed W to the covariance c·𝒩(W) of the minibatch
// noise, or nil for a full batch. The map serves one goroutine.
func (m *Model) Noise(e *kernel.Engine, batch int) func(q, w []float64) {
	c := m.noise(search.Case{Batch: batch})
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
// stable case, under label noise of variance 1.
func (m *Model) SteadyNoise(ctx context.Context, e *kernel.Engine, c search.Case) ([]float64, error) {
	r, stable := newLoop(c.Optimizer, m.h).response(0, 1)
	if !stable {
		return nil, errNotFeasible
	}
	d := len(m.h)
	gain := make([]float64, packedLen(d))
	r.gains(e, gain, 1, false)
	q, err := amplify(ctx, m.factor(e), m.noise(c), gain, packedIdentity(d))
	if err != nil {
		return nil, err
	}
	variances := make([]float64, d)
	for i := range variances {
		variances[i] = (q[pairIndex(i, i)] + 1) / float64(c.Batch)
	}
	return variances, nil
}
