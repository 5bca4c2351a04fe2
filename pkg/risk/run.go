package risk

import (
	"cmp"
	"context"
	"slices"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// MaxSteps is the longest run accepted.
const MaxSteps = 1_000_000_000

// maxRank limits the exact loss of data under minibatches, where every pair of modes has a state.
const maxRank = 2000

// Above highRank, the exact recursion gives up digits beyond the eighth for speed.
const highRank = 200

// Settings say how a problem is trained. The zero value works.
type Settings struct {
	Start Start
	// LR multiplies the optimizer's learning rate. Nil means 1.
	LR Schedule
	// Momentum replaces the optimizer's momentum. Nil keeps it.
	Momentum Schedule
	Average  Average
	// Threads limits the threads used, and does not change the result. Zero means all cores.
	Threads  int
	Progress result.Progress
}

// A run is a checked problem with its settings. It is a plain value, whose batch
// size, optimizer and schedules may be changed in a copy.
type run struct {
	certify.Problem
	Settings
	*modes
	// closed replaces the noise of data by its closure, and held is that of [moments.System].
	closed bool
	held   float64
}

func newRun(p certify.Problem, s Settings) (*run, error) {
	if p.Loss == nil {
		p.Loss = certify.PaperSpectrum()
	}
	_, err := p.Model()
	if err := cmp.Or(err, s.LR.validate("learning-rate"), s.Momentum.validate("momentum"), s.Average.validate()); err != nil {
		return nil, err
	}
	loss := quadratic.Of((*model.Handle)(p.Loss))
	switch kind := p.Optimizer.Kind; {
	case p.Delta1 > 0 || p.Delta2 > 0:
		return nil, fault.Input("delta1 is %v and delta2 is %v, but an uncertain Jacobian has no exact expected loss; set both to 0, or ask for the rate, which bounds the loss", p.Delta1, p.Delta2)
	case loss == nil:
		return nil, fault.Input("the exact expected loss needs a quadratic loss, from a spectrum or data; for smooth strongly convex functions, ask for the rate and the sensitivity")
	case s.Momentum != nil && !hasMomentum(kind):
		return nil, fault.Input("there is a momentum schedule, but optimizer %s takes no momentum; use hb or nag", kind)
	case s.Threads < 0:
		return nil, fault.Input("the thread count is %d; it must be positive, or 0 for all cores", s.Threads)
	}
	if err := checkRests(p.Optimizer, loss.Labels != nil); err != nil {
		return nil, err
	}
	r := &run{Problem: p, Settings: s}
	r.modes, err = newModes(loss, s.Start, p.WeightDecay)
	return r, err
}

func hasMomentum(kind control.Kind) bool { return kind != control.KindGD && kind != control.KindCustom }

// checkRests refuses an optimizer that cannot be stepped, or that would not stay at the labels' optimum.
func checkRests(o control.Optimizer, labelled bool) error {
	rule, err := steprule.Any(o, false)
	if err == nil && labelled && !rule.Rests {
		return fault.Input("with labels the optimizer needs a state of rest, so A needs the eigenvalue 1; give a weight decay apart from A")
	}
	return err
}

// checkRank refuses an exact recursion that would be too large.
func (r *run) checkRank(batch int) error {
	if r.data != nil && r.Sampling != certify.Shuffled && len(r.H) > maxRank && batch != 0 && batch < r.Loss.Samples() {
		return fault.Input("the data has rank %d; with minibatches at most %d is allowed, so use fewer samples or columns, its spectrum, or shuffled epochs", len(r.H), maxRank)
	}
	return nil
}

// batch is b, or 0 for a full batch of unstated size.
func (r *run) batch() int { return cmp.Or(r.Batch, r.Loss.Samples()) }

// sampled reports whether batches leave samples out.
func (r *run) sampled() bool { return r.batch() < r.Loss.Samples() }

// measured reports whether the loss has no recursion, and comes from runs.
func (r *run) measured() bool { return r.Sampling.Measured(r.batch(), r.Loss.Samples()) }

// settled is the step from which the schedules are constant.
func (s *Settings) settled() int { return max(s.LR.end(), s.Momentum.end()) }

// at returns an optimizer's learning rate and momentum at a step.
func (s *Settings) at(o *control.Optimizer, step int) (lr, momentum float64) {
	lr, momentum = o.LR, o.Momentum
	if s.LR != nil {
		lr *= s.LR.At(step)
	}
	if s.Momentum != nil {
		momentum = s.Momentum.At(step)
	}
	return lr, momentum
}

// Losses returns the expected loss after each of the given numbers of steps, in
// their order. A run that diverges is a result, not an error.
func Losses(ctx context.Context, p certify.Problem, steps []int, s Settings) (*Curve, error) {
	if len(steps) == 0 {
		return nil, fault.Input("no steps are listed; give at least one number of steps")
	}
	for _, step := range []int{slices.Min(steps), slices.Max(steps)} {
		if step < 0 || step > MaxSteps {
			return nil, fault.Input("the number of steps is %d; it cannot be negative, or above %d", step, MaxSteps)
		}
	}
	r, err := newRun(p, s)
	if err != nil {
		return nil, err
	}
	if err := r.checkRank(p.Batch); err != nil {
		return nil, err
	}
	if len(r.H) > highRank {
		r.held = finalHeld
	}
	c := &Curve{Steps: slices.Clone(steps), Setup: r.setup()}
	if c.Steady, err = r.steady(ctx); err != nil {
		return nil, err
	}
	rising := slices.Compact(slices.Sorted(slices.Values(steps)))
	var losses, errors []float64
	if r.measured() {
		losses, errors, c.Runs, err = r.measure(ctx, rising)
	} else {
		losses, err = r.recurse(ctx, rising)
	}
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		i, _ := slices.BinarySearch(rising, step)
		if c.Risk = append(c.Risk, losses[i]); errors != nil {
			c.StdErr = append(c.StdErr, errors[i])
		}
	}
	return c, nil
}
