package train

import (
	"cmp"
	"context"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
)

const (
	// DefaultSteps is the length of a run that states none.
	DefaultSteps = 3000
	// MaxSteps is the length of the longest run.
	MaxSteps = 1_000_000_000
	// MaxThreads is the most threads that a call takes.
	MaxThreads = 4096
	// BlowUp is how many times its starting level the loss must reach for the run
	// to stop as diverged.
	BlowUp = 1e6
)

// Config is everything that decides a run's outcome, except the data.
type Config struct {
	Model     Model
	Optimizer control.Optimizer
	// Batch is the batch size. Zero means all samples.
	Batch int
	// Sampling says how batches are drawn. Zero means Bernoulli, which predictions assume.
	Sampling simulate.Sampling
	// Steps is the length of the run. Zero means DefaultSteps.
	Steps int
	// Seed decides the initial weights and the batches.
	Seed uint64
}

// resolve checks c and fills in its defaults.
func (c Config) resolve(d *Data) (Config, rule, error) {
	if err := d.check(); err != nil {
		return c, rule{}, err
	}
	c.Batch, c.Steps, c.Sampling = cmp.Or(c.Batch, d.samples), cmp.Or(c.Steps, DefaultSteps), cmp.Or(c.Sampling, simulate.Bernoulli)
	if c.Steps < 0 || c.Steps > MaxSteps {
		return c, rule{}, fault.Input("the run has %d steps; it must have 1 to %d", c.Steps, MaxSteps)
	}
	_, badModel := c.Model.widths(d.inputs, d.outputs)
	r, err := newRule(c.Optimizer)
	_, badBatch := simulate.NewSampler(c.Sampling, d.samples, c.Batch, 0, 0)
	return c, r, cmp.Or(badModel, err, badBatch)
}

// Settings say how work is done, and do not change its result. The zero value works.
type Settings struct {
	// Threads is the most threads to use. Zero means all cores.
	Threads int
	// Progress, if set, hears how much is done: steps of a run, samples of a
	// Jacobian, or the cells that a sweep has to compute (steps, if that is one).
	// Calls never overlap.
	Progress func(done, total int)
}

func (s Settings) check() error {
	if s.Threads < 0 || s.Threads > MaxThreads {
		return fault.Input("the number of threads is %d; it must be from 1 to %d, or 0 for all cores", s.Threads, MaxThreads)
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
	// Diverged says that the loss blew up; see [BlowUp]. A run that grows slowly
	// ends without this, but with a Loss above its InitialLoss.
	Diverged bool
}

// Result is a finished run.
type Result struct {
	Outcome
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
	return &Result{outcome, t.Network()}, nil
}

// A Trainer takes the steps of a run one at a time. It serves one goroutine.
type Trainer struct {
	config  Config
	pass    *pass
	update  *update
	sampler *simulate.Sampler
}

// NewTrainer returns a run at its start, at rest. Close it when done.
func NewTrainer(d *Data, c Config, s Settings) (*Trainer, error) {
	c, r, err := c.resolve(d)
	if err = cmp.Or(err, s.check()); err != nil {
		return nil, err
	}
	n, err := NewNetwork(c.Model, d.inputs, d.outputs, c.Seed)
	if err != nil {
		return nil, err
	}
	sampler, err := simulate.NewSampler(c.Sampling, d.samples, c.Batch, c.Seed, 0)
	if err != nil {
		return nil, err
	}
	p := newPass(n, d, s.Threads)
	p.reserveScratch(max(1, len(r.Push)))
	return &Trainer{config: c, pass: p, update: newUpdate(r, len(n.weights), p.engine.Threads()), sampler: sampler}, nil
}

// Network returns the network that is being trained, not a copy.
func (t *Trainer) Network() *Network { return t.pass.net }

// Close stops the trainer's threads.
func (t *Trainer) Close() { t.pass.engine.Close() }

// Step draws a batch and updates the weights. It returns the batch's estimate
// of the loss before the update.
func (t *Trainer) Step() float64 {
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
	limit := BlowUp * max(initial, d.nullLoss)
	// A batch that holds all of the loss shows N/b times its mean, which in a very large set is no blow-up.
	batchLimit := limit * max(1, 1e3*float64(d.samples)/float64(t.config.Batch)/BlowUp)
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
