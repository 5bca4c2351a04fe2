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
// loss is then measured, its largest learning rate is estimated, and it has no rate,
// unless the settings ask for a proof.
func TuneFile(ctx context.Context, path string, read dataset.Options, p certify.Problem, b Budget, s certify.Settings) (*Plan, error) {
	if err := b.prepare(&p); err != nil {
		return nil, err
	}
	if p.Loss != nil {
		return nil, fault.Input("the problem has a loss, and there is a file too; leave the loss out, or call Tune")
	}
	read.Threads = cmp.Or(read.Threads, s.Threads)
	stored, err := dataset.ReadStored(ctx, path, read)
	if err != nil {
		return nil, err
	}
	if task := storedTask(stored, p); s.Method != certify.MethodProve && s.Method != certify.MethodSDP && tooLarge(task, b.Steps) {
		return tuneLarge(ctx, task, stored.Source, p, b, s)
	}
	m, err := stored.Dense()
	if err != nil {
		return nil, err
	}
	if p.Loss, err = certify.Data(ctx, m, certify.LossSettings{Threads: s.Threads}); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Tune(ctx, p, b, s)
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

// tooLarge reports whether a decomposition would take seconds, and longer than runs. The
// estimate of the edge needs one row for each sample, so other data is always decomposed.
func tooLarge(t *minibatch.Task, steps int) bool {
	// These are nanoseconds on one core, with the passes that the edge and the rate take.
	const affordable, series = 6e9, 4
	long, short := float64(max(t.X.Rows, t.X.Cols)), float64(min(t.X.Rows, t.X.Cols))
	decomposition := long * short * (short + 50)
	return t.Outputs == 1 && decomposition > max(affordable, series*float64(steps)*t.StepCost(minibatch.Width))
}

// large is a problem that is known by runs and by a sketch.
type large struct {
	task    *minibatch.Task
	sketch  *sketch.Sketch
	setup   Setup
	threads int
}

func tuneLarge(ctx context.Context, task *minibatch.Task, source result.Source, p certify.Problem, b Budget, s certify.Settings) (*Plan, error) {
	l := large{task: task, threads: s.Threads, setup: Setup{Start: Start{}.words(task.Start == nil, false)}}
	var err error
	if l.setup.Model, err = largeModel(ctx, task, p, s); err != nil {
		return nil, err
	}
	l.setup.Model.Source = source
	if l.sketch, err = sketch.New(ctx, &task.X, s.Threads); err != nil {
		return nil, err
	}
	l.setup.Model.Loss = fmt.Sprintf("data of %d rows and %d columns in use, with eigenvalues up to about %.3g", task.X.Rows, task.X.Cols, l.sketch.Largest)
	t := &tuner{Budget: b, subject: l, settings: s, first: p.Optimizer, task: task, hurried: true, largest: l.sketch.Largest + p.WeightDecay}
	if t.start, err = task.StartLoss(); err != nil {
		return nil, err
	}
	return t.tune(ctx)
}

// largeModel checks a problem and its settings, on a spectrum that stands in for the data.
func largeModel(ctx context.Context, task *minibatch.Task, p certify.Problem, s certify.Settings) (m certify.Model, err error) {
	if err := cmp.Or(p.Sampling.Validate(p.DropLast), checkRests(p.Optimizer, task.Start == nil)); err != nil {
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

func (l large) shuffled() bool {
	return l.task.Sampling.Measured(l.task.Batch, l.task.Samples())
}

func (l large) edge(ctx context.Context, o control.Optimizer) (float64, error) {
	edge, err := l.sketch.MaxLR(ctx, l.setup.Model.Case, o, 0)
	if err != nil || edge == 0 || !l.shuffled() {
		return edge, err
	}
	return shuffled.Edge(ctx, *l.task, o, edge, l.threads)
}

// ceiling lets the worst direction grow within the budget as far as one sample can without mattering.
func (l large) ceiling(ctx context.Context, o control.Optimizer, _ float64, steps int) (float64, error) {
	const share = 0.005
	growth := max(2, share*float64(l.task.Samples()))
	return l.sketch.MaxLR(ctx, l.setup.Model.Case, o, 1-math.Pow(growth, 0.5/float64(steps)))
}

func (l large) guess(ctx context.Context, o control.Optimizer) (float64, error) {
	if l.shuffled() {
		return math.Inf(1), nil
	}
	return l.edge(ctx, o)
}

func (l large) explain(_ context.Context, plan *Plan) error {
	plan.Setup, plan.Least, plan.Outputs, plan.Status = l.setup, math.NaN(), max(1, l.task.Y.Cols), certify.Estimated
	if plan.Optimizer.LR > plan.MaxLR {
		plan.Status = certify.Unstable
	}
	return nil
}
