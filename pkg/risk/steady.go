package risk

import (
	"context"
	"errors"
	"math"

	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certify"
)

// steady is [Curve.Steady].
func (r *run) steady(ctx context.Context) (float64, error) {
	final := r.final(r.Problem)
	if final.Optimizer.LR == 0 {
		return math.NaN(), nil
	}
	if r.closed {
		return r.closedSteady(), nil
	}
	if r.data != nil { // Its noise is added below, with that of the labels.
		final.LabelNoise = 0
	}
	last, err := certify.SteadyRisk(ctx, final, certify.Settings{Threads: r.Threads})
	switch {
	case err != nil || math.IsInf(last, 1):
		return last, err
	case r.quiet():
		return r.atRest(), nil
	case r.measured():
		return math.NaN(), nil
	case r.Average.Kind == Uniform:
		return r.atRest(), nil
	}
	noise, err := r.steadyNoise(ctx, final, last)
	return r.atRest() + noise, err
}

// quiet reports whether no noise is left at the point of rest.
func (r *run) quiet() bool { return r.LabelNoise == 0 && (r.Labels == nil || !r.sampled()) }

// closedSteady is the closure's steady loss, at a constant learning rate below the edge.
// The variances obey w = own∘Q(w + least²), and rise to that from 0.
func (r *run) closedSteady() float64 {
	if r.quiet() || r.Average.Kind == Uniform {
		return r.atRest()
	}
	rule, _ := steprule.Any(r.Optimizer, false) // It was checked.
	rule.Set(r.Optimizer.LR*r.largest, r.Optimizer.Momentum)
	s := r.system(kernel.New(1))
	n := len(s.H)
	own, shown, bias, w, q := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	for i, h := range s.H {
		var ok bool
		if own[i], shown[i], ok = responses(rule, h, s.WeightDecay, r.Average.Decay); !ok {
			return math.Inf(1)
		}
	}
	if s.Labels != nil {
		kernel.Mul(s.Labels.Least, s.Labels.Least, bias)
	}
	const rounds, settled = 10_000, 1e-8
	for i, before := 0, 0.0; i < rounds; i++ {
		kernel.Mul(own, q, w)
		kernel.Axpy(1, bias, w)
		s.Closure(q, w)
		noise := kernel.Dot(shown, q) / 2
		if math.Abs(noise-before) <= settled*noise {
			return r.atRest() + noise
		}
		before = noise
	}
	return math.Inf(1)
}

// steadyNoise is what noise adds to the loss for good. For a spectrum, last is that of the last iterate.
func (r *run) steadyNoise(ctx context.Context, final certify.Problem, last float64) (float64, error) {
	e := kernel.New(r.Threads)
	defer e.Close()
	rule, _ := steprule.Any(final.Optimizer, false) // The optimizer and the problem were checked.
	rule.Set(final.Optimizer.LR*r.largest, final.Optimizer.Momentum)
	m, _ := final.Model()
	s := r.system(e)
	var variances []float64
	if r.data != nil {
		var err error
		if variances, last, err = r.data.Steady(ctx, e, m.Case, moments.NoiseAtRest(e, rule, s)); err != nil {
			return 0, err
		}
	}
	if r.Average.Kind == "" {
		return last, nil
	}
	sum := 0.0
	for i, h := range s.H { // Each mode's moving average is a filter on white noise.
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		own, averaged, ok := responses(rule, h, s.WeightDecay, r.Average.Decay)
		switch {
		case !ok:
			return 0, errors.New("a mode is too near the edge of stability for the steady state of its average")
		case variances != nil:
			sum += averaged * variances[i]
		default:
			sum += s.Counts[i] * averaged * (2*s.Isotropic*last + s.Label) / (1 - s.Own*own)
		}
	}
	return sum / 2, nil
}

// responses returns the steady variances of y and of its moving average, in one
// mode under white noise of variance 1.
func responses(u *steprule.Rule, h, weightDecay, decay float64) (own, averaged float64, ok bool) {
	k := len(u.B)
	closed, b := dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(u.A)}, dd.VectorOf(u.B)
	for i, v := range b {
		closed.Set(i, 0, closed.At(i, 0).Add(v.Scale(h+weightDecay)))
	}
	b.Scale(dd.Of(h))
	// S = A·S·Aᵀ + bbᵀ, and z = decay·A·z + (1 − decay)·S·e₀ is E ȳx.
	lyapunov, s, filter := dd.NewMatrix(k*k, k*k), dd.NewMatrix(k*k, 1), dd.NewMatrix(k, k)
	lyapunov.SetIdentity()
	filter.SetIdentity()
	filter.Data.AddScaled(dd.Of(-decay), closed.Data)
	for row := range k * k {
		s.Data[row] = b[row/k].Mul(b[row%k])
		for j, v := range closed.Row(row / k) {
			lyapunov.Row(row)[j*k:(j+1)*k].AddScaled(v.Neg(), closed.Row(row%k))
		}
	}
	if !lyapunov.Solve(s) {
		return 0, 0, false
	}
	y2, z := s.Data[0], dd.Matrix{Rows: k, Cols: 1, Data: s.Data[:k]}
	ok = filter.Solve(z) // It leaves z/(1 − decay).
	return y2.Hi, (1 - decay) / (1 + decay) * z.Data[0].Scale(2).Sub(y2).Hi, ok
}
