package risk

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/model/sketch"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// Budget is how long training may take, and what [Tune] chooses beside the learning
// rate. The zero value works.
type Budget struct {
	// Steps is the number of steps. Zero means 1,000.
	Steps int
	// Momentum chooses the momentum. It makes gradient descent heavy ball.
	Momentum bool
	// Schedule chooses a constant learning rate, or a warm-up followed by cosine or linear decay to 0.
	Schedule bool
	// Method chooses heavy ball, Nesterov or another look-ahead, with its momentum.
	Method bool
}

// Tune finds the settings with the least expected loss after a budget of steps.
//
// It ignores the optimizer's learning rate. An optimizer without a kind is PyTorch's
// SGD with the given momentum. The settings are those of the rate at the choice.
func Tune(ctx context.Context, p certify.Problem, b Budget, s certify.Settings) (*Plan, error) {
	if err := b.prepare(&p); err != nil {
		return nil, err
	}
	r, err := newRun(p, Settings{Threads: s.Threads})
	if err != nil {
		return nil, err
	}
	if err := r.checkSize(0); err != nil {
		return nil, err
	}
	t := r.tuner(b, s, decomposed{r, s, sync.OnceValues(func() (*sketch.Sketch, error) {
		task, err := r.task()
		if err != nil {
			return nil, err
		}
		return sketch.New(ctx, &task.X, s.Threads)
	})})
	t.binned = quadratic.Of((*model.Handle)(r.Loss)).IsBinned()
	if r.measured() {
		if t.task, err = r.task(); err != nil {
			return nil, err
		}
	}
	return t.tune(ctx)
}

func (r *run) tuner(b Budget, s certify.Settings, of subject) *tuner {
	return &tuner{Budget: b, settings: s, first: r.Optimizer, subject: of, run: r, largest: r.largest + r.WeightDecay, start: r.atStart()}
}

// prepare checks the budget, and fills in its defaults and those of the optimizer.
func (b *Budget) prepare(p *certify.Problem) error {
	o := &p.Optimizer
	if o.Kind == "" && o.Momentum == 0 {
		o.Kind = control.KindGD
	}
	if o.Kind == "" || o.Kind == control.KindGD && b.Momentum {
		o.Kind = control.KindHeavyBall
	}
	if o.LR = 1; b.Method {
		*o, b.Momentum = control.HeavyBall(1, 0), true
	}
	switch b.Steps = cmp.Or(b.Steps, 1000); {
	case b.Steps < 0 || b.Steps > MaxSteps:
		return fault.Input("the budget is %d steps; it must be positive, and at most %d", b.Steps, MaxSteps)
	case b.Momentum && !hasMomentum(o.Kind):
		return fault.Input("optimizer %s has no momentum to search; use hb or nag", o.Kind)
	case p.Delta1 > 0 || p.Delta2 > 0:
		return fault.Input("delta1 is %v and delta2 is %v, but an uncertain Jacobian has no expected loss after a budget of steps; set both to 0, or tune the long-run rate (steps inf)", p.Delta1, p.Delta2)
	}
	return nil
}

// A subject knows the stability of the problem that is tuned.
type subject interface {
	// edge is the largest stable learning rate, or 0 if there is none.
	edge(ctx context.Context, o control.Optimizer) (float64, error)
	// ceiling is the largest learning rate at which a loss that is not exact can be trusted.
	ceiling(ctx context.Context, o control.Optimizer, edge float64, steps int) (float64, error)
	// guess is a cheap estimate of the edge, or +Inf if the rough losses show the edge well enough.
	guess(ctx context.Context, o control.Optimizer) (float64, error)
	// explain adds the rate and the assumptions to a plan.
	explain(ctx context.Context, plan *Plan) error
}

// margin is the share of the edge that a schedule's peak, or an approximate loss, may reach.
const margin = 0.95

// decomposed is a problem whose loss has its eigenvalues.
type decomposed struct {
	*run
	settings certify.Settings
	sketch   func() (*sketch.Sketch, error)
}

func (d decomposed) with(o control.Optimizer) (certify.Problem, certify.Settings) {
	p, s := d.Problem, d.settings
	p.Optimizer, s.Progress = o, nil
	return p, s
}

func (d decomposed) edge(ctx context.Context, o control.Optimizer) (float64, error) {
	p, s := d.with(o)
	s.Tol = max(s.Tol, 1e-5) // The edge is shown to five digits.
	return certify.MaxLR(ctx, p, s)
}

func (d decomposed) ceiling(_ context.Context, _ control.Optimizer, edge float64, _ int) (float64, error) {
	return margin * edge, nil
}

// guess makes up for the closure, which misses how a long row feeds its own noise.
func (d decomposed) guess(ctx context.Context, o control.Optimizer) (float64, error) {
	switch {
	case d.data == nil || !d.sampled() || d.measured():
		return math.Inf(1), nil
	case d.data.Outputs() > 1:
		return d.edge(ctx, o)
	}
	s, err := d.sketch()
	if err != nil {
		return 0, err
	}
	return s.MaxLR(ctx, d.setup().Model.Case, o, 0)
}

func (d decomposed) explain(ctx context.Context, plan *Plan) (err error) {
	plan.Least, plan.Outputs, plan.Setup = 0, 1, d.setup()
	if d.Labels != nil {
		plan.Least, plan.Outputs = d.Labels.Floor, d.data.Outputs()*len(d.System.Start)/len(d.H)
	} else if d.data != nil {
		plan.Outputs = d.data.Outputs()
	}
	p, s := d.with(plan.Optimizer)
	if plan.MaxLR > 0 {
		plan.Rate, err = certify.Rate(ctx, p, s)
	} else if tuning, failure := certify.Tune(ctx, p, s); failure == nil { // It says why nothing converges.
		plan.Rate = tuning.Result
	} else {
		err = failure
	}
	if err == nil {
		plan.Status, plan.Setup.Model = plan.Rate.Status, plan.Rate.Model
	}
	return err
}

// A tuner searches one problem.
type tuner struct {
	Budget
	subject
	settings certify.Settings
	// first is the optimizer that was given.
	first control.Optimizer
	// task, if set, measures the loss. Otherwise run has a recursion for it.
	run  *run
	task *minibatch.Task
	// binned says that the losses are those of a coarser spectrum than the edge is.
	binned bool
	// hurried lets one run choose the learning rate, where more would take long.
	hurried bool
	// largest is the largest curvature, and start the loss at the start.
	largest, start float64
	// done of total lines have been searched.
	done, total int
}

func (t *tuner) tune(ctx context.Context) (*Plan, error) {
	plans, err := t.candidates(ctx)
	if err != nil {
		return nil, err
	}
	plan := plans[0]
	for _, other := range plans[1:] {
		// PyTorch's SGD has no other look-ahead, so one has to be clearly better.
		if other.Loss < 0.99*plan.Loss || other.Loss < plan.Loss && other.Optimizer.Kind != control.KindLookahead {
			plan = other
		}
	}
	if err := t.confirm(ctx, plan); err != nil {
		return nil, err
	}
	for _, other := range plans {
		if t.Method && other.Optimizer.Kind != control.KindLookahead {
			plan.Rivals = append(plan.Rivals, Rival{other.Optimizer, other.Schedule, other.Loss, other.MaxLR})
		}
	}
	// The proof and the curve are both mostly serial.
	steps := []func(context.Context, *Plan) error{t.explain, t.trace}
	atOnce, _ := jobs.Share(t.settings.Threads, len(steps))
	if err := jobs.Run(ctx, len(steps), atOnce, nil, func(ctx context.Context, i int) error { return steps[i](ctx, plan) }); err != nil {
		return nil, err
	}
	plan.Exposed = t.exposed(plan)
	plan.Setup.Model.Optimizer, plan.Setup.LR = plan.Optimizer, plan.Schedule
	if plan.Curve != nil {
		plan.Curve.Setup = plan.Setup
	}
	return plan, nil
}

// candidates returns a finished plan for each optimizer that is in the running.
func (t *tuner) candidates(ctx context.Context) (plans []*Plan, err error) {
	kinds := []control.Kind{t.first.Kind}
	if t.Method {
		kinds = []control.Kind{control.KindHeavyBall, control.KindNesterov, control.KindLookahead}
	}
	t.total = len(kinds)*t.linesPerKind() + 1 // The last is the rate and the curve.
	least := math.Inf(1)
	for i, kind := range kinds {
		o := t.first
		o.Kind = kind
		shapes, err := t.survey(ctx, o)
		if err != nil {
			return nil, err
		}
		if kind == control.KindLookahead && t.Method && !(shapes[0].loss < least) {
			break
		}
		plan, err := t.finishBest(ctx, shapes)
		if err != nil {
			return nil, err
		}
		plans, least = append(plans, plan), min(least, shapes[0].loss)
		t.advance((i+1)*t.linesPerKind() - t.done)
	}
	return plans, nil
}

// finishBest finishes the best of the shapes. If that ends worse than its rough loss promised,
// the next ones get a turn, and so does the setting that was given.
func (t *tuner) finishBest(ctx context.Context, shapes []surveyed) (best *Plan, err error) {
	const turns, promising = 3, 0.997
	for i, s := range shapes {
		if given := s.decay == "" && s.optimizer.Momentum == t.first.Momentum; i > 0 && (i >= turns && !given || !(s.loss < promising*best.Loss)) {
			continue
		}
		plan, err := t.finish(ctx, s.shape, cheapExact)
		if err != nil {
			return nil, err
		}
		if i == 0 || plan.Loss < best.Loss {
			best = plan
		}
	}
	return best, nil
}

func (t *tuner) advance(lines int) {
	if t.done = min(t.done+lines, t.total); t.settings.Progress != nil {
		t.settings.Progress(t.done, t.total)
	}
}
