package comparison

import (
	"fmt"
	"math"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Term is Coefficient·(Shift + h)^Power.
type Term struct {
	Coefficient float64 `json:"coefficient"`
	Shift       float64 `json:"shift"`
	Power       float64 `json:"power"`
}

// At returns the term's value at h.
func (t Term) At(h float64) float64 {
	x := t.Shift + h
	switch t.Power { // Simulations call this at every step, and math.Pow is slow.
	case 0:
		return t.Coefficient
	case 1:
		return t.Coefficient * x
	case 2:
		return t.Coefficient * x * x
	case 3:
		return t.Coefficient * x * x * x
	case 4:
		return t.Coefficient * (x * x) * (x * x)
	case -1:
		return t.Coefficient / x
	}
	return t.Coefficient * math.Pow(x, t.Power)
}

// Powers is a sum of terms, as a function of h ≥ 0. It describes learning
// rates and curvature bounds: unlike a closure, it has a known derivative,
// integral, range over an interval, and growth at infinity.
type Powers []Term

// Constant returns the function that is c everywhere.
func Constant(c float64) Powers { return Powers{{Coefficient: c}} }

// OnePlusPower returns 1 + h^p.
func OnePlusPower(p float64) Powers { return Powers{{Coefficient: 1}, {Coefficient: 1, Power: p}} }

// Validate checks that p has a term, and is positive and finite for h > 0 and finite at 0.
func (p Powers) Validate() error {
	if len(p) == 0 {
		return fault.Input("a sum of powers needs at least one term")
	}
	for _, t := range p {
		sum := t.Coefficient + t.Shift + t.Power
		switch {
		case !valid.Finite(sum) || t.Coefficient <= 0 || t.Shift < 0:
			return fault.Input("the term %v needs a positive coefficient, a shift of at least 0 and a power, all finite", Powers{t})
		case t.Power < 0 && t.Shift == 0:
			return fault.Input("the term %v is infinite at h = 0; a negative power needs a positive shift, as in 1/(1+h)", Powers{t})
		}
	}
	return nil
}

// At returns the sum at h.
func (p Powers) At(h float64) float64 {
	sum := 0.0
	for _, t := range p {
		sum += t.At(h)
	}
	return sum
}

// Slope returns the derivative at h.
func (p Powers) Slope(h float64) float64 {
	sum := 0.0
	for _, t := range p {
		if t.Power != 0 {
			sum += Term{t.Coefficient * t.Power, t.Shift, t.Power - 1}.At(h)
		}
	}
	return sum
}

// Integral returns the integral from 0 to h.
func (p Powers) Integral(h float64) float64 {
	sum := 0.0
	for _, t := range p {
		q := t.Power + 1
		switch {
		case t.Shift == 0:
			sum += Term{t.Coefficient / q, 0, q}.At(h)
		case q == 0:
			sum += t.Coefficient * math.Log1p(h/t.Shift)
		default:
			sum += Term{t.Coefficient / q, t.Shift, q}.At(0) * math.Expm1(q*math.Log1p(h/t.Shift))
		}
	}
	return sum
}

// Floor returns a lower bound of a valid p over [lo, hi]. It is the minimum if
// p is monotone. The end hi may be +Inf.
func (p Powers) Floor(lo, hi float64) float64 {
	sum := 0.0
	for _, t := range p {
		sum += min(t.At(lo), t.At(hi))
	}
	return sum
}

// Growth returns the coefficient and power for which p(h) ~ coefficient·h^power
// as h grows.
func (p Powers) Growth() (coefficient, power float64) {
	power = math.Inf(-1)
	for _, t := range p {
		if t.Power > power {
			coefficient, power = 0, t.Power
		}
		if t.Power == power {
			coefficient += t.Coefficient
		}
	}
	return coefficient, power
}

// IsConstant reports whether p does not depend on h.
func (p Powers) IsConstant() bool {
	for _, t := range p {
		if t.Power != 0 {
			return false
		}
	}
	return true
}

// Nondecreasing reports whether no term of a valid p falls as h grows.
func (p Powers) Nondecreasing() bool {
	for _, t := range p {
		if t.Power < 0 {
			return false
		}
	}
	return true
}

// String writes p, to six digits, in the form that [ParsePowers] reads.
func (p Powers) String() string {
	parts := make([]string, len(p))
	for i, t := range p {
		base := "h"
		if t.Shift != 0 {
			base = fmt.Sprintf("(%.6g+h)", t.Shift)
		}
		if power := math.Abs(t.Power); power != 1 {
			base += fmt.Sprintf("^%.6g", power)
		}
		switch {
		case t.Power == 0:
			parts[i] = fmt.Sprintf("%.6g", t.Coefficient)
		case t.Power < 0:
			parts[i] = fmt.Sprintf("%.6g/%s", t.Coefficient, base)
		case t.Coefficient == 1:
			parts[i] = base
		default:
			parts[i] = fmt.Sprintf("%.6g*%s", t.Coefficient, base)
		}
	}
	return strings.Join(parts, "+")
}
