package objective

import (
	"context"
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/control"
)

// policyShape takes the paper's constants where its lemmas apply, and this
// project's elsewhere.
func policyShape(ctx context.Context, cost *control.PolicyCost) (Shape, error) {
	b, err := cost.Bounds(ctx)
	if errors.Is(err, fault.ErrInput) {
		return anyPolicyShape(ctx, cost)
	}
	return Shape{
		PL: comparison.Saturating(b.B1, b.B2), Proved: true,
		Radius:    sum(0, []float64{1, 0.5}, b.A1, b.Reach),
		Curvature: sum(b.Minimum, []float64{1, 2.5, 3}, b.Curvature[:]...),
	}, err
}

// sum returns Σ coefficient·(shift + h)^power, without the terms that are zero.
func sum(shift float64, powers []float64, coefficients ...float64) (p comparison.Powers) {
	for i, c := range coefficients {
		if c > 0 {
			p = append(p, comparison.Term{Coefficient: c, Shift: shift, Power: powers[i]})
		}
	}
	return p
}

// anyPolicyShape serves a sampled plant, any Σ₀ and a singular Q. The letters and
// the proofs are those of "Any plant" in docs/internals/errata-nss.md.
func anyPolicyShape(ctx context.Context, cost *control.PolicyCost) (Shape, error) {
	loop := cost.Loop()
	_, wMax := eigenRange(loop.W)
	_, yMax := eigenRange(loop.Y)
	sigma, w, yMin := leastEigenvalue(loop.Sigma0), leastEigenvalue(loop.W), leastEigenvalue(loop.Y)
	if !(sigma > 0 && w > 0 && yMin > 0) {
		return Shape{}, fault.Input("Sigma0 or R is singular to within rounding; rescale the states and the inputs")
	}
	y0, y1, err := covarianceGrowth(ctx, loop)
	if err != nil {
		return Shape{}, err
	}
	a, f := spectralNorm(loop.A), spectralNorm(loop.F)

	shape := Shape{Proved: true}
	var r1, r2, fold float64 // |Δ| ≤ r₁h + r₂√h, and ‖FᵀDF‖ ≤ fold·h where that term exists.
	if loop.Discrete {
		r2, fold = 1/math.Sqrt(w*sigma), f*f/sigma
		shape.PL = comparison.Power(2*sigma*math.Sqrt(w/yMax), 0.5)
	} else {
		r1, r2 = 2*f/(w*sigma), math.Sqrt(2*a/(w*sigma))
		near, far := a*math.Sqrt(yMax/w)/sigma, r1*math.Sqrt(yMax/yMin)
		shape.PL = comparison.Power(1/near, 0.5)
		if far > 0 {
			shape.PL = comparison.Increasing(func(h float64) float64 { return 1 / (far + near/math.Sqrt(h)) }, 1/far)
		}
	}
	shape.Radius = sum(0, []float64{1, 0.5}, r1, r2)
	if shape.Curvature = comparison.Constant(2 * wMax * y0); y1 > 0 {
		// ‖Y‖ ≤ y₁·(y₀/y₁ + h), and h is below that bracket.
		cross := 8 * f * y1 * y1 / sigma
		shape.Curvature = sum(y0/y1, []float64{1, 2, 2.5, 3}, 2*wMax*y1, 2*fold*y1, cross*wMax*r2, cross*(wMax*r1+f/sigma))
	}
	return shape, nil
}

// covarianceGrowth returns y₀ and y₁ with ‖Y‖ ≤ y₀ + y₁h at every stabilizing
// gain. It gives up half of the optimal loop's rate of decay to the change of gain.
func covarianceGrowth(ctx context.Context, loop control.OptimalLoop) (y0, y1 float64, err error) {
	var slower, input mat.Dense
	input.Product(loop.F, inverse(loop.W), loop.F.T())
	dense.Symmetrize(input.RawMatrix())
	var share float64
	poles := loop.Poles
	solve, measures := control.Lyapunov, make([]float64, len(poles))
	if loop.Discrete {
		for i, p := range poles {
			measures[i] = cmplx.Abs(p)
		}
		alpha := min(1/slices.Max(measures)-1, 1)
		solve, share = control.DiscreteLyapunov, 1+1/alpha
		slower.Scale(math.Sqrt(1+alpha), loop.A)
	} else {
		for i, p := range poles {
			measures[i] = -real(p)
		}
		alpha := slices.Min(measures)
		share = 1 / alpha
		slower.Add(loop.A, mat.NewDiagDense(len(poles), slices.Repeat([]float64{alpha / 2}, len(poles))))
	}
	free, err := solve(ctx, &slower, loop.Sigma0)
	if err != nil {
		return 0, 0, err
	}
	driven, err := solve(ctx, &slower, &input)
	if err != nil {
		return 0, 0, err
	}
	_, y0 = eigenRange(free)
	_, y1 = eigenRange(driven)
	return y0, share * y1, nil
}

// inverse returns that of a positive definite matrix, or else NaNs. The units of its rows cost no accuracy.
func inverse(s *mat.Dense) *mat.Dense {
	e, result := kernel.New(1), mat.DenseCopyOf(s)
	if !e.Cholesky(result.RawMatrix()) {
		result.Scale(math.NaN(), result)
	}
	e.CholeskyInverse(result.RawMatrix())
	return result
}

// leastEigenvalue is 0 unless s is positive definite. Found directly, it could be
// all rounding from the greatest, and so make a bound false.
func leastEigenvalue(s *mat.Dense) float64 {
	_, greatest := eigenRange(inverse(s))
	return 1 / greatest
}

func spectralNorm(a *mat.Dense) float64 { return math.Sqrt(squaredNorm(kernel.New(1), a)) }
