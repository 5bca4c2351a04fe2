package stability

import (
	"fmt"
	"math"

	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
)

// balance holds the two sides of eq. 48: ℒh ≤ −η(h)μ(h)² + L̄(h)·s.
type balance struct {
	rate, curvature, gain comparison.Powers
	mu                    comparison.Func
}

// pull is a nondecreasing lower bound of ημ²: it leaves out the falling terms of η.
func (b balance) pull(h float64) float64 { return b.rate.Floor(h, math.Inf(1)) * square(b.mu.At(h)) }

// push is L̄(h) of eq. 46.
func (b balance) push(h float64) float64 { return b.curvature.At(h) * b.gain.At(h) / 2 }

// overdamped applies Theorem 4.1 or 4.2.
func (l *Lyapunov) overdamped(shape objective.Shape, gain comparison.Powers) {
	b := balance{l.dynamics.rate(), shape.Curvature, gain, shape.PL}
	eta, etaPower := b.rate.Growth()
	mu, muPower := b.mu.Growth()
	curvature, curvaturePower := b.curvature.Growth()
	noise, noisePower := b.gain.Growth()
	pullPower, pushPower := etaPower+2*muPower, curvaturePower+noisePower
	monotone := b.mu.Class() >= comparison.K && etaPower >= 0

	switch {
	case pushPower == 0 && !monotone:
		l.Alpha = comparison.PositiveDefinite(func(h float64) float64 { return b.rate.At(h) * square(b.mu.At(h)) })
		l.Gamma = comparison.Power(b.push(0), 1)
	case pushPower == 0:
		sup := eta * square(b.mu.Sup())
		if etaPower > 0 {
			sup = math.Inf(1)
		}
		l.Alpha, l.Gamma = comparison.Increasing(b.pull, sup), comparison.Power(b.push(0), 1)
	case !monotone:
		l.D2 = math.Inf(1)
		l.Obstacle = "the curvature or the noise gain is unbounded, and η(h)μ(h)² is not known to rise with h"
	case pullPower < pushPower:
		l.D2 = math.Inf(1)
		pull := "stays bounded"
		if pullPower > 0 || math.IsInf(mu, 1) {
			pull = "is not known to keep up"
		}
		l.Obstacle = fmt.Sprintf("the bound on the noise's effect grows like h^%g, while η(h)μ(h)² %s", pushPower, pull)
	default:
		if pullPower == pushPower {
			l.D2 = curvature * noise / (2 * eta * mu * mu)
		}
		if l.D2 > 0 {
			l.Limit = 1 / (2 * l.D2)
		}
		l.Alpha = comparison.Increasing(func(h float64) float64 { return b.pull(h) / 2 }, math.Inf(1))
		l.Gamma = comparison.Increasing(b.excess, math.Inf(1))
	}
}

// excess bounds sup over h of L̄(h)s − η(h)μ(h)²/2, the least γ(s) that eq. 51
// allows, from above and usually to 0.1%. Both terms are nondecreasing, so the
// ends of an interval bound the difference on all of it.
func (b balance) excess(s float64) float64 {
	const (
		tolerance = 1e-3
		maxDepth  = 12
	)
	// From end on, the leading term of ημ² outweighs L̄s, and grows at least as fast.
	eta, power := b.rate.Growth()
	end := 1.0
	for !(b.push(end)*s <= eta*math.Pow(end, power)*square(b.mu.At(end))/2) {
		if end *= 2; math.IsInf(b.push(end)*s, 1) || math.IsInf(end, 1) {
			return math.Inf(1)
		}
	}
	over := func(lo, hi float64) float64 { return b.push(hi)*s - b.pull(lo)/2 }
	// A first pass finds a value to prune with, and the h below which nothing matters.
	reached, h := over(0, 0), end
	for ; h > 0 && b.push(h)*s > reached*(1+tolerance); h /= 2 {
		reached = max(reached, over(h, h))
	}
	var search func(lo, hi float64, depth int) float64
	search = func(lo, hi float64, depth int) float64 {
		if bound := over(lo, hi); depth == maxDepth || !(bound > reached*(1+tolerance)) {
			return bound
		}
		mid := (lo + hi) / 2
		reached = max(reached, over(mid, mid))
		return max(search(lo, mid, depth+1), search(mid, hi, depth+1))
	}
	bound := over(0, h)
	for hi := end; hi > h; hi /= 2 {
		bound = max(bound, search(hi/2, hi, 0))
	}
	if math.IsNaN(bound) {
		return math.Inf(1)
	}
	return bound
}

// Tail bounds the law of h at a fixed time. It replaces eq. 36, which is false.
// For each k in (0, 1) and c > 1,
//
//	P(h(t) > x) ≤ exp(−λx)·[exp(λh₀ − λ(c − 1)gt) + exp(λr)·c/(c − 1)]
//
// with λ = 2(1 − k)·inf η/(s‖G‖²), g = kγ(s/k) and r = α⁻¹(cg/k). The zero value
// bounds nothing.
type Tail struct {
	choices []tailChoice
}

// tailChoice is the bound for one k and c: λ, then (c − 1)g, then r + log(c/(c − 1))/λ.
type tailChoice struct{ lambda, speed, floor float64 }

// Tail returns the bound for any Σ(t) with ‖ΣΣᵀ‖ ≤ s. There is one for
// overdamped dynamics with a bounded G, a learning rate that stays above a
// positive number, and s between 0 and D1(1).
func (l *Lyapunov) Tail(s float64) Tail {
	if l == nil {
		return Tail{}
	}
	d, d1 := l.dynamics, l.D1(1)
	eta := d.rate().Floor(0, math.Inf(1))
	if d.Underdamped() || !d.NoiseGain.IsConstant() || eta == 0 || !(0 < s && s < d1) {
		return Tail{}
	}
	gain := d.noiseGain(1).At(0) // ‖I‖ is 1, and no spectral norm exceeds the Frobenius norm.
	var t Tail
	shares := []float64{0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97}
	for _, u := range shares {
		k := s/d1 + u*(1-s/d1)
		lambda, g := 2*(1-k)*eta/(s*gain), k*l.Supply(s/k)
		for _, w := range shares {
			// c runs from 1 to the k·sup α/g at which r is infinite.
			c := 1 / (1 - w*(1-g/(k*l.Alpha.Sup())))
			if r := l.Alpha.Inverse(c * g / k); c > 1 && !math.IsInf(r, 1) {
				t.choices = append(t.choices, tailChoice{lambda, (c - 1) * g, r + math.Log(c/(c-1))/lambda})
			}
		}
	}
	return t
}

// Quantile returns an x with P(h(time) > x) ≤ risk for a path that starts at
// h = start, or +Inf if there is no bound.
func (t Tail) Quantile(risk, start, time float64) float64 {
	best := math.Inf(1)
	if !(risk > 0 && risk < 1 && start >= 0 && time >= 0) {
		return best
	}
	for _, c := range t.choices {
		transient := start - c.speed*time
		sum := max(transient, c.floor) + math.Log1p(math.Exp(-c.lambda*math.Abs(transient-c.floor)))/c.lambda
		best = min(best, sum-math.Log(risk)/c.lambda)
	}
	return best
}
