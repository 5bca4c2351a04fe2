package stability

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/objective"
)

// Steps describes the noisy iteration with a finite step dt, which is the
// Euler–Maruyama scheme of the dynamics. If overdamped, that is
//
//	z⁺ = z − dt·η∇J + √(s·dt)·ξ,   ξ standard normal.
//
// All of it comes from the quadratic model at the optimum. The zero value means
// that there is no such model.
type Steps struct {
	// Max is the step from which the optimum repels the iteration, however small
	// the noise is. Noise throws paths out below it.
	Max float64
	// Safe is a step that keeps the long-run mean of h within the target at
	// the verdict's covariance, or 0 if none does or G is not I. It is at most Max/4,
	// because noise takes paths to where the curvature is several times greater.
	Safe float64
	// Mean is that mean at Settings.Step, and +Inf from Max on. It is 0 if no step
	// was given or G is not I.
	Mean float64
}

// quadraticModel is the dynamics linearised at the optimum.
type quadraticModel struct {
	n           float64
	eta, c      float64 // c is 1 if overdamped.
	underdamped bool
	isotropic   bool
	stiffness   []float64 // η times the Hessian's eigenvalues, or nil if they are not known.
}

func newQuadraticModel(o objective.Objective, d Dynamics) quadraticModel {
	q := quadraticModel{n: float64(o.Dim()), eta: d.rate().At(0), c: d.friction(), underdamped: d.Underdamped(), isotropic: d.NoiseGain == nil}
	values, norm := optimalCurvatures(o), math.Inf(1)
	if values != nil {
		norm = slices.Max(values)
	}
	if curvature := o.Shape().Curvature; d.Tuned && curvature == nil {
		q.eta = 0
	} else if d.Tuned { // The bound stands in for a Hessian that is not known.
		q.eta, q.c = Tuning{curvature}.At(0, min(norm, curvature.At(0)))
	}
	if q.eta > 0 && norm > 0 && !math.IsInf(norm, 1) {
		for _, value := range values {
			q.stiffness = append(q.stiffness, q.eta*max(value, 0))
		}
	}
	return q
}

// optimalCurvatures returns the Hessian's eigenvalues at the optimum, or nil.
func optimalCurvatures(o objective.Objective) (values []float64) {
	lqr, ok := o.(*objective.LQR)
	if !ok {
		optimum, _ := o.Optimum()
		if hessian := o.Hessian(optimum); hessian != nil {
			return eigenvalues(hessian)
		}
		return nil
	}
	// A plant's is 2·W ⊗ Y, which may be too large to form.
	loop := lqr.Cost().Loop()
	spreads := eigenvalues(loop.Y)
	for _, w := range eigenvalues(loop.W) {
		for _, y := range spreads {
			values = append(values, 2*w*y)
		}
	}
	return values
}

// eigenvalues returns nil unless the symmetric matrix is finite.
func eigenvalues(symmetric mat.Matrix) []float64 {
	a := mat.DenseCopyOf(symmetric).RawMatrix()
	if values := make([]float64, a.Rows); kernel.New(1).SymEigen(a, values, false) {
		return values
	}
	return nil
}

// covariance solves target = ns/4ηc.
func (q quadraticModel) covariance(target float64) float64 {
	if !q.isotropic {
		return 0
	}
	return 4 * q.eta * q.c * target / q.n
}

// inflation returns the factor by which the step multiplies the stationary
// variance of a mode of stiffness k, or +Inf if the mode grows.
func (q quadraticModel) inflation(k, dt float64) float64 {
	above, below := 2.0, 2-k*dt
	if q.underdamped {
		// The mode is a second-order autoregression. Its roots reach the unit circle
		// as a pair where k·dt = c, or at −1.
		above = 2 * (2 - q.c*dt + k*dt*dt)
		below = max(1-k*dt/q.c, 0) * (4 - 2*q.c*dt + k*dt*dt)
	}
	if !(below > 0) {
		return math.Inf(1)
	}
	return above / below
}

// maxStep returns the least step at which some mode stops decaying.
func (q quadraticModel) maxStep() float64 {
	limit := math.Inf(1)
	for _, k := range q.stiffness {
		switch discriminant := q.c*q.c - 4*k; {
		case !q.underdamped:
			limit = min(limit, 2/k)
		case discriminant < 0:
			limit = min(limit, q.c/k)
		default:
			limit = min(limit, 4/(q.c+math.Sqrt(discriminant)))
		}
	}
	return limit
}

// mean returns the long-run mean of h under a step below the largest.
func (q quadraticModel) mean(s, dt float64) float64 {
	sum := 0.0
	for _, k := range q.stiffness {
		sum += q.inflation(k, dt)
	}
	return sum * s / (4 * q.eta * q.c)
}

func (q quadraticModel) steps(s Settings) (steps Steps) {
	if q.stiffness == nil {
		return steps
	}
	if steps.Max = q.maxStep(); !q.isotropic {
		return steps
	}
	steps.Safe, _ = search.BoundaryIn(0, steps.Max/4, func(dt float64) bool { return q.mean(s.Covariance, dt) > s.Target })
	if s.Step >= steps.Max {
		steps.Mean = math.Inf(1)
	} else if s.Step > 0 {
		steps.Mean = q.mean(s.Covariance, s.Step)
	}
	return steps
}
