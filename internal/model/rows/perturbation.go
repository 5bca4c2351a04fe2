package rows

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/pkg/certificate"
)

// maxInputs is the most signals that a perturbation adds to one mode.
const maxInputs = 4

// A signal is a linear function of one mode's output a = √h·θ, and then of the perturbation's inputs.
type signal [1 + maxInputs]float64

func unit(index int) (s signal) {
	s[index] = 1
	return s
}

func (s signal) plus(t signal) signal {
	for i, v := range t {
		s[i] += v
	}
	return s
}

// A form is a quadratic form in the same variables.
type form [1 + maxInputs]signal

// plus returns f + weight·xy.
func (f form) plus(weight float64, x, y signal) form {
	for i := range f {
		for j := range f {
			f[i][j] += weight * (x[i]*y[j] + y[i]*x[j]) / 2
		}
	}
	return f
}

// A constraint says that the sum of h^power·form over the modes is at least 0 for every
// allowed perturbation. If it has a size, it bounds an input by that multiple of a signal.
// If not, it is an equality, and its multiplier may be negative.
type constraint struct {
	form
	power, size float64
	input       int
	// store puts the multiplier in a proof.
	store func(p *certificate.Proof, multiplier float64)
}

// A perturbation is a model of the uncertain Jacobian. Each input adds to the whitened
// gradient u, and the constraints are listed in the order in which the signals flow.
type perturbation struct {
	inputs      int
	constraints []constraint
	// residual is the signal that the samples turn into noise, and sampled is their mean gradient.
	residual, sampled signal
	// mu and delta bound M and N where they act on that noise. Theorem 3 leaves them 0.
	mu, delta float64
	// rounding is the checker's. Its skew is a part of mu.
	rounding rounding
}

// maxDelta is far past any size that leaves a rate, and minDelta covers every smaller size. Both keep δ² in range.
const minDelta, maxDelta = 1e-30, 1e30

// bound adds an input that is at most size times the signal of, and returns the input.
func (p *perturbation) bound(input int, of signal, size, power float64, store func(*certificate.Proof, float64)) signal {
	size = min(max(size, minDelta), maxDelta)
	f := form{}.plus(size*size, of, of).plus(-1, unit(input), unit(input))
	p.constraints, p.inputs = append(p.constraints, constraint{f, power, size, input, store}), p.inputs+1
	return unit(input)
}

// tie adds the equality x·y = z·w.
func (p *perturbation) tie(x, y, z, w signal, store func(*certificate.Proof, float64)) {
	p.constraints = append(p.constraints, constraint{form: form{}.plus(1, x, y).plus(-1, z, w), store: store})
}

func (m *Model) perturbation(c model.Case) perturbation {
	if c.Uncertain() && !c.FirstOrder {
		return jacobianSet(c, m.rounding)
	}
	return firstOrder(c)
}

// firstOrder is Theorem 3, whose three channels each add a multiple of the output to the gradient.
func firstOrder(c model.Case) perturbation {
	a := unit(0)
	p := perturbation{residual: a, sampled: a}
	for i, channel := range []struct{ size, power float64 }{{c.Delta1, 0}, {c.Delta2, 1}, {c.Delta2, -1}} {
		if channel.size > 0 {
			p.bound(p.inputs+1, a, channel.size, channel.power, func(p *certificate.Proof, v float64) { p.Multipliers[i] = v })
		}
	}
	return p
}

// jacobianSet follows θ through the factors of (I + M)J(I + N)ᵀ and of its transpose.
// M is never left out, since the checker counts the data's rounding as a part of it.
func jacobianSet(c model.Case, rounding rounding) perturbation {
	p := perturbation{mu: min(c.Delta1/2+(1+c.Delta1)*rounding.skew, maxDelta), rounding: rounding}
	a := unit(0)
	y := a
	if c.Delta2 > 0 {
		p.delta = min(max(c.Delta2, minDelta), maxDelta)
		y = a.plus(p.bound(3, a, p.delta, -1, func(p *certificate.Proof, v float64) { p.Modes.N.Forward = v }))
	}
	r := y.plus(p.bound(1, y, p.mu, 0, func(p *certificate.Proof, v float64) { p.Modes.M.Forward = v }))
	s := r.plus(p.bound(2, r, p.mu, 0, func(p *certificate.Proof, v float64) { p.Modes.M.Backward = v }))
	p.tie(y, unit(2), unit(1), r, func(p *certificate.Proof, v float64) { p.Modes.M.Tie = v })
	p.residual, p.sampled = r, s
	if c.Delta2 > 0 {
		p.sampled = s.plus(p.bound(4, s, p.delta, 1, func(p *certificate.Proof, v float64) { p.Modes.N.Backward = v }))
		p.tie(a, unit(4), unit(3), s, func(p *certificate.Proof, v float64) { p.Modes.N.Tie = v })
	}
	return p
}

// weighed returns constraint j on a mode of curvature h. A margin takes that share off the penalty on each input.
func (p *perturbation) weighed(j int, h, margin float64) (f form) {
	c := p.constraints[j]
	weight := math.Pow(h, c.power)
	for a := range f {
		for b := range f {
			f[a][b] = weight * c.form[a][b]
		}
		if a > 0 {
			f[a][a] += margin * math.Abs(f[a][a])
		}
	}
	return f
}

// multipliers returns those that suit a single mode in the middle, raised until every input
// has a penalty well above the weight that later constraints put on it.
func (p *perturbation) multipliers(largest, smallest float64) []float64 {
	lambda, middle := make([]float64, len(p.constraints)), math.Sqrt(largest)*math.Sqrt(smallest)
	for j := len(lambda) - 1; j >= 0; j-- {
		c := p.constraints[j]
		if c.size == 0 {
			continue
		}
		weight := 0.0
		for l := j + 1; l < len(lambda); l++ {
			later := p.constraints[l]
			weight += lambda[l] * later.form[c.input][c.input] * max(math.Pow(largest, later.power-c.power), math.Pow(smallest, later.power-c.power))
		}
		lambda[j] = max(1/(c.size*math.Pow(middle, c.power)), 2*maxInputs*weight)
	}
	return lambda
}

// young holds the weights of Young's inequality for N and for M. With ωH ⪰ W and χI ⪰ Q₁,
//
//	(I + N)ᵀW(I + N) ⪯ Q₁ = (1 + n)W + (1 + 1/n)δ²ωH,
//	(I + M)Q₁(I + M)ᵀ ⪯ Q = (1 + m)Q₁ + (1 + 1/m)μ²χI.
type young struct{ n, m float64 }

// A blend is the matrix w·W + omega·ωH + chi·χI.
type blend struct{ w, omega, chi float64 }

// blends returns Q₁ and Q.
func (p *perturbation) blends(y young) (inner, outer blend) {
	inner.w = 1
	if p.delta > 0 {
		inner = blend{w: 1 + y.n, omega: (1 + 1/y.n) * p.delta * p.delta}
	}
	if p.mu == 0 {
		return inner, inner
	}
	return inner, blend{(1 + y.m) * inner.w, (1 + y.m) * inner.omega, (1 + 1/y.m) * p.mu * p.mu}
}

// tune returns the weights that make ⟨y, Q⟩ least, for the dense matrices y and W.
func (p *perturbation) tune(h []float64, y, w blas64.General, omega, chi float64) young {
	var onW, onH, onI float64
	for i, v := range h {
		onH, onI = onH+v*dense.Row(y, i)[i], onI+dense.Row(y, i)[i]
		for l, weight := range dense.Row(y, i) {
			onW += weight * dense.Row(w, i)[l]
		}
	}
	n := p.delta * math.Sqrt(omega*onH/onW)
	tuned := young{n, p.mu * math.Sqrt(chi*onI/onW) / (1 + n)}
	if !(tuned.m > 0 && tuned.m < math.MaxFloat64 && (n > 0 || p.delta == 0)) {
		return young{p.delta, p.mu}
	}
	return tuned
}
