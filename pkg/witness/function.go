package witness

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/optcert/optcert/internal/fault"
)

// maxCycleSteps is the longest replay of a cycle, whose function has a piece for each step.
const maxCycleSteps = 10_000

// Function is a function of the class in the plane, with its minimum 0 at the origin:
//
//	f(θ) = ½m|θ|² + (L − m)·min over e of [ψ(e) + ½|θ − e|²],
//
// where ψ is the largest of finitely many planes. Any such function is in the class.
type Function struct {
	mu, lipschitz float64
	// Plane i is slopes[i]·e − drops[i].
	slopes []complex128
	drops  []float64
}

// longestCycle keeps the squares of a spiral's points within float64.
func (w *Witness) longestCycle() int {
	return int(min(maxCycleSteps, 100*math.Ln10/math.Abs(math.Log1p(-w.Gap))))
}

// Function returns a function on which the optimizer follows the witness's cycle for the given number of steps.
func (w *Witness) Function(steps int) (*Function, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	c := w.Cycle
	if c == nil {
		return nil, fault.Input("the witness has no cycle; its function is the quadratic with eigenvalues %v", w.Eigenvalues)
	}
	if steps < 1 || steps > w.longestCycle() {
		return nil, fault.Input("the replay has %d steps; for this cycle it must have 1 to %d", steps, w.longestCycle())
	}
	orbit, ok := c.interpolate(w.Optimizer, w.Gap, 0)
	if !ok {
		return nil, fault.Input("%w", w.checkCycle())
	}
	if w.Gap == 0 {
		steps = min(steps, c.Period)
	}
	f := &Function{mu: c.Mu, lipschitz: c.Lipschitz, slopes: []complex128{0}, drops: []float64{0}}
	for t := range steps {
		point := cmplx.Rect(math.Pow(1-w.Gap, float64(t)), float64(t)*c.angle())
		f.slopes = append(f.slopes, orbit.u*point)
		f.drops = append(f.drops, (dot(orbit.u, 1-orbit.u)-orbit.height)*square(point))
	}
	return f, nil
}

func dot(a, b complex128) float64 { return real(a)*real(b) + imag(a)*imag(b) }

// At returns the value and the gradient at (x, y).
func (f *Function) At(x, y float64) (value float64, gradient [2]float64) {
	// By duality the minimum is the largest u·θ − ½|u|² − drop over mixtures of the planes.
	theta, first := complex(x, y), 0
	worth := func(u complex128, drop float64) float64 { return dot(u, theta) - square(u)/2 - drop }
	for i, slope := range f.slopes {
		if worth(slope, f.drops[i]) > worth(f.slopes[first], f.drops[first]) {
			first = i
		}
	}
	used, shares := []int{first}, make([]float64, len(f.slopes))
	u, drop := f.slopes[first], f.drops[first]
	shares[first] = 1
	for range 10_000 { // Move weight from the lowest plane in use to the highest of all.
		height := func(i int) float64 { return dot(f.slopes[i], theta-u) - f.drops[i] }
		high, low := 0, -1
		for i := range f.slopes {
			if height(i) > height(high) {
				high = i
			}
		}
		for _, i := range used {
			if shares[i] > 0 && (low < 0 || height(i) < height(low)) {
				low = i
			}
		}
		rise, along := height(high)-height(low), f.slopes[high]-f.slopes[low]
		if !(rise > 1e-15*math.Sqrt(square(theta)*square(u))) {
			break
		}
		if shares[high] == 0 {
			used = append(used, high)
		}
		moved := min(shares[low], rise/square(along))
		shares[low], shares[high] = shares[low]-moved, shares[high]+moved
		u, drop = u+complex(moved, 0)*along, drop+moved*(f.drops[high]-f.drops[low])
	}
	spread := f.lipschitz - f.mu
	return f.mu*square(theta)/2 + spread*worth(u, drop), [2]float64{f.mu*x + spread*real(u), f.mu*y + spread*imag(u)}
}

// replayCycle runs the optimizer on the cycle's function, which alone gives the gradients.
func (w *Witness) replayCycle(ctx context.Context, steps int) (*Run, error) {
	f, err := w.Function(steps)
	if err != nil {
		return nil, err
	}
	o, run := w.Optimizer, &Run{}
	k, state := o.Order(), w.Cycle.orbit(o, w.Gap).state
	times := func(row []float64) (sum complex128) {
		for i, x := range row {
			sum += complex(x, 0) * state[i]
		}
		return sum
	}
	for t, every := 0, (steps+1999)/2000; ctx.Err() == nil; t++ {
		theta := times(o.C)
		if t%every == 0 || t == steps {
			run.Steps, run.LogDistance = append(run.Steps, float64(t)), append(run.LogDistance, math.Log10(cmplx.Abs(theta)))
		}
		if run.X, run.Y = append(run.X, real(theta)), append(run.Y, imag(theta)); t == steps {
			run.Gap = -math.Expm1(math.Log(cmplx.Abs(theta)) / float64(steps))
			return run, nil
		}
		_, g := f.At(real(theta), imag(theta))
		next := state
		for i := range k {
			next[i] = times(o.A[i*k:(i+1)*k]) + complex(o.B[i]*g[0], o.B[i]*g[1])
		}
		state = next
	}
	return nil, ctx.Err()
}
