package certify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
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
func (t *Tuning) String() string { return t.Describe().String() }

// Describe puts the learning rates before the result's description.
func (t *Tuning) Describe() result.Description {
	if t == nil || t.Result == nil {
		return result.Description{}
	}
	d := t.Result.Describe()
	d.Set("lr", t.LR)
	d.Set("max_lr", t.MaxLR)
	if t.LR == 0 && t.Model.Optimizer.Kind == control.KindCustom && !t.Model.Uncertain() {
		d.Say("advice", "check the sign of B: the update is ξ⁺ = Aξ + lr·B∇f(Cξ), so gradient descent has B = −1")
	}
	if t.MaxLR == 0 {
		return d
	}
	edge := round.Down(t.MaxLR, 6)
	if t.LR > t.MaxLR*(1-1e-5) { // Six digits would put the edge below the best.
		edge = fmt.Sprint(t.MaxLR)
	}
	d.Facts = slices.Insert(d.Facts, 0, Fact{Name: "best lr", Text: fmt.Sprint(t.LR)}, Fact{Name: "largest lr", Text: edge + ", computed but not proved"})
	if t.LR > 0.95*t.MaxLR {
		d.Say("advice", "the best lr is within 5%% of the largest, so do not round it up; for the least loss in a given time, tune with a budget of steps")
	}
	return d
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

func (t *task) tune(ctx context.Context, progress result.Progress) (Tuning, error) {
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
	o := t.optimizer
	o.LR = best
	r, err := cmp.Or(t.with(o), t).rate(ctx)
	advance()
	if err == nil && r.Status == NoCertificate { // All that converged was a rounding error in A.
		r.Model.Optimizer.LR = 0
		return Tuning{Result: r}, nil
	}
	return Tuning{LR: best, MaxLR: max(edge, best), Result: r}, err
}

// untunable explains why no learning rate was found.
func (t *task) untunable(ctx context.Context, failure error) (Tuning, error) {
	f := model.Finding{Ceiling: 1}
	if failure != nil {
		f.Reason = failure.Error()
	} else {
		f = t.loss.Untunable(t.setting, func(c model.Case) bool {
			other := *t
			other.setting = c
			return newCurve(ctx, &other).edge() > 0
		})
	}
	r := t.result(f, proof{})
	r.Model.Optimizer.LR = 0
	return Tuning{Result: r}, ctx.Err()
}
