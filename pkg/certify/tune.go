package certify

import (
	"cmp"
	"context"
	"fmt"

	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/control"
)

// Tuning is the best learning rate with its result. It is plain data.
type Tuning struct {
	// LR has the largest gap; of several that tie within the tolerance, it is the
	// smallest. It is 0 if no learning rate converges.
	LR float64
	// MaxLR is the largest learning rate with a positive gap, computed from below
	// but not proved. With δ > 0 some smaller ones may have no certificate.
	MaxLR float64
	// Result is the answer at LR.
	*Result
}

// String is the answer in a few lines.
func (t *Tuning) String() string {
	if t.LR == 0 {
		return t.Result.String()
	}
	edge := round.Down(t.MaxLR, 6)
	if t.LR > t.MaxLR*(1-1e-5) { // Six digits would put the edge below the best.
		edge = fmt.Sprint(t.MaxLR)
	}
	return fmt.Sprintf("best lr %v; largest lr with a rate %s\n%s", t.LR, edge, t.Result)
}

// Tune searches all learning rates for the best rate, and proves it.
// It ignores the learning rate of p's optimizer.
func Tune(ctx context.Context, p Problem, s Settings) (*Tuning, error) {
	p.Optimizer.LR = 1
	t, err := newTask(p, s)
	if err != nil {
		return nil, err
	}
	tuning, err := t.tune(ctx, s.Progress)
	if err != nil {
		return nil, err
	}
	return &tuning, nil
}

// MaxLR is [Tuning.MaxLR] alone, which takes far less work than [Tune].
// It is 0 if no learning rate converges.
func MaxLR(ctx context.Context, p Problem, s Settings) (float64, error) {
	p.Optimizer.LR = 1
	t, err := newTask(p, s)
	if err != nil {
		return 0, err
	}
	c := newCurve(ctx, t)
	edge := c.edge()
	return edge, c.err
}

func (t *task) tune(ctx context.Context, progress func(done, total int)) (Tuning, error) {
	const stages = 4
	done := 0
	advance := func() {
		if done++; progress != nil {
			progress(done, stages)
		}
	}
	c := newCurve(ctx, t)
	edge := c.edge()
	if edge == 0 {
		return t.untunable(ctx, c.err)
	}
	advance()
	scanned := c.scan(edge)
	advance()
	best := c.best(scanned)
	advance()
	if c.err != nil {
		return t.untunable(ctx, c.err)
	}
	result, err := t.withLR(best).rate(ctx)
	advance()
	if err == nil && result.Status == NoCertificate { // All that converged was a rounding error in A.
		result.Model.Optimizer.LR = 0
		return Tuning{Result: result}, nil
	}
	return Tuning{LR: best, MaxLR: max(edge, best), Result: result}, err
}

// untunable explains why no learning rate was found.
func (t *task) untunable(ctx context.Context, failure error) (Tuning, error) {
	r := t.newResult()
	r.Model.Optimizer.LR = 0
	nominal := *t
	nominal.setting, nominal.Delta2 = t.setting.Nominal(), 0
	switch {
	case failure != nil:
		r.Reason = failure.Error()
	case r.Model.Smooth:
		r.Status, r.Reason = NoCertificate, "no Lyapunov function with this history proves a rate below 1 at any learning rate"
	case newCurve(ctx, &nominal).edge() == 0:
		r.Status, r.Reason = Unstable, "the search found no learning rate that converges, even with a fixed Jacobian"
	case t.couplesZeroModes():
		r.Status, r.Reason = NoCertificate, zeroModesReason
	default:
		r.Status, r.Reason = NoCertificate, "Theorem 3 has no rate below 1 at any learning rate for this much uncertainty"
	}
	return Tuning{Result: r}, ctx.Err()
}

// with is the task for another optimizer, or nil if that one is invalid.
func (t *task) with(o control.Optimizer) *task {
	system, err := o.Realize()
	if err != nil {
		return nil
	}
	other := *t
	other.Optimizer, other.setting.Optimizer = o, system
	return &other
}

// withLR is the task at another learning rate. One so extreme that B overflows leaves the task as it is.
func (t *task) withLR(lr float64) *task {
	o := t.Optimizer
	o.LR = lr
	return cmp.Or(t.with(o), t)
}
