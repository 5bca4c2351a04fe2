// Package minibatch runs optimizers on real batches: it draws the batches, applies
// the updates, and averages the loss curves of least squares over many runs.
package minibatch

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// Settings describe training on the loss |Xθ − y|²/(2N). The zero value works.
type Settings struct {
	// Targets is y, with a value for each sample. Nil means zeros, so that the least loss is 0.
	Targets []float64
	// Start is the first θ, at which the optimizer is at rest. Nil means all ones.
	Start []float64
	// Batch is the batch size b. Zero means the full batch.
	Batch    int
	Sampling sampling.Kind
	// DropLast leaves out the short last batch of a shuffled epoch.
	DropLast bool
	// WeightDecay times θ is added to each gradient. It is no part of the loss.
	WeightDecay float64
	// Steps is the length of a run. Zero means 1,000.
	Steps int
	// Every is the number of steps between records of the loss, which is also
	// recorded at the end. Zero keeps about 200 records.
	Every int
	// Paths is the number of independent runs to average. Zero means 1.
	Paths int
	Seed  uint64
	// Threads limits the threads used, and does not change the result. Zero means all cores.
	Threads int
	// Progress, if set, hears how many steps of all paths are done, from one goroutine at a time.
	Progress result.Progress
}

// Run trains each optimizer on least squares with the data x, which has one
// sample a row, and returns its loss curve. All the optimizers see the same
// batches, so one call is fairer and much faster than a call for each.
// A run that diverges is a result, not an error.
func Run(ctx context.Context, x mat.Matrix, s Settings, optimizers ...control.Optimizer) ([]*LossCurve, error) {
	s.Steps, s.Paths = cmp.Or(s.Steps, 1000), cmp.Or(s.Paths, 1)
	s.Every = min(s.Steps, cmp.Or(s.Every, max(1, s.Steps/200)))
	switch {
	case len(optimizers) == 0:
		return nil, fault.Input("no optimizer was given; at least one is needed")
	case min(s.Steps, s.Paths, s.Every, s.Threads) < 0 || float64(s.Steps)*float64(s.Paths) > 1e13:
		return nil, fault.Input("steps, paths, every and threads are %d, %d, %d and %d; none may be negative, and all paths together may take 1e13 steps", s.Steps, s.Paths, s.Every, s.Threads)
	}
	if err := memory.Budget(0).Afford(4*float64(len(optimizers))*float64(s.Steps/s.Every), "the records of the loss"); err != nil {
		return nil, err
	}
	task, err := s.task(x)
	if err != nil {
		return nil, err
	}
	r := Runs{Threads: s.Threads}
	for _, o := range optimizers {
		if _, err := steprule.New(o); err != nil {
			return nil, err
		}
		r.Lanes = append(r.Lanes, Lane{Optimizer: o})
	}
	for step := 0; step < s.Steps; step += s.Every {
		r.Records = append(r.Records, step)
	}
	r.Records = append(r.Records, s.Steps)
	r.Tick = Ticker(s.Progress, len(optimizers), s.Steps*s.Paths)
	curves := r.NewCurves()
	if err := task.Measure(ctx, r, curves, s.Paths); err != nil {
		return nil, err
	}
	return curves, nil
}

// task checks the data, and what the settings say of it.
func (s Settings) task(x mat.Matrix) (*Task, error) {
	if !valid.Matrix(x) {
		return nil, fault.Input("the data matrix is missing or empty")
	}
	raw, isDense := x.(mat.RawMatrixer)
	if !isDense {
		raw = mat.DenseCopyOf(x)
	}
	a := raw.RawMatrix()
	notFinite := func(v float64) bool { return !valid.Finite(v) }
	for i := range a.Rows {
		row := a.Data[i*a.Stride:][:a.Cols]
		if j := slices.IndexFunc(row, notFinite); j >= 0 {
			return nil, fault.Input("row %d of the data holds %v; every value must be finite", i+1, row[j])
		}
	}
	if s.Start == nil {
		s.Start = slices.Repeat([]float64{1}, a.Cols)
	}
	if s.Targets == nil {
		s.Targets = make([]float64, a.Rows)
	}
	switch {
	case len(s.Start) != a.Cols || len(s.Targets) != a.Rows:
		return nil, fault.Input("there are %d starting values and %d targets; %d×%d data needs one for each column and one for each row", len(s.Start), len(s.Targets), a.Rows, a.Cols)
	case slices.ContainsFunc(s.Start, notFinite) || slices.ContainsFunc(s.Targets, notFinite):
		return nil, fault.Input("a starting value or a target is NaN or infinite; all must be finite")
	case !(s.WeightDecay >= 0) || notFinite(s.WeightDecay):
		return nil, fault.Input("the weight decay is %v; it must be finite and at least 0", s.WeightDecay)
	}
	return &Task{
		X: Dense(a), Y: blas64.General{Rows: a.Rows, Cols: 1, Stride: 1, Data: s.Targets}, Outputs: 1, Start: s.Start,
		Batch: cmp.Or(s.Batch, a.Rows), Sampling: s.Sampling, DropLast: s.DropLast, WeightDecay: s.WeightDecay, Seed: s.Seed,
	}, s.Sampling.Validate(s.DropLast)
}

// Ticker returns a [Runs.Tick] that reports one of total units for every so many
// steps, from one goroutine at a time. It is nil if progress is.
func Ticker(progress result.Progress, stepsPerUnit, total int) func(steps int) {
	if progress == nil {
		return nil
	}
	var mu sync.Mutex
	done := 0
	return func(steps int) {
		mu.Lock()
		defer mu.Unlock()
		done += steps
		progress(done/stepsPerUnit, total)
	}
}
