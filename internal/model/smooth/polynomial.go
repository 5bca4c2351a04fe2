package smooth

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

// Polynomials list their coefficients from the constant up. maxTerms bounds their length.
const maxTerms = control.MaxOptimizerOrder + certificate.MaxHistory + 1

// characteristic returns det(δI − (A + hBC − I)), by Faddeev and LeVerrier's
// recursion. In δ = z − 1 the slow poles keep their digits.
func characteristic(o control.Realization, h float64) dd.Vector {
	k := o.Order()
	closed, adjugate, product := dd.NewMatrix(k, k), dd.NewMatrix(k, k), dd.NewMatrix(k, k)
	for i := range k {
		for j := range k {
			entry := dd.Of(o.A[i*k+j])
			if i == j {
				entry = dd.Sum(entry.Hi, -1)
			}
			closed.Set(i, j, entry.Add(dd.Product(h, o.B[i]).Scale(o.C[j])))
		}
	}
	p := make(dd.Vector, k+1)
	p[k] = dd.Of(1)
	for step := 1; step <= k; step++ {
		for i := range k {
			adjugate.Set(i, i, adjugate.At(i, i).Add(p[k-step+1]))
		}
		product.Mul(closed, adjugate)
		adjugate, product = product, adjugate
		var trace dd.Float
		for i := range k {
			trace = trace.Add(adjugate.At(i, i))
		}
		p[k-step] = trace.Div(dd.Of(-float64(step)))
	}
	return p
}

// cayley sets out to (1 − w)ᵏ·p(z − 1) with z = (1 − gap)(1 + w)/(1 − w), which
// maps the circle of radius 1 − gap to the imaginary axis.
func cayley(out, p dd.Vector, gap float64) {
	k, slope := len(p)-1, dd.Sum(2, -gap)
	clear(out)
	out[0] = p[k]
	binomial := [maxTerms]float64{1}
	for degree := 1; degree <= k; degree++ {
		for i := degree; i > 0; i-- {
			binomial[i] -= binomial[i-1]
			out[i] = out[i].Scale(-gap).Add(out[i-1].Mul(slope)).Add(p[k-degree].Scale(binomial[i]))
		}
		out[0] = out[0].Scale(-gap).Add(p[k-degree])
	}
}

// within reports whether the poles of a characteristic polynomial have a gap above the given one, by Routh's test.
func within(p dd.Vector, gap float64) bool {
	var storage [maxTerms]dd.Float
	q := storage[:len(p)]
	cayley(q, p, gap)
	for ; len(q) > 3; q = q[1:] {
		if !(q[0].Hi > 0 && q[1].Hi > 0) {
			return false
		}
		ratio := q[0].Div(q[1])
		for i := 2; i+1 < len(q); i += 2 {
			q[i] = q[i].Sub(ratio.Mul(q[i+1]))
		}
	}
	for _, c := range q {
		if !(c.Hi > 0) {
			return false
		}
	}
	return true
}

// value is p(x), over xⁿ if x > 1 so that x may be infinite.
func value(p dd.Vector, x float64) (sum dd.Float) {
	if x > 1 {
		x = 1 / x
		for _, c := range p {
			sum = sum.Scale(x).Add(c)
		}
		return sum
	}
	for i := len(p) - 1; i >= 0; i-- {
		sum = sum.Scale(x).Add(p[i])
	}
	return sum
}

// turningPoints appends the positive x at which p′ changes sign, in rising order.
func turningPoints(out, p []float64) []float64 {
	var storage, turns [maxTerms]float64
	slope := storage[:len(p)-1]
	for i := range slope {
		slope[i] = float64(i+1) * p[i+1]
	}
	if len(slope) <= 3 {
		c, b, a := storage[0], storage[1], storage[2]
		q := -(b + math.Copysign(math.Sqrt(b*b-4*a*c), b)) / 2
		for _, x := range [2]float64{min(c/q, q/a), max(c/q, q/a)} {
			if x > 0 && x < math.Inf(1) {
				out = append(out, x)
			}
		}
		return out
	}
	const far = 1e60
	lo := 1 / far
	for _, hi := range append(turningPoints(turns[:0], slope), far) {
		if rising := negative(slope, lo); rising != negative(slope, hi) {
			out = append(out, crossing(slope, lo, hi, rising))
		}
		lo = hi
	}
	return out
}

// negative reports whether p(x) < 0. An overflow keeps the sign.
func negative(p []float64, x float64) bool {
	sum := 0.0
	for i := len(p) - 1; i >= 0; i-- {
		sum = sum*x + p[i]
	}
	return sum < 0
}

// crossing bisects the floats between lo and hi for p's change of sign.
func crossing(p []float64, lo, hi float64, rising bool) float64 {
	a, b := math.Float64bits(lo), math.Float64bits(hi)
	for a+16 < b {
		if mid := a + (b-a)/2; negative(p, math.Float64frombits(mid)) == rising {
			a = mid
		} else {
			b = mid
		}
	}
	return math.Float64frombits(a)
}
