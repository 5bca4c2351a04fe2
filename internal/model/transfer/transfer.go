// Package transfer holds an optimizer's transfer function in double-double, in
// forms that keep the digits of poles near 1 and near a circle |z| = ρ.
package transfer

import (
	"slices"

	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/poly"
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
	return dd.Matrix{Rows: r.Order(), Cols: r.Order(), Data: dd.VectorOf(r.A)}.Shift(-1)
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

// Characteristic returns det(uI − (A + hBC − I)), whose roots are the poles, less 1,
// of the mode of curvature h.
func (f *Function) Characteristic(h float64) dd.Vector {
	p := slices.Clone(dd.Vector(f.Den[:f.K+1]))
	p.AddScaled(dd.Of(-h), f.Num[:f.K])
	return p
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
	c := Circle{K: f.K}
	poly.Cayley(c.Den[:f.K+1], f.Den[:f.K+1], gap)
	poly.Cayley(c.Reduced[:f.K], f.Num[:f.K], gap)
	dd.Vector(c.Reduced[:f.K]).Scale(dd.Of(factor))
	c.Num = c.Reduced
	dd.Vector(c.Num[1:]).AddScaled(dd.Of(-1), c.Reduced[:f.K])
	return c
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
	return poly.Routh(d[:c.K+1], n[:c.K])
}
