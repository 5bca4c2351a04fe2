package minibatch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// Width is the number of lanes that share their products with a batch.
const Width = 16

// StepCost is about the nanoseconds of one step of so many lanes on one core. Work
// is planned with it in place of a clock, so that results do not depend on the machine.
func (t *Task) StepCost(lanes int) float64 {
	rows, vectors := float64(t.Batch*t.Outputs), float64(lanes*t.labels())
	perRow, perProduct := float64(t.X.Entries())/float64(t.X.Rows), 0.08
	if t.X.Start != nil { // A column's states miss the cache, and all are settled about every hundred steps.
		return rows*(15+perRow*(40+2*vectors)+10*vectors) + 500*float64(lanes) + 0.05*vectors*float64(t.X.Cols)
	}
	if t.X.Single != nil {
		perProduct /= 2
	}
	return rows*(15+perRow*(0.3+perProduct*vectors)+vectors) + 40*float64(lanes) + 0.4*vectors*float64(t.X.Cols)
}

// PathSize is about the float64 values that a path of so many lanes holds, with its order of the samples.
func (t *Task) PathSize(lanes int) float64 {
	return 4*float64(lanes*t.labels())*float64(t.X.Cols) + float64(t.Population())
}

// StartLoss returns the loss at the start.
func (t *Task) StartLoss() (float64, error) {
	if t.Start == nil {
		sum := 0.0
		for i := range t.Y.Rows {
			sum += kernel.Dot(dense.Row(t.Y, i), dense.Row(t.Y, i))
		}
		return sum / float64(2*t.Samples()), nil
	}
	p, err := t.NewPath(kernel.New(1), []Lane{{Optimizer: control.GD(1)}}, 0)
	if err != nil {
		return 0, err
	}
	p.Record()
	return p.Losses()[0], nil
}

// Runs says what to measure, and how.
type Runs struct {
	Lanes []Lane
	// Records are the steps, in rising order, after which the loss is taken.
	Records []int
	// Staggered gives each record its own part of the rows, so that all together take one pass.
	Staggered bool
	// Swarm, if above 1, makes each path a swarm of so many runs. It needs dense data.
	Swarm   int
	Threads int
	// Tick, if set, hears of the steps taken, counted for each lane. Goroutines may call it at once.
	Tick func(steps int)
}

// NewCurves returns a curve without paths for each lane.
func (r Runs) NewCurves() (curves []*LossCurve) {
	for _, lane := range r.Lanes {
		n := len(r.Records)
		curves = append(curves, &LossCurve{Optimizer: lane.Optimizer, Steps: slices.Clone(r.Records), Loss: make([]float64, n), StdErr: make([]float64, n)})
	}
	return curves
}

// Measure adds paths to the curves until they have so many.
func (t *Task) Measure(ctx context.Context, r Runs, curves []*LossCurve, paths int) error {
	e := kernel.New(r.Threads)
	defer e.Close()
	groups := slices.Collect(slices.Chunk(r.Lanes, Width))
	// Paths run in waves and are averaged in order, so memory is bounded and threads change nothing.
	wave := min(paths, e.Threads()*max(1, min(64, 100_000/(1+slices.Max(r.Records)))))
	alive := min(e.Threads(), wave*len(groups)) * max(1, r.Swarm)
	if err := memory.Budget(0).Afford(float64(alive)*t.PathSize(len(groups[0]))+float64(wave*len(r.Lanes))*float64(len(r.Records)), "the runs"); err != nil {
		return err
	}
	for first := curves[0].Paths; first < paths; first += wave {
		jobs := min(wave, paths-first) * len(groups)
		losses, errs := make([][][]float64, jobs), make([]error, jobs)
		job := func(w *kernel.Engine, i int) {
			losses[i], errs[i] = t.record(ctx, w, r, groups[i%len(groups)], first+i/len(groups))
		}
		if jobs == 1 {
			job(e, 0)
		} else {
			e.For(jobs, job)
		}
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for i, lanes := range losses {
			for j, own := range lanes {
				curves[i%len(groups)*Width+j].add(own)
			}
		}
	}
	return nil
}

// record returns the losses of one path, with a row for each lane.
func (t *Task) record(ctx context.Context, e *kernel.Engine, r Runs, lanes []Lane, stream int) ([][]float64, error) {
	if r.Swarm > 1 {
		return t.recordSwarm(ctx, e, r, lanes, stream)
	}
	p, err := t.NewPath(e, lanes, stream)
	if err != nil {
		return nil, err
	}
	// Progress and cancellation are checked about every 10 ms.
	losses, step, stretch := make([][]float64, len(lanes)), 0, 1+int(1e7/t.StepCost(len(lanes)))
	for i, record := range r.Records {
		for step < record {
			n := min(stretch, record-step)
			for range n {
				p.Step()
			}
			if step += n; r.Tick != nil {
				r.Tick(n * len(lanes))
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
		if parts := len(r.Records); r.Staggered {
			p.RecordRows(i*t.X.Rows/parts, (i+1)*t.X.Rows/parts)
		} else {
			p.Record()
		}
	}
	for i, loss := range p.Losses() {
		losses[i%len(lanes)] = append(losses[i%len(lanes)], loss)
	}
	return losses, ctx.Err()
}

// Lengths returns the largest and the mean of the samples' squared lengths, which are their curvatures.
func (t *Task) Lengths() (most, mean float64) {
	squares := t.X.Squares()
	for sample := range slices.Chunk(squares, t.Outputs) {
		most = max(most, floats.Sum(sample))
	}
	return most, floats.Sum(squares) / float64(t.Samples())
}

// LastBatch is the size of the short batch that ends each epoch, or 0 if there is none.
func (t *Task) LastBatch() int {
	if t.Sampling != sampling.Shuffled || t.DropLast {
		return 0
	}
	return t.Population() % t.Batch
}

// Wary reports whether some rare batches have far more curvature than the usual ones,
// through an outlying sample or a short last batch. Few runs can miss them.
func (t *Task) Wary() bool {
	const outlying = 10
	most, mean := t.Lengths()
	if last := t.LastBatch(); last > 0 {
		most *= math.Sqrt(float64(t.Batch) / float64(last))
	}
	return most > outlying*mean
}
