package modal

import (
	"context"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

// Model is a spectrum under isotropic noise. It implements [model.Model].
type Model struct {
	values, counts     []float64
	zeros              int
	samples, dimension float64
	// trace is Σ n·h.
	trace float64
}

// New takes positive eigenvalues, largest first, with their counts, the number
// of zero eigenvalues left out, and the sample count.
func New(values, counts []float64, zeros int, samples float64) *Model {
	m := &Model{values: values, counts: counts, zeros: zeros, samples: samples}
	var trace dd.Float
	for i, count := range counts {
		m.dimension, trace = m.dimension+count, trace.Add(dd.Product(count, values[i]))
	}
	m.trace = trace.Hi
	return m
}

// State returns the problem as a certificate states it, less the optimizer, the batch and the uncertainty.
func (m *Model) State() certificate.Problem {
	return certificate.Problem{
		Noise: certificate.Isotropic, Eigenvalues: slices.Clone(m.values), Counts: slices.Clone(m.counts),
		ZeroModes: float64(m.zeros), Samples: m.samples,
	}
}

// Locate implements [model.Model].
func (m *Model) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	l := m.newLoop(ctx, c, o)
	if c.Uncertain() {
		return newRobust(l, 0).locate()
	}
	gap, err := search.GapAbove(ctx, o.Floor, o.Tol, l.reaches)
	if err != nil || o.Floor > 0 {
		return model.Estimate{Gap: gap}, err
	}
	return model.Estimate{Gap: gap, Limit: l.limitingMode(gap, l.weigh)}, nil
}

// Reaches implements [model.Model].
func (m *Model) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	l := m.newLoop(ctx, c, o)
	gap = max(gap, search.Tiny)
	if !c.Uncertain() {
		return gap < 1 && l.reaches(gap), ctx.Err()
	}
	return gap < 1 && l.extremesReach(gap) && l.reaches(gap) && newRobust(l, 0).reaches(gap), ctx.Err()
}

// loop is a spectrum in feedback with one optimizer.
type loop struct {
	*Model
	model.Case
	jacobian
	ctx     context.Context
	options model.Options
	// system is the optimizer, which sees the curvature h + decay.
	system   control.Realization
	decay    float64
	transfer transfer.Function
	// The noise is shared·τ·θg + own·W·g².
	shared, own dd.Float
}

func (m *Model) newLoop(ctx context.Context, c model.Case, o model.Options) *loop {
	// A proof for a larger δ covers a smaller one, whose square might underflow.
	for _, delta := range []*float64{&c.Delta1, &c.Delta2} {
		if *delta > 0 {
			*delta = max(*delta, 1e-30)
		}
	}
	l := &loop{Model: m, Case: c, jacobian: newJacobian(c, m.trace), ctx: ctx, options: o, system: c.Optimizer}
	// The optimizer's A has the weight decay rounded into it, which a slow or critically damped mode would notice.
	if c.WeightDecay > 0 && slices.Equal(c.Optimizer.B, c.Plain.B) {
		l.system, l.decay = c.Plain, c.WeightDecay
	}
	l.transfer = transfer.Of(l.system)
	l.shared, l.own = m.noise(c)
	return l
}

// noise returns the two factors of the noise. An isotropic sample's gradient gⱼ has
// E gⱼᵀWgⱼ = d/(d + 2)·(tr(WH)·θ·g + 2gᵀWg), and centred batches take gᵀWg off that.
func (m *Model) noise(c model.Case) (shared, own dd.Float) {
	d := m.dimension
	num, den, centred := c.Sampling.Variance(c.Batch, int(m.samples))
	unit := dd.Of(num).Div(dd.Product(den, d+2))
	switch {
	case !centred:
		return unit.Scale(d), unit.Scale(2 * d)
	case d == 1: // All samples have the same gradient.
		return shared, own
	}
	return unit.Scale(d), unit.Scale(d - 2)
}

// curvature is what the optimizer sees of an eigenvalue.
func (l *loop) curvature(h float64) dd.Float { return dd.Sum(h, l.decay) }

// chunk is the number of modes in one piece of work. It is fixed, so that sums
// do not depend on the number of threads.
const chunk = 256

func (l *loop) chunks() int { return (len(l.values) + chunk - 1) / chunk }

// eachChunk calls work on consecutive ranges of modes, and returns the first error.
func (l *loop) eachChunk(work func(from, to int) error) error {
	return jobs.Run(l.ctx, l.chunks(), l.options.Threads, nil, func(_ context.Context, c int) error {
		return work(c*chunk, min((c+1)*chunk, len(l.values)))
	})
}

// weigher writes each mode's w at a gap, with τ = 1. It returns a mode that has
// none, or −1.
type weigher func(gap float64, w dd.Vector) int

// limitingMode returns the eigenvalue of a mode that fails just past the gap.
// If only their sum fails, it is the mode whose share grows fastest.
func (l *loop) limitingMode(gap float64, weigh weigher) float64 {
	size := max(gap, -gap, search.Tiny)
	near, far := make(dd.Vector, len(l.values)), make(dd.Vector, len(l.values))
	if failed := weigh(min(gap+2*l.options.Tol*size, 1), near); failed >= 0 {
		return l.values[failed]
	}
	weigh(gap-1e-3*size, far)
	limit, most := 0, 0.0
	for i, count := range l.counts {
		if growth := count * near[i].Sub(far[i]).Hi; growth > most {
			limit, most = i, growth
		}
	}
	return l.values[limit]
}
