package rows

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

var errUnbounded = errors.New("the Riccati equation has no solution at these multipliers")

// A coupled is the Riccati equation of all modes, with a dense P. Its noise is that of
// P itself, divided by the load that keeps ⟨sigma, z⟩ at 1. So the iteration is as quick
// at the edge of stability as anywhere, and P is a proof if the load is at most 1.
type coupled struct {
	*task
	young
	plants []plant
	games  []*game // one for each thread
	p      blas64.General
	// w is W, with its peaks omega and chi.
	w          blas64.General
	omega, chi float64
	// z and sigma are packed: the noise's weight on the residuals, and their second moments in the worst case.
	z, sigma []float64
	load     float64
	// forcing holds what the other modes add to each mode's own equation.
	forcing [][]float64
	// left is the inequality's matrix, inputs first, and then what eliminating them leaves.
	left blas64.General
}

func (c *coupled) block(a blas64.General, i, l int) blas64.General {
	return kernel.View(a, i*c.k, l*c.k, c.k, c.k)
}

// own is mode i's block of P. Without noise, P is only these, one below the other.
func (c *coupled) own(i int) blas64.General {
	if !c.noisy() {
		return c.block(c.p, i, 0)
	}
	return c.block(c.p, i, i)
}

// eachPair calls body for every l ≤ i, in parallel.
func (c *coupled) eachPair(body func(g *game, i, l int)) {
	c.e.For(len(c.h), func(e *kernel.Engine, i int) {
		for l := range i + 1 {
			body(c.games[e.Worker()], i, l)
		}
	})
}

// start solves each mode on its own at new multipliers, under the given weights on the
// residuals. It returns the modes that have no solution.
func (c *coupled) start(multipliers []float64, tau, loss, margin float64, weights []float64) (failed []int) {
	c.games = c.games[:0]
	for range c.e.Threads() {
		c.games = append(c.games, newGame(c.k, tau, c.noise.own, margin))
	}
	for i := range c.plants {
		var ok bool
		c.plants[i], ok = c.newPlant(i, multipliers, loss, margin)
		if c.forcing[i] = make([]float64, c.k*c.k); !ok || !c.games[0].solve(c.e, &c.plants[i], c.own(i), weights[i], c.forcing[i]) {
			failed = append(failed, i)
		}
	}
	return failed
}

// measure sets W and its peaks from P.
func (c *coupled) measure() {
	if !c.noisy() {
		c.omega = 0
		for i, h := range c.h {
			c.omega = max(c.omega, (1+c.games[0].margin)*c.gain(i)/h)
		}
		return
	}
	c.eachPair(func(_ *game, i, l int) {
		w := gain(&c.plants[i], &c.plants[l], c.block(c.p, i, l))
		dense.Row(c.w, i)[l], dense.Row(c.w, l)[i] = w, w
	})
	if c.delta > 0 {
		c.omega, _ = c.peakOverH(false)
	}
	if c.mu > 0 {
		c.chi, _ = c.peakOfInner(false)
	}
}

// peakOverH returns the least ω with ωH ⪰ W, with the margin, and if asked for a v with ω = vᵀWv.
func (c *coupled) peakOverH(vector bool) (omega float64, v []float64) {
	omega, v = c.peak(vector, func(i, l int, w float64) float64 { return w / math.Sqrt(c.h[i]*c.h[l]) })
	for i := range v {
		v[i] /= math.Sqrt(c.h[i])
	}
	return omega, v
}

// peakOfInner is the same for χI ⪰ Q₁.
func (c *coupled) peakOfInner(vector bool) (chi float64, v []float64) {
	inner, _ := c.blends(c.young)
	return c.peak(vector, func(i, l int, w float64) float64 {
		if i == l {
			return inner.w*w + inner.omega*c.omega*c.h[i]
		}
		return inner.w * w
	})
}

func (c *coupled) peak(vector bool, entry func(i, l int, w float64) float64) (value float64, v []float64) {
	a, values := dense.Clone(c.w), make([]float64, len(c.h))
	for i := range c.h {
		for l, w := range dense.Row(a, i)[:i+1] {
			dense.Row(a, i)[l] = entry(i, l, w)
		}
	}
	last := len(values) - 1
	if !c.e.SymEigen(a, values, vector) {
		values[last] = math.NaN()
	}
	return (1 + c.games[0].margin) * values[last], dense.Row(a, last)
}

// gain is Wᵢᵢ.
func (c *coupled) gain(i int) float64 { return gain(&c.plants[i], &c.plants[i], c.own(i)) }

// weakest is the mode with the least Wᵢᵢ.
func (c *coupled) weakest() (mode int) {
	for i := range c.h {
		if c.gain(i) < c.gain(mode) {
			mode = i
		}
	}
	return mode
}

// renew sets the noise and its load from W, and reports whether those are positive.
func (c *coupled) renew() bool {
	z := c.noiseOf(c.young, c.w, c.omega, c.chi)
	if c.load = kernel.Dot(c.sigma, z); !(c.load > 0 && c.load < math.MaxFloat64 && c.gain(c.weakest()) > 0) {
		return false
	}
	kernel.Scale(1/c.load, z, c.z)
	return true
}

// remainder returns the lower triangle of what the worst inputs leave of the inequality.
func (c *coupled) remainder() (r blas64.General, bounded bool) {
	k, width, inputs := c.k, c.k+plantInputs, plantInputs*len(c.h)
	place := func(mode, a int) int {
		if a < k {
			return inputs + mode*k + a
		}
		return mode*plantInputs + a - k
	}
	c.eachPair(func(g *game, i, l int) {
		f := g.form(&c.plants[i], &c.plants[l], c.block(c.p, i, l), c.z[pairIndex(i, l)]/pairWeight(i, l))
		for a := range width {
			for b := range width {
				x, y, v := place(i, a), place(l, b), f[a*width+b]
				if a >= k && b >= k {
					v = -v
				}
				c.left.Data[max(x, y)*c.left.Stride+min(x, y)] = v
			}
		}
	})
	n := c.p.Rows
	penalty, cross, r := kernel.View(c.left, 0, 0, inputs, inputs), kernel.View(c.left, inputs, 0, n, inputs), kernel.View(c.left, inputs, inputs, n, n)
	if !c.e.Cholesky(penalty) {
		return r, false
	}
	c.e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, penalty, cross)
	c.e.Syrk(blas.Lower, blas.NoTrans, 1, cross, 1, r)
	return r, true
}

// improve solves each mode's own equation, with the rest of the residual r held fixed,
// and then corrects the other blocks of P under those closed loops. It returns a mode that has no solution, or −1.
func (c *coupled) improve(r blas64.General) int {
	k, g := c.k, c.games[0]
	for i := range c.plants {
		x, z, forcing := &c.plants[i], c.z[pairIndex(i, i)], c.forcing[i]
		clear(forcing)
		ok := g.worst(x, c.own(i), z, forcing)
		for j := range forcing {
			forcing[j] = dense.Row(r, i*k+max(j/k, j%k))[i*k+min(j/k, j%k)] - forcing[j]
		}
		if !ok || !g.solve(c.e, x, c.own(i), z, forcing) {
			return i
		}
	}
	c.eachPair(func(g *game, i, l int) {
		if i == l {
			return
		}
		for a := range k {
			copy(g.rise[a*k:], dense.Row(c.block(r, i, l), a))
		}
		for j, v := range g.correction(&c.plants[i], &c.plants[l], g.rise[:k*k], false).Data {
			c.p.Data[(i*k+j/k)*c.p.Stride+l*k+j%k] += v
		}
	})
	return -1
}

// scales make the margin the same on every state.
func (c *coupled) scales() []float64 {
	scales := make([]float64, c.p.Rows)
	for a := range scales {
		scales[a] = 1 / math.Sqrt(c.gain(a/c.k))
	}
	return scales
}

// scaledBy scales the rows and columns of a copy of r's lower triangle.
func scaledBy(r blas64.General, scales []float64) blas64.General {
	out := dense.New(r.Rows, r.Rows)
	for a, scale := range scales {
		line := dense.Row(out, a)[:a+1]
		kernel.Mul(dense.Row(r, a)[:a+1], scales, line)
		kernel.Scale(scale, line, line)
	}
	return out
}

// withinMargin reports whether the residual r is within half the margin. With orBelow it may
// be as negative as it likes, as it stays for long on modes that only their own noise reaches.
func (c *coupled) withinMargin(r blas64.General, orBelow bool) bool {
	scaled, limit := scaledBy(r, c.scales()), c.games[0].margin/2
	if !orBelow {
		return 2*kernel.Dot(scaled.Data, scaled.Data) < limit*limit
	}
	kernel.Scale(-1, scaled.Data, scaled.Data)
	for a := range scaled.Rows {
		dense.Row(scaled, a)[a] += limit
	}
	return c.e.Cholesky(scaled)
}

// settle iterates from start's solution until the residual is within half the margin.
// With errUnbounded, it may name a mode at fault, and otherwise returns −1.
func (c *coupled) settle(ctx context.Context) (mode int, err error) {
	const patientSteps, maxSteps = 10, 60
	first := c.scales()
	history, before := anderson{}, make([]float64, len(c.p.Data))
	for step := range maxSteps {
		if err := ctx.Err(); err != nil {
			return -1, err
		}
		bounded := true
		if step > 0 { // The first step brings the blocks off the diagonal into line with the noise.
			c.measure()
			bounded = c.renew()
		}
		r, ok := c.remainder()
		if !bounded || !ok {
			if !history.retract(c.p.Data) {
				return -1, errUnbounded
			}
			continue
		}
		if step > 0 && c.withinMargin(r, step >= patientSteps) {
			// A part of the data whose own load is above 1 has a fixed point too, with a negative P.
			if !c.e.Cholesky(dense.Clone(c.p)) {
				return c.weakest(), errUnbounded
			}
			return -1, nil
		}
		copy(before, c.p.Data)
		scaled := scaledBy(r, first)
		if mode = c.improve(r); mode >= 0 {
			if copy(c.p.Data, before); !history.retract(c.p.Data) {
				return mode, errUnbounded
			}
		} else if step > 0 {
			history.extrapolate(c.p.Data, scaled.Data)
		}
	}
	return -1, errUnbounded
}

// solution returns P at the given multipliers, all divided by scale.
func (c *coupled) solution(multipliers []float64, scale float64) *solution {
	s := &solution{multipliers: make([]float64, len(multipliers)), young: c.young, omega: c.omega / scale, chi: c.chi / scale}
	kernel.Scale(1/scale, multipliers, s.multipliers)
	p, k := dense.Clone(c.p), c.k
	s.p = func() dd.Matrix {
		out := dd.NewMatrix(p.Rows, p.Rows)
		for a := range p.Rows {
			first := a / k * k * (p.Rows - p.Cols) / max(p.Rows-k, 1) // That of the mode's own block, if only those are stored.
			for b, v := range dense.Row(p, a)[:a+1-first] {
				out.Set(a, first+b, dd.Of(v/scale))
				out.Set(first+b, a, dd.Of(v/scale))
			}
		}
		return out
	}
	return s
}
