package modal

import (
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
)

// jacobian holds the constants of a model of the Jacobian. One mode has
//
//	y = θ + p₃,  u = h(m·y + p₁),  g = u + p₂,
//	bounds = λ₁h(r²y² − p₁²) + λ₂(δ₂²u² − p₂²) + λ₃(δ₂²θ² − p₃²) + ν(θp₂ − p₃u).
//
// The first-order model is the same with m = 1, r = δ₁ and ν = 0, except that the
// bounds and the noise see θ in place of y, and hθ in place of u and g.
type jacobian struct {
	// set is false for the first-order model.
	set bool
	// open says which multipliers there are.
	open [tau]bool
	// middle is m, radius2 is r², and delta2 is δ₂².
	middle, radius2, delta2 dd.Float
	// weakest and strongest are the extreme factors on the curvature.
	weakest, strongest dd.Float
	// The noise's trace is at most byTrace·Σ n·h·W + byPeak·max W, where W = BᵀPB.
	byTrace, byPeak dd.Float
}

func newJacobian(c model.Case, traceH float64) jacobian {
	one := dd.Of(1)
	j := jacobian{set: !c.FirstOrder && c.Uncertain(), middle: one, byTrace: one, delta2: dd.Product(c.Delta2, c.Delta2)}
	j.open = [tau]bool{c.Delta1 > 0, c.Delta2 > 0, c.Delta2 > 0, c.Delta2 > 0 && j.set}
	if !j.set {
		spread := dd.Sum(c.Delta1, 2*c.Delta2)
		j.radius2, j.weakest, j.strongest = dd.Product(c.Delta1, c.Delta1), one.Sub(spread), one.Add(spread)
		return j
	}
	squared := func(x dd.Float) dd.Float { return x.Mul(x) }
	least, most := squared(dd.Sum(1, -min(c.Delta1/2, 1))), squared(dd.Sum(1, c.Delta1/2))
	j.middle, j.radius2 = most.Add(least).Scale(0.5), squared(most.Sub(least).Scale(0.5))
	j.weakest, j.strongest = least.Mul(squared(dd.Sum(1, -min(c.Delta2, 1)))), most.Mul(squared(dd.Sum(1, c.Delta2)))
	// The sum tr H was rounded, by less than this share.
	const rounding = 0x1p-50
	j.byTrace, j.byPeak = most.Mul(dd.Sum(1, 2*c.Delta2)), most.Mul(j.delta2).Scale(traceH*(1+rounding))
	return j
}

// sector is the form qθ² + 2sθv − rv², where v = g − hθ is the change in the gradient.
// It is at least 0 for the curvatures g/θ in an interval around h.
type sector struct{ q, s, r float64 }

// signal is a linear function of θ and v.
type signal struct{ theta, v float64 }

func (a signal) plus(b signal) signal   { return signal{a.theta + b.theta, a.v + b.v} }
func (a signal) times(x float64) signal { return signal{x * a.theta, x * a.v} }

// moments are the sums of θ², θv and v² over a run.
type moments struct{ thetaTheta, thetaV, vV float64 }

// of is the sum of the product of two signals.
func (m *moments) of(a, b signal) float64 {
	return a.theta*(m.thetaTheta*b.theta+m.thetaV*b.v) + a.v*(m.thetaV*b.theta+m.vV*b.v)
}

// impulse is a single step with θ = 0 and v = 1.
func impulse() moments { return moments{vV: 1} }

// adversary is the perturbation of one mode that makes the bounds largest, for given θ and v.
type adversary struct {
	h                 float64
	theta, p1, p2, p3 signal
}

// supply returns the most that the bounds, the shared noise and the loss can be for
// given θ and v, and sets the adversary that reaches it. If there is no most, it
// returns false, and the adversary is a direction in which the bounds do not fall.
//
// It completes the square in p₁, then in p₃ and p₂. What is left is a best p for each
// θ, and a penalty r·(v − free·θ)² for moving g away from there.
func (l *loop) supply(x *point, h, loss float64, a *adversary) (sector, bool) {
	m := l.middle.Hi
	excess := (m - 1) + l.middle.Lo
	onU, tie := x[lambda2]*h*h*l.delta2.Hi, x[nu]*h/2
	onY := x[lambda1]*h*l.radius2.Hi + onU*m*m
	q := x[lambda3]*l.delta2.Hi + onY
	if !l.set {
		onY, onU = 0, 0
	}

	// soft is each perturbation's inverse penalty, and p₁ follows p₃ by the factor follow.
	var soft1, soft2, soft3, follow float64
	if l.open[lambda1] {
		penalty := x[lambda1]*h - onU
		if !(penalty > 0) {
			*a = adversary{h: h, p1: signal{v: 1}}
			return sector{}, false
		}
		soft1 = 1 / penalty
		follow = (onU*m - tie) * soft1
	}
	if l.open[lambda3] {
		penalty := x[lambda3] - onY + 2*tie*m - (onU*m-tie)*follow
		if !(penalty > 0) {
			*a = adversary{h: h, p1: signal{v: follow}, p3: signal{v: 1}}
			return sector{}, false
		}
		soft2, soft3 = 1/x[lambda2], 1/penalty
	}
	reach := h * (m + follow) // the change in g per unit of p₃
	r := 1 / (h*h*soft1 + soft2 + reach*reach*soft3)

	// In a flat mode v is nearly p₂, and ν·θ·p₂ is far larger than q. So ν·θ·v is set aside.
	aside := 0.0
	if soft2*r > 0.5 {
		aside = x[nu] / 2
	}
	pull1, pull2 := onU*m-aside*h, x[nu]/2-aside
	pull3 := onY - (tie+aside*h)*m + follow*pull1
	best1, best2, best3 := pull1*soft1, pull2*soft2, pull3*soft3
	q += pull1*best1 + pull2*best2 + pull3*best3 - 2*aside*h*excess
	free := h*(excess+best1) + best2 + reach*best3

	force := signal{-free * r, r}
	a.h, a.theta = h, signal{theta: 1}
	a.p2 = signal{theta: best2}.plus(force.times(soft2))
	a.p3 = signal{theta: best3}.plus(force.times(reach * soft3))
	a.p1 = signal{theta: best1}.plus(force.times(h * soft1)).plus(a.p3.times(follow))

	noise := x[tau] * l.shared.Hi
	s := sector{q: max(q-free*free*r, 0) + h*(noise+x[tau]*loss/2), s: free*r + aside, r: r}
	if l.set {
		s.s += noise / 2
	}
	return s, true
}

// withOwnNoise adds to a sector the noise that a mode with W = BᵀPB makes in itself.
func (l *loop) withOwnNoise(s sector, h, gain float64) sector {
	weight := l.own.Hi * gain
	if l.set {
		return sector{s.q + weight*h*h, s.s + weight*h, s.r - weight}
	}
	return sector{s.q + weight*h*h, s.s, s.r}
}

// ownNoise is the factor on W in that noise, over a run.
func (l *loop) ownNoise(h float64, run *moments) float64 {
	g := signal{theta: h}
	if l.set {
		g.v = 1
	}
	return l.own.Hi * run.of(g, g)
}

// earned is what the adversary's supply adds up to over a run, as a linear function of the point.
func (l *loop) earned(a *adversary, loss float64, run *moments) (sum point) {
	y, u := a.theta, a.theta.times(a.h)
	g := u
	if l.set {
		y = y.plus(a.p3)
		u = y.times(l.middle.Hi).plus(a.p1).times(a.h)
		g = u.plus(a.p2)
	}
	theta2 := run.of(a.theta, a.theta)
	sum[lambda1] = a.h * (l.radius2.Hi*run.of(y, y) - run.of(a.p1, a.p1))
	sum[lambda2] = l.delta2.Hi*run.of(u, u) - run.of(a.p2, a.p2)
	sum[lambda3] = l.delta2.Hi*theta2 - run.of(a.p3, a.p3)
	sum[nu] = run.of(a.theta, a.p2) - run.of(a.p3, u)
	sum[tau] = l.shared.Hi*run.of(a.theta, g) + loss/2*a.h*theta2
	return sum
}

// preciseSupply is the sector of the bounds alone, as [loop.supply] finds it, in double-double.
// A mode that does not limit the rate still has only the limiting one's slack at the anchor,
// which can be far below the last digit of a float64 supply.
func (l *loop) preciseSupply(x *point, h float64) (q, s, r dd.Float) {
	one, m := dd.Of(1), l.middle
	onU, tie := l.delta2.Scale(x[lambda2]).Scale(h).Scale(h), dd.Product(x[nu], h/2)
	onY := l.radius2.Scale(x[lambda1]).Scale(h).Add(onU.Mul(m).Mul(m))
	q = l.delta2.Scale(x[lambda3]).Add(onY)
	if !l.set {
		onY, onU = dd.Of(0), dd.Of(0)
	}
	free, soft := m.Sub(one).Scale(h), dd.Of(0)
	complete := func(pull, reach, penalty dd.Float) {
		best := pull.Div(penalty)
		q, free, soft = q.Add(pull.Mul(best)), free.Add(reach.Mul(best)), soft.Add(reach.Mul(reach).Div(penalty))
	}
	pull1, follow := onU.Mul(m), dd.Of(0)
	if l.open[lambda1] {
		penalty := dd.Product(x[lambda1], h).Sub(onU)
		follow = pull1.Sub(tie).Div(penalty)
		complete(pull1, dd.Of(h), penalty)
	}
	if l.open[lambda3] {
		penalty := dd.Of(x[lambda3]).Sub(onY).Add(tie.Mul(m).Scale(2)).Sub(pull1.Sub(tie).Mul(follow))
		complete(onY.Sub(tie.Mul(m)).Add(follow.Mul(pull1)), m.Add(follow).Scale(h), penalty)
		complete(dd.Of(x[nu]/2), one, dd.Of(x[lambda2]))
	}
	r = one.Div(soft)
	return q.Sub(free.Mul(free).Mul(r)), free.Mul(r), r
}
