package nativesdp

import (
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A linearCone is a diagonal block: a set of linear inequalities.
type linearCone struct {
	link
	// Row r has the coefficients coef[first[r]:first[r+1]], of the variables at
	// the same places in vars. Each coefficient has its own slot.
	first    []int32
	coef     []float64
	constant []float64
	lowRank  []int32 // For each row, its place among the Schur matrix's rank-one terms, or -1.

	s, y, ds, dy, r []float64
	second          []float64 // The corrector's second-order term, or the last probe.
	savedS, savedY  []float64
}

func (c *linearCone) cliques(visit func([]int32, int)) {
	for r := range c.s {
		visit(c.vars[c.first[r]:c.first[r+1]], r)
	}
}

// row returns row r times v.
func (c *linearCone) row(r int, v []float64) float64 {
	var sum float64
	for k := c.first[r]; k < c.first[r+1]; k++ {
		sum += c.coef[k] * v[c.vars[k]]
	}
	return sum
}

// trace writes row r's share of A(W), where W holds value in that row.
func (c *linearCone) trace(out []float64, r int, value float64) {
	for k := c.first[r]; k < c.first[r+1]; k++ {
		out[k] = value * c.coef[k]
	}
}

func (c *linearCone) start(s, y float64, d []float64) {
	for r, scale := range d {
		c.s[r], c.y[r] = s/(scale*scale), y*scale*scale
		if loose := -c.constant[r]; loose > c.s[r] {
			c.s[r], c.y[r] = loose, s*y/loose
		}
	}
}

func (c *linearCone) resync(w *worker) {
	for r := range c.s {
		c.r[r] = c.row(r, w.vector) - c.constant[r] - c.s[r]
	}
	w.residual += kernel.Dot(c.r, c.r)
}

func (c *linearCone) advance(w *worker) {
	out := c.output(w, 0)
	for r := range c.s {
		c.s[r] += w.request.stepS * c.ds[r]
		c.y[r] += w.request.stepY * c.dy[r]
		w.failed = w.failed || !(c.s[r] > 0 && c.y[r] > 0)
		w.product += c.s[r] * c.y[r]
		w.dual += c.constant[r] * c.y[r]
		c.trace(out, r, c.y[r])
	}
}

func (c *linearCone) invert(w *worker) {
	for r, s := range c.s {
		c.trace(c.output(w, 0), r, 1/s)
		if !w.feasible {
			c.r[r] *= w.weight
			c.trace(c.output(w, 1), r, c.r[r]*c.y[r]/s)
		}
	}
}

func (c *linearCone) assemble(w *worker, m *schur) {
	for r, s := range c.s {
		lo, hi := c.first[r], c.first[r+1]
		if k := c.lowRank[r]; k >= 0 {
			m.setLowRank(int(k), c.y[r]/s, c.vars[lo:hi], c.coef[lo:hi])
		} else {
			m.addOuter(w.Engine, c.y[r]/s, c.vars[lo:hi], c.coef[lo:hi])
		}
	}
}

func (c *linearCone) slackStep(w *worker, r int) float64 {
	if w.feasible {
		return c.row(r, w.vector)
	}
	return c.row(r, w.vector) + c.r[r]
}

func (c *linearCone) predict(w *worker) {
	out := c.output(w, 0)
	for r, s := range c.s {
		ds := c.slackStep(w, r)
		dy := -c.y[r] - ds*c.y[r]/s
		c.ds[r], c.dy[r], c.second[r] = ds, dy, ds*dy/s
		w.dSY += ds * c.y[r]
		w.dSdY += ds * dy
		c.trace(out, r, c.second[r])
	}
}

func (c *linearCone) correct(w *worker) {
	out := c.output(w, 0)
	for r, s := range c.s {
		c.ds[r] = c.slackStep(w, r)
		c.dy[r] = (w.mu-c.ds[r]*c.y[r])/s - c.y[r] - c.second[r]
		c.trace(out, r, c.dy[r])
	}
}

func (c *linearCone) probe(w *worker) {
	out := c.output(w, 0)
	for r, s := range c.s {
		c.second[r] = c.row(r, w.vector)
		c.trace(out, r, c.second[r]*c.y[r]/s)
	}
}

func (c *linearCone) amend(w *worker) {
	for r, s := range c.s {
		c.ds[r] += w.weight * c.second[r]
		c.dy[r] -= w.weight * (c.second[r] * c.y[r] / s)
	}
}

func (c *linearCone) reach(w *worker) {
	for r := range c.s {
		if c.s[r]+w.tally.stepS*c.ds[r] < 0 {
			w.tally.stepS = -c.s[r] / c.ds[r]
		}
		if c.y[r]+w.tally.stepY*c.dy[r] < 0 {
			w.tally.stepY = -c.y[r] / c.dy[r]
		}
	}
}

func (c *linearCone) save(w *worker) {
	stepBack(c.savedS, c.s, c.ds, w.request.stepS)
	stepBack(c.savedY, c.y, c.dy, w.request.stepY)
}

func (c *linearCone) matrices(saved bool) (s, y mat.Symmetric) {
	if saved {
		return mat.NewDiagDense(len(c.s), c.savedS), mat.NewDiagDense(len(c.s), c.savedY)
	}
	return mat.NewDiagDense(len(c.s), c.s), mat.NewDiagDense(len(c.s), c.y)
}

// stepBack sets dst = x − step·dx.
func stepBack(dst, x, dx []float64, step float64) {
	copy(dst, x)
	if step != 0 {
		kernel.Axpy(-step, dx, dst)
	}
}
