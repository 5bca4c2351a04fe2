package nativesdp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

// A denseCone is a semidefinite block whose matrices are all stored in full.
type denseCone struct {
	block
	constant []sdp.Entry

	s, ds, r []float64
	factorS  []float64 // A small block has it in inverse.
	savedS   []float64

	substitution bool // Apply S⁻¹ by its factor, not by a product.
}

func (c *denseCone) start(s, y []float64) {
	setDiagonal(c.s, s)
	clear(c.ds)
	c.startY(y)
}

func (c *denseCone) residual(w *worker, x []float64) float64 {
	kernel.Scale(-1, c.s, c.r)
	c.addTerms(w, 1, x, c.r)
	for _, e := range c.constant {
		c.r[e.Row*c.n+e.Col] -= e.Value
		c.r[e.Col*c.n+e.Row] = c.r[e.Row*c.n+e.Col]
	}
	return kernel.Dot(c.r, c.r)
}

func (c *denseCone) advance(w *worker, step steps, out []float64) (product, dual float64) {
	kernel.Axpy(step.s, c.ds, c.s)
	copy(c.factorS, c.s)
	if !c.advanceY(w, step.y) || !w.Cholesky(square(c.n, c.factorS)) {
		return math.NaN(), 0
	}
	c.traces(w, c.y, c.own(out))
	return kernel.Dot(c.s, c.y), inner(c.constant, c.n, c.y)
}

// inner returns the trace of the entries times the symmetric a.
func inner(entries []sdp.Entry, n int, a []float64) float64 {
	var sum float64
	for _, e := range entries {
		v := e.Value * a[e.Row*n+e.Col]
		if e.Row != e.Col {
			v *= 2
		}
		sum += v
	}
	return sum
}

// times sets dst = S⁻¹ab + beta·dst. With again, a is the same as in the last
// call. The matrix a may be dst.
func (c *denseCone) times(w *worker, dst, a, b []float64, beta float64, again bool) {
	n := c.n
	t := square(n, w.scratch[c.traceScratch():][:n*n])
	if c.substitution {
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, square(n, a), square(n, b), 0, t)
		substitute(w, square(n, c.factorS), t)
		kernel.Axpby(1, t.Data, beta, dst)
		return
	}
	if !again {
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, square(n, c.inverse), square(n, a), 0, t)
	}
	w.Gemm(blas.NoTrans, blas.NoTrans, 1, t, square(n, b), beta, square(n, dst))
}

func (c *denseCone) invert(w *worker, out []float64) {
	if c.factorY != nil {
		copy(c.inverse, c.factorS)
	}
	w.CholeskyInverse(square(c.n, c.inverse))
	c.traces(w, c.inverse, c.own(out))
	c.prepareSchur(w)
}

func (c *denseCone) residualTerm(w *worker, out []float64) {
	c.times(w, c.second, c.r, c.y, 0, false)
	c.traces(w, c.second, c.own(out))
}

// slackStep sets dS = Σ dxᵢFᵢ + θR₀.
func (c *denseCone) slackStep(w *worker, dx []float64, theta float64) {
	setScaled(c.ds, theta, c.r)
	c.addTerms(w, 1, dx, c.ds)
}

func (c *denseCone) predict(w *worker, dx []float64, theta float64, out []float64) (dSY, dSdY float64) {
	c.slackStep(w, dx, theta)
	c.times(w, c.second, c.ds, c.y, 0, false)
	c.dualStep(w, 0)
	c.times(w, c.second, c.ds, c.dy, 0, true) // Q stays there for the corrector.
	c.traces(w, c.second, c.own(out))
	return kernel.Dot(c.ds, c.y), kernel.Dot(c.ds, c.dy)
}

func (c *denseCone) correct(w *worker, dx []float64, theta, mu float64, out []float64) {
	c.slackStep(w, dx, theta)
	c.times(w, c.second, c.ds, c.y, 1, false)
	c.dualStep(w, mu)
	c.traces(w, c.dy, c.own(out))
}

func (c *denseCone) multiply(w *worker, v, out []float64) {
	clear(c.second)
	c.addTerms(w, 1, v, c.second)
	c.times(w, c.second, c.second, c.y, 0, false)
	c.traces(w, c.second, c.own(out))
}

func (c *denseCone) amend(w *worker, v []float64, weight float64) {
	c.addTerms(w, weight, v, c.ds)
	c.amendY(w, weight)
}

func (c *denseCone) maxStep(w *worker, limit steps, precision float64) steps {
	if c.factorY == nil {
		return steps{bisectStep(w, c.n, c.s, c.ds, limit.s, precision), bisectStep(w, c.n, c.y, c.dy, limit.y, precision)}
	}
	return bothSteps(w,
		func(w *worker) float64 { return denseStep(w, c.n, c.factorS, c.ds, limit.s, precision) },
		func(w *worker) float64 { return denseStep(w, c.n, c.factorY, c.dy, limit.y, precision) })
}

func (c *denseCone) save(last steps) {
	stepBack(c.savedS, c.s, c.ds, last.s)
	stepBack(c.savedY, c.y, c.dy, last.y)
}

func (c *denseCone) matrices(saved bool) (s, y mat.Symmetric) {
	if saved {
		return mat.NewSymDense(c.n, c.savedS), mat.NewSymDense(c.n, c.savedY)
	}
	return mat.NewSymDense(c.n, c.s), mat.NewSymDense(c.n, c.y)
}
