package witness

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dd"
)

// maxSteps is the longest replay.
const maxSteps = 1_000_000_000

// defaultWork is the most multiplications in a replay of default length: some seconds.
const defaultWork = 4e9

// Run is a replayed witness, sampled at up to 2,001 steps. It is plain data.
type Run struct {
	Witness *Witness
	Steps   []float64
	// LogDistance is log₁₀ of the state's length over its first length. With noise, that is a root mean square.
	LogDistance []float64
	// Gap is 1 less the mean factor a step over the whole run or, with noise, its second half. It tends to the witness's.
	Gap float64
	// X and Y are a cycle's point in the plane at every step.
	X, Y []float64
}

// Steps is a length of replay that shows the rate: a thousandfold change, in whole periods.
func (w *Witness) Steps() int {
	if w.validate() != nil {
		return 0
	}
	period := w.Period()
	steps := max(math.Log(1000)/math.Abs(math.Log1p(-min(w.Gap, 0.5))), 20)
	if w.Cycle != nil {
		return int(min(steps, 2000, float64(w.longestCycle())))
	}
	if w.Noise != nil { // Twice as long, since the first half lets the slowest part take over.
		return int(min(2*steps+100, max(defaultWork/w.work(), 100)))
	}
	return int(min(period*math.Ceil(steps/period), 1e7))
}

// Replay runs the optimizer step by step in float64 or, with noise, its exact second
// moments. It shares only the perturbed Hessian with the computation of the gap.
func (w *Witness) Replay(ctx context.Context, steps int) (*Run, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	run, err := w.replay(ctx, steps)
	if err != nil {
		return nil, err
	}
	run.Witness = w
	return run, nil
}

func (w *Witness) replay(ctx context.Context, steps int) (*Run, error) {
	if w.Cycle != nil {
		return w.replayCycle(ctx, steps)
	}
	if steps < 1 || steps > maxSteps {
		return nil, fault.Input("the replay has %d steps; it must have 1 to %d", steps, maxSteps)
	}
	if w.Noise == nil {
		return iterate(ctx, steps, slices.Clone(w.Start), 1, w.stepper())
	}
	m, err := w.newMoments(ctx)
	if err != nil {
		return nil, err
	}
	run, err := iterate(ctx, steps, m.start(), 0.5, m.step)
	if err != nil {
		return nil, err
	}
	half, last := (len(run.Steps)-1)/2, len(run.Steps)-1
	if change := run.LogDistance[last] - run.LogDistance[half]; !math.IsNaN(change) {
		run.Gap = -math.Expm1(change * math.Ln10 / (run.Steps[last] - run.Steps[half]))
	}
	return run, nil
}

// iterate runs a linear recursion, in which the distance is the given power of the state's length.
func iterate(ctx context.Context, steps int, state []float64, power float64, step func(next, state []float64)) (*Run, error) {
	next := make([]float64, len(state))
	floats.Scale(1/floats.Norm(state, 2), state)
	run := &Run{Steps: []float64{0}, LogDistance: []float64{0}}
	every, logScale := (steps+1999)/2000, 0.0
	for t := 1; t <= steps; t++ {
		step(next, state)
		state, next = next, state
		// Rescaling the state keeps a long run in range.
		sampled := t%every == 0 || t == steps
		if length := math.Sqrt(floats.Dot(state, state)); length > 0 && (sampled || length > 1e50 || length < 1e-50) {
			floats.Scale(1/length, state)
			logScale += power * math.Log10(length)
		} else if length == 0 {
			logScale = math.Inf(-1)
		}
		if sampled {
			run.Steps, run.LogDistance = append(run.Steps, float64(t)), append(run.LogDistance, logScale)
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
	}
	run.Gap = -math.Expm1(logScale * math.Ln10 / float64(steps))
	return run, nil
}

// stepper returns the optimizer's step, which moves through the runs.
func (w *Witness) stepper() func(next, state []float64) {
	o, k, n := w.Optimizer, w.Optimizer.Order(), len(w.Eigenvalues)
	var hessians []dd.Matrix
	for _, p := range w.Phases {
		hessians = append(hessians, w.hessian(p))
	}
	r, left := 0, w.Runs[0]
	return func(next, state []float64) {
		if left == 0 {
			r = (r + 1) % len(w.Runs)
			left = w.Runs[r]
		}
		left--
		for i := range n {
			gradient := 0.0
			for j := range n {
				gradient += hessians[r%len(hessians)].At(i, j).Hi * floats.Dot(o.C, state[j*k:(j+1)*k])
			}
			for s := range k {
				next[i*k+s] = floats.Dot(o.A[s*k:(s+1)*k], state[i*k:(i+1)*k]) + o.B[s]*gradient
			}
		}
	}
}
