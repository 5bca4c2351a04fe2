package rows

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/kernel"
	"github.com/optcert/optcert/internal/search"
)

// Locate computes the gap to the relative accuracy o.Tol.
func (m *Model) Locate(ctx context.Context, c search.Case, o search.Options) (search.Estimate, error) {
	e := kernel.New(o.Threads)
	defer e.Close()
	if c.Uncertain() {
		return m.locateUncertain(ctx, e, c, o.Tol)
	}
	return m.locateNominal(ctx, e, c, o.Tol)
}

func (m *Model) locateNominal(ctx context.Context, e *kernel.Engine, c search.Case, tol float64) (search.Estimate, error) {
	l := newLoop(c.Optimizer, m.h)
	pole, limit, err := l.pole(ctx)
	if err != nil || c.Batch == m.samples {
		return search.Estimate{Gap: pole, Limit: m.h[limit].Hi}, err
	}
	f := family{
		pole:  pole,
		slack: func(gap float64) float64 { return max(tol/8, 0x1p-51)*math.Abs(gap) + search.Tiny },
		at:    func(gap float64) (response, bool) { return l.response(gap, 1) },
	}
	gap, v, err := m.crossing(ctx, e, f, m.noise(c))
	if err != nil {
		return search.Estimate{}, err
	}
	if gap < pole {
		// The mode with the largest share of the loss in the slowest second moment.
		share := func(i int) float64 { return math.Abs(v.gain[pairIndex(i, i)] * v.ritzS[pairIndex(i, i)]) }
		for i := range m.h {
			if share(i) > share(limit) {
				limit = i
			}
		}
	}
	return search.Estimate{Gap: gap, Limit: m.h[limit].Hi}, nil
}

// Reaches reports whether the gap exceeds the given one.
func (m *Model) Reaches(ctx context.Context, c search.Case, gap float64, o search.Options) (bool, error) {
	e := kernel.New(o.Threads)
	defer e.Close()
	ok, err := m.contracts(ctx, e, newLoop(c.Optimizer, m.h), m.noise(c), gap, 1)
	if err != nil || !ok || !c.Uncertain() {
		return ok, err
	}
	return m.reachesUncertain(ctx, e, c, gap, o.Tol)
}

// contracts decides Theorem 2 at the given gap, with B times factor.
func (m *Model) contracts(ctx context.Context, e *kernel.Engine, l loop, noise, gap, factor float64) (bool, error) {
	r, ok := l.response(gap, factor)
	if !ok || noise == 0 {
		return ok, ctx.Err()
	}
	v := m.subspace(e)
	r.gains(e, v.gain, noise, nil)
	return v.contracts(ctx)
}

// MaxLR returns the factor on B at which the gap of Theorem 2 first falls to 0,
// from below. It is 0 if no factor is stable, and infinite if all large ones are.
func (m *Model) MaxLR(ctx context.Context, c search.Case, o search.Options) (float64, error) {
	e := kernel.New(o.Threads)
	defer e.Close()
	l, noise := newLoop(c.Optimizer, m.h), m.noise(c)
	edge, err := l.gainMargin(ctx)
	if err != nil || noise == 0 || edge == 0 || math.IsInf(edge, 1) {
		return edge, err
	}
	f := family{
		pole:  math.Log(edge),
		slack: func(p float64) float64 { return max(o.Tol/8, 0x1p-51*(1+math.Abs(p))) },
		at:    func(p float64) (response, bool) { return l.response(0, math.Exp(p)) },
	}
	for {
		p, _, err := m.crossing(ctx, e, f, noise)
		below := math.Exp(p - f.slack(p))
		if err != nil || l.k <= 2 {
			return below, err
		}
		// With more states the noise gain may rise and fall, so look for an earlier crossing.
		f.pole = p
		for i := 1; i <= earlierProbes && f.pole == p; i++ {
			q := p - float64(i)*math.Ln2/2
			if ok, err := m.contracts(ctx, e, l, noise, 0, math.Exp(q)); err != nil {
				return 0, err
			} else if !ok {
				f.pole = q
			}
		}
		if _, stable := f.at(f.pole); f.pole == p || !stable {
			return below, nil
		}
	}
}

// earlierProbes is how many factors, each √2 below the last, MaxLR tries under a crossing.
const earlierProbes = 8

// A family is a closed loop whose noise gain grows with a parameter.
type family struct {
	// pole is the parameter at which the gain becomes infinite.
	pole float64
	// slack is the error allowed in a parameter.
	slack func(p float64) float64
	// at reports false if the mean dynamics do not contract.
	at func(p float64) (response, bool)
}

// crossing returns the parameter at which the largest eigenvalue of M is 1, or
// the pole if that is within the slack, and the subspace that showed it.
//
// Every vector's Rayleigh quotient reaches 1 at or above the crossing, and with
// an error of second order. So the estimate falls to the root of the Ritz
// vector's quotient, until M contracts a slack below it.
func (m *Model) crossing(ctx context.Context, e *kernel.Engine, f family, noise float64) (float64, *subspace, error) {
	v := m.subspace(e)
	top, probe, mixed := f.pole, 0.0, false
	moveBelowTop := func() error {
		for slack := f.slack(top); !math.IsInf(slack, 0); slack *= 4 {
			probe = top - slack
			if r, ok := f.at(probe); ok {
				r.gains(e, v.gain, noise, nil)
				return v.project(0)
			}
		}
		return errNotFinite
	}
	if err := moveBelowTop(); err != nil {
		return 0, nil, err
	}
	for {
		if v.tooLarge() {
			top, mixed = f.root(v, noise, probe), len(v.t) > 1
			if err := moveBelowTop(); err != nil {
				return 0, nil, err
			}
		}
		below, err := v.step(ctx)
		if err != nil {
			return 0, nil, err
		}
		if !below {
			continue
		}
		if !mixed || v.spreadOut() {
			return top, v, nil
		}
		// A basis grown near the pole favours that mode's few samples, and can hide a
		// larger eigenvalue. A Krylov space of the final M alone cannot.
		fresh := m.subspace(e)
		copy(fresh.gain, v.gain)
		if below, err := fresh.contracts(ctx); below || err != nil {
			return top, v, err
		}
		fresh.steps += v.steps
		v = fresh
	}
}

// root returns a parameter just above the one at which the Ritz vector's
// quotient is 1. The quotient is v.value, above 1, at from.
//
// It works on the logarithms of the quotient and of the distance to the pole,
// which are close to proportional near the pole and far from it.
func (f family) root(v *subspace, noise, from float64) float64 {
	square := make([]float64, len(v.ritzS))
	kernel.Mul(v.ritzS, v.ritzS, square)
	parameter := func(x float64) float64 { return from - (f.pole-from)*math.Expm1(x) }
	value := func(x float64) float64 {
		r, ok := f.at(parameter(x))
		if !ok {
			return math.NaN()
		}
		r.gains(v.e, v.work, noise, square)
		return math.Log(max(kernel.Dot(v.work, square), 1e-300))
	}
	above, fAbove := 0.0, math.Log(v.value)
	below, fBelow := fAbove, value(fAbove)
	for fBelow > 0 {
		width := below - above
		step := max(1, 4*width)
		if fBelow < fAbove {
			step = min(step, 1.2*width*fBelow/(fAbove-fBelow))
		}
		above, fAbove = below, fBelow
		below += max(step, 1e-15*(1+below))
		fBelow = value(below)
	}
	// Regula falsi, with Anderson and Björck's damping of the end that stays.
	for range 100 {
		p := parameter(above)
		if p-parameter(below) <= f.slack(p)/4 {
			break
		}
		x := above + (below-above)*fAbove/(fAbove-fBelow)
		if !(x > above && x < below) {
			x = (above + below) / 2
		}
		if x == above || x == below {
			break
		}
		fx := value(x)
		if math.Abs(fx) <= roundoff/4 {
			return parameter(x)
		}
		if fx > 0 {
			above, fAbove, fBelow = x, fx, fBelow*damping(fx, fAbove)
		} else {
			below, fBelow, fAbove = x, fx, fAbove*damping(fx, fBelow)
		}
	}
	return parameter(above)
}

func damping(value, previous float64) float64 {
	if d := 1 - value/previous; d > 0 {
		return d
	}
	return 0.5
}
