// Package shuffled measures the rate of least squares under shuffled epochs, which
// have no small exact theory.
//
// The gap is that of a typical run: 1 − e^λ for the Lyapunov exponent λ, the mean
// growth of the logarithm of the state's length in one step. Labels do not change
// it, so the runs have none, and their states are rescaled as they go. The seed is
// fixed and the work is counted in steps, so a case always gets the same answer.
package shuffled

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
)

// errMeasured is why shuffled epochs have no proof.
const errMeasured = model.OutOfReach("shuffled epochs are measured, not proved; fixed-size batches can be certified")

// Model implements [model.Model] and [model.EdgeFinder], for cases with a short batch.
type Model struct {
	data *rows.Model
	task func() (minibatch.Task, error)
}

// New returns the model of shuffled epochs on the data. It does no work until it is asked.
func New(data *rows.Model) *Model {
	return &Model{data, sync.OnceValues(func() (minibatch.Task, error) { return TaskOn(data) })}
}

// TaskOn is training on a copy of the data in the coordinates of its modes.
func TaskOn(data *rows.Model) (minibatch.Task, error) {
	// The order of the samples and their lengths take two more columns.
	if err := data.AffordCopies(1+2/float64(len(data.Modes())), "runs on the data"); err != nil {
		return minibatch.Task{}, err
	}
	return minibatch.Task{X: minibatch.Dense(data.Principal().RawMatrix()), Outputs: data.Outputs(), Unseen: data.Population() - data.Samples()}, nil
}

func (m *Model) taskOf(c model.Case) (minibatch.Task, error) {
	t, err := m.task()
	t.Batch, t.Sampling, t.DropLast, t.WeightDecay = c.Batch, sampling.Shuffled, c.DropLast, c.WeightDecay
	return t, err
}

// Propose implements [model.Model]. It always fails.
func (m *Model) Propose(context.Context, model.Case, model.Estimate, float64, model.Options) (certificate.Proof, error) {
	return certificate.Proof{}, errMeasured
}

// Risk implements [model.Model]. It always fails.
func (m *Model) Risk(context.Context, model.Case, model.Options, model.Accept) (float64, error) {
	return math.Inf(1), errMeasured
}

// Locate measures the gap, with its standard error.
func (m *Model) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	work := 5e7
	if o.Relax { // A design has thousands of trials, and measures its winner in full.
		work /= 10
	}
	// A run would take 1/gap steps to find the faintest mode by itself, so it starts there.
	// Any other that falls more slowly emerges from a small part in every direction.
	const others = 1e-4
	t, err := m.taskOf(c)
	if err != nil {
		return model.Estimate{}, err
	}
	h := m.data.Modes()
	t.Start = randomStart(len(h), others)
	t.Start[floats.MinIdx(h)] = 1
	growth, steps, err := grow(ctx, kernel.New(1), &t, []minibatch.Lane{{Optimizer: c.Plain.Optimizer()}}, work, 16)
	if err != nil {
		return model.Estimate{}, err
	}
	mean, deviation := stat.MeanStdDev(growth[0], nil)
	switch {
	case slices.Contains(growth[0], math.Inf(1)):
		return model.Estimate{Gap: -math.Pow(math.MaxFloat64, 0.5/rescaleEvery)}, nil // It grows at least so fast.
	case slices.Contains(growth[0], math.Inf(-1)):
		return model.Estimate{Gap: 1}, nil
	}
	exponent := mean / steps
	return model.Estimate{Gap: -math.Expm1(exponent), StdErr: math.Exp(exponent) * deviation / steps / math.Sqrt(stretches)}, nil
}

// Reaches implements [model.Model].
func (m *Model) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	at, err := m.Locate(ctx, c, o)
	return at.Gap > gap, err
}

// MaxLR implements [model.EdgeFinder].
func (m *Model) MaxLR(ctx context.Context, c model.Case, o model.Options) (float64, error) {
	t, err := m.taskOf(c)
	if err != nil {
		return 0, err
	}
	unit := c.Plain.Optimizer()
	edge, err := Edge(ctx, t, unit, unit.LR, o.Threads)
	return edge / unit.LR, err
}

func randomStart(n int, length float64) []float64 {
	start, rng := make([]float64, n), rand.New(rand.NewPCG(1, 1))
	for i := range start {
		start[i] = rng.NormFloat64() * length / math.Sqrt(float64(n))
	}
	return start
}

const (
	// A run is measured in so many stretches of whole epochs, after some that let it settle.
	stretches, settling = 16, 4
	// rescaleEvery keeps a state in the range of float32, unless it changes tenfold at each step.
	rescaleEvery = 16
)

// grow runs the lanes for about so many nanoseconds of work, but at least the given epochs.
// It returns each lane's growth of the logarithm in each stretch, and the steps of a stretch.
func grow(ctx context.Context, e *kernel.Engine, t *minibatch.Task, lanes []minibatch.Lane, work, epochs float64) (growth [][]float64, steps float64, err error) {
	epoch := float64(t.Epoch())
	if t.Unseen > 0 { // A part shows all of its samples long before the epoch ends.
		epochs *= min(1, max(float64(t.Samples()/t.Batch), minSteps/4)/epoch)
	}
	if steps = math.Ceil(max(work/t.StepCost(len(lanes)), epochs*epoch, minSteps) / stretches); steps > epoch {
		steps = epoch * math.Round(steps/epoch)
	}
	path, err := t.NewPath(e, lanes, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("measuring shuffled epochs: %w", err)
	}
	growth = make([][]float64, len(lanes))
	for stretch := -settling; stretch < stretches; stretch++ {
		sum := make([]float64, len(lanes))
		for left := int(steps); left > 0; left -= rescaleEvery {
			for range min(left, rescaleEvery) {
				path.Step()
			}
			floats.Add(sum, path.Rescale())
			if err := ctx.Err(); err != nil {
				return nil, 0, err
			}
		}
		for i := 0; i < len(lanes) && stretch >= 0; i++ {
			growth[i] = append(growth[i], sum[i])
		}
	}
	return growth, steps, nil
}

// minSteps is several times the memory of the momentum 0.99.
const minSteps = 1000
