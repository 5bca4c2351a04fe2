package certificate

import "github.com/optcert/optcert/pkg/certificate/internal/exact"

// signals are how the Jacobian enters an [inequality]. Their variables are ξ, and
// then the perturbations. A perturbation whose δ is 0 is left out.
type signals struct {
	// gradient is the mean gradient g, and sampled is the g whose samples make the noise.
	gradient, sampled exact.Matrix
	// bounds is a quadratic form that is at least 0 for every allowed perturbation.
	bounds exact.Matrix
}

// A jacobian gives the signals for a Hessian H.
type jacobian func(w *exact.Workspace, h exact.Matrix) signals

// jacobian returns the problem's model of the Jacobian. Flat says that H is zero.
func (q *inequality) jacobian(w *exact.Workspace, flat bool) (jacobian, error) {
	if q.problem.JacobianSet {
		return q.jacobianSet(w), nil
	}
	return q.firstOrder(w, flat)
}

// jacobianSet is every J′ = (I + M)J(I + N)ᵀ with ‖M‖ ≤ δ₁/2 and ‖N‖ ≤ δ₂. It follows θ
// through the factors of g = J′ᵀJ′θ, and states what is known at each:
//
//	y = θ + p₃       p₃ = Nᵀθ                 p₃·p₃ ≤ δ₂²·θ·θ
//	u = H(my + p₁)   u = Jᵀ(I + M)ᵀ(I + M)Jy  p₁ᵀHp₁ ≤ r²·yᵀHy
//	g = u + p₂       p₂ = Nu                  p₂·p₂ ≤ δ₂²·u·u,  θ·p₂ = p₃·u
//
// The eigenvalues of (I + M)ᵀ(I + M) lie within r of m. The inequalities have the
// multipliers λ₃, λ₁ and λ₂, and the equality has ν.
func (q *inequality) jacobianSet(w *exact.Workspace) jacobian {
	p, d := q.problem, q.c.Rows()
	least, most := p.sampleGains(w)
	middle, radius := w.Add(most, least).Shift(-1), w.Sub(most, least).Shift(-1)
	radius2, delta2, nu := w.Gram(radius), w.Number(p.Delta2, p.Delta2), w.Number(q.proof.Nu)
	lambda := w.Load(3, 1, q.proof.Multipliers[:])

	theta, p1, p2, p3 := q.c, w.Zeros(d, 0), w.Zeros(d, 0), w.Zeros(d, 0)
	variables := theta.Cols()
	if p.Delta1 > 0 {
		p1 = w.Variables(variables, d)
		variables += d
	}
	if p.Delta2 > 0 {
		p2, p3 = w.Variables(variables, d), w.Variables(variables+d, d)
	}
	y := w.Add(theta, p3)
	my, third := w.Add(w.Scale(middle, y), p1), w.Scale(lambda.Row(2), w.Sub(w.Scale(delta2, w.Gram(theta)), w.Gram(p3)))

	return func(w *exact.Workspace, h exact.Matrix) signals {
		u := w.Mul(h, my)
		g, bounds := w.Add(u, p2), third
		if p.Delta1 > 0 {
			first := w.Sub(w.Scale(radius2, w.Congruence(y, h)), w.Congruence(p1, h))
			bounds = w.Add(bounds, w.Scale(lambda.Row(0), first))
		}
		if p.Delta2 > 0 {
			second := w.Sub(w.Scale(delta2, w.Gram(u)), w.Gram(p2))
			equality := w.Sub(w.Cross(theta, p2), w.Cross(p3, u))
			bounds = w.Add(bounds, w.Scale(lambda.Row(1), second), w.Scale(nu, equality))
		}
		return signals{gradient: g, sampled: g, bounds: bounds}
	}
}

// sampleGains bounds the eigenvalues of (I + M)ᵀ(I + M), for ‖M‖ ≤ δ₁/2.
func (p *Problem) sampleGains(w *exact.Workspace) (least, most exact.Matrix) {
	one := w.Number(1)
	return w.Gram(w.Sub(one, w.Number(min(p.Delta1, 2), 0.5))), w.Gram(w.Add(one, w.Number(p.Delta1, 0.5)))
}

// firstOrder is equation 32 of Bao, Simpson-Porco and Grosse, whose noise is not perturbed:
//
//	g = Hθ + Hp₁ + p₂ + Hp₃,
//	bounds = λ₁(δ₁²θᵀHθ − p₁ᵀHp₁) + λ₂(δ₂²θᵀH²θ − p₂ᵀp₂) + λ₃(δ₂²θᵀθ − p₃ᵀp₃).
//
// Of all p that add the same vector to g, p = (Λu/λ₁, Λu/λ₂, ΛHu/λ₃) has the least
// penalty, where Λ is the product of the λ. So it is enough, and necessary, to test those.
// They add Γu at the penalty Λ·uᵀΓu, with Γ = Λ(H/λ₁ + I/λ₂ + H²/λ₃), and u is the only variable.
func (q *inequality) firstOrder(w *exact.Workspace, flat bool) (jacobian, error) {
	type channel struct {
		delta         float64
		input, output int          // its powers of H in Γ and in the weight on θ
		reach, weight exact.Matrix // their coefficients Λ/λ and λδ²
	}
	var open []channel
	product := w.Number(1) // Λ
	for i, c := range []channel{{delta: q.problem.Delta1, input: 1, output: 1}, {delta: q.problem.Delta2, output: 2}, {delta: q.problem.Delta2, input: 2}} {
		lambda := q.proof.Multipliers[i]
		if harmless := q.b.IsZero() || flat && c.input > 0; c.delta == 0 || lambda == 0 && harmless {
			continue
		}
		if lambda == 0 {
			return nil, reject("the proof of %s leaves the uncertainty unbounded: multiplier %d is 0", q.claim, i+1)
		}
		for j := range open {
			open[j].reach = w.Scale(w.Number(lambda), open[j].reach)
		}
		c.reach, c.weight = product, w.Number(lambda, c.delta, c.delta)
		open, product = append(open, c), w.Scale(w.Number(lambda), product)
	}
	theta, d := q.c, q.c.Rows()
	u, identity := w.Variables(theta.Cols(), d), w.Identity(d)

	return func(w *exact.Workspace, h exact.Matrix) signals {
		nominal := w.Mul(h, theta)
		if len(open) == 0 {
			return signals{gradient: nominal, sampled: nominal}
		}
		powers := [3]exact.Matrix{identity, h, w.Gram(h)}
		var reaches, weights [3]exact.Matrix
		for i, c := range open {
			reaches[i], weights[i] = w.Scale(c.reach, powers[c.input]), w.Scale(c.weight, powers[c.output])
		}
		gamma, weight := w.Add(reaches[0], reaches[1:]...), w.Add(weights[0], weights[1:]...)
		bounds := w.Sub(w.Congruence(theta, weight), w.Congruence(u, w.Scale(product, gamma)))
		return signals{gradient: w.Add(nominal, w.Mul(gamma, u)), sampled: nominal, bounds: bounds}
	}, nil
}
