package rows

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
)

// Locate computes the gap to the relative accuracy o.Tol.
func (m *Model) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	e := kernel.New(o.Threads)
	defer e.Close()
	if c.Uncertain() {
		return m.locateUncertain(ctx, e, c, o)
	}
	if ok, err := m.provable(ctx, e, c, o.Floor, o); !ok || err != nil {
		return model.Estimate{}, err
	}
	if m.relaxes(c, o) {
		gap, err := search.GapAbove(ctx, o.Floor, o.Tol, m.relax(e, c, o).reaches)
		return model.Estimate{Gap: gap}, err
	}
	if o.Floor > 0 {
		if ok, err := m.reachesNominal(ctx, e, c, o.Floor, o); !ok || err != nil {
			return model.Estimate{}, err
		}
	}
	at, err := m.locateNominal(ctx, e, c, o.Tol)
	if m.byModes(c) { // P grows as the inverse of the retreat, and the checker's errors with it.
		at.Retreat = min(1e3*(m.rounding.skew+m.noise(c).gain*m.rounding.onNoise()), mostRetreat/2)
	}
	return at, err
}

func (m *Model) locateNominal(ctx context.Context, e *kernel.Engine, c model.Case, tol float64) (model.Estimate, error) {
	l := newLoop(c.Optimizer, m.h)
	pole, limit, err := l.pole(ctx)
	// A pole at the end of the range searched is past anything that the noise could add.
	if err != nil || c.Batch == m.Population() || pole < -0.5/search.Tiny {
		return model.Estimate{Gap: pole, Limit: m.h[limit].Hi}, err
	}
	f := family{
		modes: len(m.h),
		pole:  pole,
		slack: func(gap float64) float64 { return max(tol/8, 0x1p-51)*math.Abs(gap) + search.Tiny },
		at:    func(gap float64) (response, bool) { return l.response(gap, 1) },
	}
	v, err := m.seeded(ctx, e, c)
	if err != nil {
		return model.Estimate{}, err
	}
	gap, err := f.crossing(ctx, v, m.noise(c))
	if err != nil {
		return model.Estimate{}, err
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
	return model.Estimate{Gap: gap, Limit: m.h[limit].Hi, Cut: m.newCut(v.ritzS)}, nil
}

// Reaches reports whether the gap exceeds the given one.
func (m *Model) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	e := kernel.New(o.Threads)
	defer e.Close()
	if c.Uncertain() {
		return m.reachesUncertain(ctx, e, c, gap, o)
	}
	if ok, err := m.provable(ctx, e, c, gap, o); !ok || err != nil {
		return false, err
	}
	return m.reachesNominal(ctx, e, c, gap, o)
}

// provable keeps a search for a positive gap far enough from the edge for the proof that was asked for.
func (m *Model) provable(ctx context.Context, e *kernel.Engine, c model.Case, gap float64, o model.Options) (bool, error) {
	if !o.Prove || gap == 0 || !m.byModes(c) {
		return true, nil
	}
	return m.reachesNominal(ctx, e, c.Scaled(1+mostRetreat), 0, o)
}

func (m *Model) reachesNominal(ctx context.Context, e *kernel.Engine, c model.Case, gap float64, o model.Options) (bool, error) {
	if m.relaxes(c, o) {
		return m.relax(e, c, o).reaches(gap), ctx.Err()
	}
	r, ok := newLoop(c.Optimizer, m.h).response(gap, 1)
	if !ok || c.Batch == m.Population() {
		return ok, ctx.Err()
	}
	v, err := m.seeded(ctx, e, c)
	if err == nil {
		err = v.setGain(r, m.noise(c))
	}
	if err != nil {
		return false, err
	}
	return v.contracts(ctx)
}

// A family is a closed loop whose noise gain grows with a parameter.
type family struct {
	modes int
	// pole is the parameter at which the gain becomes infinite.
	pole float64
	// slack is the error allowed in a parameter.
	slack func(p float64) float64
	// at reports false if the mean dynamics do not contract.
	at func(p float64) (response, bool)
}

// crossing returns the parameter at which the largest eigenvalue of M is 1, or
// the pole if that is within the slack.
//
// Every vector's Rayleigh quotient reaches 1 at or above the crossing, and with
// an error of second order. So the estimate falls to the root of the Ritz
// vector's quotient, until M contracts a slack below it.
func (f family) crossing(ctx context.Context, v *subspace, noise batchNoise) (float64, error) {
	top := f.pole
	probe, err := f.probe(v, noise, top)
	for below := false; !below && err == nil; {
		if v.tooLarge() {
			top = f.root(v, noise, probe)
			probe, err = f.probe(v, noise, top)
		}
		if err == nil {
			below, err = v.step(ctx)
		}
	}
	return top, err
}

// probe moves v to a parameter just below top, and returns it.
func (f family) probe(v *subspace, noise batchNoise, top float64) (float64, error) {
	for slack := f.slack(top); slack < math.MaxFloat64; slack *= 4 {
		if r, ok := f.at(top - slack); ok {
			return top - slack, v.setGain(r, noise)
		}
	}
	return 0, errNotFinite
}

// root returns a parameter just above the one at which the Ritz vector's
// quotient is 1. The quotient is v.value, above 1, at from.
//
// It works on the logarithms of the quotient and of the distance to the pole,
// which are close to proportional near the pole and far from it.
func (f family) root(v *subspace, noise batchNoise, from float64) float64 {
	square := make([]float64, len(v.ritzS))
	kernel.Mul(v.ritzS, v.ritzS, square)
	diagonal := isDiagonal(square, f.modes)
	parameter := func(x float64) float64 { return from - (f.pole-from)*math.Expm1(x) }
	value := func(x float64) float64 {
		r, ok := f.at(parameter(x))
		if !ok {
			return math.NaN()
		}
		noise.gains(v.e, r, v.work, noise.gain, diagonal)
		return math.Log(max(kernel.Dot(v.work, square), 1e-300))
	}
	above, fAbove := 0.0, math.Log(v.value)
	near := fAbove / 1e4 // The Ritz vector is no better than that.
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
	b := search.NewBracket(above, below, fAbove, fBelow)
	for range 100 {
		p, x := parameter(b.Lo), b.Next()
		if p-parameter(b.Hi) <= f.slack(p)/4 || x == b.Lo || x == b.Hi {
			break
		}
		fx := value(x)
		if fx >= -roundoff/4 && fx <= max(near, roundoff/4) {
			return parameter(x)
		}
		b.Narrow(x, fx)
	}
	return parameter(b.Lo)
}
