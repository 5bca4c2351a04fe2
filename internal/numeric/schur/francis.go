package schur

import (
	"context"
	"math"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/optcert/optcert/internal/numeric/dense"
)

// iterate runs Francis's double-shift QR iteration on the Hessenberg T, and
// applies it to the rows of Zt unless that is empty. It updates only the active window of T.
func (f *Form) iterate(ctx context.Context) error {
	t, stride, work := f.T.Data, f.T.Stride, make([]float64, f.T.Rows)
	for hi, sweeps := f.T.Rows-1, 0; hi > 0; {
		floor := 1e-300
		if sweeps > 30 { // The iteration has stalled, so small eigenvalues give up their relative accuracy.
			floor = Eps
		}
		lo := hi
		for lo > 0 && !negligible(t[(lo-1)*(stride+1):], stride, floor) {
			lo--
		}
		if lo > 0 {
			t[lo*stride+lo-1] = 0
		}
		if lo >= hi-1 {
			if lo < hi {
				f.standardize(lo)
			}
			hi, sweeps = lo-1, 0
			continue
		}
		if sweeps++; sweeps > 30*max(10, f.T.Rows) {
			return errConvergence
		}
		if hi-lo > 50 && ctx.Err() != nil {
			return ctx.Err()
		}
		f.sweep(lo, hi, sweeps, work)
	}
	return nil
}

// negligible reports whether the subdiagonal entry of the 2×2 block at t may be
// dropped. The test is that of Ahues and Tisseur, which keeps small eigenvalues accurate.
func negligible(t []float64, stride int, floor float64) bool {
	below, last := math.Abs(t[stride]), math.Abs(t[stride+1])
	return below <= floor || below <= Eps*(math.Abs(t[0])+last) && below*math.Abs(t[1]) <= Eps*last*math.Abs(t[0]-t[stride+1])
}

// standardize rotates the 2×2 block at row k to triangular form, or to equal
// diagonal entries if its eigenvalues are complex. It leaves the rest of T alone.
func (f *Form) standardize(k int) {
	top, bottom := dense.Row(f.T, k)[k:], dense.Row(f.T, k+1)[k:]
	var c, s float64
	top[0], top[1], bottom[0], bottom[1], _, _, _, _, c, s = gonum.Implementation{}.Dlanv2(top[0], top[1], bottom[0], bottom[1])
	if f.Zt.Rows > 0 {
		x, y := dense.Row(f.Zt, k), dense.Row(f.Zt, k+1)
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
	half := (a - d) / 2
	discriminant := half*half + b*c
	re, im := d+half, math.Sqrt(math.Abs(discriminant))
	if discriminant > 0 { // Of two real shifts, use the nearer one twice.
		re, im = d-b*c/(half+math.Copysign(im, half)), 0
	}
	p, sub := t[lo*n+lo]-re, t[(lo+1)*n+lo]
	s := 1 / (math.Abs(p) + im + math.Abs(sub))
	sub *= s
	return sub*t[lo*n+lo+1] + p*(p*s) + im*(im*s), sub * (p + (t[(lo+1)*n+lo+1] - re)), sub * t[(lo+2)*n+lo+1]
}

// sweep chases one bulge through rows lo to hi.
func (f *Form) sweep(lo, hi, sweeps int, work []float64) {
	t, n := f.T.Data, f.T.Stride
	x, y, z := firstColumn(t, n, lo, hi, sweeps)
	for k := lo; k < hi; k++ {
		last := min(k+2, hi)
		r, beta := newReflector(x, y, z)
		r.rows(t[k*n+k:k*n+hi+1], t[(k+1)*n+k:], t[last*n+k:], work)
		if zt := f.Zt.Data; len(zt) > 0 {
			r.rows(zt[k*n:(k+1)*n], zt[(k+1)*n:], zt[last*n:], work)
		}
		r.columns(t[lo*n+k:min(k+3, hi)*n+k+1], t[lo*n+k+1:], t[lo*n+last:], n)
		if k > lo {
			t[last*n+k-1], t[(k+1)*n+k-1], t[k*n+k-1] = 0, 0, beta
		}
		x, y, z = t[(k+1)*n+k], 0, 0
		if k+2 <= hi {
			y = t[(k+2)*n+k]
		}
		if k+3 <= hi {
			z = t[(k+3)*n+k]
		}
	}
}
