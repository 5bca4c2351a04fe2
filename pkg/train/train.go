package train

import (
	"cmp"
	"context"
	"math"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/simulate"
)

const (
	// DefaultSteps is the length of a run that states none.
	DefaultSteps = 3000
	// maxSteps is the length of the longest run.
	maxSteps = 1_000_000_000
	// maxThreads is the most threads that a call takes.
	maxThreads = 4096
	// blowUp is how many times its starting level the loss must reach for the run
	// to stop as diverged.
	blowUp = 1e6
)

// Config is everything that decides a run's outcome, except the data.
type Config struct {
	Model     Model
	Optimizer control.Optimizer
	// WeightDecay times the parameters is added to each gradient, as in PyTorch's SGD.
	// It is no part of the loss.
	WeightDecay float64
	// Batch is the batch size. Zero means all samples.
	Batch int
	// Sampling says how batches are drawn. Zero means Bernoulli.
	Sampling simulate.Sampling
	// DropLast leaves out the short last batch of a shuffled epoch.
	DropLast bool
	// Steps is the length of the run. Zero means DefaultSteps.
	Steps int
	// Seed decides the initial weights and the batches.
	Seed uint64
}

// A plan is a checked configuration, with its defaults filled in.
type plan struct {
	Config
	rule rule
	// net has no weights yet.
	net *Network
	// width is the most samples in a batch, or in a slab of the loss.
	width int
}

func (c Config) plan(d *Data) (plan, error) {
	if err := d.check(); err != nil {
		return plan{}, err
	}
	c.Batch, c.Steps, c.Sampling = cmp.Or(c.Batch, d.samples), cmp.Or(c.Steps, DefaultSteps), cmp.Or(c.Sampling, simulate.Bernoulli)
	switch {
	case c.Steps < 0 || c.Steps > maxSteps:
		return plan{}, fault.Input("the run has %d steps; it must have 1 to %d", c.Steps, maxSteps)
	case !(c.WeightDecay >= 0 && c.WeightDecay <= largestValue):
		return plan{}, fault.Input("the weight decay is %v; it must be from 0 to %g", c.WeightDecay, largestValue)
	}
	net, badModel := c.Model.layOut(d.inputs, d.outputs)
	rule, badOptimizer := newRule(c.Optimizer)
	// A Bernoulli batch passes its mean by this many standard deviations less than once in 10¹² steps.
	const deviations = 8
	width := max(lossSlab, c.Batch+int(deviations*math.Sqrt(float64(max(c.Batch, 0)))))
	return plan{c, rule, net, min(width, d.samples)}, cmp.Or(badModel, badOptimizer)
}

// check is plan, with the check of the batches that costs a pass over the samples.
func (c Config) check(d *Data) (plan, error) {
	p, err := c.plan(d)
	if err == nil {
		_, err = p.sampler(d)
	}
	return p, err
}

func (c Config) sampler(d *Data) (*minibatch.Sampler, error) {
	s, err := minibatch.NewSampler(c.Sampling, d.samples, c.Batch, c.Seed, 0)
	if err != nil {
		return nil, err
	}
	s.DropLast = c.DropLast
	return s, c.Sampling.Validate(c.DropLast)
}

// Settings say how work is done, and do not change its result. The zero value works.
type Settings struct {
	// Threads is the most threads to use. Zero means all cores.
	Threads int
	// Progress, if set, hears how much is done: steps of a run, samples of a
	// Jacobian, or the cells that a sweep has to compute (steps, if that is one).
	// Calls never overlap.
	Progress result.Progress
}

func (s Settings) check() error {
	if s.Threads < 0 || s.Threads > maxThreads {
		return fault.Input("the number of threads is %d; it must be from 1 to %d, or 0 for all cores", s.Threads, maxThreads)
	}
	return nil
}

func (s Settings) report(done, total int) {
	if s.Progress != nil {
		s.Progress(done, total)
	}
}

// Outcome is how a run ended.
type Outcome struct {
	// InitialLoss and Loss are the mean loss over all samples before and after
	// the run. Loss is +Inf if the run diverged.
	InitialLoss, Loss float64
	// Steps is the number of steps taken.
	Steps int
	// Diverged says that the loss passed a million times its starting level. A run that
	// grows slowly ends without this, but with a Loss above its InitialLoss.
	Diverged bool
}

// Result is a finished run.
type Result struct {
	Outcome
	// Config has its defaults filled in.
	Config Config
	Source result.Source
	// Network has the weights at which the next gradient would be taken.
	Network *Network
}

// Run trains a new network, and stops early if it diverges.
func Run(ctx context.Context, d *Data, c Config, s Settings) (*Result, error) {
	t, err := NewTrainer(d, c, s)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	initial, err := t.pass.loss(ctx)
	if err != nil {
		return nil, err
	}
	outcome, err := t.run(ctx, initial, s)
	if err != nil {
		return nil, err
	}
	return &Result{Outcome: outcome, Config: t.config, Source: d.source, Network: t.Network()}, nil
}

// A Trainer takes the steps of a run one at a time. It serves one goroutine.
type Trainer struct {
	config  Config
	pass    *pass
	update  *update
	sampler *minibatch.Sampler
}

// NewTrainer returns a run at its start, at rest. Close it when done.
func NewTrainer(d *Data, c Config, s Settings) (*Trainer, error) {
	p, err := c.check(d)
	if err = cmp.Or(err, s.check()); err != nil {
		return nil, err
	}
	if err := afford(p.tiles(), "training"); err != nil {
		return nil, err
	}
	return p.start(d, s.Threads, new(arena)), nil
}

func (p plan) start(d *Data, threads int, a *arena) *Trainer {
	net := *p.net
	net.start(p.Seed, a)
	t := &Trainer{config: p.Config, pass: newPass(&net, d, p.width, threads, a)}
	t.pass.reserveScratch(max(1, len(p.rule.Push)))
	t.update = newUpdate(p, t.pass.engine.Threads(), a)
	t.sampler, _ = p.sampler(d) // The plan has been checked.
	return t
}

func (t *Trainer) unmade() bool { return t == nil || t.pass == nil }

// Network returns the network that is being trained, not a copy.
func (t *Trainer) Network() *Network {
	if t.unmade() {
		return nil
	}
	return t.pass.net
}

// Close stops the trainer's threads.
func (t *Trainer) Close() {
	if !t.unmade() {
		t.pass.engine.Close()
	}
}

// Step draws a batch and updates the weights. It returns the batch's estimate
// of the loss before the update, or NaN for a trainer that [NewTrainer] did not make.
func (t *Trainer) Step() float64 {
	if t.unmade() {
		return math.NaN()
	}
	indices, scale := t.sampler.Next()
	t.update.scale = scale
	sum := 0.0
	for first := 0; ; first += slab {
		last := first+slab >= len(indices)
		t.pass.forward(indices[first:min(first+slab, len(indices))])
		sum += t.pass.residuals()
		if last {
			t.pass.backward(t.update, first > 0)
			return sum * scale
		}
		t.pass.backward(nil, first > 0)
	}
}

// run takes all the steps, from a loss of initial.
func (t *Trainer) run(ctx context.Context, initial float64, s Settings) (Outcome, error) {
	d, o := t.pass.data, Outcome{InitialLoss: initial, Loss: math.Inf(1), Diverged: true}
	if !(initial <= math.MaxFloat32) {
		return o, fault.Input("the loss is %g before training, beyond float32; scale the data down", initial)
	}
	limit := blowUp * max(initial, d.nullLoss)
	// A batch that holds all of the loss shows N/b times its mean, which in a very large set is no blow-up.
	batchLimit := limit * max(1, 1e3*float64(d.samples)/float64(t.config.Batch)/blowUp)
	for o.Steps < t.config.Steps {
		if err := ctx.Err(); err != nil {
			return o, err
		}
		if o.Steps++; !(t.Step() <= batchLimit) {
			return o, nil
		}
		s.report(o.Steps, t.config.Steps)
	}
	loss, err := t.pass.loss(ctx)
	if loss <= limit {
		o.Loss, o.Diverged = loss, false
	}
	return o, err
}
