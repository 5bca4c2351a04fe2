package control

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Kind names a family of optimizers, as the command line spells it.
type Kind string

// The families of optimizers.
const (
	KindGD             Kind = "gd"
	KindHeavyBall      Kind = "hb"
	KindNesterov       Kind = "nag"
	KindTripleMomentum Kind = "tm"
	KindQHM            Kind = "qhm"
	KindLookahead      Kind = "lookahead"
	KindCustom         Kind = "custom"
)

// MaxOptimizerOrder is the most states per coordinate that an optimizer may have.
const MaxOptimizerOrder = 8

// Optimizer is a first-order method with constant settings: a linear system
// from the gradient to the point where the next gradient is taken, applied to
// each coordinate. It is a plain value; change a field to get another setting.
type Optimizer struct {
	Kind Kind
	// LR is the learning rate. It multiplies the gradient in every family.
	LR float64
	// Momentum is β.
	Momentum float64
	// Lookahead is γ of KindLookahead.
	Lookahead float64
	// Nu is ν of KindQHM.
	Nu float64
	// System is the realization of KindCustom at learning rate 1.
	System Realization
}

// GD is gradient descent: θ⁺ = θ − lr·∇f(θ).
func GD(lr float64) Optimizer { return Optimizer{Kind: KindGD, LR: lr} }

// HeavyBall is Polyak's method: v⁺ = βv − lr·∇f(θ), θ⁺ = θ + v⁺.
// It is PyTorch's SGD(lr, momentum=β).
func HeavyBall(lr, momentum float64) Optimizer {
	return Optimizer{Kind: KindHeavyBall, LR: lr, Momentum: momentum}
}

// Nesterov is heavy ball with the gradient taken at θ + βv.
// That point is the parameter of PyTorch's SGD(lr, momentum=β, nesterov=True).
func Nesterov(lr, momentum float64) Optimizer {
	return Optimizer{Kind: KindNesterov, LR: lr, Momentum: momentum}
}

// Lookahead is heavy ball with the gradient taken at θ + γv, for any γ.
func Lookahead(lr, momentum, gamma float64) Optimizer {
	return Optimizer{Kind: KindLookahead, LR: lr, Momentum: momentum, Lookahead: gamma}
}

// TripleMomentum is the method of Van Scoy, Freeman and Lynch. Its look-ahead
// follows from the momentum: β = r²/(2 − r) and γ = β/(1 + r).
// [Standard] gives its usual learning rate and momentum.
func TripleMomentum(lr, momentum float64) Optimizer {
	return Optimizer{Kind: KindTripleMomentum, LR: lr, Momentum: momentum}
}

// QHM is the quasi-hyperbolic momentum of Ma and Yarats:
// g⁺ = βg + (1 − β)∇f(θ), θ⁺ = θ − lr·((1 − ν)∇f(θ) + νg⁺).
// With ν = 1 it is PyTorch's SGD(lr, momentum=β, dampening=β) after the first step.
func QHM(lr, momentum, nu float64) Optimizer {
	return Optimizer{Kind: KindQHM, LR: lr, Momentum: momentum, Nu: nu}
}

// Custom is the optimizer ξ⁺ = Aξ + lr·B∇f(Cξ), with lr = 1 until LR is set.
// A is k×k; B and C hold k values each, as a row or a column.
func Custom(a, b, c mat.Matrix) (Optimizer, error) {
	if !valid.Matrix(a) || !valid.Matrix(b) || !valid.Matrix(c) {
		return Optimizer{}, fault.Input("a custom optimizer needs all of A, B and C")
	}
	k, cols := a.Dims()
	if k != cols {
		return Optimizer{}, fault.Input("optimizer matrix A is %d×%d; it must be square", k, cols)
	}
	for i, v := range []mat.Matrix{b, c} {
		if r, c := v.Dims(); min(r, c) != 1 || max(r, c) != k {
			return Optimizer{}, fault.Input("optimizer matrix %c is %d×%d; it must hold %d values in one row or column, to match A", 'B'+i, r, c, k)
		}
	}
	byRows := func(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }
	o := Optimizer{Kind: KindCustom, LR: 1, System: Realization{A: byRows(a), B: byRows(b), C: byRows(c)}}
	return o, o.System.validate()
}

// ParseKind reads a family's short or long name, in any letter case.
func ParseKind(name string) (Kind, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name)) {
	case "gd", "sgd", "gradientdescent":
		return KindGD, nil
	case "hb", "heavyball":
		return KindHeavyBall, nil
	case "nag", "nesterov":
		return KindNesterov, nil
	case "tm", "tmm", "triplemomentum":
		return KindTripleMomentum, nil
	case "qhm":
		return KindQHM, nil
	case "lookahead":
		return KindLookahead, nil
	case "custom":
		return KindCustom, nil
	}
	return "", unknownKind(name)
}

func unknownKind(name string) error {
	return fault.Input("optimizer %q is unknown; choose gd, hb, nag, tm, qhm, lookahead or custom", name)
}

// Standard returns the textbook tuning of gradient descent, heavy ball,
// Nesterov or triple momentum for curvatures between m and l.
func Standard(kind Kind, m, l float64) (Optimizer, error) {
	if !(0 < m && m <= l) || math.IsInf(l, 0) {
		return Optimizer{}, fault.Input("curvatures m = %v and L = %v must satisfy 0 < m ≤ L < ∞", m, l)
	}
	s := math.Sqrt(m / l)
	q := (1 - s) / (1 + s)
	switch kind {
	case KindGD:
		return GD(2 / (l + m)), nil
	case KindHeavyBall:
		return HeavyBall(4/(l*(1+s)*(1+s)), q*q), nil
	case KindNesterov:
		return Nesterov(1/l, q), nil
	case KindTripleMomentum:
		return TripleMomentum((2-s)/l, (1-s)*q), nil
	}
	return Optimizer{}, fault.Input("optimizer %q has no standard tuning; only gd, hb, nag and tm do", kind)
}

// Name is the family's name in words.
func (o Optimizer) Name() string {
	switch o.Kind {
	case KindGD:
		return "gradient descent"
	case KindHeavyBall:
		return "heavy ball"
	case KindNesterov:
		return "Nesterov"
	case KindTripleMomentum:
		return "triple momentum"
	case KindQHM:
		return "quasi-hyperbolic momentum"
	case KindLookahead:
		return "momentum with look-ahead"
	}
	return fmt.Sprintf("custom %d-state optimizer", o.System.Order())
}

// String gives the name and the settings.
func (o Optimizer) String() string {
	s := fmt.Sprintf("%s, lr %g", o.Name(), o.LR)
	if o.Kind != KindGD && o.Kind != KindCustom {
		s += fmt.Sprintf(", momentum %g", o.Momentum)
	}
	if o.Kind == KindQHM {
		s += fmt.Sprintf(", ν %g", o.Nu)
	}
	if o.Kind == KindLookahead {
		s += fmt.Sprintf(", look-ahead %g", o.Lookahead)
	}
	return s
}
