package nativesdp

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// stripWidth is how many columns of a product a thread takes at a time.
const stripWidth = 48

// A sparseCone is a semidefinite block whose S is sparse, apart from a few
// spikes. Its rows are renumbered so that S has a sparse Cholesky factor.
//
// S, dS and R are slack vectors: the values on a symmetric pattern, followed by
// the coefficient of each spike's uu'.
type sparseCone struct {
	block
	link             // The terms' variables, and then the spikes'.
	position []int32 // Of each original row.
	pattern  kernel.Sparse
	slots    [][2]int32 // Where each of the terms' places is in the pattern.
	wanted   []bool     // Whether a term uses an element of the pattern.
	spikes   []spike
	factor   sparseCholesky

	constant, s, ds, r, savedS []float64
	predicted                  []float64 // The predictor's dS, or the last ΣvᵢFᵢ that was multiplied.
	samples                    []float64 // A product's elements on the pattern.
}

// A spike is a term weight·uu' with a long u. Kept in that form, it costs
// little, and its rounding errors stay along u when its variable is huge.
type spike struct {
	u         []float64
	weight    float64
	inverseU  []float64 // S⁻¹u
	perColumn []float64 // u'W, for a product W.
}

// A product is a slack vector times a dense matrix.
type product struct{ slack, matrix []float64 }

func (c *sparseCone) cliques(visit func([]int32, int)) { visit(c.vars, -1) }

func (c *sparseCone) size() int { return len(c.pattern.Index) }

// matrix returns the sparse part of a slack vector.
func (c *sparseCone) matrix(slack []float64) kernel.Sparse {
	return kernel.Sparse{First: c.pattern.First, Index: c.pattern.Index, Value: slack}
}

func (c *sparseCone) start(s, y []float64) {
	clear(c.s)
	clear(c.ds)
	c.startY(nil)
	for i, at := range c.position {
		c.s[c.find(at, at)], c.y[int(at)*(c.n+1)] = s[i], y[i]
	}
}

// addSlack adds ΣvᵢFᵢ to a slack vector.
func (c *sparseCone) addSlack(w *worker, v, slack []float64) {
	for k, value := range c.combine(w, 1, v) {
		slack[c.slots[k][0]] += value
		slack[c.slots[k][1]] += value
	}
	for k, variable := range c.vars[len(c.terms.vars):] {
		slack[c.size()+k] += c.spikes[k].weight * v[variable]
	}
}

// quadratic returns u'Au.
func (c *sparseCone) quadratic(w *worker, a, u []float64) float64 {
	t := w.scratch[:c.n]
	w.Gemv(blas.NoTrans, 1, square(c.n, a), u, 0, t)
	return kernel.Dot(u, t)
}

// inner returns the trace of a slack vector times the symmetric a.
func (c *sparseCone) inner(w *worker, slack, a []float64) float64 {
	var sum float64
	m := c.matrix(slack)
	for i := range c.n {
		index, value := m.Row(i)
		row := a[i*c.n:][:c.n]
		for k, j := range index {
			sum += value[k] * row[j]
		}
	}
	for k, v := range slack[c.size():] {
		if v != 0 {
			sum += v * c.quadratic(w, a, c.spikes[k].u)
		}
	}
	return sum
}

// allTraces sets out to A(a).
func (c *sparseCone) allTraces(w *worker, a, out []float64) {
	c.traces(w, a, cut(&out, len(c.terms.vars)))
	for k, p := range c.spikes {
		out[k] = p.weight * c.quadratic(w, a, p.u)
	}
}

func (c *sparseCone) residual(w *worker, x []float64) float64 {
	kernel.Scale(-1, c.s, c.r)
	c.addSlack(w, x, c.r)
	kernel.Axpy(-1, c.constant, c.r)
	squares := kernel.Dot(c.r[:c.size()], c.r)
	for k, p := range c.spikes {
		norm := c.r[c.size()+k] * kernel.Dot(p.u, p.u)
		squares += norm * norm
	}
	return squares
}

// scatter writes the lower triangle of a slack vector's matrix over zeros.
func (c *sparseCone) scatter(slack, a []float64) {
	m := c.matrix(slack)
	for i := range c.n {
		row := a[i*c.n:][:i+1]
		for k, v := range slack[c.size():] {
			kernel.Axpy(v*c.spikes[k].u[i], c.spikes[k].u[:i+1], row)
		}
		index, value := m.Row(i)
		for k, j := range index {
			if int(j) <= i {
				row[j] += value[k]
			}
		}
	}
}

func (c *sparseCone) advance(w *worker, step steps, out []float64) (product, dual float64) {
	kernel.Axpy(step.s, c.ds, c.s)
	c.factor.clear(c.inverse)
	c.scatter(c.s, c.inverse)
	if !c.advanceY(w, step.y) || !c.factor.factor(w, c.inverse) {
		return math.NaN(), 0
	}
	c.allTraces(w, c.y, c.own(out))
	return c.inner(w, c.s, c.y), c.inner(w, c.constant, c.y)
}

func (c *sparseCone) invert(w *worker, out []float64) {
	c.factor.invert(w, c.inverse)
	out = c.own(out)
	c.traces(w, c.inverse, cut(&out, len(c.terms.vars)))
	for k, p := range c.spikes {
		copy(p.inverseU, p.u)
		c.factor.solveVector(w, blas.NoTrans, p.inverseU)
		out[k] = p.weight * kernel.Dot(p.inverseU, p.inverseU)
		c.factor.solveVector(w, blas.Trans, p.inverseU)
	}
}

func (c *sparseCone) residualTerm(w *worker, out []float64) {
	c.sample(w, product{c.r, c.y}, c.own(out))
}

func (c *sparseCone) assemble(w *worker, m *schur) {
	c.terms.assemble(w, m)
	for k, p := range c.spikes {
		scratch, count := w.scratch, len(c.terms.vars)
		a, b := p.inverseU, cut(&scratch, c.n)
		values, column := cut(&scratch, len(c.places)), cut(&scratch, len(c.vars))
		w.Gemv(blas.NoTrans, p.weight, square(c.n, c.y), p.u, 0, b)
		for i, at := range c.places {
			values[i] = a[at.Row]*b[at.Col] + a[at.Col]*b[at.Row]
		}
		c.contract(w, values, column[:count])
		for l, q := range c.spikes[:k+1] {
			column[count+l] = q.weight * kernel.Dot(q.u, a) * kernel.Dot(q.u, b)
		}
		for j, v := range column[:count+k+1] {
			m.add(c.vars[j], c.vars[count+k], v)
		}
	}
}

func (c *sparseCone) strips() int { return (c.n + stripWidth - 1) / stripWidth }

// stripScratch is the scratch space that work on one strip uses.
func stripScratch(n int) int { return (2*n + 1) * stripWidth }

// strip returns strip i of the sum of the products, and the unused scratch space.
func (c *sparseCone) strip(w *worker, i int, products ...product) (first int, strip blas64.General, scratch []float64) {
	first, scratch = i*stripWidth, w.scratch
	width := min(stripWidth, c.n-first)
	strip = dense.Of(c.n, width, cut(&scratch, c.n*stripWidth))
	store := kernel.Set
	for _, p := range products {
		x := columns(c.n, p.matrix, first, width)
		w.SparseMul(c.matrix(p.slack), x, store, strip)
		store = kernel.Add
		for k, v := range p.slack[c.size():] {
			w.Gemv(blas.Trans, 1, x, c.spikes[k].u, 0, scratch)
			w.Gemm(blas.NoTrans, blas.NoTrans, v, dense.Of(c.n, 1, c.spikes[k].u), dense.Of(1, width, scratch), 1, strip)
		}
	}
	return first, strip, scratch
}

// solve sets second to S⁻¹ times the sum of the products.
func (c *sparseCone) solve(w *worker, products ...product) {
	w.each(c.strips(), func(w *worker, i int) {
		first, strip, _ := c.strip(w, i, products...)
		c.factor.solve(w, 0, strip, columns(c.n, c.second, first, strip.Cols))
	})
}

// sample sets out to A(S⁻¹p), from only the elements that the terms use.
func (c *sparseCone) sample(w *worker, p product, out []float64) {
	w.each(c.strips(), func(w *worker, i int) { c.sampleStrip(w, i, p) })
	values := w.scratch[:len(c.slots)]
	for k, at := range c.slots {
		values[k] = c.samples[at[0]] + c.samples[at[1]]
	}
	c.contract(w, values, cut(&out, len(c.terms.vars)))
	for k, p := range c.spikes {
		out[k] = p.weight * kernel.Dot(p.u, p.perColumn)
	}
}

func (c *sparseCone) sampleStrip(w *worker, i int, p product) {
	first, strip, scratch := c.strip(w, i, p)
	w.Transpose(dense.Of(strip.Cols, c.n, scratch), strip)
	for j := first; j < first+strip.Cols; j++ {
		column := cut(&scratch, c.n)
		for k := c.pattern.First[j]; k < c.pattern.First[j+1]; k++ {
			if c.wanted[k] {
				c.samples[k] = kernel.Dot(column, c.inverse[int(c.pattern.Index[k])*c.n:])
			}
		}
		for _, p := range c.spikes {
			p.perColumn[j] = kernel.Dot(column, p.inverseU)
		}
	}
}

// slackStep sets dS = Σ dxᵢFᵢ + θR₀.
func (c *sparseCone) slackStep(w *worker, dx []float64, theta float64) {
	setScaled(c.ds, theta, c.r)
	c.addSlack(w, dx, c.ds)
}

func (c *sparseCone) predict(w *worker, dx []float64, theta float64, out []float64) (dSY, dSdY float64) {
	c.slackStep(w, dx, theta)
	copy(c.predicted, c.ds)
	c.solve(w, product{c.ds, c.y})
	c.dualStep(w, 0)
	c.sample(w, product{c.ds, c.dy}, c.own(out))
	return c.inner(w, c.ds, c.y), c.inner(w, c.ds, c.dy)
}

func (c *sparseCone) correct(w *worker, dx []float64, theta, mu float64, out []float64) {
	c.slackStep(w, dx, theta)
	c.solve(w, product{c.ds, c.y}, product{c.predicted, c.dy})
	c.dualStep(w, mu)
	c.allTraces(w, c.dy, c.own(out))
}

func (c *sparseCone) multiply(w *worker, v, out []float64) {
	clear(c.predicted)
	c.addSlack(w, v, c.predicted)
	c.solve(w, product{c.predicted, c.y})
	c.allTraces(w, c.second, c.own(out))
}

func (c *sparseCone) amend(w *worker, _ []float64, weight float64) {
	kernel.Axpy(weight, c.predicted, c.ds)
	c.amendY(w, weight)
}

func (c *sparseCone) maxStep(w *worker, limit steps, precision float64) steps {
	ofS := func(w *worker) float64 { return c.maxSlackStep(w, limit.s, precision) }
	ofY := func(w *worker) float64 { return denseStep(w, c.n, c.factorY, c.dy, limit.y, precision) }
	if c.n >= 400 && 2*c.factor.head > c.n {
		// S takes so little that the threads do better to share Y's products.
		return steps{ofS(w), ofY(w)}
	}
	return bothSteps(w, ofS, ofY)
}

func (c *sparseCone) maxSlackStep(w *worker, limit, precision float64) float64 {
	t, ds := w.scratch[3*c.n:4*c.n], c.matrix(c.ds)
	return lanczosStep(w, c.n, limit, precision, func(dst, v []float64) {
		copy(t, v)
		c.factor.solveVector(w, blas.Trans, t)
		w.SparseMul(ds, dense.Of(c.n, 1, t), kernel.Set, dense.Of(c.n, 1, dst))
		for k, p := range c.spikes {
			kernel.Axpy(c.ds[c.size()+k]*kernel.Dot(p.u, t), p.u, dst)
		}
		c.factor.solveVector(w, blas.NoTrans, dst)
	})
}

func (c *sparseCone) save(last steps) {
	stepBack(c.savedS, c.s, c.ds, last.s)
	stepBack(c.savedY, c.y, c.dy, last.y)
}

// matrices restores the original order of the rows, in the storage of the
// direction. It fills the upper triangles, which is all that SymDense reads.
func (c *sparseCone) matrices(saved bool) (s, y mat.Symmetric) {
	slack, dual := c.s, c.y
	if saved {
		slack, dual = c.savedS, c.savedY
	}
	n, m := c.n, c.matrix(slack)
	row := make([]float64, n)
	for i, at := range c.position {
		clear(row)
		for k, v := range slack[c.size():] {
			kernel.Axpy(v*c.spikes[k].u[at], c.spikes[k].u, row)
		}
		index, value := m.Row(int(at))
		for k, j := range index {
			row[j] += value[k]
		}
		from, toS, toY := dual[int(at)*n:], c.second[i*n+i:], c.dy[i*n+i:]
		for j, col := range c.position[i:] {
			toS[j], toY[j] = row[col], from[col]
		}
	}
	return mat.NewSymDense(n, c.second), mat.NewSymDense(n, c.dy)
}
