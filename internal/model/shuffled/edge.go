package shuffled

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// A pass runs a geometric series of learning rates side by side.
type pass struct {
	// ratio is that of neighbouring rates. Work and epochs are those of [grow].
	ratio, work, epochs float64
}

// Edge returns the first learning rate at which a typical run of the task grows, or 0 if
// all do. Near is a guess. An epoch can resonate with the momentum, so larger rates may be
// stable again, and the search comes from below.
func Edge(ctx context.Context, t minibatch.Task, o control.Optimizer, near float64, threads int) (float64, error) {
	t.Y, t.Start = blas64.General{}, randomStart(t.X.Cols, 1)
	edge := near
	for _, p := range []pass{{2, 5e6, 0.5}, {1.12, 3e7, 1}, {1.03, 1.5e8, 3}} {
		var err error
		if edge, err = p.locate(ctx, threads, &t, o, edge); edge == 0 || err != nil {
			return 0, err
		}
	}
	return edge, nil
}

// locate moves the series until its first growing rate follows some that do not grow.
func (p pass) locate(ctx context.Context, threads int, t *minibatch.Task, o control.Optimizer, near float64) (float64, error) {
	// A longer run can only reveal slower growth, so most of the series is below the guess.
	const below, moves = 11, 12
	first := near / math.Pow(p.ratio, below)
	lanes := make([]minibatch.Lane, minibatch.Width)
	for move, rose := 0, false; move < moves; move++ {
		for i := range lanes {
			lanes[i].Optimizer = o
			lanes[i].Optimizer.LR = first * math.Pow(p.ratio, float64(i))
		}
		growth, err := p.run(ctx, threads, t, lanes)
		if err != nil {
			return 0, err
		}
		switch i := slices.IndexFunc(growth, grows); {
		case i < 0:
			first, rose = first*math.Pow(p.ratio, minibatch.Width), true
		case i == 0 && !rose:
			first /= math.Pow(p.ratio, minibatch.Width-1)
		default:
			return lanes[i].Optimizer.LR / math.Sqrt(p.ratio), nil
		}
	}
	return 0, nil
}

// run returns the growth of each lane. Threads that share one step spend most of it waiting for
// each other, so on large batches two halves of the series run apart, on the same samples.
func (p pass) run(ctx context.Context, threads int, t *minibatch.Task, lanes []minibatch.Lane) ([][]float64, error) {
	const largeBatch = 1 << 14 // Entries. Below that the lanes share one vector, and half of them take as long.
	parts := 1
	if t.X.Start == nil && t.Batch*t.Outputs*t.X.Cols >= largeBatch {
		parts = 2
	}
	growth, size := make([][]float64, len(lanes)), len(lanes)/parts
	atOnce, each := jobs.Share(threads, parts)
	return growth, jobs.Run(ctx, parts, atOnce, nil, func(ctx context.Context, i int) error {
		e := kernel.New(each)
		defer e.Close()
		part, _, err := grow(ctx, e, t, lanes[i*size:][:size], p.work*t.StepCost(size)/t.StepCost(len(lanes)), p.epochs)
		copy(growth[i*size:], part)
		return err
	})
}

// grows tells growth from the bursts of a run that a faint mode keeps from falling.
func grows(growth []float64) bool {
	const burst = 3
	return !(floats.Sum(growth) < burst)
}
