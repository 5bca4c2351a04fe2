package risk

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/dynamics/moments"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/sketch"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/result"
)

// noiseless reports whether all runs are the same, so that a quadrature can stand in for the data.
func noiseless(t *minibatch.Task) bool { return t.Batch == t.Samples() && t.LabelNoise == 0 }

// byQuadrature calls losses on finer and finer quadratures of the data, until two agree.
// They are for at most so many steps.
func (l *large) byQuadrature(ctx context.Context, s Settings, steps int, losses func(*run) ([]float64, error)) error {
	const firstPasses, mostPasses = 24, 3000
	q, err := sketch.NewQuadrature(l.task, s.Threads)
	if err != nil {
		return err
	}
	var progress result.Progress
	progress, s.Progress = s.Progress, nil
	var before []float64
	for passes := firstPasses; passes <= mostPasses; passes += passes / 2 {
		for q.Passes() < passes {
			if err := q.Extend(ctx); err != nil {
				return err
			}
			if progress != nil {
				progress(q.Passes(), 0)
			}
		}
		r, err := l.onModes(q, s)
		if err != nil {
			return err
		}
		now, err := losses(r)
		if err != nil || before != nil && (passes > steps || slices.EqualFunc(before, now, r.agree)) {
			return err
		}
		before = now
	}
	return fault.Input("the loss of %d full-batch steps on data of this size was not found in %d passes over it; take fewer steps, or a batch size", steps, q.Passes())
}

// agree reports whether two quadratures give the same loss, or both a negligible or a blown-up one.
func (r *run) agree(a, b float64) bool {
	const share, negligible, blownUp = 1e-3, 1e-12, 1e6
	return math.Abs(a-b) <= share*min(a, b)+negligible*r.atStart() || min(a, b) > blownUp*r.atStart()
}

// onModes is the problem on a quadrature's modes. Its Loss has the largest alone, which sets the edge.
func (l *large) onModes(q *sketch.Quadrature, s Settings) (*run, error) {
	h, y, largest, err := q.Modes()
	if err != nil {
		return nil, err
	}
	l.describe(largest)
	p := l.problem
	p.Batch, p.Sampling, p.DropLast = 0, "", false
	if p.Loss, err = certify.Spectrum([]float64{largest}, nil, 0); err != nil {
		return nil, err
	}
	m := scaledModes(moments.System{H: h, Counts: slices.Repeat([]float64{1}, len(h)), Start: y, WeightDecay: p.WeightDecay}, largest)
	if l.labelled() {
		m.Start = make([]float64, len(y))
		m.setLabels(&rows.Fit{Optimum: blas64.General{Data: y}})
	}
	return &run{Problem: p, Settings: s, modes: m}, nil
}

// fullBatch is a quadrature as the subject of a search.
type fullBatch struct {
	decomposed
	data *large
}

func (f fullBatch) explain(ctx context.Context, plan *Plan) error { return f.data.explain(ctx, plan) }

func (l *large) tuneFullBatch(ctx context.Context, b Budget, s certify.Settings) (plan *Plan, err error) {
	quiet := s
	quiet.Progress = nil
	err = l.byQuadrature(ctx, Settings{Threads: s.Threads, Progress: s.Progress}, b.Steps, func(r *run) (_ []float64, err error) {
		if plan, err = r.tuner(b, quiet, fullBatch{decomposed{run: r, settings: quiet}, l}).tune(ctx); err != nil {
			return nil, err
		}
		plan.Engine = Quadrature
		return []float64{plan.Loss}, nil
	})
	if err != nil {
		return nil, err
	}
	return plan, nil
}
