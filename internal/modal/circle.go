package modal

import (
	"github.com/optcert/optcert/internal/dd"
	"github.com/optcert/optcert/pkg/control"
)

// maxTerms is the number of coefficients of the largest characteristic polynomial.
const maxTerms = control.MaxOptimizerOrder + 1

// polynomial holds coefficients from the constant term up.
type polynomial [maxTerms]dd.Float

// transfer is the optimizer's C(zI − A)⁻¹B = num/den in u = z − 1, where the
// small coefficients that set slow poles keep their digits.
type transfer struct {
	k        int
	num, den polynomial
}

// newTransfer is the Faddeev–LeVerrier recursion on A − I.
func newTransfer(r control.Realization) transfer {
	k := r.Order()
	t := transfer{k: k}
	e, b, c := dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(r.A)}, dd.VectorOf(r.B), dd.VectorOf(r.C)
	for i := range k {
		e.Set(i, i, dd.Sum(r.A[i*k+i], -1))
	}
	adjugate, next := dd.NewMatrix(k, k), dd.NewMatrix(k, k)
	adjugate.SetIdentity()
	t.den[k] = dd.Of(1)
	for j := k - 1; j >= 0; j-- {
		next.Mul(e, adjugate)
		var trace dd.Float
		for i := range k {
			t.num[j] = t.num[j].Add(c[i].Mul(adjugate.Row(i).Dot(b)))
			trace = trace.Add(next.At(i, i))
		}
		t.den[j] = trace.Div(dd.Of(float64(j - k)))
		for i := range k {
			next.Set(i, i, next.At(i, i).Add(t.den[j]))
		}
		adjugate, next = next, adjugate
	}
	return t
}

// circle is the transfer function in s, where z = ρ(1 + s)/(1 − s). That maps
// |z| < ρ to the left half-plane. A mode's response is G = num/(den − h·num).
type circle struct {
	k        int
	num, den polynomial
	// reduced is num/(1 − s).
	reduced polynomial
}

func (t *transfer) onCircle(gap float64) circle {
	return circle{k: t.k, num: substitute(&t.num, t.k, gap), den: substitute(&t.den, t.k, gap), reduced: substitute(&t.num, t.k-1, gap)}
}

// substitute returns (1 − s)^degree · p(u) at u = (−gap + (2 − gap)s)/(1 − s), by Horner's rule.
func substitute(p *polynomial, degree int, gap float64) polynomial {
	slope := dd.Sum(2, -gap)
	sum, power := polynomial{p[degree]}, [maxTerms]float64{1}
	for m := 1; m <= degree; m++ {
		for j := m; j >= 0; j-- {
			sum[j] = sum[j].Scale(-gap)
			if j > 0 {
				sum[j] = sum[j].Add(sum[j-1].Mul(slope))
				power[j] -= power[j-1]
			}
			sum[j] = sum[j].Add(p[degree-m].Scale(power[j]))
		}
	}
	return sum
}

// closedLoop writes den − h·num.
func (c *circle) closedLoop(h float64, d *polynomial) {
	for j := range c.k + 1 {
		d[j] = c.den[j].Sub(c.num[j].Scale(h))
	}
}

// energy returns the mean of |G|² on the circle, which is Σₜ (C·AₕᵗB)²/ρ^(2t+2),
// and whether every pole of the mode is inside it. Routh's table gives both.
func (c *circle) energy(h float64) (dd.Float, bool) {
	var d polynomial
	var sum dd.Float
	c.closedLoop(h, &d)
	n := c.reduced
	for m := c.k; m > 0; m-- {
		if !(d[m].Hi > 0 && d[m-1].Hi > 0) {
			return sum, false
		}
		beta := n[m-1].Div(d[m-1])
		sum = sum.Add(beta.Mul(n[m-1]).Div(d[m]))
		for j := m - 3; j >= 0; j -= 2 {
			n[j] = n[j].Sub(beta.Mul(d[j]))
			d[j+1] = d[j+1].Sub(d[m].Mul(d[j]).Div(d[m-1]))
		}
	}
	return sum, true
}
