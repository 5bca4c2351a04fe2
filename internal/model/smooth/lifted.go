package smooth

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

// lifted is the matrix inequality at one gap. Its variables are the state z, of
// the given order, and then u.
type lifted struct {
	order, history int
	rho            dd.Float
	// next maps (z, u) to z⁺, past maps it to e₁…eₙ and u₁…uₙ, and theta to θ.
	next, past dd.Matrix
	theta      dd.Vector
	// noisy adds θ² to the left side, as for the sensitivity.
	noisy bool
}

// point is a candidate solution. Its weights are whole float64 values, as a certificate needs.
type point struct {
	p       dd.Matrix
	weights dd.Vector
}

// lift takes z = (ξₙ, u₁…uₙ) for a rate. Noise breaks the link from one state to
// the next, so for the sensitivity z = (ξ, e₁…eₙ, u₁…uₙ).
func (m *Model) lift(o control.Realization, gap float64, noisy bool) *lifted {
	k, n := o.Order(), m.history
	order := k + n
	if noisy {
		order += n
	}
	l := &lifted{order: order, history: n, rho: dd.Sum(1, -gap), noisy: noisy, next: dd.NewMatrix(order, order+1), past: dd.NewMatrix(2*n, order+1)}
	flat, output := dd.NewMatrix(k, k), dd.Matrix{Rows: 1, Cols: k, Data: dd.VectorOf(o.C)}
	state, theta := dd.NewMatrix(k, order+1), dd.NewMatrix(1, order+1)
	for i := range k {
		flat.Row(i).SetFloats(o.A[i*k : (i+1)*k])
		flat.Row(i).AddScaled(dd.Product(m.mu, o.B[i]), output.Data)
		state.Set(i, i, dd.Of(1))
	}
	step := func(from dd.Matrix, u int) dd.Matrix { // u is the variable that drives the step.
		to := dd.MatMul(flat, from)
		for i := range k {
			to.Set(i, u, to.At(i, u).Add(dd.Sum(m.lipschitz, -m.mu).Scale(o.B[i])))
		}
		return to
	}
	for i := k; i < order; i++ {
		l.past.Set(i+2*n-order, i, dd.Of(1))
		l.next.Set(i, i-1, dd.Of(1))
	}
	oldest := order
	if !noisy && n > 0 {
		oldest--
	}
	copy(l.next.Data, step(state, oldest).Data)
	for j := n - 1; j >= 0 && !noisy; j-- {
		theta.Mul(output, state)
		copy(l.past.Row(j), theta.Data)
		l.past.Set(j, k+j, dd.Of(-1))
		state = step(state, k+j)
	}
	theta.Mul(output, state)
	if l.theta = theta.Data; n > 0 {
		l.next.Set(order-n, order-n-1, dd.Float{})
		l.next.Set(order-n, order, dd.Of(1))
	}
	if noisy && n > 0 {
		copy(l.next.Row(k), l.theta)
		l.next.Set(k, order, dd.Of(-1))
	}
	return l
}

// addProduct adds the matrix of the quadratic form factor·(x·v)(y·v) to m.
func addProduct(m dd.Matrix, factor dd.Float, x, y dd.Vector) {
	for _, pair := range [2][2]dd.Vector{{x, y}, {y, x}} {
		for i, entry := range pair[0] {
			m.Row(i).AddScaled(entry.Mul(factor).Scale(0.5), pair[1])
		}
	}
}

// congruence returns aᵀpa for a symmetric p.
func congruence(a, p dd.Matrix) dd.Matrix {
	at := a.T()
	return dd.MatMul(at, dd.MatMul(at, p).T())
}

// supply is the matrix of the terms that the weights multiply.
func (l *lifted) supply(weights dd.Vector) dd.Matrix {
	rows := dd.NewMatrix(4, l.order+1)
	u, e, withU, withE := rows.Row(0), rows.Row(1), rows.Row(2), rows.Row(3)
	copy(e, l.theta)
	u[l.order], e[l.order] = dd.Of(1), dd.Of(-1)
	for _, weight := range weights {
		withU.AddScaled(weight, e)
	}
	power := dd.Of(-1)
	for j := range l.history {
		power = power.Mul(l.rho).Mul(l.rho)
		withU.AddScaled(power.Mul(weights[1+j]), l.past.Row(j))
		withE.AddScaled(power.Mul(weights[1+l.history+j]), l.past.Row(l.history+j))
	}
	s := dd.NewMatrix(l.order+1, l.order+1)
	addProduct(s, dd.Of(1), u, withU)
	addProduct(s, dd.Of(1), e, withE)
	return s
}

// excess is the left side of the inequality, which must be negative definite.
func (l *lifted) excess(at point) dd.Matrix {
	m := congruence(l.next, at.p).Add(1, l.supply(at.weights))
	for i := range l.order {
		m.Row(i).AddScaled(l.rho.Mul(l.rho).Neg(), at.p.Row(i))
	}
	if l.noisy {
		addProduct(m, dd.Of(1), l.theta, l.theta)
	}
	return m
}

// factor returns the Cholesky factor of the slack, if the inequality holds strictly.
func (l *lifted) factor(at point) (dd.Matrix, bool) {
	m := l.excess(at)
	m.Data.Scale(dd.Of(-1))
	return m, m.Cholesky()
}

// signs returns the linear forms in the weights that must be at least 0.
func (l *lifted) signs() dd.Matrix {
	n := l.history
	m, power := dd.NewMatrix(2*n+2, 2*n+1), dd.Of(1)
	m.Set(0, 0, dd.Of(1))
	m.Set(1, 0, dd.Of(1))
	for j := 1; j <= n; j++ {
		power = power.Mul(l.rho).Mul(l.rho)
		for side := range 2 {
			m.Set(side, side*n+j, dd.Of(1).Sub(power))
			m.Set(1+side*n+j, side*n+j, dd.Of(1))
		}
	}
	return m
}

// round makes each weight a float64, without leaving the allowed cone.
func (l *lifted) round(weights dd.Vector) {
	c := weights[0].Hi
	for i, weight := range weights {
		weights[i] = dd.Of(max(weight.Hi, 0))
	}
	weights[0] = dd.Float{}
	signs := l.signs()
	room := min(signs.Row(0).Dot(weights).Hi, signs.Row(1).Dot(weights).Hi)
	weights[0] = dd.Of(max(c, -math.Nextafter(room, 0)))
}

// anchor returns a strict solution with the given weights, if it finds one.
func (l *lifted) anchor(weights dd.Vector) (point, bool) {
	n := l.order
	l.round(weights)
	at := point{dd.NewMatrix(n, n), weights}
	inverse := dd.Of(1).Div(l.rho)
	add := func(x dd.Matrix, factor dd.Float) { // Adds factor·x/ρ² to P.
		for i := range n {
			at.p.Row(i).AddScaled(factor.Mul(inverse).Mul(inverse), x.Row(i)[:n])
		}
	}
	// Start from the cost of emptying the history, after which no horizon is singular.
	for range l.history {
		add(l.excess(at), dd.Of(1))
	}
	step := l.next.Clone()
	step.Data.Scale(inverse)
	x, ok := riccati(step, l.excess(at))
	if !ok {
		return at, false
	}
	add(x, dd.Of(1))
	// Now the slack is r·(u − Kz)². Half of it pays for a strict decrease along u = Kz.
	m := l.excess(at)
	r := m.At(n, n).Neg()
	if x, ok = inverseGramian(closeLoop(step, m)); !ok || !(r.Hi > 0) {
		return at, false
	}
	add(x, r.Scale(0.5))
	return at, true
}

func (at point) proof() certificate.Proof {
	n := at.p.Rows
	b := certificate.Block{Basis: make([]float64, n*n), P: make([]float64, n*n), PLow: make([]float64, n*n)}
	for i := range n {
		b.Basis[i*n+i] = 1
		for j := range n {
			x := at.p.At(min(i, j), max(i, j))
			b.P[i*n+j], b.PLow[i*n+j] = x.Hi, x.Lo
		}
	}
	proof := certificate.Proof{Blocks: []certificate.Block{b}}
	for _, weight := range at.weights {
		proof.Weights = append(proof.Weights, weight.Hi)
	}
	return proof
}
