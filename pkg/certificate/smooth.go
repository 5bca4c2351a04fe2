package certificate

import (
	"cmp"
	"fmt"
	"math/bits"
)

// Additive is the noise model of a [Class]: noise that is added to the gradient.
const Additive = "additive"

// The limits of a [Class].
const (
	MaxHistory = 8
	MaxOffset  = 1e-6
)

// Class is every Mu-strongly convex function with a Lipschitz gradient, in any dimension.
type Class struct {
	Mu        float64 `json:"mu"`
	Lipschitz float64 `json:"lipschitz"`
	// History is the number of past steps that the proofs remember.
	History int `json:"history"`
	// Offset bounds the distance from the optimizer's point of rest to the
	// minimiser θ*, as a share of |θ*|. It is 0 if A has the eigenvalue 1 exactly.
	Offset float64 `json:"offset,omitempty"`
}

// Sensitivity claims that under gradient noise of mean square σ², the mean square
// distance to the point of rest, averaged over the steps, ends at or below (Bound·σ)².
type Sensitivity struct {
	Bound float64 `json:"bound"`
	Proof Proof   `json:"proof"`
}

// validateClass is validate for a certificate about a [Class].
func (c *Certificate) validateClass() error {
	p, class := &c.Problem, c.Problem.Class
	switch {
	case class == nil || p.Noise != Additive:
		return reject("noise is %.40q; a class and noise %q go together, and a sensitivity needs both", p.Noise, Additive)
	case len(p.Eigenvalues)+len(p.Counts)+len(p.Data)+len(p.Subspace) > 0 || p.RangeOnly || c.Risk != nil ||
		[6]float64{p.Outputs, p.ZeroModes, p.Samples, p.Batch, p.Delta1, p.Delta2} != [6]float64{}:
		return reject("a class takes no spectrum, data, batches, uncertainty or risk")
	case !(0 < class.Mu && class.Mu <= class.Lipschitz && finite(class.Lipschitz)):
		return reject("mu is %v and lipschitz is %v; they must be finite, with 0 < mu ≤ lipschitz", class.Mu, class.Lipschitz)
	case !(0 <= class.Offset && class.Offset <= MaxOffset):
		return reject("offset is %v; it must be from 0 to %g", class.Offset, MaxOffset)
	}
	if err := cmp.Or(p.Optimizer.validate(), whole("history", float64(class.History), 0, MaxHistory)); err != nil {
		return err
	}
	err := c.Proof.validateLifted("proof", p, false)
	if s := c.Sensitivity; s != nil {
		return cmp.Or(err, nonNegative("sensitivity.bound", s.Bound), s.Proof.validateLifted("sensitivity.proof", p, true))
	}
	return err
}

func (p *Proof) validateLifted(name string, problem *Problem, noisy bool) error {
	if p.Multipliers != [3]float64{} {
		return reject("%s has multipliers %v; for a class they must be 0", name, p.Multipliers)
	}
	if err := list(name+".weights", p.Weights, 1+2*problem.Class.History); err != nil {
		return err
	}
	for _, weight := range p.Weights[1:] {
		if weight < 0 {
			return reject("%s has the weight %v; only the first may be negative", name, weight)
		}
	}
	return p.validateBlocks(name, 1, problem.liftedOrder(noisy))
}

// checkClass decides the claims about a class. docs/certificates.md proves that
// these tests suffice, though P itself may be indefinite.
func (w *workspace) checkClass(c *Certificate) error {
	p := &c.Problem
	if !w.restsAtMinimiser(p) {
		return reject("the optimizer does not rest at the minimiser: A needs the eigenvalue 1, to within the offset %v", p.Class.Offset)
	}
	k := len(p.Optimizer.B)
	lyapunov, slack, err := w.lift(p, false).slack(w, &c.Proof, w.sub(w.number(1), w.number(c.Gap)))
	if err != nil {
		return err
	}
	// With every u zero, the run is that on the flattest quadratic, and V alone must fall.
	if !w.definite(lyapunov.corner(k)) {
		return reject("in the proof of gap %v, P is not positive definite on the flattest quadratic", c.Gap)
	}
	if !w.definite(slack) {
		return reject("the inequality for gap %v fails", c.Gap)
	}
	s := c.Sensitivity
	if s == nil {
		return nil
	}
	l := w.lift(p, true)
	if lyapunov, slack, err = l.slack(w, &s.Proof, w.number(1)); err != nil {
		return fmt.Errorf("%w (in sensitivity.proof)", err)
	}
	if !w.semidefinite(w.sub(slack, w.gram(l.theta))) {
		return reject("the inequality for the sensitivity fails")
	}
	growth := w.congruence(w.load(k, 1, p.Optimizer.B), lyapunov.corner(k))
	if w.sub(w.times(s.Bound, s.Bound), growth).sign() < 0 {
		return reject("the sensitivity %v is below what its proof gives", s.Bound)
	}
	return nil
}

// restsAtMinimiser decides |det(A − I)| ≤ offset·|det(A + mBC − I)|.
func (w *workspace) restsAtMinimiser(p *Problem) bool {
	o := p.Optimizer
	k := len(o.B)
	open := w.sub(w.loadRows(o.A), w.repeat(k, w.number(1)))
	leak := w.determinant(open)
	if leak.sign() == 0 {
		return true
	}
	closed := w.add(open, w.scale(w.number(p.Class.Mu), w.mul(w.load(k, 1, o.B), w.load(1, k, o.C))))
	return w.sub(w.gram(w.scale(w.number(p.Class.Offset), w.determinant(closed))), w.gram(leak)).sign() >= 0
}

// determinant expands by rows. minors[set] is the minor of those columns and as many leading rows.
func (w *workspace) determinant(a matrix) matrix {
	minors := w.zeros(1, 1<<a.rows, 0).ints
	minors[0].SetInt64(1)
	for set := 1; set < len(minors); set++ {
		row := bits.OnesCount(uint(set)) - 1
		for col := range a.cols {
			if set>>col&1 == 1 { // The last column counts positive, and the signs alternate.
				minors[set].Sub(w.multiply(&w.scratch, a.at(row, col), &minors[set^1<<col]), &minors[set])
			}
		}
	}
	out := w.zeros(1, 1, a.rows*a.exp)
	out.ints[0].Set(&minors[len(minors)-1])
	return out
}

// lifted is the optimizer with its history. The gradient is mθ + (L − m)u, and
// e = θ − u. Each matrix here is a linear map of (z, u), where z is the lifted
// state, and index j means j steps ago.
type lifted struct {
	history     int
	theta, u, e matrix
	// past holds e₁…eₙ and then u₁…uₙ, and next gives the next z.
	past []matrix
	next matrix
}

// lift takes z = (ξₙ, u₁…uₙ), from which the later states follow. With noise
// they do not, so then z = (ξ, e₁…eₙ, u₁…uₙ).
func (w *workspace) lift(p *Problem, noisy bool) *lifted {
	o, n := p.Optimizer, p.Class.History
	k, order := len(o.B), p.liftedOrder(noisy)
	a, b, c := w.loadRows(o.A), w.load(k, 1, o.B), w.load(1, k, o.C)
	step := func(state, e, u matrix) matrix {
		gradient := w.add(w.scale(w.number(p.Class.Mu), e), w.scale(w.number(p.Class.Lipschitz), u))
		return w.add(w.mul(a, state), w.mul(b, gradient))
	}
	variables := w.repeat(order+1, w.number(1))
	l := &lifted{history: n, u: variables.slice(order, order+1), past: make([]matrix, 2*n)}
	for i := k; i < order; i++ {
		l.past[2*n-order+i] = variables.slice(i, i+1)
	}
	states := []matrix{variables.slice(0, k)} // From the one in z to the next one.
	for j := n - 1; j >= 0 && !noisy; j-- {
		state := states[len(states)-1]
		l.past[j] = w.sub(w.mul(c, state), l.past[n+j])
		states = append(states, step(state, l.past[j], l.past[n+j]))
	}
	l.theta = w.mul(c, states[len(states)-1])
	l.e = w.sub(l.theta, l.u)
	if len(states) == 1 {
		states = append(states, step(states[0], l.e, l.u))
	}
	l.next = states[1]
	for i := 2*n - order + k; i < 2*n; i++ { // Each remembered value grows a step older.
		newer := []matrix{l.e, l.u}[i/n]
		if i%n > 0 {
			newer = l.past[i-1]
		}
		l.next = w.combine(l.next, newer, l.next.rows, 0, 1)
	}
	return l
}

// liftedOrder is the length of z.
func (p *Problem) liftedOrder(noisy bool) int {
	if noisy {
		return len(p.Optimizer.B) + 2*p.Class.History
	}
	return len(p.Optimizer.B) + p.Class.History
}

// corner is the leading block of order n, as a view.
func (a matrix) corner(n int) matrix { return a.slice(0, n).t().slice(0, n).t() }

// slack returns P and the matrix of ρ²V(z) − V(z⁺) − S, where the weights c, aⱼ, bⱼ give
//
//	S = c·u·e + Σ aⱼ·u·(e − ρ²ʲeⱼ) + Σ bⱼ·e·(u − ρ²ʲuⱼ).
//
// S is a sum of interpolation inequalities and of terms that telescope, provided
// that c + Σ aⱼ(1 − ρ²ʲ) and c + Σ bⱼ(1 − ρ²ʲ) are at least 0.
func (l *lifted) slack(w *workspace, proof *Proof, rho matrix) (lyapunov, slack matrix, err error) {
	c, decay := w.number(proof.Weights[0]), w.gram(rho)
	supply := w.mul(l.u.t(), w.scale(c, l.e))
	for side, pair := range [2][2]matrix{{l.u, l.e}, {l.e, l.u}} {
		atOptimum, power, sum := c, w.number(1), w.number(0)
		for j := side * l.history; j < (side+1)*l.history; j++ {
			weight := w.number(proof.Weights[1+j])
			power = w.scale(decay, power)
			atOptimum = w.add(atOptimum, w.sub(weight, w.scale(weight, power)))
			sum = w.add(sum, w.scale(weight, w.sub(pair[1], w.scale(power, l.past[j]))))
		}
		if atOptimum.sign() < 0 {
			return lyapunov, slack, reject("the weights give an interpolation inequality at the minimiser a negative multiplier")
		}
		supply = w.add(supply, w.mul(pair[0].t(), sum))
	}
	supply = w.scale(w.number(0.5), w.add(supply, supply.t()))
	lyapunov = w.lyapunov(proof.Blocks[0], l.next.rows)
	return lyapunov, w.sub(w.scale(decay, lyapunov), w.add(w.congruence(l.next, lyapunov), supply)), nil
}
