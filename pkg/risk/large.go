package risk

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/shuffled"
	"github.com/optcert/optcert/internal/model/sketch"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/result"
)

// TuneFile is [Tune] on the data in a file, in place of p's loss.
//
// Large data is not decomposed, and stays as the file has it: sparse, or in float32. Its
// loss is then measured, or for full batches estimated, its largest learning rate is estimated, and it has no rate,
// unless the settings ask for a proof.
func TuneFile(ctx context.Context, path string, read dataset.Options, p certify.Problem, b Budget, s certify.Settings) (*Plan, error) {
	if err := b.prepare(&p); err != nil {
		return nil, err
	}
	proves := s.Method == certify.MethodProve || s.Method == certify.MethodSDP
	l, err := load(ctx, path, read, &p, s.Threads, func(t *minibatch.Task) bool { return !proves && tooLarge(t, b.Steps) })
	switch {
	case err != nil:
		return nil, err
	case l != nil:
		return l.tune(ctx, b, s)
	}
	return Tune(ctx, p, b, s)
}

// LossesFile is [Losses] on the data in a file, in place of p's loss.
//
// Large data stays as the file has it, as in [TuneFile], unless the settings have a start or an
// average. Its losses are then estimates, and so is whether they converge.
func LossesFile(ctx context.Context, path string, read dataset.Options, p certify.Problem, steps []int, s Settings) (*Curve, error) {
	return curveAt(steps, func(c *Curve) error {
		l, err := load(ctx, path, read, &p, s.Threads, func(t *minibatch.Task) bool {
			const cheapRank = 500 // Up to here an exact loss takes seconds, however long the other side is.
			costly := t.X.Start != nil || min(t.X.Rows, t.X.Cols) > cheapRank
			return s.Start.Theta == nil && s.Average == Average{} && costly && tooLarge(t, 0)
		})
		switch {
		case err != nil:
			return err
		case l != nil:
			return l.fillCurve(ctx, s, c)
		}
		return fillCurve(ctx, p, s, c)
	})
}

// load reads a file. It returns the data if that is to stay as it is stored, and otherwise sets p's loss.
func load(ctx context.Context, path string, read dataset.Options, p *certify.Problem, threads int, stays func(*minibatch.Task) bool) (*large, error) {
	if p.Loss != nil {
		return nil, fault.Input("the problem has a loss, and there is a file too; leave one of them out")
	}
	read.Threads = cmp.Or(read.Threads, threads)
	stored, err := dataset.ReadStored(ctx, path, read)
	if err != nil {
		return nil, err
	}
	if task := storedTask(stored, *p); stays(task) {
		return &large{task: task, problem: *p, source: stored.Source, threads: threads}, nil
	}
	m, err := stored.Dense()
	if err == nil {
		p.Loss, err = certify.Data(ctx, m, certify.LossSettings{Threads: threads})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return nil, nil
}

// storedTask is training on the data as it is stored.
func storedTask(s *dataset.Stored, p certify.Problem) *minibatch.Task {
	t := minibatch.Task{Outputs: s.Outputs}
	switch x := s.X.(type) {
	case *dataset.Float32:
		t.X = minibatch.Matrix{Rows: x.Rows, Cols: x.Cols, Stride: x.Cols, Single: x.Data}
	case *dataset.CSR:
		t.X = minibatch.Sparse(x.Start, x.Index, x.Value)
	case *mat.Dense:
		t.X = minibatch.Dense(x.RawMatrix())
	}
	if s.Y != nil {
		t.Y = s.Y.RawMatrix()
	} else {
		t.Start = slices.Repeat([]float64{1}, t.X.Cols)
	}
	return trained(t, p)
}

// tooLarge reports whether a decomposition would take seconds, and longer than a search by runs of so
// many steps. The estimate of the edge needs one row for each sample, so other data is always decomposed.
func tooLarge(t *minibatch.Task, steps int) bool {
	// These are nanoseconds on one core, with the passes that the edge and the rate take.
	const affordable, series, passes = 6e9, 4, 400
	long, short := float64(max(t.X.Rows, t.X.Cols)), float64(min(t.X.Rows, t.X.Cols))
	decomposition, runs := long*short*(short+50), series*float64(steps)*t.StepCost(minibatch.Width)
	if noiseless(t) {
		runs = passes * t.StepCost(1)
	}
	return t.Outputs == 1 && (decomposition > max(affordable, runs) || short > rows.MaxRank || long*short > dataset.MaxValues)
}

// large is a problem that is known by runs and a sketch, or by a quadrature.
type large struct {
	task    *minibatch.Task
	problem certify.Problem
	source  result.Source
	threads int
	// These are set as they are learned.
	setup  Setup
	sketch *sketch.Sketch
}

func (l *large) labelled() bool { return l.task.Start == nil }

// prepare checks the problem and both kinds of settings, and learns the data's sketch if it has noise.
func (l *large) prepare(ctx context.Context, training Settings, s certify.Settings) error {
	m, err := largeModel(ctx, l.task, l.problem, s)
	if err != nil {
		return err
	}
	if err := training.check(l.problem, l.labelled()); err != nil {
		return err
	}
	m.Source = l.source
	l.setup = training.setupOf(m, l.labelled())
	if l.setup.Large = true; noiseless(l.task) {
		return nil
	}
	if l.sketch, err = sketch.New(ctx, &l.task.X, l.threads); err == nil {
		l.describe(l.sketch.Largest)
	}
	return err
}

func (l *large) describe(largest float64) {
	l.setup.Model.Loss = fmt.Sprintf("data of %d rows and %d columns in use, with eigenvalues up to about %.3g", l.task.X.Rows, l.task.X.Cols, largest)
}

func (l *large) tune(ctx context.Context, b Budget, s certify.Settings) (*Plan, error) {
	err := l.prepare(ctx, Settings{}, s)
	if err != nil {
		return nil, err
	}
	if noiseless(l.task) {
		return l.tuneFullBatch(ctx, b, s)
	}
	t := &tuner{Budget: b, subject: l, settings: s, first: l.problem.Optimizer, task: l.task, hurried: true, largest: l.sketch.Largest + l.task.WeightDecay}
	if t.start, err = l.task.StartLoss(); err != nil {
		return nil, err
	}
	return t.tune(ctx)
}

func (l *large) fillCurve(ctx context.Context, s Settings, c *Curve) (err error) {
	if err := l.prepare(ctx, s, certify.Settings{Method: certify.MethodEstimate, Threads: l.threads}); err != nil {
		return err
	}
	stability := subject(l)
	if noiseless(l.task) {
		err = l.byQuadrature(ctx, s, c.Steps[len(c.Steps)-1], func(r *run) (_ []float64, err error) {
			stability = decomposed{run: r}
			c.Risk, err = r.recurse(ctx, c.Steps)
			return c.Risk, err
		})
	} else {
		err = s.measure(ctx, l.task, l.problem.Optimizer, c)
	}
	final := s.final(l.problem).Optimizer
	if c.Setup, c.Steady = l.setup, math.NaN(); err != nil || final.LR == 0 {
		return err
	}
	edge, err := stability.edge(ctx, final)
	if final.LR > edge {
		c.Steady = math.Inf(1)
	}
	return err
}

// largeModel checks a problem and its settings, on a spectrum that stands in for the data.
func largeModel(ctx context.Context, task *minibatch.Task, p certify.Problem, s certify.Settings) (m certify.Model, err error) {
	if err := p.Sampling.Validate(p.DropLast); err != nil {
		return m, err
	}
	if p.Loss, err = certify.Spectrum([]float64{1}, nil, task.Samples()); err != nil {
		return m, err
	}
	p.Sampling, p.DropLast = certify.FixedSize, false
	r, err := certify.Rate(ctx, p, s)
	if err != nil {
		return m, err
	}
	m = r.Model
	m.Sampling, m.DropLast, m.Batches = task.Sampling, task.DropLast, task.Sampling.Words(task.Batch, task.Samples(), task.DropLast)
	return m, nil
}

func (l *large) shuffled() bool {
	return l.task.Sampling.Measured(l.task.Batch, l.task.Samples())
}

func (l *large) edge(ctx context.Context, o control.Optimizer) (float64, error) {
	edge, err := l.sketch.MaxLR(ctx, l.setup.Model.Case, o, 0)
	if err != nil || edge == 0 || !l.shuffled() {
		return edge, err
	}
	return shuffled.Edge(ctx, *l.task, o, edge, l.threads)
}

// ceiling lets the worst direction grow within the budget as far as one sample can without mattering.
func (l *large) ceiling(ctx context.Context, o control.Optimizer, _ float64, steps int) (float64, error) {
	const share = 0.005
	growth := max(2, share*float64(l.task.Samples()))
	return l.sketch.MaxLR(ctx, l.setup.Model.Case, o, 1-math.Pow(growth, 0.5/float64(steps)))
}

func (l *large) guess(ctx context.Context, o control.Optimizer) (float64, error) {
	if l.shuffled() {
		return math.Inf(1), nil
	}
	return l.edge(ctx, o)
}

func (l *large) explain(_ context.Context, plan *Plan) error {
	plan.Setup, plan.Least, plan.Outputs, plan.Status = l.setup, math.NaN(), max(1, l.task.Y.Cols), certify.Estimated
	if plan.Optimizer.LR > plan.MaxLR {
		plan.Status = certify.Unstable
	}
	return nil
}
