package certificate

// inequality is equation 32 of Bao, Simpson-Porco and Grosse, on one mode or on
// all coordinates at once. With θ = C̄ξ and V(ξ) = ξᵀPξ, for all ξ, p₁, p₂, p₃:
//
//	V(Āξ + B̄(Hθ + Hp₁ + p₂ + Hp₃)) − ρ²V(ξ) + θᵀZθ
//	  + λ₁(δ₁²θᵀHθ − p₁ᵀHp₁) + λ₂(δ₂²θᵀH²θ − p₂ᵀp₂) + λ₃(δ₂²θᵀθ − p₃ᵀp₃) ≤ 0.
//
// Z is the minibatch noise. Of all p that add the same vector to the gradient,
// p = (u/λ₁, u/λ₂, Hu/λ₃) has the least penalty. So it is enough, and necessary,
// to test those: they add Γu at the penalty uᵀΓu, with Γ = H/λ₁ + I/λ₂ + H²/λ₃.
// That leaves a matrix of order k + 1 per coordinate.
type inequality struct {
	claim    string // for messages
	problem  *Problem
	proof    *Proof
	rho      matrix
	withLoss bool // whether ½θᵀHθ is added, as for the risk

	// The rest is set by prepare. H is S/n and Z is noise/(z·n²), so the
	// inequality is multiplied by z·n² to clear the denominators.
	n, z     matrix
	na, b, c matrix // n·Ā, B̄, C̄
	decay    matrix // n²ρ²
	// weight is z·n² times the weight on θ, less the noise. gamma is n²ΛΓ, where
	// Λ is the product of the multipliers in use, and penalty is z·n²Λ.
	weight, gamma polynomial
	penalty       matrix
}

// polynomial holds the scalar coefficients of I, S and S². A nil one is left out.
type polynomial [3]*matrix

func (w *workspace) addTerm(p *polynomial, power int, coefficient matrix) {
	if p[power] != nil {
		coefficient = w.add(*p[power], coefficient)
	}
	p[power] = &coefficient
}

// addPolynomial is a + p(s).
func (w *workspace) addPolynomial(a matrix, p polynomial, s matrix) matrix {
	if p[0] != nil {
		a = w.add(a, w.repeat(s.rows, *p[0]))
	}
	if p[1] != nil {
		a = w.add(a, w.scale(*p[1], s))
	}
	if p[2] != nil {
		a = w.add(a, w.scale(*p[2], w.gram(s)))
	}
	return a
}

// prepare computes what does not depend on P, S or the noise, for d coordinates.
// flat says that H is zero.
func (q *inequality) prepare(w *workspace, d int, n, z matrix, flat bool) error {
	o := q.problem.Optimizer
	k := len(o.B)
	q.n, q.z = n, z
	q.na = w.repeat(d, w.scale(n, w.loadRows(o.A)))
	q.b, q.c = w.repeat(d, w.load(k, 1, o.B)), w.repeat(d, w.load(1, k, o.C))
	q.decay = w.gram(w.scale(n, q.rho))

	cleared := [3]matrix{w.gram(n), n, w.number(1)} // n²·Hⁱ = cleared[i]·Sⁱ
	if q.withLoss {
		w.addTerm(&q.weight, 1, w.scale(w.number(0.5), w.scale(z, n)))
	}
	product := w.number(1)
	for i, channel := range [3]struct {
		delta         float64
		input, output int // its powers of H in Γ and in the weight on θ
	}{{q.problem.Delta1, 1, 1}, {q.problem.Delta2, 0, 2}, {q.problem.Delta2, 2, 0}} {
		lambda := q.proof.Multipliers[i]
		if channel.delta == 0 {
			continue
		}
		if lambda == 0 { // An input without a penalty must have no effect.
			if q.b.isZero() || flat && channel.input > 0 {
				continue
			}
			return reject("the proof of %s leaves the uncertainty unbounded: multiplier %d is 0", q.claim, i+1)
		}
		w.addTerm(&q.weight, channel.output, w.scale(w.times(lambda, channel.delta, channel.delta), w.scale(z, cleared[channel.output])))
		for _, earlier := range q.gamma { // G/Λ + g/λ = (λG + Λg)/(Λλ)
			if earlier != nil {
				*earlier = w.scale(w.number(lambda), *earlier)
			}
		}
		w.addTerm(&q.gamma, channel.input, w.scale(product, cleared[channel.input]))
		product = w.scale(w.number(lambda), product)
	}
	q.penalty = w.scale(product, w.scale(z, cleared[0]))
	return nil
}

// holds decides the inequality for the given P, S and noise.
// Its variables are ξ and u/(nΛ), and step maps them to n times the next state.
func (q *inequality) holds(w *workspace, p, s, noise matrix) bool {
	zp := w.scale(q.z, p)
	step := w.add(q.na, w.mul(q.b, w.mul(s, q.c)))
	supply := w.sub(w.scale(q.decay, zp), w.congruence(q.c, w.addPolynomial(noise, q.weight, s)))
	if q.gamma != (polynomial{}) {
		gamma := w.addPolynomial(w.zeros(s.rows, s.rows, 0), q.gamma, s)
		step = w.beside(step, w.mul(q.b, gamma))
		supply = w.diagonal(supply, w.scale(q.penalty, gamma))
	}
	return w.semidefinite(w.sub(supply, w.congruence(step, zp)))
}
