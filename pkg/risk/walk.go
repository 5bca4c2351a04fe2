package risk

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// system adds the run's noise to its modes.
func (r *run) system(e *kernel.Engine) moments.System {
	s := r.System
	switch {
	case !r.sampled():
	case r.data == nil: // A sample's Hessian has E HⱼWHⱼ = (tr W·I + 2W)·d/(d + 2).
		num, den, centred := r.Sampling.Variance(r.batch(), r.Loss.Samples())
		d := floats.Sum(s.Counts)
		s.Isotropic = num / den * d / (d + 2)
		if s.Own = 2 * s.Isotropic; centred {
			s.Own -= num / den
		}
	case r.closed:
		var closure *rows.Closure
		closure, s = r.data.closure()
		gain, own := r.data.Factors(model.Case{Batch: r.batch(), Sampling: r.Sampling})
		s.Closure = closure.Noise(e, gain, own, r.LabelNoise/float64(r.batch()))
	default:
		gain, own := r.data.Factors(model.Case{Batch: r.batch(), Sampling: r.Sampling})
		s.Rows = r.data.noise().Map(e, gain, own, r.others)
	}
	if r.LabelNoise > 0 && s.Closure == nil {
		s.Label = r.LabelNoise / float64(r.batch())
	}
	s.Averaged, s.Constant, s.Held = r.Average.Kind != "", r.settled() == 0, r.held
	return s
}

// stepCost is about the nanoseconds of a step of the recursion on one core: for
// the states, and for a product with the noise of the rows, which many steps avoid.
func (r *run) stepCost() (states, product float64) {
	d := float64(len(r.H))
	switch {
	case r.data == nil || !r.sampled():
		return 100 + float64(len(r.System.Start)), 0
	case r.closed:
		return 500 + min(d*d, 1e4)/8, 0
	}
	order := d + float64(len(r.System.Start))/d
	return 500 + 4*order*order, float64(r.data.Samples()*r.data.Outputs()) * (40 + order*order/25)
}

// A walk is a recursion in progress.
type walk struct {
	*run
	*moments.Recursion
	engine *kernel.Engine
	rule   *steprule.Rule
	step   int
	// total is passed to Progress, which hears of every interval'th step.
	total, interval int
}

// begin starts a walk, whose engine the caller closes.
func (r *run) begin(total int) *walk {
	threads := r.Threads
	if len(r.H) <= 64 || r.closed { // The products are too brief to share.
		threads = 1
	}
	states, product := r.stepCost()
	w := &walk{run: r, engine: kernel.New(threads), total: total, interval: 1 + int(1e7/(states+product))}
	w.rule, _ = steprule.Any(r.Optimizer, r.Momentum != nil) // It was checked.
	w.Recursion = moments.New(w.engine, w.rule, r.system(w.engine))
	return w
}

// advance takes one step.
func (w *walk) advance(ctx context.Context) error {
	if w.step <= w.settled() {
		lr, momentum := w.at(&w.Optimizer, w.step)
		w.rule.Set(lr*w.largest, momentum)
	}
	w.step++
	if w.Step(w.rule, w.Average.weight(w.step)); w.step%w.interval != 0 {
		return nil
	}
	if w.Progress != nil {
		w.Progress(w.step, w.total)
	}
	return ctx.Err()
}

// recurse returns the expected loss after each of the steps, which rise.
func (r *run) recurse(ctx context.Context, steps []int) ([]float64, error) {
	losses := slices.Repeat([]float64{math.Inf(1)}, len(steps))
	w := r.begin(steps[len(steps)-1])
	defer w.engine.Close()
	for i, step := range steps {
		for w.step < step {
			if err := w.advance(ctx); err != nil {
				return nil, err
			}
			if w.step%64 == 0 && math.IsInf(w.Loss(), 1) {
				return losses, ctx.Err()
			}
		}
		losses[i] = w.Loss()
	}
	return losses, ctx.Err()
}
