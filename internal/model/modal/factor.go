package modal

import (
	"math"

	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/poly"
)

const maxTerms = transfer.MaxTerms

// response is one mode's G = num/den on a circle, rounded to float64. The
// rounding is harmless: what cancels has already cancelled in double-double.
type response struct{ num, den []float64 }

// gainLimit returns 1/max|G|² over the circle: the largest γq that the mode allows.
func (g response) gainLimit() float64 {
	k := len(g.den) - 1
	var top, bottom [maxTerms]float64
	squaredModulus(g.den, &top)
	squaredModulus(g.num, &bottom)
	// The ratio is least at an end, or where top′·bottom − top·bottom′ vanishes.
	var slope, found [poly.MaxTerms]float64
	for i := 1; i <= k; i++ {
		for j := range i {
			slope[i+j-1] += float64(i-j) * (top[i]*bottom[j] - top[j]*bottom[i])
		}
	}
	limit := min(square(g.den[0]/g.num[0]), square(g.den[k]/g.num[k]))
	for _, omega2 := range found[:poly.PositiveRoots(&found, slope[:2*k-1])] {
		limit = min(limit, squaredAt(g.den, omega2)/squaredAt(g.num, omega2))
	}
	return limit
}

func square(x float64) float64 { return x * x }

// squaredModulus writes |p(iω)|² as a polynomial in ω².
func squaredModulus(p []float64, out *[maxTerms]float64) {
	for i, x := range p {
		out[i] += x * x
		for j, sign := i+2, -2.0; j < len(p); j, sign = j+2, -sign {
			out[(i+j)/2] += sign * x * p[j]
		}
	}
}

// squaredAt returns |p(iω)|² from its two parts, which is accurate at a resonance.
func squaredAt(p []float64, omega2 float64) float64 {
	var parts [2]float64
	for j := len(p) - 1; j >= 0; j-- {
		parts[j%2] = p[j] - omega2*parts[j%2]
	}
	return parts[0]*parts[0] + omega2*parts[1]*parts[1]
}

// load returns ψ = γ·BᵀPB of the smallest P at x = γq, and dψ/dx. Both are NaN
// past the gain limit.
//
// Let f be the stable factor of f(s)f(−s) = den(s)den(−s) − x·num(s)num(−s). Then
// 1 − ψ = (f(1)/den(1))². Working with f − den keeps the digits of a small ψ.
func (g response) load(x float64) (psi, slope float64) {
	var shift, rate, total float64 // f(1) − den(1), its derivative, and den(1).
	if len(g.den) <= 3 {
		shift, rate = g.closedFormShift(x)
	} else {
		shift, rate = g.newtonShift(x)
	}
	for _, d := range g.den {
		total += d
	}
	shift, rate = shift/total, rate/total
	return -shift * (2 + shift), -2 * (1 + shift) * rate
}

// closedFormShift factors a polynomial of degree 1 or 2 by matching coefficients.
func (g response) closedFormShift(x float64) (shift, rate float64) {
	k := len(g.den) - 1
	d0, dk, n0, nk := g.den[0], g.den[k], g.num[0], g.num[k]
	f0, fk := math.Sqrt(d0*d0-x*n0*n0), math.Sqrt(dk*dk-x*nk*nk)
	e0, ek := -x*n0*n0/(f0+d0), -x*nk*nk/(fk+dk)
	r0, rk := -n0*n0/(2*f0), -nk*nk/(2*fk)
	if k == 1 {
		return e0 + ek, r0 + rk
	}
	d1, n1 := g.den[1], g.num[1]*g.num[1]-2*n0*nk
	change := 2*(e0*fk+d0*ek) - x*n1 // f₁² − d₁²
	f1 := math.Sqrt(d1*d1 + change)
	return e0 + ek + change/(f1+d1), r0 + rk + (r0*fk+f0*rk-n1/2)/f1
}

// newtonShift is Wilson's iteration, which converges from f = den.
func (g response) newtonShift(x float64) (shift, rate float64) {
	n := len(g.den)
	var e [maxTerms]float64
	var rows [maxTerms][maxTerms + 2]float64
	for range 60 {
		// Row m matches the coefficient of s^2m. Its last two columns are the residual and its derivative in x.
		for m := range n {
			row := &rows[m]
			clear(row[:n+2])
			for j := max(0, 2*m-n+1); j < n && j <= 2*m; j++ {
				i, sign := 2*m-j, float64(1-j%2*2)
				row[j] = 2 * sign * (g.den[i] + e[i])
				row[n] -= sign * ((2*g.den[i]+e[i])*e[j] + x*g.num[i]*g.num[j])
				row[n+1] -= sign * g.num[i] * g.num[j]
			}
		}
		if !solveHurwitz(&rows, n) {
			return math.NaN(), math.NaN()
		}
		step := 0.0
		shift, rate = 0, 0
		for j := range n {
			e[j] += rows[j][n]
			shift, rate = shift+e[j], rate+rows[j][n+1]
			step = max(step, math.Abs(rows[j][n]/(g.den[j]+e[j])))
		}
		if step < 1e-9 {
			break
		}
	}
	return shift, rate
}

// solveHurwitz solves for the two columns after the first n. Elimination without
// pivoting is Routh's table, so the pivots alternate in sign exactly when f is stable.
func solveHurwitz(rows *[maxTerms][maxTerms + 2]float64, n int) bool {
	for j := range n {
		pivot := &rows[j]
		if !(pivot[j]*float64(1-j%2*2) > 0) {
			return false
		}
		for l := j + 1; l < n+2; l++ {
			pivot[l] /= pivot[j]
		}
		for i := range n {
			if factor := rows[i][j]; i != j && factor != 0 {
				for l := j + 1; l < n+2; l++ {
					rows[i][l] -= factor * pivot[l]
				}
			}
		}
	}
	return true
}
