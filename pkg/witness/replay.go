package witness

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
)

// MaxSteps is the longest replay.
const MaxSteps = 1_000_000_000

// Run is a replayed witness, sampled at up to 2,001 steps. It is plain data.
type Run struct {
	Steps []float64
	// LogDistance is log₁₀ of the state's length over its first length.
	LogDistance []float64
	// Gap is 1 less the mean factor a step over the whole run. It tends to the witness's.
	Gap float64
	// X and Y are a cycle's point in the plane at every step.
	X, Y []float64
}

// Steps is a length of replay that shows the rate: a thousandfold change, in whole periods.
func (w *Witness) Steps() int {
	period := w.Period()
	steps := max(math.Log(1000)/math.Abs(math.Log1p(-min(w.Gap, 0.5))), 20)
	if w.Cycle != nil {
		return int(min(steps, 2000, float64(w.longestCycle())))
	}
	return int(min(period*math.Ceil(steps/period), 1e7))
}

// Replay runs the optimizer step by step, in float64. It shares nothing with the
// computation of the witness's gap.
func (w *Witness) Replay(ctx context.Context, steps int) (*Run, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	if w.Cycle != nil {
		return w.replayCycle(ctx, steps)
	}
	if steps < 1 || steps > MaxSteps {
		return nil, fault.Input("the replay has %d steps; it must have 1 to %d", steps, MaxSteps)
	}
	state, next := slices.Clone(w.Start), make([]float64, len(w.Start))
	floats.Scale(1/floats.Norm(state, 2), state)
	run := &Run{Steps: []float64{0}, LogDistance: []float64{0}}
	every, logScale := (steps+1999)/2000, 0.0
	for t, r, left := 1, 0, w.Runs[0]; t <= steps; t++ {
		if left == 0 {
			r = (r + 1) % len(w.Runs)
			left = w.Runs[r]
		}
		left--
		w.step(next, state, w.Phases[r%len(w.Phases)])
		state, next = next, state
		// The dynamics are linear, so rescaling the state keeps a long run in range.
		sampled := t%every == 0 || t == steps
		if length := floats.Norm(state, 2); length > 0 && (sampled || length > 1e50 || length < 1e-50) {
			floats.Scale(1/length, state)
			logScale += math.Log10(length)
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

func (w *Witness) step(next, state []float64, p Phase) {
	o, h := w.Optimizer, w.Eigenvalues
	k, n := o.Order(), len(h)
	for i := range n {
		gradient := 0.0
		for j := range n {
			curvature := math.Sqrt(h[i]*h[j])*(p.M[i*n+j]+p.M[j*n+i]) + p.N[i*n+j]*h[j] + h[i]*p.N[j*n+i]
			if i == j {
				curvature += h[i]
			}
			gradient += curvature * floats.Dot(o.C, state[j*k:(j+1)*k])
		}
		for s := range k {
			next[i*k+s] = floats.Dot(o.A[s*k:(s+1)*k], state[i*k:(i+1)*k]) + o.B[s]*gradient
		}
	}
}
