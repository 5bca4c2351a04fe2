package nativesdp

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/pkg/sdp"
)

// A denseCone is a semidefinite block whose matrices are all stored in full.
type denseCone struct {
	terms
	constant []sdp.Entry

	ds, dy, r      []float64
	s              []float64
	second         []float64 // S⁻¹ dS dY of the predictor, or the last probe.
	factorY        []float64 // The Cholesky factors, for Lanczos steps.
	factorS        []float64 // A small block has it in inverse.
	savedS, savedY []float64
	steps          [2]float64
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
	kernel.Axpy(w.request.stepY, c.dy, c.y)
	copy(c.factorS, c.s)
	ok := w.Cholesky(square(c.n, c.factorS))
	if ok && c.factorY != nil {
		copy(c.factorY, c.y)
		ok = w.Cholesky(square(c.n, c.factorY))
	}
	w.failed = w.failed || !ok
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

// temporary returns a matrix in the worker's scratch space, clear of what the terms use.
func (c *denseCone) temporary(w *worker) []float64 {
	return w.scratch[c.traceScratch():][:c.n*c.n]
}

func (c *denseCone) multiply(w *worker, dst, a, b []float64, beta float64) {
	w.Gemm(blas.NoTrans, blas.NoTrans, 1, square(c.n, a), square(c.n, b), beta, square(c.n, dst))
}

func (c *denseCone) invert(w *worker) {
	if c.factorY != nil {
		copy(c.inverse, c.factorS)
	}
	w.CholeskyInverse(square(c.n, c.inverse))
	c.traces(w, c.inverse, c.output(w, 0))
	if !w.feasible {
		t := c.temporary(w)
		kernel.Scale(w.weight, c.r, c.r)
		c.multiply(w, t, c.inverse, c.r, 0)
		c.multiply(w, c.second, t, c.y, 0)
		c.traces(w, c.second, c.output(w, 1))
	}
	c.prepareSchur(w)
}

// slackStep forms dS and returns S⁻¹ dS.
func (c *denseCone) slackStep(w *worker) []float64 {
	if w.feasible {
		clear(c.ds)
	} else {
		copy(c.ds, c.r)
	}
	c.addTerms(w, 1, c.ds)
	t := c.temporary(w)
	c.multiply(w, t, c.inverse, c.ds, 0)
	return t
}

func (c *denseCone) predict(w *worker) {
	t := c.slackStep(w)
	c.multiply(w, c.second, t, c.y, 0)
	dualStep(c.n, c.dy, 0, c.inverse, c.y, c.second)
	c.multiply(w, c.second, t, c.dy, 0)
	w.dSY += kernel.Dot(c.ds, c.y)
	w.dSdY += kernel.Dot(c.ds, c.dy)
	c.traces(w, c.second, c.output(w, 0))
}

func (c *denseCone) correct(w *worker) {
	c.multiply(w, c.second, c.slackStep(w), c.y, 1)
	dualStep(c.n, c.dy, w.mu, c.inverse, c.y, c.second)
	c.traces(w, c.dy, c.output(w, 0))
}

// dualStep sets dy = mu·inverse − y − (t + t')/2.
func dualStep(n int, dy []float64, mu float64, inverse, y, t []float64) {
	for i := range n {
		for j := range i + 1 {
			v := mu*inverse[i*n+j] - y[i*n+j] - 0.5*(t[i*n+j]+t[j*n+i])
			dy[i*n+j], dy[j*n+i] = v, v
		}
	}
}

func (c *denseCone) probe(w *worker) {
	t := c.temporary(w)
	clear(c.second)
	c.addTerms(w, 1, c.second)
	c.multiply(w, t, c.inverse, c.second, 0)
	c.multiply(w, c.second, t, c.y, 0)
	c.traces(w, c.second, c.output(w, 0))
}

func (c *denseCone) amend(w *worker) {
	c.addTerms(w, w.weight, c.ds)
	addSymmetric(c.n, -w.weight, c.second, c.dy)
}

// addSymmetric adds scale·(t + t')/2 to the symmetric a.
func addSymmetric(n int, scale float64, t, a []float64) {
	for i := range n {
		for j := range i + 1 {
			v := a[i*n+j] + 0.5*scale*(t[i*n+j]+t[j*n+i])
			a[i*n+j], a[j*n+i] = v, v
		}
	}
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
