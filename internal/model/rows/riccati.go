package rows

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// A plant is one mode at given multipliers. Only two combinations of its inputs
// matter: those that reach the gradient and the residual. Its variables are the
// k states and these two, shifted and scaled so that their penalty is |w|².
type plant struct {
	// change holds, for each variable, what it adds to the states in one step.
	change [][]float64
	// input is how the gradient enters the states.
	input []float64
	// output, residual and sampled are signals in the variables. The output has the given weight.
	output, residual, sampled []float64
	weight                    float64
	// cheapest are the inputs that add to the gradient at the least penalty, scaled so that it is 1.
	cheapest signal

	// The rest is the mode alone under its worst feedback, as solve left it: the change
	// of the states by rows, and the residual and sampled gradient that they cause.
	closed, closedResidual, closedSampled []float64
}

const plantInputs = 2

// newPlant reports false if some input has no penalty.
func (t *task) newPlant(i int, multipliers []float64, loss, margin float64) (plant, bool) {
	var f form
	for j, lambda := range multipliers {
		for a, line := range t.weighed(j, t.h[i], margin) {
			kernel.Axpy(lambda, line[:], f[a][:])
		}
	}
	// With the penalty LLᵀ, these become L⁻¹ times the inputs' cross term with the output, and their shares in the signals.
	n, m := t.inputs, t.modes[i]
	penalty := dense.New(n, n)
	for a := range n {
		kernel.Scale(-1, f[1+a][1:1+n], dense.Row(penalty, a))
	}
	if !t.e.Cholesky(penalty) {
		return plant{}, false
	}
	whiten := func(s signal) []float64 {
		for a := range n {
			s[1+a] = (s[1+a] - kernel.Dot(dense.Row(penalty, a)[:a], s[1:])) / dense.Row(penalty, a)[a]
		}
		return s[1 : 1+n]
	}
	cross, gradient := whiten(f[0]), whiten(signal{1, 1, 1, 1, 1})
	reach := math.Sqrt(kernel.Dot(gradient, gradient))
	p := plant{weight: f[0][0] + loss + kernel.Dot(cross, cross), output: make([]float64, t.k+plantInputs)}
	kernel.Scale(1/reach, gradient, p.cheapest[1:])
	t.e.Trsv(blas.Trans, penalty, p.cheapest[1:])
	for a := range t.k {
		p.output[a], p.input = m.c[a].Hi, append(p.input, m.b[a].Hi)
	}
	inVariables := func(s signal) []float64 {
		shares, out := whiten(s), make([]float64, len(p.output))
		kernel.Scale(1+kernel.Dot(shares, cross), p.output, out)
		out[t.k] = kernel.Dot(shares, gradient) / reach
		kernel.Axpy(-out[t.k]/reach, gradient, shares)
		out[t.k+1] = math.Sqrt(kernel.Dot(shares, shares))
		return out
	}
	p.residual, p.sampled = inVariables(t.residual), inVariables(t.sampled)
	for a := range p.output {
		change := make([]float64, t.k)
		for s := 0; a < t.k && s < t.k; s++ {
			change[s] = m.e.At(s, a).Hi + p.input[s]*kernel.Dot(gradient, cross)*p.output[a]
		}
		if a == t.k {
			kernel.Scale(reach, p.input, change)
		}
		p.change = append(p.change, change)
	}
	return p, true
}

// A game is the Riccati equation whose least solution P makes V⁺ − ρ²V + noise + bounds
// at most 0 for the worst inputs. It works on one pair of modes at a time, and serves one goroutine.
type game struct {
	k int
	// tau is 1 − ρ², own is that of the batchNoise, and margin times Wᵢᵢ is kept spare on the states.
	tau, own, margin float64
	// rise, operator and solved are scratch space.
	rise, operator, solved []float64
}

func newGame(k int, tau, own, margin float64) *game {
	width := k + plantInputs
	return &game{k, tau, own, margin, make([]float64, width*width), make([]float64, k*k*k*k), make([]float64, k*k)}
}

// gain is Wᵢₗ, for the block p of P.
func gain(x, y *plant, p blas64.General) (w float64) {
	for a, v := range x.input {
		for b, u := range y.input {
			w += v * p.Data[a*p.Stride+b] * u
		}
	}
	return w
}

// form returns the left side of the inequality between two modes, by rows, where the
// noise has the weight z. V⁺ is expanded about V, which keeps the digits of a tiny gap.
func (g *game) form(x, y *plant, p blas64.General, z float64) []float64 {
	k, width := g.k, g.k+plantInputs
	w := gain(x, y, p)
	var next [control.MaxOptimizerOrder]float64
	for a, change := range x.change {
		line := g.rise[a*width : (a+1)*width]
		for b := range line {
			line[b] = z*x.residual[a]*y.residual[b] + g.own*w*x.sampled[a]*y.sampled[b]
		}
		for s := range k { // next is row a of (I + change)ᵀP.
			moved, still := 0.0, 0.0
			for r, v := range change {
				moved += v * p.Data[r*p.Stride+s]
			}
			if a < k {
				still = p.Data[a*p.Stride+s]
			}
			next[s] = still + moved
			line[s] += moved + g.tau*still
		}
		for b, other := range y.change {
			for s, v := range other {
				line[b] += next[s] * v
			}
		}
		if x != y {
			continue
		}
		kernel.Axpy(x.weight*x.output[a], x.output, line)
		if a < k {
			line[a] += g.margin * w
		} else {
			line[a]--
		}
	}
	return g.rise
}

// worst closes a mode's loop with the inputs that make its own form largest, and adds
// what is then left of the form to residual. It reports false if they are unbounded.
func (g *game) worst(x *plant, p blas64.General, z float64, residual []float64) bool {
	k, width := g.k, g.k+plantInputs
	f := g.form(x, x, p, z)
	first, second := f[k*width:(k+1)*width], f[(k+1)*width:]
	determinant := first[k]*second[k+1] - first[k+1]*first[k+1]
	if !(first[k] < 0 && determinant > 0) {
		return false
	}
	if x.closed == nil {
		x.closed, x.closedResidual, x.closedSampled = make([]float64, k*k), make([]float64, k), make([]float64, k)
	}
	for b := range k {
		u, v := (first[k+1]*second[b]-second[k+1]*first[b])/determinant, (first[k+1]*first[b]-first[k]*second[b])/determinant
		x.closedResidual[b] = x.residual[b] + u*x.residual[k] + v*x.residual[k+1]
		x.closedSampled[b] = x.sampled[b] + u*x.sampled[k] + v*x.sampled[k+1]
		for a := range k {
			x.closed[a*k+b] = x.change[b][a] + u*x.change[k][a]
			residual[a*k+b] += f[a*width+b] + u*first[a] + v*second[a]
		}
	}
	return true
}

// correction returns the change in a block of P that cancels the residual, to first order and
// with each mode's loop closed on its own. With mean, it solves the plain Lyapunov equation.
func (g *game) correction(x, y *plant, residual []float64, mean bool) blas64.General {
	k, n := g.k, g.k*g.k
	for i := range n {
		a, b, line := i/k, i%k, g.operator[i*n:(i+1)*n]
		onGain := g.own * x.closedSampled[a] * y.closedSampled[b]
		if x == y && a == b {
			onGain += g.margin
		}
		if mean {
			onGain = 0
		}
		for r := range k {
			for s := range k {
				line[r*k+s] = -x.closed[r*k+a]*y.closed[s*k+b] - onGain*x.input[r]*y.input[s]
			}
		}
		for r := range k {
			line[r*k+b] -= x.closed[r*k+a]
			line[a*k+r] -= y.closed[r*k+b]
		}
		line[i] -= g.tau
	}
	copy(g.solved, residual)
	eliminate(g.operator, g.solved)
	return dense.Of(k, k, g.solved)
}

// eliminate solves a small square system in place, by Gaussian elimination with partial
// pivoting. LAPACK's calls would cost more than the arithmetic, once for each pair of modes.
func eliminate(a, x []float64) {
	n := len(x)
	for j := range n {
		pivot := j
		for i := j + 1; i < n; i++ {
			if math.Abs(a[i*n+j]) > math.Abs(a[pivot*n+j]) {
				pivot = i
			}
		}
		for l := j; l < n; l++ {
			a[j*n+l], a[pivot*n+l] = a[pivot*n+l], a[j*n+l]
		}
		x[j], x[pivot] = x[pivot], x[j]
		for i := j + 1; i < n; i++ {
			factor := a[i*n+j] / a[j*n+j]
			for l := j + 1; l < n; l++ {
				a[i*n+l] -= factor * a[j*n+l]
			}
			x[i] -= factor * x[j]
		}
	}
	for j := n - 1; j >= 0; j-- {
		for l := j + 1; l < n; l++ {
			x[j] -= a[j*n+l] * x[l]
		}
		x[j] /= a[j*n+j]
	}
}

// solve finds the least P of one mode, from p or else from 0. The other modes add
// forcing to its equation. It reports false if there is no solution.
func (g *game) solve(e *kernel.Engine, x *plant, p blas64.General, z float64, forcing []float64) bool {
	if g.iterate(e, x, p, z, forcing) {
		return true
	}
	for a := range g.k {
		clear(dense.Row(p, a))
	}
	return g.iterate(e, x, p, z, forcing)
}

// iterate is Kleinman's iteration, which is Newton's. It ends if the closed loop is unstable.
func (g *game) iterate(e *kernel.Engine, x *plant, p blas64.General, z float64, forcing []float64) bool {
	// Near a mode's limit each step only halves the error, which takes this many to reach rounding.
	const maxSteps = 60
	identity, residual := dense.Identity(g.k).Data, make([]float64, g.k*g.k)
	for step := range maxSteps {
		copy(residual, forcing)
		if !g.worst(x, p, z, residual) || !e.Cholesky(g.correction(x, x, identity, true)) {
			return false
		}
		if step > 0 && float64(g.k)*dense.MaxAbs(residual) < g.margin*gain(x, x, p)/8 {
			return true
		}
		change := g.correction(x, x, residual, false)
		dense.Symmetrize(change)
		for a := range g.k {
			kernel.Axpy(1, dense.Row(change, a), dense.Row(p, a))
		}
	}
	return false
}

// effect is what adding the residual to a solved mode's equation adds to its Wᵢᵢ, to first order.
func (g *game) effect(x *plant, residual []float64) float64 {
	return gain(x, x, g.correction(x, x, residual, false))
}

// response is what a unit weight between the residuals of two solved modes adds to their Wᵢₗ.
func (g *game) response(x, y *plant) float64 {
	product := g.rise[:g.k*g.k]
	for i := range product {
		product[i] = x.closedResidual[i/g.k] * y.closedResidual[i%g.k]
	}
	return gain(x, y, g.correction(x, y, product, false))
}
