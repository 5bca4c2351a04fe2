package stability

import (
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
)

// Dynamics describes a Langevin diffusion, less its covariance. The zero value
// is dz = −∇J dt + Σ dB.
type Dynamics struct {
	// Rate is the learning rate η(h). Nil means 1.
	Rate comparison.Powers
	// Damping, if positive, is the c of underdamped dynamics. Rate must then be constant.
	Damping float64
	// Tuned asks for underdamped dynamics with the η and c of a [Tuning], in
	// place of Rate and Damping.
	Tuned bool
	// NoiseGain is a nondecreasing bound on ‖G‖², in the Frobenius norm, as a
	// function of h. Nil means G = I.
	NoiseGain comparison.Powers
}

// Underdamped reports whether the dynamics have a velocity.
func (d Dynamics) Underdamped() bool { return d.Tuned || d.Damping > 0 }

func (d Dynamics) validate() error {
	if !(d.Damping >= 0) || math.IsInf(d.Damping, 1) {
		return fault.Input("the damping is %v; it must be positive and finite, or 0 for overdamped dynamics", d.Damping)
	}
	if d.Tuned && (d.Rate != nil || d.Damping != 0) {
		return fault.Input("tuned dynamics choose their own learning rate and damping; leave both out")
	}
	if err := d.rate().Validate(); err != nil {
		return fault.Input("the learning rate: %w", err)
	}
	if d.Damping > 0 && !d.rate().IsConstant() {
		return fault.Input("the learning rate is %v; with a damping it must be constant, or both must be tuned", d.Rate)
	}
	if err := d.noiseGain(1).Validate(); err != nil {
		return fault.Input("the noise gain: %w", err)
	}
	if !d.NoiseGain.Nondecreasing() {
		return fault.Input("the noise gain is %v; it bounds ‖G‖² over sublevel sets, so no term may fall as h grows", d.NoiseGain)
	}
	return nil
}

func (d Dynamics) rate() comparison.Powers {
	if d.Rate == nil {
		return comparison.Constant(1)
	}
	return d.Rate
}

// noiseGain is K_G² for n variables.
func (d Dynamics) noiseGain(n int) comparison.Powers {
	if d.NoiseGain == nil {
		return comparison.Constant(float64(n))
	}
	return d.NoiseGain
}

// friction is the factor by which damping divides the covariance in the stationary law.
func (d Dynamics) friction() float64 {
	if d.Damping > 0 {
		return d.Damping
	}
	return 1
}

// checkSystem refuses an objective or dynamics that nothing can be said of.
func checkSystem(o objective.Objective, d Dynamics) error {
	if o == nil || o.Dim() < 1 {
		return fault.Input("the objective is missing")
	}
	if err := o.Shape().Validate(); err != nil {
		return err
	}
	return d.validate()
}

// RateFor returns a learning rate with which Theorem 4.2 gives overdamped
// dynamics at least the class [ScNSS] or [NSS], for G = I. For an LQR cost these
// are Theorem 5.1's 1 + h³ and 1 + h⁴. The 1 keeps the flow from stalling near
// the optimum.
func RateFor(o objective.Objective, class Class) (comparison.Powers, error) {
	if err := checkSystem(o, Dynamics{}); err != nil {
		return nil, err
	}
	shape := o.Shape()
	if class != ScNSS && class != NSS {
		return nil, fault.Input("the class is %q; a learning rate can be chosen for %q or %q", class, ScNSS, NSS)
	}
	if shape.PL.Class() < comparison.K || shape.Curvature == nil {
		return nil, fault.Input("choosing a learning rate needs the objective's curvature bound and a PL function of class K")
	}
	_, curvature := shape.Curvature.Growth()
	sup, pl := shape.PL.Growth()
	power := curvature - 2*pl
	if class == NSS && !math.IsInf(sup, 1) {
		power++
	}
	if power <= 0 || curvature == 0 && shape.PL.Class() == comparison.KInfinity {
		return comparison.Constant(1), nil
	}
	return comparison.OnePlusPower(power), nil
}

// Tuning gives the state-dependent learning rate and damping of Theorems 4.4 and 5.2:
//
//	c = (‖∇²J(z)‖ + 1)/2,  η = (φ′(h) − c)/2,  φ(h) = 2L(h)h + 5h/2
//
// The curvature bound L is smooth here, so φ needs none of eq. 68's smoothing.
type Tuning struct {
	curvature comparison.Powers
}

// Tune returns the tuning for an objective with a curvature bound.
func Tune(o objective.Objective) (Tuning, error) {
	if err := checkSystem(o, Dynamics{}); err != nil {
		return Tuning{}, err
	}
	curvature := o.Shape().Curvature
	if curvature == nil {
		return Tuning{}, fault.Input("the tuned learning rate needs a bound on the objective's Hessian; set Shape.Curvature")
	}
	return Tuning{curvature}, nil
}

// Phi returns φ(h), a bound on |∇J|² (Lemma 4.1).
func (t Tuning) Phi(h float64) float64 { return (2*t.curvature.At(h) + 2.5) * h }

// slope returns φ′(h).
func (t Tuning) slope(h float64) float64 {
	slope := 2*t.curvature.At(h) + 2.5
	if h > 0 { // A power below 1 has an infinite slope at 0.
		slope += 2 * h * t.curvature.Slope(h)
	}
	return slope
}

// At returns η and c at a point with gap h and the given Hessian norm. Any number
// between that norm and L(h) may stand for it.
func (t Tuning) At(h, hessianNorm float64) (eta, damping float64) {
	damping = (hessianNorm + 1) / 2
	return (t.slope(h) - damping) / 2, damping
}
