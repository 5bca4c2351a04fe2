package rows

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/dd"
	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/internal/search"
	"github.com/optcert/optcert/pkg/control"
)

const maxOrder = control.MaxOptimizerOrder

// A polynomial holds its coefficients from the constant up.
type polynomial [maxOrder + 1]dd.Float

// times returns p·(c0 + c1·s), for p of the given degree.
func (p *polynomial) times(degree int, c0, c1 dd.Float) (q polynomial) {
	for j, v := range p[:degree+1] {
		q[j] = q[j].Add(v.Mul(c0))
		q[j+1] = v.Mul(c1)
	}
	return q
}

// bilinear substitutes w = ρ(1 + s)/(1 − s) − 1 and clears the denominator,
// which maps the disc |1 + w| < ρ to the left half of the s plane.
func (p *polynomial) bilinear(degree int, gap float64) polynomial {
	one := dd.Of(1)
	sum, power := polynomial{p[degree]}, polynomial{one}
	for j := range degree {
		sum = sum.times(j, dd.Of(-gap), dd.Sum(2, -gap))
		power = power.times(j, one, one.Neg())
		dd.Vector(sum[:j+2]).AddScaled(p[degree-1-j], power[:j+2])
	}
	return sum
}

// hurwitz is Routh's test that all roots lie in the open left half plane.
func (p polynomial) hurwitz(degree int) bool {
	for n := degree; n > 0; n-- {
		if !(p[n].Hi > 0 && p[n-1].Hi > 0) {
			return false
		}
		for j := n - 2; j > 0; j -= 2 {
			p[j] = p[j].Sub(p[j-1].Mul(p[n].Div(p[n-1])))
		}
	}
	return true
}

// A loop is an optimizer closed around each mode. Its transfer function
// C(zI − A)⁻¹B is num/den in w = z − 1, so mode i has the poles of den − hᵢ·num.
type loop struct {
	k        int
	num, den polynomial
	h        dd.Vector
}

// shifted returns A − I.
func shifted(r control.Realization) dd.Matrix {
	k := r.Order()
	e := dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(r.A)}
	for i := range k {
		e.Set(i, i, dd.Sum(r.A[i*k+i], -1))
	}
	return e
}

// newLoop finds the transfer function by Faddeev and LeVerrier's recursion.
func newLoop(r control.Realization, h dd.Vector) loop {
	k := r.Order()
	l := loop{k: k, h: h}
	e, b := shifted(r), dd.VectorOf(r.B)
	adjugate, next := dd.NewMatrix(k, k), dd.NewMatrix(k, k)
	l.den[k] = dd.Of(1)
	for j := k - 1; j >= 0; j-- {
		for i := range k {
			adjugate.Set(i, i, adjugate.At(i, i).Add(l.den[j+1]))
			l.num[j] = l.num[j].Add(adjugate.Row(i).Dot(b).Scale(r.C[i]))
		}
		next.Mul(e, adjugate)
		adjugate, next = next, adjugate
		for i := range k {
			l.den[j] = l.den[j].Sub(adjugate.At(i, i))
		}
		l.den[j] = l.den[j].Div(dd.Of(float64(k - j)))
	}
	return l
}

// A response is a loop in the s plane of one gap. The whitened noise reaches
// mode i through (1 − s)·hᵢ·num / (den − hᵢ·feedback).
type response struct {
	k                  int
	num, den, feedback polynomial
	h                  dd.Vector
}

// at returns the response at a gap, with B times factor.
func (l loop) at(gap, factor float64) response {
	r := response{k: l.k, num: l.num.bilinear(l.k-1, gap), den: l.den.bilinear(l.k, gap), h: l.h}
	dd.Vector(r.num[:l.k]).Scale(dd.Of(factor))
	r.feedback = r.num.times(l.k-1, dd.Of(1), dd.Of(-1))
	return r
}

// closed returns the characteristic polynomial of mode i.
func (r *response) closed(i int) polynomial {
	p := r.den
	dd.Vector(p[:r.k+1]).AddScaled(r.h[i].Neg(), r.feedback[:r.k+1])
	return p
}

func (r *response) stable(i int) bool { return r.closed(i).hurwitz(r.k) }

// response is at, and reports whether every mode's mean contracts faster than the gap.
func (l loop) response(gap, factor float64) (response, bool) {
	r := l.at(gap, factor)
	for i := range l.h {
		if !r.stable(i) {
			return r, false
		}
	}
	return r, gap < 1
}

// pole returns the gap without noise, from below, and the mode that sets it.
func (l loop) pole(ctx context.Context) (gap float64, limit int, err error) {
	d := len(l.h)
	var r response
	for n := range d {
		i := (n + d - 1) % d // The two ends nearly always decide, so they go first.
		if n > 0 && r.stable(i) {
			continue
		}
		own, err := search.Gap(ctx, 0, func(gap float64) bool {
			r := l.at(gap, 1)
			return r.stable(i)
		})
		if err != nil {
			return 0, 0, err
		}
		if n == 0 || own < gap {
			gap, limit, r = own, i, l.at(own, 1)
		}
	}
	return gap, limit, nil
}

// gainMargin returns the factor on B at which the first mode loses stability
// without noise. Modes differ only by their gain, so that is the steepest one.
func (l loop) gainMargin(ctx context.Context) (float64, error) {
	stable := func(factor float64) bool {
		r := l.at(0, factor)
		return r.stable(0)
	}
	size := 0.0
	for _, v := range l.num {
		size = max(size, math.Abs(v.Hi)*l.h[0].Hi)
	}
	if size == 0 {
		size = 1
	}
	const ratio, span = 1.25, 1e24
	last := 0.0
	for factor := 1 / (span * size); factor < span/size; factor *= ratio {
		if stable(factor) {
			last = factor
		} else if last > 0 {
			edge, _, err := search.Bisect(ctx, last, factor, 0, stable)
			return edge, err
		}
	}
	if last > 0 {
		return math.Inf(1), nil
	}
	return 0, nil
}

// gains sets the packed entry (i, l) of out, without its √2, to scale·Kᵢₗ, where
//
//	Kᵢₗ = hᵢhₗ Σₜ (CAᵢᵗB)(CAₗᵗB) ρ^(−2t−2).
//
// With diagonal, it leaves the entries off the diagonal as they are.
func (r *response) gains(e *kernel.Engine, out []float64, scale float64, diagonal bool) {
	d := len(r.h)
	closed, weight := make([]polynomial, d), make([]float64, d)
	for i := range d {
		closed[i] = r.closed(i)
		inverse := dd.Of(1).Div(closed[i][r.k])
		dd.Vector(closed[i][:r.k+1]).Scale(inverse)
		weight[i] = r.h[i].Mul(inverse).Hi
	}
	// The closed forms add only positive terms, so float64 is enough for them.
	a, b := make([]float64, d), make([]float64, d)
	for i := range d {
		a[i], b[i] = closed[i][1].Hi, closed[i][0].Hi
	}
	p, q := r.num[1].Hi, r.num[0].Hi
	fill := func(_ *kernel.Engine, i int) {
		line, own := out[pairIndex(i, 0):pairIndex(i+1, 0)], 2*scale*weight[i]
		first := 0
		if diagonal {
			first = i
		}
		switch r.k {
		case 1: // q/(s + b)
			for l := first; l <= i; l++ {
				line[l] = (own * q) * (weight[l] * q) / (b[i] + b[l])
			}
		case 2: // (ps + q)/(s² + as + b)
			for l := first; l <= i; l++ {
				sum, cross, apart := a[i]+a[l], a[i]*b[l]+a[l]*b[i], b[i]-b[l]
				line[l] = own * weight[l] * (p*p*cross + q*q*sum) / (apart*apart + sum*cross)
			}
		default:
			system, x := dd.NewMatrix(2*r.k, 2*r.k), dd.NewMatrix(2*r.k, 1)
			for l := first; l <= i; l++ {
				line[l] = own * weight[l] * r.inner(&closed[i], &closed[l], system, x)
			}
		}
	}
	if d*r.k*r.k >= 256 && !diagonal {
		e.For(d, fill)
		return
	}
	for i := range d {
		fill(e, i)
	}
}

// inner is the H₂ inner product of num/f and num/g, for monic f and g. It is the
// leading coefficient of x in x(s)·g(−s) + y(s)·f(s) = num(s)·num(−s).
func (r *response) inner(f, g *polynomial, system, x dd.Matrix) float64 {
	k := r.k
	clear(system.Data)
	clear(x.Data)
	for j := range k + 1 {
		sign := float64(1 - 2*(j%2))
		for i := range k {
			system.Set(i+j, i, f[j])
			system.Set(i+j, k+i, g[j].Scale(sign))
			x.Data[i+j] = x.Data[i+j].Add(r.num[i].Mul(r.num[j]).Scale(sign))
		}
	}
	if !system.Solve(x) {
		return math.NaN()
	}
	return x.Data[2*k-1].Hi
}
