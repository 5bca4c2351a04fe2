package witness

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// Cycle is a run in the plane, on a Mu-strongly convex function with a Lipschitz
// gradient. As a complex number, its point at step t is zᵗ, with
//
//	z = (1 − gap)·exp(2πi·Turns/Period).
//
// At gap 0 it visits the roots of unity for ever. Otherwise it is a spiral.
type Cycle struct {
	Mu        float64 `json:"mu"`
	Lipschitz float64 `json:"lipschitz"`
	Turns     int     `json:"turns"`
	Period    int     `json:"period"`
}

const maxPeriod = 1 << 16

func (c *Cycle) validate(gap float64) error {
	switch {
	case !(0 < c.Mu && c.Mu < c.Lipschitz) || math.IsInf(c.Lipschitz, 0):
		return fault.Input("mu is %v and lipschitz is %v; a cycle needs 0 < mu < lipschitz < ∞", c.Mu, c.Lipschitz)
	case c.Period < 2 || c.Period > maxPeriod || c.Turns < 1 || c.Turns >= c.Period:
		return fault.Input("the cycle makes %d turns in %d steps; it needs 1 ≤ turns < steps ≤ %d", c.Turns, c.Period, maxPeriod)
	case !(gap >= -1 && gap < 1):
		return fault.Input("the cycle's gap is %v; it must be at least −1 and below 1", gap)
	}
	return nil
}

func (c *Cycle) angle() float64 { return 2 * math.Pi * float64(c.Turns) / float64(c.Period) }

func (c *Cycle) describe(gap float64) string {
	steps := float64(c.Period) / float64(c.Turns)
	switch {
	case gap > 0:
		return fmt.Sprintf("a shrinking spiral of %.4g steps a turn, on a function that is not quadratic", steps)
	case gap < 0:
		return fmt.Sprintf("a cycle of %.4g steps a turn that spirals outward, on a function that is not quadratic", steps)
	}
	return fmt.Sprintf("a cycle of %d steps, on a function that is not quadratic", c.Period)
}

// orbit is a cycle worked out. At the point θ = 1 the gradient is m + (L − m)u.
type orbit struct {
	state [control.MaxOptimizerOrder]complex128
	// turn is z/|z|.
	u, turn complex128
	// height is ψ at that point, where ψ is the convex function of e = θ − u that has the slope u.
	height float64
}

// orbit solves zξ = Aξ + Bg with Cξ = 1 for the state and the gradient.
func (c *Cycle) orbit(o control.Realization, gap float64) (orbit orbit) {
	k := o.Order()
	sin, cos := math.Sincos(c.angle() / 2)
	step := complex(-2*sin*sin, 2*sin*cos) // exp(iω) − 1, and then z − 1
	orbit.turn = 1 + step
	step -= complex(gap, 0) * orbit.turn
	var rows [control.MaxOptimizerOrder][control.MaxOptimizerOrder + 1]complex128
	for i := range k {
		for j := range k {
			rows[i][j] = complex(-o.A[i*k+j], 0)
		}
		rows[i][i], rows[i][k] = rows[i][i]+1+step, complex(o.B[i], 0)
	}
	for j := range k {
		for i := j + 1; i < k; i++ {
			if square(rows[i][j]) > square(rows[j][j]) {
				rows[i], rows[j] = rows[j], rows[i]
			}
		}
		inverse := reciprocal(rows[j][j])
		for l := j; l <= k; l++ {
			rows[j][l] *= inverse
		}
		for i := range k {
			for l := k; l >= j && i != j; l-- {
				rows[i][l] -= rows[i][j] * rows[j][l]
			}
		}
	}
	var response complex128
	for i := range k {
		response += complex(o.C[i], 0) * rows[i][k]
	}
	gradient := reciprocal(response)
	for i := range k {
		orbit.state[i] = rows[i][k] * gradient
	}
	orbit.u = (gradient - complex(c.Mu, 0)) * complex(1/(c.Lipschitz-c.Mu), 0)
	return orbit
}

func square(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

func reciprocal(z complex128) complex128 { return cmplx.Conj(z) * complex(1/square(z), 0) }

// interpolate returns the orbit, and whether a function of the class passes
// through all its points with the given relative room to spare.
//
// With E = conj(u)·(1 − u) and |z| < 1, the interpolation inequalities of the points j steps apart are
//
//	ψ ≤ Re[E(1 − zʲ)]/(1 − |z|²ʲ)  and  Re E − ψ ≤ Re[conj(E)(1 − zʲ)]/(1 − |z|²ʲ),
//
// and those with the minimiser are 0 ≤ ψ ≤ Re E. A growing spiral has the same points as that of 1/z.
func (c *Cycle) interpolate(o control.Realization, gap, room float64) (orbit, bool) {
	orbit := c.orbit(o, gap)
	e := cmplx.Conj(orbit.u) * (1 - orbit.u)
	a, size := real(e), math.Sqrt(square(e))
	if !(a > 0) {
		return orbit, false
	}
	radius, turn := 1-gap, orbit.turn
	if gap < 0 {
		radius, turn = 1/radius, cmplx.Conj(turn)
	}
	lap := math.Exp(-math.Abs(math.Log1p(-gap)) * float64(c.Period))
	most := [2]float64{a / (1 + lap), a / (1 + lap)} // From the points whole periods apart.
	phase, s, spare := complex(1, 0), 1.0, a*(1-room)
	for j := 1; j < c.Period; j++ {
		phase, s = phase*turn, s*radius
		if a-s*size > max(most[0], most[1])*(1-s*s) { // No later point can matter.
			break
		}
		for side, b := range [2]float64{real(e * phase), real(cmplx.Conj(e) * phase)} {
			if s*b <= spare-most[side] { // Then the ratio is above most in every lap.
				continue
			}
			most[side] = min(most[side], leastRatio(spare, b, s, lap))
			if !(most[side] > 0 && most[0]+most[1] >= a) {
				return orbit, false
			}
		}
	}
	orbit.height = a * most[0] / (most[0] + most[1])
	return orbit, most[0]+most[1] >= a
}

// leastRatio is the least (a − bx)/(1 − x²) over x = s, s·lap, s·lap², …
func leastRatio(a, b, s, lap float64) float64 {
	ratio := func(x float64) float64 { return (a - b*x) / (1 - x*x) }
	if b <= 0 || b >= a || lap == 1 || lap == 0 {
		return min(ratio(s), a)
	}
	lowest := b / (a + math.Sqrt((a-b)*(a+b))) // The ratio falls up to here, and then rises.
	if s <= lowest {
		return ratio(s)
	}
	if s*lap > lowest {
		s *= math.Pow(lap, math.Floor(math.Log(lowest/s)/math.Log(lap)))
	}
	return min(ratio(s), ratio(s*lap))
}

func (w *Witness) checkCycle() error {
	if _, ok := w.Cycle.interpolate(w.Optimizer, w.Gap, 0); !ok {
		return errors.New("no function of the class has the cycle's points and gradients")
	}
	return nil
}
