package rows

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dense"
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

// coordinates take a θ to the modes.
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
	y, c := make([]float64, len(m.h)), m.coordinates
	switch {
	case len(theta) != m.cols:
		return nil, fault.Input("the start has %d values; it needs one for each of the data's %d columns", len(theta), m.cols)
	case slices.Min(theta) == slices.Max(theta):
		kernel.Scale(theta[0], c.ones, y)
	case c.right.Rows == 0:
		return nil, fault.Input("the %d × %d data has more columns than rows and over %d values, so the start must have one value in every coordinate; "+
			"for another start, project the data and the start on the span of the rows", m.u.Rows, m.cols, maxKeptAxes)
	default:
		for j, column := range c.used {
			kernel.Axpy(theta[column], dense.Row(c.right, j), y)
		}
	}
	for i, h := range m.h {
		y[i] *= math.Sqrt(h.Hi)
	}
	return y, nil
}

// Factors returns those of the minibatch noise gain·𝒩(W) + own·W. Both are 0 for a full batch.
func (m *Model) Factors(c model.Case) (gain, own float64) {
	num, den, centred := c.Sampling.Variance(c.Batch, m.Population())
	if centred {
		own = -num / den
	}
	return float64(m.samples) * num / den, own
}

// Noise is the map from a packed W to the covariance of the minibatch noise. With labels, W has
// further rows, as if the misfit's columns were modes. Goroutines may share one.
type Noise struct {
	u       blas64.General
	outputs int
	moment  func() blas64.General
}

// Noise returns the noise for the given labels, which may be nil.
func (m *Model) Noise(f *Fit) *Noise {
	n := &Noise{u: m.withMisfit(f), outputs: m.outputs, moment: m.moment}
	if f != nil {
		n.moment = sync.OnceValue(func() blas64.General { return fourthMoment(kernel.New(1), n.u, n.outputs) })
	}
	return n
}

// Map returns the map for the factors of [Model.Factors]. It serves one goroutine. About so many
// other maps will be asked of n, and share the cost of setting it up.
func (n *Noise) Map(e *kernel.Engine, gain, own float64, others int) func(q, w []float64) {
	d, order := n.u.Cols, packedLen(n.u.Cols)
	phi := &bySample{e: e, u: n.u, outputs: n.outputs}
	t, calls := make([]float64, phi.size()), 0
	// 𝒩 as a matrix is cheaper for many samples, but costs about order/8 products to form.
	const maxMatrixOrder = 4000
	matrixPays := order <= maxMatrixOrder && order*order < n.u.Rows*(d*d+400)
	return func(q, w []float64) {
		if calls++; matrixPays && calls*(1+others) > order/8 {
			e.Symv(gain, n.moment(), w, 0, q)
		} else {
			phi.gather(t, w)
			kernel.Scale(gain, t, t)
			phi.spread(q, t)
		}
		if own != 0 {
			kernel.Axpy(own, w, q)
		}
	}
}

// SteadyNoise is [Model.Steady] under label noise of variance 1.
func (m *Model) SteadyNoise(ctx context.Context, e *kernel.Engine, c model.Case) (variances []float64, risk float64, err error) {
	source := packedIdentity(len(m.h))
	kernel.Scale(1/float64(c.Batch), source, source)
	return m.Steady(ctx, e, c, source)
}

// Steady returns the variance of each mode's noise in the steady state of a stable
// case, and the risk that it leaves. Source is the packed noise that remains at rest.
func (m *Model) Steady(ctx context.Context, e *kernel.Engine, c model.Case, source []float64) (variances []float64, risk float64, err error) {
	r, stable := newLoop(c.Optimizer, m.h).response(0, 1)
	if !stable {
		return nil, math.Inf(1), errNotFeasible
	}
	// The outputs have the covariance S = K∘(gain·𝒩(S) + own·S + source), and the risk is half its trace.
	noise, k := m.noise(c), make([]float64, packedLen(len(m.h)))
	noise.gains(e, r, k, 1, false)
	q, err := amplify(ctx, m.factor(e), noise.gain, k, source, exactResidual)
	if err != nil {
		return nil, math.Inf(1), err
	}
	for i := range m.h {
		at := pairIndex(i, i)
		square := k[at] * (q[at] + source[at])
		variances, risk = append(variances, q[at]+source[at]+noise.own*square), risk+square/2
	}
	return variances, risk, nil
}
