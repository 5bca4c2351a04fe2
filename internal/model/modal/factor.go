package modal

import (
	"math"

	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/poly"
)

const maxTerms = transfer.MaxTerms

// response is one mode's θ/v = num/den on a circle, rounded to float64. The
// rounding is harmless: what cancels has already cancelled in double-double.
type response struct{ num, den []float64 }

// worstWave returns the steady oscillation in which a sector's form is largest
// beside r·v², and whether the form is negative even there (the circle criterion).
func (g response) worstWave(s sector) (wave moments, negative bool) {
	k := len(g.den) - 1
	x, y := s.q/s.r, 2*s.s/s.r
	var mixed, top, bottom [maxTerms]float64
	for j, n := range g.num {
		mixed[j] = x*n + y*g.den[j]
	}
	realProduct(g.num, mixed[:k+1], &top)
	realProduct(g.den, g.den, &bottom)
	// The ratio is largest at an end, or where top′·bottom − top·bottom′ vanishes.
	var slope, found [poly.MaxTerms]float64
	for i := 1; i <= k; i++ {
		for j := range i {
			slope[i+j-1] += float64(i-j) * (top[i]*bottom[j] - top[j]*bottom[i])
		}
	}
	largest := math.Inf(-1)
	try := func(w moments) {
		if ratio := (x*w.thetaTheta + y*w.thetaV) / w.vV; ratio > largest {
			wave, largest = w, ratio
		}
	}
	try(moments{square(g.num[0]), g.num[0] * g.den[0], square(g.den[0])})
	try(moments{square(g.num[k]), g.num[k] * g.den[k], square(g.den[k])})
	for _, omega2 := range found[:poly.PositiveRoots(&found, slope[:2*k-1])] {
		n, d := partsAt(g.num, omega2), partsAt(g.den, omega2)
		try(moments{n[0]*n[0] + omega2*n[1]*n[1], n[0]*d[0] + omega2*n[1]*d[1], d[0]*d[0] + omega2*d[1]*d[1]})
	}
	return wave, largest < 1 && wave.vV > 0
}

func square(x float64) float64 { return x * x }

// realProduct writes Re a(iω)b(−iω) as a polynomial in ω².
func realProduct(a, b []float64, out *[maxTerms]float64) {
	for i, x := range a {
		out[i] += x * b[i]
		for j, sign := i+2, -1.0; j < len(a); j, sign = j+2, -sign {
			out[(i+j)/2] += sign * (x*b[j] + a[j]*b[i])
		}
	}
}

// partsAt returns the real part of p(iω) and its imaginary part over ω. Unlike
// an expanded product, they are accurate at a resonance.
func partsAt(p []float64, omega2 float64) (parts [2]float64) {
	for j := len(p) - 1; j >= 0; j-- {
		parts[j%2] = p[j] - omega2*parts[j%2]
	}
	return parts
}

// load returns W = BᵀPB of the smallest P for a sector: the most that the form can add up to
// after an impulse. The run that reaches it gives W's derivatives. Past the circle
// criterion there is no P, and it returns false.
//
// Write a∘b for Re a(iω)b(−iω). With x = q/r and y = s/r, let f = den + c be the stable factor of
//
//	f∘f = den∘den − 2y·num∘den − x·num∘num.
//
// Then W = rψ with 1 − ψ = (f(1)/den(1))². As num(1) = 0, c(1) is also e(1) for
// e = c + y·num, which solves 2f∘e = c∘c + 2y·num∘c − x·num∘num. That has no term of
// first order, so it keeps the digits of a small ψ.
func (g response) load(s sector) (gain float64, run moments, ok bool) {
	x, y := s.q/s.r, s.s/s.r
	var e moments
	if len(g.den) <= 3 {
		e = g.closedFormFactor(x, y)
	} else if _, ok := g.worstWave(s); ok {
		e = g.newtonFactor(x, y)
	} else {
		return 0, run, false
	}
	total := 0.0
	for _, d := range g.den {
		total += d
	}
	shift := (e.vV + 2*y*e.thetaV - x*e.thetaTheta) / total
	scale := 2 * (1 + shift) / total
	run = moments{scale * e.thetaTheta, -scale * e.thetaV, scale*e.vV - shift*shift}
	return -s.r * shift * (2 + shift), run, math.Abs(shift) <= math.MaxFloat64
}

// closedFormFactor finds f of degree 1 or 2 by matching coefficients. It returns e(1) for
// each of 2f∘e = num∘num, num∘c and c∘c, which are NaN if there is no f.
func (g response) closedFormFactor(x, y float64) moments {
	root := func(d, change float64) (f, c float64) {
		f = math.Sqrt(d*d + change)
		return f, change / (f + d)
	}
	k := len(g.den) - 1
	d0, dk, n0, nk := g.den[0], g.den[k], g.num[0], g.num[k]
	f0, c0 := root(d0, -n0*(x*n0+2*y*d0))
	fk, ck := root(dk, -nk*(x*nk+2*y*dk))
	// e(1) is the sum of the right side's coefficients, with these weights.
	w0, w1, wk := 0.5/f0, 0.0, 0.5/fk
	var n1, c1 float64
	if k == 2 {
		var f1 float64
		d1 := g.den[1]
		n1 = g.num[1]
		f1, c1 = root(d1, 2*(c0*fk+d0*ck)-x*(n1*n1-2*n0*nk)-2*y*(n1*d1-n0*dk-nk*d0))
		w1 = 0.5 / f1
		w0, wk = w0*(1+2*fk*w1), wk*(1+2*f0*w1)
	}
	return moments{
		w0*n0*n0 + w1*(n1*n1-2*n0*nk) + wk*nk*nk,
		w0*n0*c0 + w1*(n1*c1-n0*ck-nk*c0) + wk*nk*ck,
		w0*c0*c0 + w1*(c1*c1-2*c0*ck) + wk*ck*ck,
	}
}

// newtonFactor is closedFormFactor for any degree. Wilson's iteration converges from f = den.
func (g response) newtonFactor(x, y float64) (e moments) {
	const settled = 1e-9 // The error after such a step is about its square.
	n := len(g.den)
	var c [maxTerms]float64
	var rows hurwitz
	step := math.Inf(1)
	for range 100 {
		// Row m matches the coefficient of s^2m. The right sides are the residual and the three products.
		for m := range n {
			row := &rows[m]
			clear(row[:n+sides])
			for j := max(0, 2*m-n+1); j < n && j <= 2*m; j++ {
				i, sign := 2*m-j, float64(1-j%2*2)
				row[j] = 2 * sign * (g.den[i] + c[i])
				row[n] -= sign * ((2*g.den[i]+c[i])*c[j] + g.num[i]*(x*g.num[j]+2*y*g.den[j]))
				row[n+1] += sign * g.num[i] * g.num[j]
				row[n+2] += sign * g.num[i] * c[j]
				row[n+3] += sign * c[i] * c[j]
			}
		}
		if !rows.solve(n) {
			break
		}
		if step < settled {
			for j := range n {
				e = moments{e.thetaTheta + rows[j][n+1], e.thetaV + rows[j][n+2], e.vV + rows[j][n+3]}
			}
			return e
		}
		step = 0
		for j := range n {
			c[j] += rows[j][n]
			step = max(step, math.Abs(rows[j][n]/(g.den[j]+c[j])))
		}
	}
	return moments{thetaTheta: math.NaN()}
}

// hurwitz is the linear system of one step of Wilson's iteration, followed by its right sides.
type hurwitz [maxTerms][maxTerms + sides]float64

const sides = 4

// solve eliminates without pivoting. That is Routh's table, so the pivots
// alternate in sign exactly when f is stable.
func (rows *hurwitz) solve(n int) bool {
	for j := range n {
		pivot := &rows[j]
		if !(pivot[j]*float64(1-j%2*2) > 0) {
			return false
		}
		for l := j + 1; l < n+sides; l++ {
			pivot[l] /= pivot[j]
		}
		for i := range n {
			if factor := rows[i][j]; i != j && factor != 0 {
				for l := j + 1; l < n+sides; l++ {
					rows[i][l] -= factor * pivot[l]
				}
			}
		}
	}
	return true
}
