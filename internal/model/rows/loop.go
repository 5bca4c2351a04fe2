package rows

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/control"
)

// A loop is an optimizer closed around each mode.
type loop struct {
	transfer.Function
	h dd.Vector
}

func newLoop(r control.Realization, h dd.Vector) loop { return loop{transfer.Of(r), h} }

// A response is a loop on the circle of one gap. The whitened noise reaches
// mode i through hᵢ·Num/(Den − hᵢ·Num).
type response struct {
	transfer.Circle
	h dd.Vector
}

// at returns the response at a gap, with B times factor.
func (l loop) at(gap, factor float64) response { return response{l.On(gap, factor), l.h} }

func (r *response) stable(i int) bool {
	_, stable := r.Energy(r.h[i])
	return stable
}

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
	for _, v := range l.Num {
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
	closed, weight := make([]transfer.Polynomial, d), make([]float64, d)
	for i := range d {
		r.Closed(r.h[i], &closed[i])
		inverse := dd.Of(1).Div(closed[i][r.K])
		dd.Vector(closed[i][:r.K+1]).Scale(inverse)
		weight[i] = r.h[i].Mul(inverse).Hi
	}
	// The closed forms add only positive terms, so float64 is enough for them.
	a, b := make([]float64, d), make([]float64, d)
	for i := range d {
		a[i], b[i] = closed[i][1].Hi, closed[i][0].Hi
	}
	p, q := r.Reduced[1].Hi, r.Reduced[0].Hi
	fill := func(_ *kernel.Engine, i int) {
		line, own := out[pairIndex(i, 0):pairIndex(i+1, 0)], 2*scale*weight[i]
		first := 0
		if diagonal {
			first = i
		}
		switch r.K {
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
			system, x := dd.NewMatrix(2*r.K, 2*r.K), dd.NewMatrix(2*r.K, 1)
			for l := first; l <= i; l++ {
				line[l] = own * weight[l] * r.inner(&closed[i], &closed[l], system, x)
			}
		}
	}
	if d*r.K*r.K >= 256 && !diagonal {
		e.For(d, fill)
		return
	}
	for i := range d {
		fill(e, i)
	}
}

// inner is the H₂ inner product of num/f and num/g, for monic f and g. It is the
// leading coefficient of x in x(s)·g(−s) + y(s)·f(s) = num(s)·num(−s).
func (r *response) inner(f, g *transfer.Polynomial, system, x dd.Matrix) float64 {
	k := r.K
	clear(system.Data)
	clear(x.Data)
	for j := range k + 1 {
		sign := float64(1 - 2*(j%2))
		for i := range k {
			system.Set(i+j, i, f[j])
			system.Set(i+j, k+i, g[j].Scale(sign))
			x.Data[i+j] = x.Data[i+j].Add(r.Reduced[i].Mul(r.Reduced[j]).Scale(sign))
		}
	}
	if !system.Solve(x) {
		return math.NaN()
	}
	return x.Data[2*k-1].Hi
}
