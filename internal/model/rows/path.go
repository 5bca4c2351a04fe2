package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A point satisfies a pencil strictly.
type point struct {
	x   []float64
	tau float64
}

// A goal says when a path has gone far enough.
type goal struct {
	// The path ends once τ passes enough, or is shown to stay below needed.
	needed, enough float64
	// slack is the error allowed in the largest τ.
	slack func(tau float64) float64
}

const (
	maxNewtonSteps = 200
	// boundary is the share of the way to the boundary that a step takes.
	boundary = 0.95
	// A step under short shows that the linear model is poor.
	short = 0.15
)

// maximise finds the largest τ that the pencil allows, by Mehrotra's
// predictor-corrector method on
//
//	S(x, τ)·Y = μI,  ⟨Y, ∂S/∂x⟩ = κc,  with cᵀx and ⟨Y, D(x)⟩ held fixed.
//
// τ is a variable like the others, so one path replaces a bisection over
// semidefinite programs. Every iterate satisfies the pencil. c is chosen to put
// the start on the path.
func (p *pencil) maximise(ctx context.Context, e *kernel.Engine, start point, g goal) (point, error) {
	f := newFrame(e, p)
	now, order := start, float64(p.order())
	var c []float64
	centred, waited := true, 0
	for range maxNewtonSteps {
		if err := ctx.Err(); err != nil || now.tau > g.enough {
			return now, err
		}
		if !f.balance(now) {
			return now, nil // Rounding has ended the path.
		}
		if c == nil {
			f.fill(now.tau)
			c = make([]float64, p.vars)
			e.Gemv(blas.NoTrans, 1, f.phi, f.lambda, 0, c)
		}
		if !f.factor(now.tau) {
			return now, nil
		}
		n := newNewton(f, c)
		duality := kernel.Dot(f.lambda, f.lambda)
		mu, left := duality/order, duality/n.weight
		// With a small dual residual, τ can rise by about left at most.
		residual := n.residual() / math.Sqrt(mu)
		done := now.tau+4*left < g.needed || left <= g.slack(now.tau) || left <= 1e-14*p.ceiling
		if !done {
			waited = 0
		} else if waited++; residual < 0.3 || waited > 8 { // Rounding can hold the residual up.
			return now, nil
		}

		var d direction
		var step float64
		if !done {
			d, step = n.mehrotra(now, mu, residual*residual/(3*order))
		}
		// Where the linear model is poor, centring steps alternate with plain ones.
		if !(step > short && d.tau > 0) {
			sigma, none := 1.0, make([]float64, len(f.lambda))
			if centred && !done {
				sigma = 0.5
			}
			d, centred = n.direction(f.target(sigma*mu, none, none), nil), sigma == 1
			step = n.length(now, d)
		} else {
			centred = false
		}
		if !(step > 1e-6) {
			return now, nil
		}
		now = point{slices.Clone(now.x), now.tau + step*d.tau}
		kernel.Axpy(step, d.x, now.x)
		kernel.Axpy(step, d.dual, f.dual)
	}
	return now, errors.New("the search for the best rate under uncertainty did not converge")
}

// newton is the linearised path at one iterate.
type newton struct {
	f *frame
	// weight is ⟨Y, D(x)⟩.
	weight float64
	// normal and coupling are c and the mixed derivative in x and τ, in local
	// coordinates. normal has length 1, and coupling is orthogonal to it.
	normal, coupling []float64
	// curvature is what remains of τ's equation once x is eliminated.
	curvature float64
}

func newNewton(f *frame, c []float64) *newton {
	n := &newton{f: f, weight: kernel.Dot(f.lambda, f.decay), normal: f.local(nil, c)}
	kernel.Scale(1/math.Sqrt(kernel.Dot(n.normal, n.normal)), n.normal, n.normal)
	square := kernel.Dot(f.decay, f.decay)
	convex, exact := n.tangential(f.local(f.decay, nil)), n.tangential(f.local(nil, f.pull(f.lambda)))
	kernel.Axpby(1, convex, -1, exact)
	n.coupling, n.curvature = convex, square-kernel.Dot(convex, convex)
	// The bilinear term is left out where it would point the step towards a saddle.
	if curvature := square - kernel.Dot(exact, exact); curvature > n.curvature/4 {
		n.coupling, n.curvature = exact, curvature
	}
	return n
}

// tangential removes from y its part along c.
func (n *newton) tangential(y []float64) []float64 {
	kernel.Axpy(-kernel.Dot(n.normal, y), n.normal, y)
	return y
}

// residual is the distance from Y to the dual equations.
func (n *newton) residual() float64 {
	r := n.tangential(n.f.local(n.f.lambda, nil))
	return math.Sqrt(kernel.Dot(r, r))
}

// A direction changes x and τ, and with them the packed S and Y.
type direction struct {
	x           []float64
	tau         float64
	slack, dual []float64
	// change is the pencil at x.
	change value
}

// direction returns the Newton step with ΔS + ΔY = target − Λ. It makes up for
// the bilinear terms of an earlier step, if there is one.
func (n *newton) direction(target []float64, earlier *direction) direction {
	f := n.f
	weight, bend := n.weight, make([]float64, len(target))
	var linear []float64
	if earlier != nil {
		bend, linear = f.scaledDecay(earlier.change), f.pull(earlier.dual)
		weight -= kernel.Dot(earlier.dual, bend)
		kernel.Scale(earlier.tau, bend, bend)
		kernel.Scale(-earlier.tau, linear, linear)
	}
	v := slices.Clone(target)
	kernel.Axpy(1, bend, v)
	y := n.tangential(f.local(v, linear))
	d := direction{tau: (weight - kernel.Dot(f.decay, v) + kernel.Dot(n.coupling, y)) / n.curvature, dual: target}
	d.tau = max(d.tau, 0) // A step that would give up τ only centres, which is a convex problem.
	kernel.Axpy(d.tau, n.coupling, y)
	d.x, d.slack = f.global(y)
	d.change = f.p.at(f.e, d.x)
	kernel.Axpy(-d.tau, f.decay, d.slack)
	kernel.Axpy(-1, bend, d.slack)
	kernel.Axpy(-1, f.lambda, d.dual)
	kernel.Axpy(-1, d.slack, d.dual)
	return d
}

// mehrotra returns a corrected direction and its step, which is 0 if the
// prediction is useless. μ is to fall by no more than the factor least.
func (n *newton) mehrotra(from point, mu, least float64) (d direction, step float64) {
	d = n.direction(make([]float64, len(n.f.lambda)), nil)
	predicted := n.length(from, d) / boundary
	if predicted < short {
		return d, 0
	}
	sigma := min(max((1-predicted)*(1-predicted), least, 0.003), 0.8)
	for range 4 { // Each direction corrects the next.
		again := n.direction(n.f.target(sigma*mu, d.slack, d.dual), &d)
		longer := n.length(from, again)
		if longer <= step {
			break
		}
		if d, step = again, longer; step > 0.8 {
			break
		}
	}
	return d, step
}

// length returns a step, at most 1, that stays clear of the boundary.
func (n *newton) length(from point, d direction) float64 {
	f := n.f
	far := f.room(d.dual, f.room(d.slack, 1/boundary))
	// S is bilinear, so the step must be tried on the pencil itself.
	inside := func(s float64) bool { return f.p.inside(f.e, f.value, d.change, s, from.tau+s*d.tau, f.scratch[0]) }
	for ; far > 1e-6; far *= 0.9 {
		if inside(far*(1+boundary)/2) && inside(far*boundary) {
			return far * boundary
		}
	}
	return 0
}
