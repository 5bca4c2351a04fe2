package control

import "fmt"

// Rule writes the optimizer's update with its settings filled in, to all their digits.
func (o Optimizer) Rule() string {
	r, err := o.Realize()
	switch {
	case err != nil:
		return "none: " + err.Error()
	case o.Kind == KindCustom:
		return fmt.Sprintf("ξ ← Aξ + B·∇f(Cξ), with A = %v by rows, B = %v and C = %v", r.A, r.B, r.C)
	case r.Order() == 1:
		return fmt.Sprintf("θ ← θ − %v·∇f(θ)", o.LR)
	case o.Kind == KindQHM:
		return fmt.Sprintf("g ← %v·g + (1 − %[1]v)·∇f(θ), then θ ← θ − %v·((1 − %v)·∇f(θ) + %[3]v·g)", o.Momentum, o.LR, o.Nu)
	}
	at := "θ"
	if look := r.C[1]; look > 0 {
		at = fmt.Sprintf("θ + %v·v", look)
	} else if look < 0 {
		at = fmt.Sprintf("θ − %v·v", -look)
	}
	return fmt.Sprintf("v ← %v·v − %v·∇f(%s), then θ ← θ + v", o.Momentum, o.LR, at)
}
