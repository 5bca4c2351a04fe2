// Package transfer holds an optimizer's transfer function in double-double, in
// forms that keep the digits of poles near 1 and near a circle |z| = ρ.
package transfer

import (
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
)

// MaxTerms is the number of coefficients of the largest characteristic polynomial.
const MaxTerms = control.MaxOptimizerOrder + 1

// Polynomial holds its coefficients from the constant up.
type Polynomial [MaxTerms]dd.Float

// Function is C(zI − A)⁻¹B = Num/Den in u = z − 1, for an optimizer of K states.
type Function struct {
	K        int
	Num, Den Polynomial
}

// Shifted returns A − I, exactly.
func Shifted(r control.Realization) dd.Matrix {
	k := r.Order()
	e := dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(r.A)}
	for i := range k {
		e.Set(i, i, dd.Sum(r.A[i*k+i], -1))
	}
	return e
}

// Of finds the transfer function by Faddeev and LeVerrier's recursion.
func Of(r control.Realization) Function {
	k := r.Order()
	f := Function{K: k}
	e, b := Shifted(r), dd.VectorOf(r.B)
	adjugate, next := dd.NewMatrix(k, k), dd.NewMatrix(k, k)
	f.Den[k] = dd.Of(1)
	for j := k - 1; j >= 0; j-- {
		for i := range k {
			adjugate.Set(i, i, adjugate.At(i, i).Add(f.Den[j+1]))
			f.Num[j] = f.Num[j].Add(adjugate.Row(i).Dot(b).Scale(r.C[i]))
		}
		next.Mul(e, adjugate)
		adjugate, next = next, adjugate
		for i := range k {
			f.Den[j] = f.Den[j].Sub(adjugate.At(i, i))
		}
		f.Den[j] = f.Den[j].Div(dd.Of(float64(k - j)))
	}
	return f
}

// Circle is a transfer function in s, where z = ρ(1 + s)/(1 − s). That maps
// |z| < ρ to the left half-plane. A mode of curvature h responds as Num/(Den − h·Num).
type Circle struct {
	K        int
	Num, Den Polynomial
	// Reduced is Num/(1 − s).
	Reduced Polynomial
}

// On returns the function for ρ = 1 − gap, with B times factor.
func (f *Function) On(gap, factor float64) Circle {
	c := Circle{K: f.K, Den: f.Den.bilinear(f.K, gap), Reduced: f.Num.bilinear(f.K-1, gap)}
	dd.Vector(c.Reduced[:f.K]).Scale(dd.Of(factor))
	c.Num = c.Reduced
	c.Num.times(f.K-1, 1, dd.Of(-1))
	return c
}

// times multiplies p, of the given degree, by c0 + c1·s.
func (p *Polynomial) times(degree int, c0 float64, c1 dd.Float) {
	for j := degree + 1; j > 0; j-- {
		p[j] = p[j].Scale(c0).Add(p[j-1].Mul(c1))
	}
	p[0] = p[0].Scale(c0)
}

// bilinear returns (1 − s)^degree·p(u) at u = (−gap + (2 − gap)s)/(1 − s), by Horner's rule.
func (p *Polynomial) bilinear(degree int, gap float64) Polynomial {
	sum, power := Polynomial{p[degree]}, Polynomial{dd.Of(1)}
	for j := range degree {
		sum.times(j, -gap, dd.Sum(2, -gap))
		power.times(j, 1, dd.Of(-1))
		dd.Vector(sum[:j+2]).AddScaled(p[degree-1-j], power[:j+2])
	}
	return sum
}

// Closed writes the characteristic polynomial of the mode of curvature h.
func (c *Circle) Closed(h dd.Float, d *Polynomial) {
	for j := range c.K + 1 {
		d[j] = c.Den[j].Sub(c.Num[j].Mul(h))
	}
}

// Energy returns the mean square of a mode's response on the circle, which is
// Σₜ (C·AₕᵗB)²/ρ^(2t+2), and whether all its poles are inside. Routh's table gives both.
func (c *Circle) Energy(h dd.Float) (energy dd.Float, stable bool) {
	var d Polynomial
	c.Closed(h, &d)
	n := c.Reduced
	for m := c.K; m > 0; m-- {
		if !(d[m].Hi > 0 && d[m-1].Hi > 0) {
			return energy, false
		}
		beta := n[m-1].Div(d[m-1])
		energy = energy.Add(beta.Mul(n[m-1]).Div(d[m]))
		for j := m - 3; j >= 0; j -= 2 {
			n[j] = n[j].Sub(beta.Mul(d[j]))
			d[j+1] = d[j+1].Sub(d[m].Mul(d[j]).Div(d[m-1]))
		}
	}
	return energy, true
}
