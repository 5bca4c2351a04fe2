package risk

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

const (
	// MaxSteps is the longest run accepted.
	MaxSteps = 1_000_000_000
	// MaxRank limits data under minibatches, where every pair of modes has a state.
	MaxRank = 2000
)

// Settings say how a problem is trained. The zero value works.
type Settings struct {
	Start Start
	// LR multiplies the optimizer's learning rate. Nil means 1.
	LR Schedule
	// Momentum replaces the optimizer's momentum. Nil keeps it.
	Momentum Schedule
	Average  Average
	// Threads limits the threads used, and does not change the result. Zero means all cores.
	Threads int
	// Progress, if set, is told how far the work has come, by one goroutine at a time.
	// A total of 0 is unknown.
	Progress func(done, total int)
}

// A run is a checked problem with its settings. It is a plain value, whose batch
// size and learning rate may be changed in a copy.
type run struct {
	certify.Problem
	Settings
	// h holds the eigenvalues divided by the largest, which keeps gradients the size of parameters.
	h, counts, start []float64
	largest          float64
}

func newRun(p certify.Problem, s Settings) (*run, error) {
	if p.Loss == nil {
		p.Loss = certify.PaperSpectrum()
	}
	_, err := p.Model()
	if err := cmp.Or(err, s.LR.validate("learning-rate"), s.Momentum.validate("momentum"), s.Average.validate()); err != nil {
		return nil, err
	}
	switch kind := p.Optimizer.Kind; {
	case p.Delta1 > 0 || p.Delta2 > 0:
		return nil, fault.Input("delta1 is %v and delta2 is %v, but an uncertain Jacobian has no exact expected loss; set both to 0, or ask for the rate, which bounds the loss", p.Delta1, p.Delta2)
	case p.Loss.IsSmooth():
		return nil, fault.Input("the exact expected loss needs a quadratic loss, from a spectrum or data; for smooth strongly convex functions, ask for the rate and the sensitivity")
	case s.Momentum != nil && (kind == control.KindGD || kind == control.KindCustom):
		return nil, fault.Input("there is a momentum schedule, but optimizer %s takes no momentum; use hb or nag", kind)
	case s.Threads < 0:
		return nil, fault.Input("the thread count is %d; it must be positive, or 0 for all cores", s.Threads)
	}
	if _, err := newRule(p.Optimizer, false); err != nil {
		return nil, err
	}
	r := &run{Problem: p, Settings: s}
	r.h, r.counts = p.Loss.Eigenvalues()
	if model := p.Loss.Rows(); model != nil {
		r.h = model.Modes()
	}
	r.largest = slices.Max(r.h)
	for i := range r.h {
		r.h[i] /= r.largest
	}
	if r.start, err = s.Start.whitened(p.Loss); err != nil {
		return nil, err
	}
	return r, r.checkRank(p.Batch)
}

func (r *run) checkRank(batch int) error {
	if r.Loss.Rows() != nil && len(r.h) > MaxRank && batch != 0 && batch < r.Loss.Samples() {
		return fault.Input("the data has rank %d; with minibatches at most %d is allowed, so use fewer samples or columns, or its spectrum", len(r.h), MaxRank)
	}
	return nil
}

// batch is b, or 0 for a full batch of unstated size.
func (r *run) batch() int { return cmp.Or(r.Batch, r.Loss.Samples()) }

// noise returns a = (1/b − 1/N)·d/(d + 2) of a spectrum, and V/b.
func (r *run) noise() (isotropic, label float64) {
	if r.batch() == 0 {
		return 0, 0
	}
	b, n, d := float64(r.batch()), float64(r.Loss.Samples()), floats.Sum(r.counts)
	return (n - b) / (n * b) * d / (d + 2), r.LabelNoise / b
}

// settled is the step from which the schedules are constant.
func (r *run) settled() int { return max(r.LR.end(), r.Momentum.end()) }

// at returns the learning rate and momentum of a step.
func (r *run) at(step int) (lr, momentum float64) {
	lr, momentum = r.Optimizer.LR, r.Optimizer.Momentum
	if r.LR != nil {
		lr *= r.LR.At(step)
	}
	if r.Momentum != nil {
		momentum = r.Momentum.At(step)
	}
	return lr, momentum
}

// A walk is a run in progress.
type walk struct {
	*run
	*moments.Recursion
	engine *kernel.Engine
	rule   *rule
	step   int
	// total is passed to Progress, which hears of every interval'th step.
	total, interval int
}

// begin starts a walk, whose engine the caller closes.
func (r *run) begin(total int) *walk {
	threads := r.Threads
	if len(r.h) <= 64 { // The products are too brief to share.
		threads = 1
	}
	w := &walk{run: r, engine: kernel.New(threads), total: total}
	w.rule, _ = newRule(r.Optimizer, r.Momentum != nil) // It was checked.
	s := moments.System{
		H: r.h, Counts: r.counts, Start: r.start, Rest: w.rule.rest,
		Averaged: r.Average.Kind != "", Momentum: w.rule.isMomentum(), Constant: r.settled() == 0,
	}
	s.Isotropic, s.Label = r.noise()
	work := len(r.h)
	if model := r.Loss.Rows(); model != nil {
		if s.Isotropic, s.Rows = 0, model.Noise(w.engine, r.batch()); s.Rows != nil {
			work *= work * (1 + r.Loss.Samples()/64)
		}
	}
	w.interval = 1 + 4_000_000/(work+256)
	w.Recursion = moments.New(w.engine, s)
	return w
}

// advance takes one step.
func (w *walk) advance(ctx context.Context) error {
	if w.step <= w.settled() {
		lr, momentum := w.at(w.step)
		w.rule.set(lr*w.largest, momentum)
	}
	w.step++
	w.rule.update.Weight = w.Average.weight(w.step)
	if w.Step(&w.rule.update); w.step%w.interval != 0 {
		return nil
	}
	if w.Progress != nil {
		w.Progress(w.step, w.total)
	}
	return ctx.Err()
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
	c := &Curve{Steps: slices.Clone(steps), Risk: slices.Repeat([]float64{math.Inf(1)}, len(steps)), Setup: r.setup()}
	if c.Steady, err = r.steady(ctx); err != nil {
		return nil, err
	}
	order := indices(len(steps))
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(steps[i], steps[j]) })
	w := r.begin(slices.Max(steps))
	defer w.engine.Close()
	for _, i := range order {
		for w.step < steps[i] {
			if err := w.advance(ctx); err != nil {
				return nil, err
			}
			if w.step%64 == 0 && math.IsInf(w.Loss(), 1) {
				return c, nil
			}
		}
		c.Risk[i] = w.Loss()
	}
	return c, ctx.Err()
}
