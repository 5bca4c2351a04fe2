package nativesdp

import (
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
}

func (c *denseCone) start(s, y float64, d []float64) {
	for i, scale := range d {
		c.s[i*c.n+i], c.y[i*c.n+i] = s/(scale*scale), y*scale*scale
	}
}

func (c *denseCone) resync(w *worker) {
	kernel.Scale(-1, c.s, c.r)
	c.addTerms(w, 1, c.r)
	for _, e := range c.constant {
		c.r[e.Row*c.n+e.Col] -= e.Value
		c.r[e.Col*c.n+e.Row] = c.r[e.Row*c.n+e.Col]
	}
	w.residual += kernel.Dot(c.r, c.r)
}

func (c *denseCone) advance(w *worker) {
	kernel.Axpy(w.request.stepS, c.ds, c.s)
	copy(c.factorS, c.s)
	if ok := c.advanceY(w); !ok || !w.Cholesky(square(c.n, c.factorS)) {
		w.failed = true
	}
	w.product += kernel.Dot(c.s, c.y)
	w.dual += inner(c.constant, c.n, c.y)
	c.traces(w, c.y, c.output(w, 0))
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
	if w.careful && c.factorY != nil {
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

func (c *denseCone) invert(w *worker) {
	if c.factorY != nil {
		copy(c.inverse, c.factorS)
	}
	w.CholeskyInverse(square(c.n, c.inverse))
	c.traces(w, c.inverse, c.output(w, 0))
	if !w.feasible {
		kernel.Scale(w.weight, c.r, c.r)
		c.times(w, c.second, c.r, c.y, 0, false)
		c.traces(w, c.second, c.output(w, 1))
	}
	c.prepareSchur(w)
}

func (c *denseCone) slackStep(w *worker) {
	if w.feasible {
		clear(c.ds)
	} else {
		copy(c.ds, c.r)
	}
	c.addTerms(w, 1, c.ds)
}

func (c *denseCone) predict(w *worker) {
	c.slackStep(w)
	c.times(w, c.second, c.ds, c.y, 0, false)
	c.dualStep(w, 0)
	c.times(w, c.second, c.ds, c.dy, 0, true)
	w.dSY += kernel.Dot(c.ds, c.y)
	w.dSdY += kernel.Dot(c.ds, c.dy)
	c.traces(w, c.second, c.output(w, 0))
}

func (c *denseCone) correct(w *worker) {
	c.slackStep(w)
	c.times(w, c.second, c.ds, c.y, 1, false)
	c.dualStep(w, w.mu)
	c.traces(w, c.dy, c.output(w, 0))
}

func (c *denseCone) probe(w *worker) {
	clear(c.second)
	c.addTerms(w, 1, c.second)
	c.times(w, c.second, c.second, c.y, 0, false)
	c.traces(w, c.second, c.output(w, 0))
}

func (c *denseCone) amend(w *worker) {
	c.addTerms(w, w.weight, c.ds)
	c.amendY(w)
}

func (c *denseCone) reach(w *worker) {
	if c.factorY == nil {
		w.tally.stepS = bisectStep(w, c.n, c.s, c.ds, w.tally.stepS)
		w.tally.stepY = bisectStep(w, c.n, c.y, c.dy, w.tally.stepY)
		return
	}
	c.steps = [2]float64{w.tally.stepS, w.tally.stepY}
	w.share(2, c)
	w.tally.stepS, w.tally.stepY = c.steps[0], c.steps[1]
}

// do finds the step length of S (side 0) or Y (side 1).
func (c *denseCone) do(w *worker, side int) {
	if side == 0 {
		c.steps[0] = denseStep(w, c.n, c.factorS, c.ds, c.steps[0])
	} else {
		c.steps[1] = denseStep(w, c.n, c.factorY, c.dy, c.steps[1])
	}
}

func (c *denseCone) save(w *worker) {
	stepBack(c.savedS, c.s, c.ds, w.request.stepS)
	stepBack(c.savedY, c.y, c.dy, w.request.stepY)
}

func (c *denseCone) matrices(saved bool) (s, y mat.Symmetric) {
	if saved {
		return mat.NewSymDense(c.n, c.savedS), mat.NewSymDense(c.n, c.savedY)
	}
	return mat.NewSymDense(c.n, c.s), mat.NewSymDense(c.n, c.y)
}
