package stability

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
)

// Lyapunov is the function V that one of Theorems 4.1 to 4.4 builds for a
// system, with the inequality that it satisfies. All four have the form
//
//	V = φ(h) + a·vᵀ∇J + b·|v|²/2
type Lyapunov struct {
	Inequality
	// Theorem names the theorem that was tried, and Formula writes V.
	Theorem, Formula string
	// Obstacle says why the class is [NoCertificate], if it is.
	Obstacle string
	// D2 is the limit of L̄(h)/(η(h)μ(h)²) in Theorem 4.2, and 0 for the others.
	D2 float64
	// Weights are λ₁, λ₂ and λ₃ of Theorem 4.3, and 0 for the others.
	Weights [3]float64

	objective      objective.Objective
	dynamics       Dynamics
	tuning         Tuning
	phi            comparison.Func
	cross, kinetic float64 // a and b.
	volumes        func() *volumeBound
}

// NewLyapunov applies the theorem that fits the objective and the dynamics. If
// its hypotheses fail, the class is [NoCertificate], which is no error. It
// takes the objective's shape on trust: [Analyze] also tests a user's.
func NewLyapunov(o objective.Objective, d Dynamics) (*Lyapunov, error) {
	return newLyapunov(context.Background(), o, d)
}

var errNoSystem = fault.Input("the Lyapunov function has no system; make it with NewLyapunov")

func newLyapunov(ctx context.Context, o objective.Objective, d Dynamics) (*Lyapunov, error) {
	if err := checkSystem(o, d); err != nil {
		return nil, err
	}
	l := &Lyapunov{objective: o, dynamics: d, phi: comparison.Power(1, 1), Theorem: "Theorem 4.1", Formula: "h"}
	l.volumes = sync.OnceValue(func() *volumeBound { return newVolumeBound(ctx, o, d) })
	shape, gain := o.Shape(), d.noiseGain(o.Dim())
	switch {
	case d.Tuned:
		l.Theorem, l.tuning = "Theorem 4.4", Tuning{shape.Curvature}
	case d.Underdamped():
		l.Theorem = "Theorem 4.3"
	case !d.rate().IsConstant() || !shape.Curvature.IsConstant() || !gain.IsConstant():
		l.Theorem = "Theorem 4.2"
	}
	switch {
	case shape.PL.Class() == comparison.None || shape.Curvature == nil:
		l.Obstacle = "the objective's Shape lacks a PL function or a curvature bound"
	case !d.Underdamped():
		l.overdamped(shape, gain)
	case !gain.IsConstant():
		l.Obstacle = "the noise gain G is unbounded"
	case d.Tuned:
		l.tuned(shape.PL, gain.At(0))
	case !shape.Curvature.IsConstant():
		l.Obstacle = "the gradient is not globally Lipschitz"
	default:
		l.underdamped(shape.PL, shape.Curvature.At(0), gain.At(0))
	}
	return l, nil
}

// underdamped applies Theorem 4.3, with the largest λ₁ that eq. 57 allows.
func (l *Lyapunov) underdamped(mu comparison.Func, lipschitz, gain float64) {
	eta, c := l.dynamics.rate().At(0), l.dynamics.Damping
	l1 := min(1/(2*eta+c), 1/(2*lipschitz), c/(2*(eta*lipschitz+c*c)))
	l2 := (1 - l1*c) / eta
	l3 := max(1+l1*lipschitz, (l1+l2)/2)
	l.Weights, l.cross, l.kinetic, l.Formula = [3]float64{l1, l2, l3}, l1, l2, "h + λ₁·vᵀ∇J + λ₂·|v|²/2"
	// By eq. 63, h or |v|² is at least V/2λ₃. By eq. 59, h is at most 2V.
	alpha := func(v float64) float64 {
		return min(l1*eta*square(mu.Least(v/(2*l3), 2*v)), c/(2*eta)*v/(2*l3))
	}
	l.Alpha = comparison.OfClass(mu.Class(), alpha, l1*eta*square(mu.Sup()))
	l.Gamma = comparison.Power(l2*gain/2, 1)
}

// tuned applies Theorem 4.4.
func (l *Lyapunov) tuned(mu comparison.Func, gain float64) {
	l.phi = comparison.Increasing(l.tuning.Phi, math.Inf(1))
	l.cross, l.kinetic, l.Formula = 1, 2, "φ(h) + vᵀ∇J + |v|²"
	// By eq. 76, φ(h) or |v|² is at least V/3, and φ(h) is at most 2V.
	alpha := func(v float64) float64 {
		return min(square(mu.Least(l.phi.Inverse(v/3), l.phi.Inverse(2*v))), v/3)
	}
	l.Alpha = comparison.OfClass(mu.Class(), alpha, square(mu.Sup()))
	l.Gamma = comparison.Power(gain, 1)
}

// GapAt returns the largest h at which V can have the given level.
func (l *Lyapunov) GapAt(level float64) float64 {
	if l != nil && l.dynamics.Underdamped() {
		return l.phi.Inverse(2 * level)
	}
	return level
}

// Value returns V at the position z and the velocity v, or +Inf outside the
// domain. A nil v is at rest, and overdamped dynamics have no other.
func (l *Lyapunov) Value(z, v []float64) (float64, error) {
	if err := l.checkState(z, v); err != nil {
		return 0, err
	}
	grad := make([]float64, len(z))
	h := l.objective.Gap(z, grad)
	if v == nil || math.IsInf(h, 1) {
		return l.phi.At(h), nil
	}
	return l.phi.At(h) + l.cross*floats.Dot(v, grad) + l.kinetic*floats.Dot(v, v)/2, nil
}

// Generator returns ℒV exactly (eqs. 43, 60 and 77), where noise is the matrix GΣ at that state.
func (l *Lyapunov) Generator(z, v []float64, noise mat.Matrix) (float64, error) {
	if err := l.checkState(z, v); err != nil {
		return 0, err
	}
	n := len(z)
	if err := checkNoise(noise, n); err != nil {
		return 0, err
	}
	grad := make([]float64, n)
	h, hessian := l.objective.Gap(z, grad), l.objective.Hessian(z)
	if hessian == nil {
		return 0, fault.Input("the point %v is outside the objective's domain", z)
	}
	eta, c, slope := l.dynamics.rate().At(h), l.dynamics.Damping, 1.0
	if !l.dynamics.Underdamped() {
		return -eta*floats.Dot(grad, grad) + diffusion(hessian, noise), nil
	}
	if l.dynamics.Tuned && l.Class() != NoCertificate {
		eta, c = l.tuning.At(h, objective.HessianNorm(l.objective, z))
		slope = l.tuning.slope(h)
	}
	velocity := mat.NewVecDense(n, v)
	a, b := l.cross, l.kinetic
	return (slope-a*c-b*eta)*mat.Dot(velocity, mat.NewVecDense(n, grad)) +
		a*mat.Inner(velocity, hessian, velocity) - a*eta*floats.Dot(grad, grad) -
		b*c*mat.Dot(velocity, velocity) + b*square(mat.Norm(noise, 2))/2, nil
}

func (l *Lyapunov) checkState(z, v []float64) error {
	if l == nil || l.objective == nil {
		return errNoSystem
	}
	switch n := l.objective.Dim(); {
	case len(z) != n || v != nil && len(v) != n:
		return fault.Input("the position has %d values and the velocity %d; the objective has %d variables", len(z), len(v), n)
	case floats.HasNaN(z) || floats.HasNaN(v):
		return fault.Input("the position or the velocity holds NaN")
	case v != nil && !l.dynamics.Underdamped():
		return fault.Input("overdamped dynamics have no velocity; pass nil")
	}
	return nil
}

// Generator applies the generator of dχ = drift dt + noise dB to any smooth
// function v at one state (Definition 3.1), by finite differences:
//
//	ℒv = ∇vᵀdrift + tr(noiseᵀ ∇²v noise)/2
func Generator(v func(state []float64) float64, state, drift []float64, noise mat.Matrix) (float64, error) {
	if v == nil || len(state) == 0 || len(drift) != len(state) {
		return 0, fault.Input("the generator needs a function, and a state and a drift of one length; they have %d and %d values", len(state), len(drift))
	}
	if err := checkNoise(noise, len(state)); err != nil {
		return 0, err
	}
	settings := &fd.Settings{Formula: fd.Central}
	var hessian mat.SymDense
	fd.Hessian(&hessian, v, state, &fd.Settings{Formula: fd.Central, Step: 1e-4})
	return floats.Dot(fd.Gradient(nil, v, state, settings), drift) + diffusion(&hessian, noise), nil
}

func checkNoise(noise mat.Matrix, n int) error {
	if !valid.Matrix(noise) {
		return fault.Input("the noise matrix is missing")
	}
	if rows, _ := noise.Dims(); rows != n {
		return fault.Input("the noise matrix has %d rows; it needs %d, one for each variable", rows, n)
	}
	return nil
}

// diffusion returns tr(noiseᵀ hessian noise)/2.
func diffusion(hessian, noise mat.Matrix) float64 {
	var product mat.Dense
	product.Mul(hessian, noise)
	product.MulElem(&product, noise)
	return mat.Sum(&product) / 2
}

func square(x float64) float64 { return x * x }
