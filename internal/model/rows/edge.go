package rows

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// MaxLR returns the factor on B at which the gap of Theorem 2 first falls to 0,
// from below. It is 0 if no factor is stable, and infinite if all large ones are.
func (m *Model) MaxLR(ctx context.Context, c model.Case, o model.Options) (float64, error) {
	e := kernel.New(o.Threads)
	defer e.Close()
	return m.edge(ctx, m.subspace(e), c, o.Tol)
}

func (m *Model) edge(ctx context.Context, v *subspace, c model.Case, tol float64) (float64, error) {
	l, noise := newLoop(c.Optimizer, m.h), m.noise(c)
	margin, err := l.gainMargin(ctx)
	if err != nil || noise.gain == 0 || margin == 0 || math.IsInf(margin, 1) {
		return margin, err
	}
	f := family{
		modes: len(m.h),
		pole:  math.Log(margin),
		slack: func(p float64) float64 { return max(tol/8, 0x1p-51*(1+math.Abs(p))) },
		at:    func(p float64) (response, bool) { return l.response(0, math.Exp(p)) },
	}
	for {
		p, err := f.crossing(ctx, v, noise)
		if f.pole = p; err == nil && l.K > 2 {
			f.pole, err = m.earlierCrossing(ctx, v.e, f, noise)
		}
		if err != nil || f.pole == p {
			return math.Exp(p - f.slack(p)), err
		}
	}
}

// earlierCrossing looks below f.pole for a parameter at which the noise is not
// contracted, since with more than two states its gain may rise and fall.
// It returns f.pole if it finds none.
func (m *Model) earlierCrossing(ctx context.Context, e *kernel.Engine, f family, noise batchNoise) (float64, error) {
	const probes, spacing = 8, math.Ln2 / 2
	for i := range probes {
		p := f.pole - float64(i+1)*spacing
		r, stable := f.at(p)
		if !stable {
			break
		}
		v := m.subspace(e)
		if err := v.setGain(r, noise); err != nil {
			return 0, err
		}
		if ok, err := v.contracts(ctx); !ok {
			return p, err
		}
	}
	return f.pole, nil
}

// seeded returns a subspace to decide c in. Near the edge of stability, where a
// tune asks most of its questions, that starts from the basis that found the edge.
// The basis depends on c alone, so results do not depend on what was asked before.
func (m *Model) seeded(ctx context.Context, e *kernel.Engine, c model.Case) (*subspace, error) {
	v := m.subspace(e)
	r, stable := newLoop(c.Optimizer, m.h).response(0, 1)
	if !v.costly || !stable {
		return v, nil
	}
	noise := m.noise(c)
	noise.gains(e, r, v.gain, noise.gain, true)
	kernel.Mul(v.gain, v.s[0], v.work)
	if quotient := kernel.Dot(v.work, v.s[0]); quotient < 0.7 || quotient > 1.2 {
		return v, nil
	}
	// Rounding B's direction makes it the same at every learning rate.
	unit := c.Nominal()
	unit.Optimizer.B = slices.Clone(c.Optimizer.B)
	size := floats.Norm(unit.Optimizer.B, math.Inf(1))
	for i, b := range unit.Optimizer.B {
		unit.Optimizer.B[i] = float64(float32(b / size))
	}
	key := slices.Concat(unit.Optimizer.A, unit.Optimizer.B, unit.Optimizer.C, []float64{noise.gain, noise.own})
	if seed, ok := m.seeds.find(key); ok {
		v.basis = seed
		return v, nil
	}
	finder := m.subspace(e)
	if _, err := m.edge(ctx, finder, unit, 1e-7); err != nil {
		return nil, err
	}
	if finder.spreadOut() {
		v.basis = finder.basis
	}
	m.seeds.add(key, v.basis)
	return v, nil
}

// A seedCache remembers the latest few bases.
type seedCache struct {
	mu    sync.Mutex
	keys  [4][]float64
	bases [4]basis
	next  int
}

func (c *seedCache) find(key []float64) (basis, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, k := range c.keys {
		if slices.Equal(k, key) {
			return c.bases[i], true
		}
	}
	return basis{}, false
}

func (c *seedCache) add(key []float64, b basis) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys[c.next], c.bases[c.next], c.next = key, b, (c.next+1)%len(c.keys)
}
