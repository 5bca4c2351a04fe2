package nativesdp

import (
	"math"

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
	second          []float64 // The second-order term Q, or the last ΣvᵢFᵢ that was multiplied.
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

func (c *linearCone) start(s, y []float64) {
	for r := range s {
		c.s[r], c.y[r], c.ds[r], c.dy[r] = s[r], y[r], 0, 0
		if slack := -c.constant[r]; slack > s[r] { // The row holds at x = 0, so it can start without a residual.
			c.s[r], c.y[r] = slack, s[r]*y[r]/slack
		}
	}
}

func (c *linearCone) residual(_ *worker, x []float64) float64 {
	for r := range c.s {
		c.r[r] = c.row(r, x) - c.constant[r] - c.s[r]
	}
	return kernel.Dot(c.r, c.r)
}

func (c *linearCone) advance(_ *worker, step steps, out []float64) (product, dual float64) {
	out = c.own(out)
	for r := range c.s {
		c.s[r] += step.s * c.ds[r]
		c.y[r] += step.y * c.dy[r]
		if !(c.s[r] > 0 && c.y[r] > 0) {
			product = math.NaN()
		}
		product += c.s[r] * c.y[r]
		dual += c.constant[r] * c.y[r]
		c.trace(out, r, c.y[r])
	}
	return product, dual
}

func (c *linearCone) invert(_ *worker, out []float64) {
	for r, s := range c.s {
		c.trace(c.own(out), r, 1/s)
	}
}

func (c *linearCone) residualTerm(_ *worker, out []float64) {
	for r, s := range c.s {
		c.trace(c.own(out), r, c.r[r]*c.y[r]/s)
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

func (c *linearCone) predict(_ *worker, dx []float64, theta float64, out []float64) (dSY, dSdY float64) {
	out = c.own(out)
	for r, s := range c.s {
		ds := c.row(r, dx) + theta*c.r[r]
		dy := -c.y[r] - ds*c.y[r]/s
		c.ds[r], c.dy[r], c.second[r] = ds, dy, ds*dy/s
		dSY += ds * c.y[r]
		dSdY += ds * dy
		c.trace(out, r, c.second[r])
	}
	return dSY, dSdY
}

func (c *linearCone) correct(_ *worker, dx []float64, theta, mu float64, out []float64) {
	out = c.own(out)
	for r, s := range c.s {
		c.ds[r] = c.row(r, dx) + theta*c.r[r]
		c.dy[r] = (mu-c.ds[r]*c.y[r])/s - c.y[r] - c.second[r]
		c.trace(out, r, c.dy[r])
	}
}

func (c *linearCone) multiply(_ *worker, v, out []float64) {
	out = c.own(out)
	for r, s := range c.s {
		c.second[r] = c.row(r, v)
		c.trace(out, r, c.second[r]*c.y[r]/s)
	}
}

func (c *linearCone) amend(_ *worker, _ []float64, weight float64) {
	for r, s := range c.s {
		c.ds[r] += weight * c.second[r]
		c.dy[r] -= weight * (c.second[r] * c.y[r] / s)
	}
}

func (c *linearCone) maxStep(_ *worker, limit steps, _ float64) steps {
	for r := range c.s {
		if c.s[r]+limit.s*c.ds[r] < 0 {
			limit.s = -c.s[r] / c.ds[r]
		}
		if c.y[r]+limit.y*c.dy[r] < 0 {
			limit.y = -c.y[r] / c.dy[r]
		}
	}
	return limit
}

func (c *linearCone) save(last steps) {
	stepBack(c.savedS, c.s, c.ds, last.s)
	stepBack(c.savedY, c.y, c.dy, last.y)
}

func (c *linearCone) matrices(saved bool) (s, y mat.Symmetric) {
	if saved {
		return mat.NewDiagDense(len(c.s), c.savedS), mat.NewDiagDense(len(c.s), c.savedY)
	}
	return mat.NewDiagDense(len(c.s), c.s), mat.NewDiagDense(len(c.s), c.y)
}
