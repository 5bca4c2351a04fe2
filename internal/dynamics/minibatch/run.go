// Package minibatch runs optimizers on real batches: it draws the batches, applies
// the updates, and averages the loss curves of least squares over many runs.
package minibatch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/pkg/control"
)

// Settings describe training on the loss |Xθ − y|²/(2N). The zero value works.
type Settings struct {
	// Targets is y, with a value for each sample. Nil means zeros, so that the least loss is 0.
	Targets []float64
	// Start is the first θ, at which the optimizer is at rest. Nil means all ones.
	Start []float64
	// Batch is the batch size b. Zero means the full batch.
	Batch    int
	Sampling Sampling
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
	Progress func(done, total int)
}

// maxValues bounds the numbers held at once, and so the memory.
const maxValues = 500_000_000

// Run trains each optimizer on least squares with the data x, which has one
// sample a row, and returns its loss curve. All the optimizers see the same
// batches, so one call is fairer and much faster than a call for each.
// A run that diverges is a result, not an error.
func Run(ctx context.Context, x mat.Matrix, s Settings, optimizers ...control.Optimizer) ([]*LossCurve, error) {
	j := &job{Settings: s, optimizers: optimizers}
	if err := j.prepare(x); err != nil {
		return nil, err
	}
	curves := make([]*LossCurve, len(optimizers))
	for i, o := range optimizers {
		curves[i] = newLossCurve(o, j.records)
	}
	e := kernel.New(s.Threads)
	defer e.Close()
	// Paths run in waves and are averaged in order, so memory is bounded and threads change nothing.
	wave := min(j.Paths, e.Threads()*max(1, min(64, 100_000/j.Steps)))
	losses, errs := make([]blas64.General, wave), make([]error, wave)
	for first := 0; first < j.Paths; first += wave {
		n := min(wave, j.Paths-first)
		if n == 1 {
			losses[0], errs[0] = j.runPath(ctx, e, first)
		} else {
			e.For(n, func(w *kernel.Engine, i int) { losses[i], errs[i] = j.runPath(ctx, w, first+i) })
		}
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		for _, path := range losses[:n] {
			for i, c := range curves {
				c.add(schur.Row(path, i))
			}
		}
	}
	for _, c := range curves {
		c.finish()
	}
	return curves, nil
}

type job struct {
	Settings
	optimizers []control.Optimizer
	x          blas64.General
	records    []int

	mu   sync.Mutex
	done int
}

// prepare checks the settings and fills in the defaults.
func (j *job) prepare(x mat.Matrix) error {
	dense, isDense := x.(*mat.Dense)
	if x == nil || isDense && (dense == nil || dense.IsEmpty()) {
		return fault.Input("the data matrix is missing or empty")
	}
	if !isDense {
		dense = mat.DenseCopyOf(x)
	}
	j.x = dense.RawMatrix()
	for i := range j.x.Rows {
		if size := schur.MaxAbs(schur.Row(j.x, i)); !(size <= math.MaxFloat64) {
			return fault.Input("row %d of the data holds %v; every value must be finite", i+1, size)
		}
	}
	if j.Start == nil {
		j.Start = slices.Repeat([]float64{1}, j.x.Cols)
	}
	if j.Targets == nil {
		j.Targets = make([]float64, j.x.Rows)
	}
	j.Batch, j.Steps, j.Paths = cmp.Or(j.Batch, j.x.Rows), cmp.Or(j.Steps, 1000), cmp.Or(j.Paths, 1)
	j.Every = min(j.Steps, cmp.Or(j.Every, max(1, j.Steps/200)))
	runs := float64(len(j.optimizers))
	switch {
	case runs == 0:
		return fault.Input("no optimizer was given; at least one is needed")
	case len(j.Start) != j.x.Cols || len(j.Targets) != j.x.Rows:
		return fault.Input("there are %d starting values and %d targets; %d×%d data needs one for each column and one for each row", len(j.Start), len(j.Targets), j.x.Rows, j.x.Cols)
	case !(max(schur.MaxAbs(j.Start), schur.MaxAbs(j.Targets)) <= math.MaxFloat64):
		return fault.Input("a starting value or a target is NaN or infinite; all must be finite")
	case min(j.Steps, j.Paths, j.Every, j.Threads) < 0 || float64(j.Steps)*float64(j.Paths) > 1e13:
		return fault.Input("steps, paths, every and threads are %d, %d, %d and %d; none may be negative, and all paths together may take 1e13 steps", j.Steps, j.Paths, j.Every, j.Threads)
	case runs*(4*float64(j.Steps/j.Every)+float64(j.x.Cols*control.MaxOptimizerOrder)) > maxValues:
		return fault.Input("%v optimizers with %d records of the loss need too much memory; record less often, or run fewer at once", runs, j.Steps/j.Every)
	}
	for step := 0; step < j.Steps; step += j.Every {
		j.records = append(j.records, step)
	}
	j.records = append(j.records, j.Steps)
	return nil
}

func (j *job) report(ctx context.Context, steps int) error {
	if j.Progress != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.done += steps
		j.Progress(j.done, j.Steps*j.Paths)
	}
	return ctx.Err()
}

// runPath returns the losses of one path, with a row for each optimizer.
func (j *job) runPath(ctx context.Context, e *kernel.Engine, path int) (blas64.General, error) {
	sampler, err := NewSampler(j.Sampling, j.x.Rows, j.Batch, j.Seed, uint64(path))
	if err != nil {
		return blas64.General{}, err
	}
	runs, d := len(j.optimizers), j.x.Cols
	f := leastSquares{e: e, x: j.x, y: j.Targets, theta: schur.New(runs, d), gradient: schur.New(runs, d)}
	steppers := make([]*Stepper[float64], runs)
	for i, o := range j.optimizers {
		copy(schur.Row(f.theta, i), j.Start)
		if steppers[i], err = NewStepper(o, schur.Row(f.theta, i)); err != nil {
			return blas64.General{}, err
		}
	}
	losses := schur.New(runs, len(j.records))
	// Progress and cancellation are checked about once in ten million operations.
	interval, unreported := 1+10_000_000/(j.Batch*(d+20)*runs), 0
	for step, record := 0, 0; ; step++ {
		if step == j.records[record] {
			for i, loss := range f.losses() {
				schur.Row(losses, i)[record] = loss
			}
			record++
		}
		if step == j.Steps || unreported == interval {
			if err := j.report(ctx, unreported); err != nil || step == j.Steps {
				return losses, err
			}
			unreported = 0
		}
		f.setGradient(sampler.Next())
		for i, s := range steppers {
			if err := s.Step(schur.Row(f.gradient, i)); err != nil {
				return losses, err
			}
		}
		unreported++
	}
}

// leastSquares evaluates the loss and its batch gradients at several points, the rows of theta.
type leastSquares struct {
	e               *kernel.Engine
	x               blas64.General
	y               []float64
	theta, gradient blas64.General
	rows, residual  []float64
}

// blockRows is the most samples that one product takes. They stay in cache for the second.
const blockRows = 64

// residuals returns rows·thetaᵀ − y, with a row for each sample.
func (f *leastSquares) residuals(rows blas64.General, target func(i int) float64) blas64.General {
	runs := f.theta.Rows
	f.residual = slices.Grow(f.residual[:0], rows.Rows*runs)
	r := blas64.General{Rows: rows.Rows, Cols: runs, Stride: runs, Data: f.residual[:rows.Rows*runs]}
	for i := range rows.Rows {
		row, y := schur.Row(r, i), target(i)
		for k := range row {
			row[k] = y
		}
	}
	f.e.Gemm(blas.NoTrans, blas.Trans, 1, rows, f.theta, -1, r)
	return r
}

func (f *leastSquares) losses() []float64 {
	const block = 16 * blockRows
	sums := make([]float64, f.theta.Rows)
	for first := 0; first < f.x.Rows; first += block {
		rows := kernel.View(f.x, first, 0, min(block, f.x.Rows-first), f.x.Cols)
		r := f.residuals(rows, func(i int) float64 { return f.y[first+i] })
		for i := range r.Rows {
			for k, v := range schur.Row(r, i) {
				sums[k] += v * v
			}
		}
	}
	kernel.Scale(0.5/float64(f.x.Rows), sums, sums)
	return sums
}

func (f *leastSquares) setGradient(batch []int, weight float64) {
	clear(f.gradient.Data)
	if f.theta.Rows <= 2 { // Gathering the rows would cost more than it saves.
		for _, i := range batch {
			row := schur.Row(f.x, i)
			for k := range f.theta.Rows {
				kernel.Axpy(weight*(kernel.Dot(row, schur.Row(f.theta, k))-f.y[i]), row, schur.Row(f.gradient, k))
			}
		}
		return
	}
	d := f.x.Cols
	for block := range slices.Chunk(batch, blockRows) {
		f.rows = f.rows[:0]
		for _, i := range block {
			f.rows = append(f.rows, schur.Row(f.x, i)...)
		}
		rows := blas64.General{Rows: len(block), Cols: d, Stride: d, Data: f.rows}
		r := f.residuals(rows, func(i int) float64 { return f.y[block[i]] })
		f.e.Gemm(blas.Trans, blas.NoTrans, weight, r, rows, 1, f.gradient)
	}
}
