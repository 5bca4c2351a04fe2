package stability

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
)

// volumeBound bounds the mean of h under the stationary law exp(−U(h)/τ) of
// constant isotropic noise, where U = ∫η and τ = s/2c. With V(x) the volume of the
// set h ≤ x, the mean is at most m exactly when
//
//	∫ (x − m)·exp(−U(x)/τ) dV(x) ≤ 0.
//
// That is linear in V, so bounds on V from both sides decide it. They enter the
// mean through a logarithm.
type volumeBound struct {
	n, friction             float64
	rate, radius, curvature comparison.Powers
	unitBall                float64     // The logarithm of its volume.
	plant                   *ellipsoids // Tighter sets than balls, or nil.
	// The logarithms of the bounds at the points of the grid.
	inner, outer map[int]float64
	mu           sync.Mutex // Guards those, and the plant's.
}

const (
	// cell is the ratio of neighbouring gaps on the grid. Its cells are taken at their
	// worst, which costs a few times 1% of the bound.
	cell = 1.01
	// So many cells are taken as one below that fraction of the typical h, where the integrand is flat.
	stride = 16
	// slight is the logarithm of a share of the integral that is not worth more cells.
	slight = -7
)

// newVolumeBound returns nil if there is no such bound. Once ctx is done, it may
// give up on the tighter sets.
func newVolumeBound(ctx context.Context, o objective.Objective, d Dynamics) *volumeBound {
	shape, n := o.Shape(), float64(o.Dim())
	if shape.Radius == nil || shape.Curvature == nil || d.Tuned || d.NoiseGain != nil || !d.rate().Nondecreasing() {
		return nil
	}
	logGamma, _ := math.Lgamma(n/2 + 1)
	b := &volumeBound{
		n: n, friction: d.friction(), rate: d.rate(), radius: shape.Radius, curvature: shape.Curvature,
		unitBall: n/2*math.Log(math.Pi) - logGamma, inner: map[int]float64{}, outer: map[int]float64{},
	}
	if lqr, ok := o.(*objective.LQR); ok {
		b.plant = newEllipsoids(ctx, lqr.Cost())
	}
	return b
}

// ball returns the logarithm of the volume of the ball that holds the set h ≤ x.
func (b *volumeBound) ball(x float64) float64 { return b.unitBall + b.n*math.Log(b.radius.At(x)) }

// volume returns a bound on log V(x), from above or from below, at point k of the grid.
func (b *volumeBound) volume(k int, x float64, above bool) float64 {
	known := b.inner
	if above {
		known = b.outer
	}
	v, ok := known[k]
	if ok {
		return v
	}
	if above {
		v = min(b.ball(x), b.unitBall+b.plant.outer(x))
	} else {
		v = b.unitBall + max(b.n/2*math.Log(2*x/b.curvature.At(x)), b.plant.inner(x))
	}
	known[k] = v
	return v
}

// typical returns the x with U(x) = nτ/2, which is the mean if J is quadratic and η constant.
func (b *volumeBound) typical(s float64) float64 {
	return comparison.Increasing(b.rate.Integral, math.Inf(1)).Inverse(b.n * s / (4 * b.friction))
}

// holds reports whether the mean at s is proved to be at most m.
//
// On the cell from xₖ to xₖ₊₁, the integrand is at most φₖ = aₖ·exp(−eₖ), where
// aₖ = xₖ₊₁ − m and eₖ is U/τ at the worse end. Summing by parts gives
// Σ (φₖ₋₁ − φₖ)·V(xₖ), and each V takes the bound that its sign calls for.
func (b *volumeBound) holds(m, s float64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	tau := s / (2 * b.friction)
	// The first cell reaches down to 0. A quadratic has 2⁻⁶ of its typical volume there, or less.
	scale := min(b.typical(s), m)
	first := scale * math.Exp2(-4-12/b.n)
	if !(first > 0) || !(2*first/b.curvature.At(first) <= square(cell*b.radius.At(first))) {
		return false // The second means that the radius and the curvature contradict each other.
	}
	k := int(math.Floor(math.Log(first) / math.Log(cell)))
	x := gridPoint(k)
	energy := b.rate.Integral(x) / tau
	a, e := x-m, energy
	gain, loss := math.Inf(-1), math.Inf(-1) // The logarithms of the positive and the negative terms.
	for energy < math.Inf(1) {
		nextK := k + 1
		if stride*x < scale {
			nextK = (k + stride) &^ (stride - 1)
		}
		next := gridPoint(nextK)
		nextEnergy := b.rate.Integral(next) / tau
		nextA, nextE := next-m, nextEnergy
		if nextA > 0 {
			nextE = energy
		}
		if a > 0 && energy > (b.n+2)*math.Ln2 {
			// Doubling x multiplies the ball by 2ⁿ at most, and U by 2 at least. So all
			// that lies beyond x, with the last term of the sum, is below this.
			rest := math.Log(x) + b.ball(x) + (b.n+3)*math.Ln2 - e
			if rest < loss+slight {
				return logSum(gain, rest) <= loss
			}
		}
		if drop := a - nextA*math.Exp(e-nextE); drop > 0 {
			if gain = logSum(gain, math.Log(drop)-e+b.volume(k, x, true)); !(gain <= loss) {
				return false
			}
		} else {
			loss = logSum(loss, math.Log(-drop)-e+b.volume(k, x, false))
		}
		k, x, energy, a, e = nextK, next, nextEnergy, nextA, nextE
	}
	return false
}

func gridPoint(k int) float64 { return math.Exp(float64(k) * math.Log(cell)) }

// logSum returns log(exp a + exp b).
func logSum(a, b float64) float64 {
	top := max(a, b)
	if math.IsInf(top, 0) {
		return top
	}
	return top + math.Log1p(math.Exp(-math.Abs(a-b)))
}

// mean bounds the stationary mean of h at s, or is +Inf.
func (b *volumeBound) mean(s float64) float64 {
	if s == 0 {
		return 0
	}
	return cmp.Or(firstProved(b.typical(s)/8, 2, func(m float64) bool { return b.holds(m, s) }), math.Inf(1))
}

// covariance returns an s at which the mean is at most target, or 0. The true
// mean rises with s, so it is at most target below that s too.
func (b *volumeBound) covariance(target float64) float64 {
	quadratic := 4 * b.friction * b.rate.Integral(target) / b.n
	// A steep U puts the mean well below the typical h, so the search may start higher.
	for quadratic *= 2; b.holds(target, quadratic); {
		quadratic *= 4
	}
	return firstProved(quadratic, 0.5, func(s float64) bool { return b.holds(target, s) })
}

// firstProved multiplies x by the factor until it is proved, and then bisects the
// last step to four digits. It returns 0 if no value is proved.
func firstProved(x, factor float64, proved func(float64) bool) float64 {
	const tries, halvings = 50, 13
	for range tries {
		if x *= factor; !proved(x) {
			continue
		}
		for range halvings {
			if factor = math.Sqrt(factor); proved(x / factor) {
				x /= factor
			}
		}
		return x
	}
	return 0
}
