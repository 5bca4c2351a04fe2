package nativesdp

import (
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

const (
	// Up to this order, a few Cholesky factorizations cost less than Lanczos steps.
	bisectionOrder = 24
	// Up to this order, products with the inverse of a factor cost less than substitution.
	inversionOrder = 128
	lanczosSteps   = 40
	shortestStep   = 1e-10
)

// bisectStep returns the longest step, up to limit, that keeps x + step·dx
// positive definite. Most blocks do not limit the step, and need one test.
func bisectStep(w *worker, n int, x, dx []float64, limit, precision float64) float64 {
	if definite(n, x, dx, limit, w.scratch) {
		return limit
	}
	// The limit comes from similar blocks, so the answer is likely to be near it.
	lo, hi := 0.0, limit
	for drop := 2 * precision; lo == 0 && hi > shortestStep; drop = min(4*drop, 0.5) {
		if step := hi * (1 - drop); definite(n, x, dx, step, w.scratch) {
			lo = step
		} else {
			hi = step
		}
	}
	for lo > 0 && hi-lo > 2*precision*hi {
		if step := (lo + hi) / 2; definite(n, x, dx, step, w.scratch) {
			lo = step
		} else {
			hi = step
		}
	}
	return lo
}

// definite reports whether x + step·dx has an LDL' factorization with D > 0.
func definite(n int, x, dx []float64, step float64, scratch []float64) bool {
	var reciprocal, scaled [32]float64 // A power of two spares bounds checks.
	for i := range n {
		row := scratch[i*n:][:i+1]
		xi, dxi := x[i*n:][:len(row)], dx[i*n:][:len(row)]
		pivot := xi[i] + step*dxi[i]
		for j := range i {
			v := xi[j] + step*dxi[j]
			for k, l := range scratch[j*n:][:j] {
				v -= l * scaled[k&31]
			}
			scaled[j&31] = v
			row[j] = v * reciprocal[j&31]
			pivot -= v * row[j]
		}
		if !(pivot > 0) {
			return false
		}
		reciprocal[i&31] = 1 / pivot
	}
	return true
}

func denseStepScratch(n int) int {
	if n <= inversionOrder {
		return 4*n + n*n
	}
	return 4 * n
}

// denseStep estimates the longest step, up to limit, that keeps LL' + step·dx positive definite.
func denseStep(w *worker, n int, l, dx []float64, limit, precision float64) float64 {
	t := w.scratch[3*n : 4*n]
	if n <= inversionOrder {
		inverse := square(n, w.scratch[4*n:][:n*n])
		clear(inverse.Data)
		kernel.CopyLower(inverse, square(n, l))
		w.TriInverse(inverse)
		return lanczosStep(w, n, limit, precision, func(dst, v []float64) {
			w.Gemv(blas.Trans, 1, inverse, v, 0, dst)
			w.Gemv(blas.NoTrans, 1, square(n, dx), dst, 0, t)
			w.Gemv(blas.NoTrans, 1, inverse, t, 0, dst)
		})
	}
	return lanczosStep(w, n, limit, precision, func(dst, v []float64) {
		copy(t, v)
		w.Trsv(blas.Trans, square(n, l), t)
		w.Symv(1, square(n, dx), t, 0, dst)
		w.Trsv(blas.NoTrans, square(n, l), dst)
	})
}

// lanczosStep estimates min(limit, −1/λmin) for the operator L⁻¹ dX L⁻ᵀ. It uses
// the first 3n of the scratch space. The estimate can be too long, which the
// next factorization reveals.
func lanczosStep(w *worker, n int, limit, precision float64, apply func(dst, v []float64)) float64 {
	previous, v, next := w.scratch[:n], w.scratch[n:2*n], w.scratch[2*n:3*n]
	seed := uint32(1)
	for i := range v {
		seed = 1664525*seed + 1013904223
		v[i] = float64(int32(seed))
	}
	kernel.Scale(1/math.Sqrt(kernel.Dot(v, v)), v, v)

	var diagonal, off [lanczosSteps]float64
	var bound, last float64
	for k := range min(n, lanczosSteps) {
		apply(next, v)
		if k > 0 {
			kernel.Axpy(-off[k-1], previous, next)
		}
		diagonal[k] = kernel.Dot(v, next)
		kernel.Axpy(-diagonal[k], v, next)
		off[k] = math.Sqrt(kernel.Dot(next, next))
		exhausted := !(off[k] > 1e-9/limit)
		if k >= 3 || exhausted {
			ritz, weight := lowestRitz(diagonal[:k+1], off[:k])
			scale := max(-ritz, 1/limit)
			// Some eigenvalue lies within the residual of the Ritz value. Once that
			// value has settled, it is far closer than the residual says.
			errorBound := off[k] * weight
			if k > 3 {
				errorBound = min(errorBound, 4*(last-ritz)+0.1*errorBound)
			}
			bound, last = ritz-errorBound, ritz
			if exhausted || k >= 5 && (errorBound < 2*precision*scale || ritz-4*errorBound > -1/limit) {
				break
			}
		}
		kernel.Scale(1/off[k], next, next)
		previous, v, next = v, next, previous
	}
	if bound >= -1/limit {
		return limit
	}
	return -1 / bound
}

// lowestRitz returns the lowest eigenvalue of a tridiagonal matrix, and the
// magnitude of the last component of its unit eigenvector.
func lowestRitz(diagonal, off []float64) (value, weight float64) {
	// Laguerre's iteration on the determinant rises to the lowest root from
	// Gershgorin's bound, and converges cubically.
	n := float64(len(diagonal))
	value, size := math.Inf(1), 0.0
	for i, d := range diagonal {
		var radius float64
		if i > 0 {
			radius += off[i-1]
		}
		if i < len(off) {
			radius += off[i]
		}
		value, size = min(value, d-radius), max(size, math.Abs(d)+radius)
	}
	value -= 1e-9 * size
	weight = 1
	for range 30 {
		// The pivots p of T − value·I, with their first and second derivatives.
		p, dp, ddp := diagonal[0]-value, -1.0, 0.0
		var g, h float64
		for i := 0; ; i++ {
			if !(p > 0) {
				return value, weight
			}
			r := 1 / p
			g, h = g-dp*r, h+(dp*dp*r-ddp)*r
			if i == len(off) {
				break
			}
			q := off[i] * off[i] * r
			p, dp, ddp = diagonal[i+1]-value-q, q*r*dp-1, q*r*(ddp-2*dp*dp*r)
		}
		weight = 1 / math.Sqrt(-dp)
		step := n / (g + math.Sqrt(max(0, (n-1)*(n*h-g*g))))
		if step < 1e-8*size {
			return value + step, weight
		}
		value += step * (1 - 1e-6)
	}
	return value, weight
}
