package modal

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
)

// problem is a spectrum with a case.
type problem struct {
	*Model
	model.Case
}

func (p problem) String() string {
	return fmt.Sprintf("%v × %v of %v, %v, batch %d %s, decay %v, δ %v %v, first order %v",
		p.values, p.counts, p.samples, p.Plain, p.Batch, p.Sampling, p.WeightDecay, p.Delta1, p.Delta2, p.FirstOrder)
}

func native(tol float64) model.Options {
	return model.Options{Tol: tol, Backend: nativesdp.Backend{}, Threads: 1}
}

func realize(t testing.TB, o control.Optimizer) control.Realization {
	t.Helper()
	system, err := o.Realize()
	if err != nil {
		t.Fatal(err)
	}
	return system
}

func (p problem) locate(t testing.TB, tol float64) model.Estimate {
	t.Helper()
	at, err := p.Locate(t.Context(), p.Case, native(tol))
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// prove returns an accepted certificate for a share of the located gap.
func (p problem) prove(t testing.TB, at model.Estimate, share float64) (*certificate.Certificate, error) {
	c := &certificate.Certificate{Format: certificate.Format, Version: certificate.Version, Gap: at.Gap * share, Problem: p.State()}
	s := &c.Problem
	s.Optimizer, s.Batch, s.FixedSize, s.WeightDecay = p.Stated(), float64(p.Batch), p.Sampling == sampling.Fixed, p.WeightDecay
	s.Delta1, s.Delta2, s.JacobianSet = p.Delta1, p.Delta2, !p.FirstOrder
	var err error
	if c.Proof, err = p.Propose(t.Context(), p.Case, at, c.Gap, native(1e-6)); err != nil {
		return nil, err
	}
	return c, certificate.Check(t.Context(), c)
}

// dice draws problems.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1))} }

// spread is uniform in the logarithm.
func (d dice) spread(from, to float64) float64 { return from * math.Pow(to/from, d.Float64()) }

// often is x two times in three, and otherwise 0.
func (d dice) often(x float64) float64 { return x * float64(min(d.IntN(3), 1)) }

// problem has three modes with a condition number up to the given one, and some uncertainty.
func (d dice) problem(t testing.TB, condition, memory, leastDelta float64) problem {
	kappa, beta := d.spread(1.5, condition), d.often(1-d.spread(1/memory, 0.7))
	m := New([]float64{1, math.Pow(kappa, -d.Float64()), 1 / kappa}, []float64{1, float64(1 + d.IntN(4)), float64(1 + d.IntN(20))}, 0, 1000)
	c := model.Case{Batch: []int{4, 16, 1000}[d.IntN(3)], Delta1: d.often(d.spread(leastDelta, 0.3)), Delta2: d.spread(leastDelta, 0.4)}
	if c.Delta1 > 0 {
		c.Delta2 = d.often(c.Delta2)
	}
	if d.IntN(3) == 0 {
		c.Sampling, c.WeightDecay = sampling.Fixed, d.often(d.spread(0.01, 3)/kappa)
	}
	o := control.GD(d.spread(0.02, 1.5))
	if beta > 0 {
		o = control.Lookahead(o.LR*(1-beta), beta, beta*float64(d.IntN(2)))
	}
	return problem{m, c.With(realize(t, o))}
}

func (d dice) system(k int) control.Realization {
	draw := func(n int, scale float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = scale * d.NormFloat64()
		}
		return values
	}
	return control.Realization{A: draw(k*k, 0.4/math.Sqrt(float64(k))), B: draw(k, 0.2), C: draw(k, 0.5)}
}
