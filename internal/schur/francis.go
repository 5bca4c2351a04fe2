package schur

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/optcert/optcert/internal/kernel"
)

// reflector is I − tau·vvᵀ with v = (1, v1, v2).
type reflector struct{ tau, v1, v2 float64 }

// iterate runs Francis's double-shift QR iteration on the Hessenberg h, and
// applies it to the rows of zt unless that is empty. On return only the diagonal
// blocks of h, and the zeros below them, are meaningful.
func iterate(ctx context.Context, _ *kernel.Engine, h, zt blas64.General) error {
	n, t := h.Rows, h.Data
	norm := MaxAbs(t)
	if !(norm <= math.MaxFloat64) {
		return ErrConvergence
	}
	chain := make([]reflector, n)
	for hi, sweeps := n-1, 0; hi > 0; {
		lo := hi
		for lo > 0 && !negligible(t, n, lo, norm, sweeps) {
			lo--
		}
		if lo > 0 {
			t[lo*n+lo-1] = 0
		}
		if lo >= hi-1 {
			if lo < hi {
				standardize(h, zt, lo)
			}
			hi, sweeps = lo-1, 0
			continue
		}
		if sweeps++; sweeps > 30*max(10, n) {
			return ErrConvergence
		}
		if hi-lo > 50 && ctx.Err() != nil {
			return ctx.Err()
		}
		sweep(t, n, lo, hi, sweeps, chain)
		if zt.Rows > 0 {
			for k := lo; k < hi-1; k++ {
				chain[k].rows(Row(zt, k), Row(zt, k+1), Row(zt, k+2))
			}
			chain[hi-1].twoRows(Row(zt, hi-1), Row(zt, hi))
		}
	}
	return nil
}

// negligible reports whether the subdiagonal entry of row k may be dropped. It is
// compared with its neighbours, which keeps small eigenvalues accurate, and with
// the whole matrix only if the iteration has stalled.
func negligible(t []float64, n, k int, norm float64, sweeps int) bool {
	near := math.Abs(t[(k-1)*n+k-1]) + math.Abs(t[k*n+k])
	if near == 0 {
		near = math.Abs(t[(k-1)*n+k])
	}
	if sweeps > 30 {
		near += norm
	}
	return math.Abs(t[k*n+k-1]) <= Eps*near
}

// standardize rotates the 2×2 block at row k to triangular form, or to equal
// diagonal entries if its eigenvalues are complex.
func standardize(h, zt blas64.General, k int) {
	top, bottom := Row(h, k)[k:], Row(h, k+1)[k:]
	var c, s float64
	top[0], top[1], bottom[0], bottom[1], _, _, _, _, c, s = gonum.Implementation{}.Dlanv2(top[0], top[1], bottom[0], bottom[1])
	if zt.Rows > 0 {
		x, y := Row(zt, k), Row(zt, k+1)
		for j := range x {
			x[j], y[j] = c*x[j]+s*y[j], c*y[j]-s*x[j]
		}
	}
}

// firstColumn is a multiple of the first column of (H − s₁I)(H − s₂I), where the
// shifts are the eigenvalues of the window's last 2×2 block.
func firstColumn(t []float64, n, lo, hi, sweeps int) (x, y, z float64) {
	a, b, c, d := t[(hi-1)*n+hi-1], t[(hi-1)*n+hi], t[hi*n+hi-1], t[hi*n+hi]
	if sweeps%10 == 0 { // An unrelated shift breaks a cycle.
		s := math.Abs(c) + math.Abs(t[(hi-1)*n+hi-2])
		d += 0.75 * s
		a, b, c = d, -0.4375*s, s
	}
	_, _, _, _, re1, im, re2, _, _, _ := gonum.Implementation{}.Dlanv2(a, b, c, d)
	if im == 0 { // Of two real shifts, use the nearer one twice.
		if math.Abs(re2-d) < math.Abs(re1-d) {
			re1 = re2
		}
	}
	p, sub := t[lo*n+lo]-re1, t[(lo+1)*n+lo]
	s := 1 / (math.Abs(p) + math.Abs(im) + math.Abs(sub))
	sub *= s
	return sub*t[lo*n+lo+1] + p*(p*s) + im*(im*s), sub * (p + (t[(lo+1)*n+lo+1] - re1)), sub * t[(lo+2)*n+lo+1]
}

// sweep chases one bulge through rows lo to hi, and records its reflectors in chain.
func sweep(t []float64, n, lo, hi, sweeps int, chain []reflector) {
	x, y, z := firstColumn(t, n, lo, hi, sweeps)
	for k := lo; k < hi; k++ {
		r, beta := newReflector(x, y, z)
		chain[k] = r
		top, middle := t[k*n+k:k*n+hi+1], t[(k+1)*n+k:(k+1)*n+hi+1]
		if k > lo {
			t[k*n+k-1], t[(k+1)*n+k-1] = beta, 0
		}
		if k == hi-1 {
			r.twoRows(top, middle)
			for i := lo*n + k; i <= hi*n+k; i += n {
				s := r.tau * (t[i] + r.v1*t[i+1])
				t[i], t[i+1] = t[i]-s, t[i+1]-s*r.v1
			}
			return
		}
		if k > lo {
			t[(k+2)*n+k-1] = 0
		}
		r.rows(top, middle, t[(k+2)*n+k:(k+2)*n+hi+1])
		r.columns(t[lo*n+k:min(k+3, hi)*n+k+3], n)
		x, y, z = t[(k+1)*n+k], t[(k+2)*n+k], 0
		if k+3 <= hi {
			z = t[(k+3)*n+k]
		}
	}
}

// newReflector returns the reflector that maps (x, y, z) to (beta, 0, 0).
func newReflector(x, y, z float64) (r reflector, beta float64) {
	if y == 0 && z == 0 {
		return reflector{}, x
	}
	square := x*x + y*y + z*z
	norm := math.Sqrt(square)
	if square < 1e-280 || square > 1e280 {
		norm = math.Hypot(x, math.Hypot(y, z))
	}
	beta = -math.Copysign(norm, x)
	return reflector{tau: (beta - x) / beta, v1: y / (x - beta), v2: z / (x - beta)}, beta
}

// rows applies r from the left to three rows.
func (r reflector) rows(x, y, z []float64) {
	y, z = y[:len(x)], z[:len(x)]
	t1, t2 := r.tau*r.v1, r.tau*r.v2
	for j, a := range x {
		b, c := y[j], z[j]
		s := a + r.v1*b + r.v2*c
		x[j], y[j], z[j] = a-s*r.tau, b-s*t1, c-s*t2
	}
}

func (r reflector) twoRows(x, y []float64) {
	for j, a := range x {
		s := r.tau * (a + r.v1*y[j])
		x[j], y[j] = a-s, y[j]-s*r.v1
	}
}

// columns applies r from the right to the first three entries of each row of t.
func (r reflector) columns(t []float64, stride int) {
	t1, t2 := r.tau*r.v1, r.tau*r.v2
	for i := 0; i < len(t); i += stride {
		p := (*[3]float64)(t[i : i+3])
		s := p[0] + r.v1*p[1] + r.v2*p[2]
		p[0], p[1], p[2] = p[0]-s*r.tau, p[1]-s*t1, p[2]-s*t2
	}
}
