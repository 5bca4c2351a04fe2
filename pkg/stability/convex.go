package stability

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/pkg/objective"
)

// convexBound holds for a convex objective, where (z − z*)ᵀ∇J ≥ h. Then
//
//	V = |z − z*|²/2                 if overdamped, and
//	V = ηh + |v + c(z − z*)|²/2     if underdamped
//
// satisfy ℒV ≤ −pull·h + K_G²s/2 at every s, with pull = inf η or ηc.
type convexBound struct {
	pull, gain float64
	start      float64 // V at the start, at rest.
}

func newConvexBound(o objective.Objective, d Dynamics, start []float64) (b convexBound, ok bool) {
	eta := d.rate().Floor(0, math.Inf(1))
	if !o.Shape().Convex || d.Tuned || eta == 0 || !d.NoiseGain.IsConstant() {
		return b, false
	}
	optimum, _ := o.Optimum()
	b = convexBound{
		pull: eta * d.friction(), gain: d.noiseGain(o.Dim()).At(0),
		start: square(d.friction()*floats.Distance(start, optimum, 2)) / 2,
	}
	if d.Underdamped() {
		b.start += eta * o.Gap(start, nil)
	}
	return b, true
}

// mean bounds the average of E h over [0, time].
func (b convexBound) mean(s, time float64) float64 { return (b.gain*s/2 + b.start/time) / b.pull }
