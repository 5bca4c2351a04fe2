package risk

import (
	"context"
	"errors"
	"math"

	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certify"
)

// steady is [Curve.Steady].
func (r *run) steady(ctx context.Context) (float64, error) {
	final := r.Problem
	if final.Optimizer.LR, final.Optimizer.Momentum = r.at(r.settled()); final.Optimizer.LR == 0 {
		return math.NaN(), nil
	}
	last, err := certify.SteadyRisk(ctx, final, certify.Settings{Threads: r.Threads})
	switch {
	case err != nil || last == 0 || math.IsInf(last, 1) || r.Average.Kind == "":
		return last, err
	case r.Average.Kind == Uniform:
		return 0, nil
	}
	return r.steadyAverage(ctx, final, last)
}

// steadyAverage is the steady risk of a moving average, given that of the last iterate.
// Each mode is then a filter on white noise.
func (r *run) steadyAverage(ctx context.Context, p certify.Problem, last float64) (float64, error) {
	system, err := p.Optimizer.Realize()
	if err != nil {
		return 0, err
	}
	var variances []float64
	if data := p.Loss.Rows(); data != nil {
		e := kernel.New(r.Threads)
		defer e.Close()
		if variances, _, err = data.SteadyNoise(ctx, e, model.Case{Optimizer: system, Batch: r.batch()}); err != nil {
			return 0, err
		}
	}
	rule, _ := newRule(p.Optimizer, false) // It was checked.
	rule.set(p.Optimizer.LR*r.largest, p.Optimizer.Momentum)
	a, label := r.noise()
	sum := 0.0
	for i, h := range r.h {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		own, averaged, ok := responses(&rule.update, h, r.Average.Decay)
		switch {
		case !ok:
			return 0, errors.New("a mode is too near the edge of stability for the steady state of its average")
		case variances != nil:
			sum += averaged * variances[i] * r.LabelNoise
		default:
			sum += r.counts[i] * averaged * (2*a*last + label) / (1 - 2*a*own)
		}
	}
	return sum / 2, nil
}

// responses returns the steady variances of y and of its moving average, in one
// mode under white noise of variance 1.
func responses(u *moments.Update, h, decay float64) (own, averaged float64, ok bool) {
	k := len(u.B)
	closed, b := dd.Matrix{Rows: k, Cols: k, Data: dd.VectorOf(u.A)}, dd.VectorOf(u.B)
	b.Scale(dd.Of(h))
	for i, v := range b {
		closed.Set(i, 0, closed.At(i, 0).Add(v))
	}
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
