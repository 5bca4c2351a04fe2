package stability

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
)

// convexBound holds for a convex objective, where (z − z*)ᵀ∇J ≥ h. Then
//
//	V = |z − z*|²/2                 if overdamped, and
//	V = ηh + |v + c(z − z*)|²/2     if underdamped
//
// satisfy ℒV ≤ −pull·h + K_G²s/2 at every s, with pull = inf η or ηc.
type convexBound struct {
	pull, gain float64
	start      float64 // V at the start, at rest.
}

func newConvexBound(o objective.Objective, d Dynamics, start []float64) (b convexBound, ok bool) {
	eta := d.rate().Floor(0, math.Inf(1))
	if !o.Shape().Convex || d.Tuned || eta == 0 || !d.NoiseGain.IsConstant() {
		return b, false
	}
	optimum, _ := o.Optimum()
	b = convexBound{
		pull: eta * d.friction(), gain: d.noiseGain(o.Dim()).At(0),
		start: square(d.friction()*floats.Distance(start, optimum, 2)) / 2,
	}
	if d.Underdamped() {
		b.start += eta * o.Gap(start, nil)
	}
	return b, true
}

// mean bounds the average of E h over [0, time].
func (b convexBound) mean(s, time float64) float64 { return (b.gain*s/2 + b.start/time) / b.pull }

// entropyBound bounds the mean of h under the stationary law exp(−2U(h)/s),
// U = ∫η, of constant isotropic noise. The mean of 2U/s is the law's entropy
// less the logarithm of its mass. A bound R(h) on |z − z*| limits the first, and
// a curvature bound puts a ball inside each sublevel set, which limits the second.
// Both enter through a logarithm, so loose constants cost little.
type entropyBound struct {
	n, friction             float64
	rate, radius, curvature comparison.Powers
}

func newEntropyBound(o objective.Objective, d Dynamics) (b entropyBound, ok bool) {
	shape := o.Shape()
	ok = shape.Radius != nil && shape.Curvature != nil && !d.Tuned && d.NoiseGain == nil && d.rate().Nondecreasing()
	return entropyBound{float64(o.Dim()), d.friction(), d.rate(), shape.Radius, shape.Curvature}, ok
}

// mean returns the largest m that satisfies
//
//	U(m) ≤ U(x) + (s/2)·[n + log n! + n·log(R(m)/(n·r))],  r = √(2x/L(x)),
//
// for the x with U(x) = ns/4. The left side is convex in m and the right side
// concave, and m = x satisfies it, so bisection from x finds that m.
func (b entropyBound) mean(s float64) float64 {
	if s == 0 {
		return 0
	}
	half := s / (2 * b.friction)
	x := comparison.Increasing(b.rate.Integral, math.Inf(1)).Inverse(b.n * half / 2)
	logFactorial, _ := math.Lgamma(b.n + 1)
	inner := b.n * math.Sqrt(2*x/b.curvature.At(x))
	excluded := func(m float64) bool {
		return b.rate.Integral(m) > b.rate.Integral(x)+half*(b.n+logFactorial+b.n*math.Log(b.radius.At(m)/inner))
	}
	if excluded(x) { // The radius and the curvature contradict each other.
		return math.Inf(1)
	}
	_, above := search.Boundary(x, excluded)
	return above
}

// covariance returns an s at which the bound is at most target. The true mean
// rises with s, so it is at most target below that s too.
func (b entropyBound) covariance(target float64) float64 {
	below, _ := search.Boundary(0, func(s float64) bool { return !(b.mean(s) <= target) })
	return below
}
