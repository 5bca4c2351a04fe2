package moments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// System is a loss, its noise and a start.
type System struct {
	// H holds the eigenvalues, and Counts their multiplicities.
	H, Counts   []float64
	WeightDecay float64
	// Start is the first y of each mode. With labels it has those of one column after another.
	Start []float64
	// Labels is nil if the loss is least, and 0, at the point of rest.
	Labels *Labels

	// Minibatch noise is Q = Isotropic·tr W·I + Own·W, unless Rows or Closure is set.
	Isotropic, Own float64
	// Rows sets q from w, which hold lower triangles by rows, with the entries off the
	// diagonal times √2. With labels, W is E zzᵀ summed over the columns, where z is
	// y − Least followed by that column of the identity.
	Rows func(q, w []float64)
	// Closure sets the diagonal of Q from that of W.
	Closure func(q, w []float64)
	// Held is the share of W whose noise Rows may deliver a step late. Zero means 1e-10.
	Held float64
	// Label is added to the diagonal of Q.
	Label float64

	// Averaged asks for the loss of the average.
	Averaged bool
	// Constant promises that the rule never changes.
	Constant bool
}

// Labels make the loss Floor + ½|y − Least|².
type Labels struct {
	// Least has the shape of the start. Without weight decay it is zero.
	Least []float64
	Floor float64
}

// curvatures are what the gradient, with its weight decay, multiplies each mode by.
func (s System) curvatures() []float64 {
	h := slices.Clone(s.H)
	floats.AddConst(s.WeightDecay, h)
	return h
}

// A part carries a share of the expected loss.
type part interface {
	step(u *steprule.Rule, weight float64)
	// squares is twice that share.
	squares() float64
	// flush zeroes what would soon be subnormal, and so slow on many processors.
	flush()
}

// Recursion is the state after some number of steps. It serves one goroutine.
type Recursion struct {
	parts []part
	steps int
	floor float64
}

// New returns the state at rest, before the first step of a rule of u's form.
func New(e *kernel.Engine, u *steprule.Rule, s System) *Recursion {
	noiseless := s.Isotropic == 0 && s.Rows == nil && s.Closure == nil
	r := &Recursion{}
	var m *mean
	if s.Labels != nil {
		r.floor = s.Labels.Floor
	}
	if noiseless || s.Labels != nil {
		m = newMean(u, s)
		s.Start = make([]float64, len(s.H))
	}
	code := kernel.NewMomentStep(s.Averaged)
	switch {
	case noiseless && s.Label == 0:
	case noiseless && s.Constant && !s.Averaged:
		r.parts = append(r.parts, &impulse{System: s})
	case code != nil && s.Rows == nil && s.Closure == nil && s.WeightDecay == 0 && u.Rests && len(u.B) <= 2:
		r.parts = append(r.parts, newFused(e, s, code))
	case s.Labels != nil && !noiseless:
		r.parts = append(r.parts, newPairs(e, u, s, m))
	default:
		r.parts = append(r.parts, newPairs(e, u, s, nil))
	}
	if m != nil { // It steps last, because the noise depends on it.
		r.parts = append(r.parts, m)
	}
	return r
}

// NoiseAtRest returns the packed Q of a system with Rows or no minibatch noise, at the point of rest.
func NoiseAtRest(e *kernel.Engine, u *steprule.Rule, s System) []float64 {
	d := len(s.H)
	q := make([]float64, d*(d+1)/2)
	if s.Labels != nil && s.Rows != nil {
		s.Start = make([]float64, len(s.Start))
		m := newMean(u, s)
		s.Start = s.Start[:d]
		p := newPairs(e, u, s, m)
		s.Rows(p.noise, p.outputs())
		copy(q, p.noise)
	}
	for i := range d {
		q[i*(i+3)/2] += s.Label
	}
	return q
}

// Step takes one step. Weight is the new iterate's share of the average.
func (r *Recursion) Step(u *steprule.Rule, weight float64) {
	r.steps++
	for _, p := range r.parts {
		if p.step(u, weight); r.steps%256 == 0 {
			p.flush()
		}
	}
}

// Loss is the expected loss. It is +Inf after an overflow.
func (r *Recursion) Loss() float64 {
	sum := 0.0
	for _, p := range r.parts {
		sum += p.squares()
	}
	if !(math.Abs(sum) <= math.MaxFloat64) {
		return math.Inf(1)
	}
	return r.floor + max(sum/2, 0)
}

// Second moments below tiny, and means below tinyMean, are flushed.
const tiny, tinyMean = 1e-280, 1e-145
