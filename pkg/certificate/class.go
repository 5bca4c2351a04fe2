package certificate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/optcert/optcert/pkg/certificate/internal/exact"
)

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

// classLoss is every function of a [Class].
type classLoss struct{}

func (classLoss) validate(c *Certificate) error {
	p, class := &c.Problem, c.Problem.Class
	if err := cmp.Or(takesOnly("a class", c, commonKeys+" sensitivity"), takesOnly("a class", p, "optimizer noise class")); err != nil {
		return err
	}
	switch {
	case class == nil:
		return reject("additive noise needs a class")
	case !(0 < class.Mu && class.Mu <= class.Lipschitz && finite(class.Lipschitz)):
		return reject("mu is %v and lipschitz is %v; they must be finite, with 0 < mu ≤ lipschitz", class.Mu, class.Lipschitz)
	case !(0 <= class.Offset && class.Offset <= MaxOffset):
		return reject("offset is %v; it must be from 0 to %g", class.Offset, MaxOffset)
	}
	if err := whole("history", float64(class.History), 0, MaxHistory); err != nil {
		return err
	}
	err := c.Proof.validateLifted("proof", p, false)
	if s := c.Sensitivity; s != nil {
		return cmp.Or(err, nonNegative("sensitivity.bound", s.Bound), s.Proof.validateLifted("sensitivity.proof", p, true))
	}
	return err
}

func (proof *Proof) validateLifted(name string, problem *Problem, noisy bool) error {
	if err := cmp.Or(takesOnly("a class", proof, "blocks weights"), list(name+".weights", proof.Weights, 1+2*problem.Class.History)); err != nil {
		return err
	}
	for _, weight := range proof.Weights[1:] {
		if weight < 0 {
			return reject("%s has the weight %v; only the first may be negative", name, weight)
		}
	}
	return proof.validateBlocks(name, 1, problem.liftedOrder(noisy))
}

func (classLoss) allowance(c *Certificate) exact.Allowance {
	order := c.Problem.liftedOrder(true)
	return allow(c.proofNumbers(1, order), order, order)
}

// check decides the claims about a class. docs/internals/certificates.md proves that
// these tests suffice, though P itself may be indefinite.
func (classLoss) check(w *exact.Workspace, c *Certificate) error {
	p := &c.Problem
	if !restsAtMinimiser(w, p) {
		return reject("the optimizer does not rest at the minimiser: A needs the eigenvalue 1, to within the offset %v", p.Class.Offset)
	}
	k := len(p.Optimizer.B)
	lyapunov, slack, err := lift(w, p, false).slack(w, &c.Proof, w.Sub(w.Number(1), w.Number(c.Gap)))
	if err != nil {
		return err
	}
	// With every u zero, the run is that on the flattest quadratic, and V alone must fall.
	if !w.Definite(lyapunov.Corner(k)) {
		return reject("in the proof of gap %v, P is not positive definite on the flattest quadratic", c.Gap)
	}
	if !w.Definite(slack) {
		return reject("the inequality for gap %v fails", c.Gap)
	}
	s := c.Sensitivity
	if s == nil {
		return nil
	}
	l := lift(w, p, true)
	if lyapunov, slack, err = l.slack(w, &s.Proof, w.Number(1)); err != nil {
		return fmt.Errorf("%w (in sensitivity.proof)", err)
	}
	if !w.Semidefinite(w.Sub(slack, w.Gram(l.theta))) {
		return reject("the inequality for the sensitivity fails")
	}
	growth := w.Congruence(w.Load(k, 1, p.Optimizer.B), lyapunov.Corner(k))
	if w.Less(w.Number(s.Bound, s.Bound), growth) {
		return reject("the sensitivity %v is below what its proof gives", s.Bound)
	}
	return nil
}

// restsAtMinimiser decides |det(A − I)| ≤ offset·|det(A + mBC − I)|.
func restsAtMinimiser(w *exact.Workspace, p *Problem) bool {
	o := p.Optimizer
	k := len(o.B)
	open := w.Sub(w.LoadRows(o.A), w.Identity(k))
	leak := w.Determinant(open)
	if leak.Sign() == 0 {
		return true
	}
	closed := w.Add(open, w.Scale(w.Number(p.Class.Mu), w.Mul(w.Load(k, 1, o.B), w.Load(1, k, o.C))))
	return !w.Less(w.Gram(w.Scale(w.Number(p.Class.Offset), w.Determinant(closed))), w.Gram(leak))
}

// lifted is the optimizer with its history. The gradient is mθ + (L − m)u, and
// e = θ − u. Each matrix here is a linear map of (z, u), where z is the lifted
// state, and index j means j steps ago.
type lifted struct {
	theta, u, e exact.Matrix
	// pastE and pastU hold e₁…eₙ and u₁…uₙ, and next gives the next z.
	pastE, pastU []exact.Matrix
	next         exact.Matrix
}

// lift takes z = (ξₙ, u₁…uₙ), from which the later states follow. With noise
// they do not, so then z = (ξ, e₁…eₙ, u₁…uₙ).
func lift(w *exact.Workspace, p *Problem, noisy bool) *lifted {
	o, n := p.Optimizer, p.Class.History
	k, order := len(o.B), p.liftedOrder(noisy)
	a, b, c := w.LoadRows(o.A), w.Load(k, 1, o.B), w.Load(1, k, o.C)
	step := func(state, e, u exact.Matrix) exact.Matrix {
		gradient := w.Add(w.Scale(w.Number(p.Class.Mu), e), w.Scale(w.Number(p.Class.Lipschitz), u))
		return w.Add(w.Mul(a, state), w.Mul(b, gradient))
	}
	variables := w.Identity(order + 1)
	l := &lifted{u: variables.Row(order), pastE: make([]exact.Matrix, n), pastU: make([]exact.Matrix, n)}
	for j := range n {
		l.pastU[j] = variables.Row(order - n + j)
	}
	first := variables.Slice(0, k)
	if noisy {
		for j := range n {
			l.pastE[j] = variables.Row(k + j)
		}
		l.theta = w.Mul(c, first)
		l.e = w.Sub(l.theta, l.u)
		l.next = w.Stack(slices.Concat([]exact.Matrix{step(first, l.e, l.u)}, aged(l.e, l.pastE), aged(l.u, l.pastU))...)
		return l
	}
	states := []exact.Matrix{first} // From n steps ago to one step ahead.
	for j := n - 1; j >= 0; j-- {
		state := states[len(states)-1]
		l.pastE[j] = w.Sub(w.Mul(c, state), l.pastU[j])
		states = append(states, step(state, l.pastE[j], l.pastU[j]))
	}
	l.theta = w.Mul(c, states[n])
	l.e = w.Sub(l.theta, l.u)
	states = append(states, step(states[n], l.e, l.u))
	l.next = w.Stack(append([]exact.Matrix{states[1]}, aged(l.u, l.pastU)...)...)
	return l
}

// aged is a history one step later: the present value joins it, and the oldest leaves.
func aged(present exact.Matrix, past []exact.Matrix) []exact.Matrix {
	return append([]exact.Matrix{present}, past...)[:len(past)]
}

// liftedOrder is the length of z.
func (p *Problem) liftedOrder(noisy bool) int {
	if noisy {
		return len(p.Optimizer.B) + 2*p.Class.History
	}
	return len(p.Optimizer.B) + p.Class.History
}

// slack returns P and the matrix of ρ²V(z) − V(z⁺) − S, where the weights c, aⱼ, bⱼ give
//
//	S = c·u·e + Σ aⱼ·u·(e − ρ²ʲeⱼ) + Σ bⱼ·e·(u − ρ²ʲuⱼ).
//
// S is a sum of interpolation inequalities and of terms that telescope, provided
// that c + Σ aⱼ(1 − ρ²ʲ) and c + Σ bⱼ(1 − ρ²ʲ) are at least 0.
func (l *lifted) slack(w *exact.Workspace, proof *Proof, rho exact.Matrix) (lyapunov, slack exact.Matrix, err error) {
	c, decay := w.Number(proof.Weights[0]), w.Gram(rho)
	supply := w.Scale(c, w.Cross(l.u, l.e))
	n := len(l.pastU)
	for _, side := range []struct {
		weights         []float64
		factor, present exact.Matrix
		past            []exact.Matrix
	}{{proof.Weights[1 : 1+n], l.u, l.e, l.pastE}, {proof.Weights[1+n:], l.e, l.u, l.pastU}} {
		atOptimum, power, sum := c, w.Number(1), w.Number(0)
		for j, past := range side.past {
			weight := w.Number(side.weights[j])
			power = w.Scale(decay, power)
			atOptimum = w.Add(atOptimum, w.Sub(weight, w.Scale(weight, power)))
			sum = w.Add(sum, w.Scale(weight, w.Sub(side.present, w.Scale(power, past))))
		}
		if atOptimum.Sign() < 0 {
			return lyapunov, slack, reject("the weights give an interpolation inequality at the minimiser a negative multiplier")
		}
		supply = w.Add(supply, w.Cross(side.factor, sum))
	}
	lyapunov = proof.Blocks[0].lyapunov(w, l.next.Rows())
	return lyapunov, w.Sub(w.Scale(decay, lyapunov), w.Add(w.Congruence(l.next, lyapunov), supply)), nil
}
