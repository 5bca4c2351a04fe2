package poly

import "github.com/optcert/optcert/internal/numeric/dd"

// Cayley sets out to (1 − s)ᵏ·p(z − 1) at z = (1 − gap)(1 + s)/(1 − s), where k is
// the degree of p. That maps the disc |z| < 1 − gap to the left half-plane.
func Cayley(out, p dd.Vector, gap float64) {
	k, slope := len(p)-1, dd.Sum(2, -gap)
	clear(out)
	out[0] = p[k]
	binomial := [MaxTerms]float64{1}
	for degree := 1; degree <= k; degree++ { // Horner's rule, in z − 1 = (slope·s − gap)/(1 − s).
		for i := degree; i > 0; i-- {
			binomial[i] -= binomial[i-1]
			out[i] = out[i].Scale(-gap).Add(out[i-1].Mul(slope)).Add(p[k-degree].Scale(binomial[i]))
		}
		out[0] = out[0].Scale(-gap).Add(p[k-degree])
	}
}

// Routh reports whether den has positive coefficients and all its roots in the
// left half-plane. If so, energy is ∫|num(iω)/den(iω)|² dω/π over all ω. The
// numerator has one term fewer than den, or is nil. Routh's table overwrites both.
func Routh(den, num dd.Vector) (energy dd.Float, stable bool) {
	for m := len(den) - 1; m > 0; m-- {
		if !(den[m].Hi > 0 && den[m-1].Hi > 0) {
			return energy, false
		}
		if num != nil {
			beta := num[m-1].Div(den[m-1])
			energy = energy.Add(beta.Mul(num[m-1]).Div(den[m]))
			for j := m - 3; j >= 0; j -= 2 {
				num[j] = num[j].Sub(beta.Mul(den[j]))
			}
		}
		for j := m - 3; j >= 0; j -= 2 {
			den[j+1] = den[j+1].Sub(den[m].Mul(den[j]).Div(den[m-1]))
		}
	}
	return energy, true
}
