package control

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Realization is an optimizer's action on one coordinate: ξ⁺ = Aξ + Bg, where g
// is the gradient at θ = Cξ. A is k×k, stored by rows; B and C hold k values.
type Realization struct {
	A, B, C []float64
}

// Order is k, the number of states per coordinate.
func (r Realization) Order() int { return len(r.B) }

// Realize checks the settings and returns the optimizer's matrices.
//
// The momentum methods use position and velocity as the state, because every
// entry is then one of the settings: rounding 1 + β would move the pole at 1.
// A velocity that cannot affect θ is left out.
func (o Optimizer) Realize() (Realization, error) {
	if err := o.validate(); err != nil {
		return Realization{}, err
	}
	lr, beta, look := o.LR, o.Momentum, o.Lookahead
	switch o.Kind {
	case KindCustom:
		r := Realization{A: slices.Clone(o.System.A), B: slices.Clone(o.System.B), C: slices.Clone(o.System.C)}
		floats.Scale(lr, r.B)
		return r, r.validate()
	case KindQHM:
		if mix := o.Nu * beta; mix != 0 {
			return Realization{A: []float64{1, mix, 0, beta}, B: []float64{-lr * (1 - mix), -lr * (1 - beta)}, C: []float64{1, 0}}, nil
		}
		beta = 0
	case KindNesterov:
		look = beta
	case KindTripleMomentum:
		r := (math.Sqrt(beta*(beta+8)) - beta) / 2
		look = beta / (1 + r)
	}
	if beta == 0 && look == 0 {
		return Realization{A: []float64{1}, B: []float64{-lr}, C: []float64{1}}, nil
	}
	return Realization{A: []float64{1, beta, 0, beta}, B: []float64{-lr, -lr}, C: []float64{1, look}}, nil
}

func (o Optimizer) validate() error {
	kinds := []Kind{KindGD, KindHeavyBall, KindNesterov, KindTripleMomentum, KindQHM, KindLookahead, KindCustom}
	switch {
	case !slices.Contains(kinds, o.Kind):
		return unknownKind(string(o.Kind))
	case !(o.LR > 0) || math.IsInf(o.LR, 0):
		return fault.Input("learning rate is %v; it must be positive and finite", o.LR)
	case !(o.Momentum >= 0) || math.IsInf(o.Momentum, 0):
		return fault.Input("momentum is %v; it must be finite and at least 0", o.Momentum)
	case o.Momentum != 0 && (o.Kind == KindGD || o.Kind == KindCustom):
		return fault.Input("momentum is %v, but optimizer %s takes none; use hb or nag", o.Momentum, o.Kind)
	case !valid.Finite(o.Lookahead) || !valid.Finite(o.Nu):
		return fault.Input("look-ahead is %v and ν is %v; both must be finite", o.Lookahead, o.Nu)
	case o.Lookahead != 0 && o.Kind != KindLookahead:
		return fault.Input("look-ahead is %v, but optimizer %s takes none; use lookahead", o.Lookahead, o.Kind)
	case o.Nu != 0 && o.Kind != KindQHM:
		return fault.Input("ν is %v, but optimizer %s takes none; use qhm", o.Nu, o.Kind)
	}
	return nil
}

func (r Realization) validate() error {
	k := r.Order()
	if k < 1 || k > MaxOptimizerOrder {
		return fault.Input("the optimizer has %d states; it must have 1 to %d", k, MaxOptimizerOrder)
	}
	if len(r.A) != k*k || len(r.C) != k {
		return fault.Input("optimizer matrices A, B and C hold %d, %d and %d values; they must hold k², k and k", len(r.A), k, len(r.C))
	}
	for i, values := range [][]float64{r.A, r.B, r.C} {
		for _, v := range values {
			if !valid.Finite(v) {
				return fault.Input("optimizer matrix %c holds %v; every entry must be finite", 'A'+i, v)
			}
		}
	}
	return nil
}

// Rest returns the state at rest at θ = 1: Aξ = ξ and Cξ = 1.
func (r Realization) Rest() ([]float64, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	k := r.Order()
	rest := make([]float64, k)
	if first := mat.Col(nil, 0, mat.NewDense(k, k, r.A)); r.C[0] != 0 && first[0] == 1 && floats.Norm(first[1:], 1) == 0 {
		rest[0] = 1 / r.C[0] // The first state is the position, so the answer is exact.
		return rest, nil
	}
	lhs := mat.NewDense(k+1, k, slices.Concat(r.A, r.C))
	for i := range k {
		lhs.Set(i, i, lhs.At(i, i)-1)
	}
	rhs := mat.NewVecDense(k+1, nil)
	rhs.SetVec(k, 1)
	x := mat.NewVecDense(k, rest)
	err := x.SolveVec(lhs, rhs)
	var got mat.VecDense
	got.MulVec(lhs, x)
	if err != nil || !mat.EqualApprox(&got, rhs, 1e-9) {
		return nil, fault.Input("the optimizer has no single state of rest: A needs a simple eigenvalue 1 that C observes")
	}
	return rest, nil
}

// Optimizer names the family whose matrices are exactly r, or else wraps r as a custom optimizer.
func (r Realization) Optimizer() Optimizer {
	var guesses []Optimizer
	if r.validate() == nil {
		k := r.Order()
		lr, beta := -r.B[0], r.A[k*k-1]
		guesses = []Optimizer{GD(lr), HeavyBall(lr, beta), Nesterov(lr, beta), TripleMomentum(lr, beta), Lookahead(lr, beta, r.C[k-1])}
	}
	for _, o := range guesses {
		if g, err := o.Realize(); err == nil && slices.Equal(g.A, r.A) && slices.Equal(g.B, r.B) && slices.Equal(g.C, r.C) {
			return o
		}
	}
	return Optimizer{Kind: KindCustom, LR: 1, System: r}
}
