package objective

import (
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/columns"
	"github.com/optcert/optcert/pkg/result"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/comparison"
)

// maxFeatures is the most columns that [NewLogistic] takes.
const maxFeatures = 10000

// Logistic is the mean cross-entropy of logistic regression.
type Logistic struct {
	x         *mat.Dense
	y         []float64
	optimum   []float64
	minimum   float64
	lipschitz float64
	// The least eigenvalue of the Hessian H at the optimum, and max √(xᵢᵀH⁻¹xᵢ).
	lambda, rho float64
	source      result.Source
}

// NewLogistic fits the samples in the rows of x to the labels y, each 0 or 1.
// It adds no intercept: see [WithIntercept]. If x is what dataset.ReadLabelled
// returned, answers about the loss name its columns and its label.
//
// The loss must have one minimiser. The error matches [ErrRankDeficient] if
// columns depend on each other, and [ErrSeparable] if a plane through the
// origin has no sample on its wrong side.
func NewLogistic(ctx context.Context, x mat.Matrix, y []float64) (*Logistic, error) {
	if !valid.Matrix(x) {
		return nil, fault.Input("the feature matrix is missing or empty")
	}
	samples, features := x.Dims()
	if len(y) != samples {
		return nil, fault.Input("there are %d labels for %d samples; give one label for each row", len(y), samples)
	}
	if features > maxFeatures {
		return nil, fault.Input("the data has %d features; the limit is %d", features, maxFeatures)
	}
	if i := slices.IndexFunc(y, func(v float64) bool { return v != 0 && v != 1 }); i >= 0 {
		return nil, fault.Input("sample %d has the label %v; labels must be the two classes 0 and 1", i+1, y[i])
	}
	if slices.Min(y) == slices.Max(y) {
		return nil, fault.Input("every label is %v; labels must be two classes", y[0])
	}
	// A copy of the data and three more for Newton's method, its square matrices, and
	// six numbers for each sample.
	if err := memory.Budget(0).Afford(4*float64(features)*float64(samples+features)+6*float64(samples), "the logistic fit"); err != nil {
		return nil, err
	}
	l := &Logistic{x: mat.DenseCopyOf(x), y: slices.Clone(y), source: result.SourceOf(x)}
	if err := checkFinite("the feature matrix", l.x); err != nil {
		return nil, err
	}
	engine := kernel.New(0)
	defer engine.Close()
	if err := l.fit(ctx, engine); err != nil {
		return nil, err
	}
	l.minimum = l.loss(l.optimum, nil)
	l.lipschitz = squaredNorm(engine, l.x) / float64(4*samples)
	if !(l.lambda > 0) || math.IsInf(l.lipschitz, 0) {
		return nil, fault.Input("the features are too large or too small to square in float64; rescale them")
	}
	return l, nil
}

// WithIntercept returns a copy of x with a last column of ones. A missing x
// gives an empty matrix, which [NewLogistic] refuses.
func WithIntercept(x mat.Matrix) *mat.Dense {
	if !valid.Matrix(x) {
		return &mat.Dense{}
	}
	rows, _ := x.Dims()
	var out mat.Dense
	out.Augment(x, mat.NewVecDense(rows, slices.Repeat([]float64{1}, rows)))
	return &out
}

// Standardize returns a copy of x whose columns have mean 0 and variance 1, as
// populations. Constant columns are kept as they are. A missing x gives an empty matrix.
func Standardize(x mat.Matrix) *mat.Dense {
	if !valid.Matrix(x) {
		return &mat.Dense{}
	}
	out := mat.DenseCopyOf(x)
	columns.Standardize(out.RawMatrix().Data, out.RawMatrix().Cols)
	return out
}

// Data returns the features, one sample a row, and the labels. They are shared,
// and must not be changed.
func (l *Logistic) Data() (x *mat.Dense, y []float64) { return orZero(l).x, orZero(l).y }

// Origin returns the source of the data, for [result.SourceOf].
func (l *Logistic) Origin() result.Source { return orZero(l).source }

// Dim implements [Objective].
func (l *Logistic) Dim() int { return len(orZero(l).optimum) }

// Optimum implements [Objective].
func (l *Logistic) Optimum() (z []float64, value float64) {
	return slices.Clone(orZero(l).optimum), orZero(l).minimum
}

// Gap implements [Objective].
func (l *Logistic) Gap(z, grad []float64) float64 {
	if !fits(l.Dim(), z, grad) {
		return math.NaN()
	}
	return max(l.loss(z, grad)-l.minimum, 0)
}

func (l *Logistic) loss(z, grad []float64) float64 {
	clear(grad)
	sum, share := 0.0, 1/float64(len(l.y))
	for i, y := range l.y {
		row, sign := l.x.RawRowView(i), 2*y-1
		loss, wrong, _ := sampleLoss(sign * kernel.Dot(row, z))
		sum += loss
		if grad != nil {
			kernel.Axpy(-sign*wrong*share, row, grad)
		}
	}
	return sum * share
}

// sampleLoss returns log(1 + exp(−margin)), minus its derivative (the
// probability of the wrong class) and its second derivative, without overflow.
func sampleLoss(margin float64) (loss, wrong, curvature float64) {
	e := math.Exp(-math.Abs(margin))
	p := 1 / (1 + e)
	if margin < 0 {
		return math.Log1p(e) - margin, p, e * p * p
	}
	return math.Log1p(e), e * p, e * p * p
}

// Hessian implements [Objective].
func (l *Logistic) Hessian(z []float64) *mat.SymDense {
	if !fits(l.Dim(), z, nil) {
		return nil
	}
	samples, n := l.x.Dims()
	const chunk = 512 // Samples that are weighted at once, so that no copy of the data is made.
	e, weighted, out := kernel.New(1), dense.New(min(chunk, samples), n), dense.New(n, n)
	for first := 0; first < samples; first += chunk {
		weighted.Rows = min(chunk, samples-first)
		for i := range weighted.Rows {
			row := l.x.RawRowView(first + i)
			_, _, curvature := sampleLoss(kernel.Dot(row, z))
			kernel.Scale(math.Sqrt(curvature), row, dense.Row(weighted, i))
		}
		e.Syrk(blas.Upper, blas.Trans, 1/float64(samples), weighted, 1, out)
	}
	return mat.NewSymDense(n, out.Data)
}

// Lipschitz returns ‖XᵀX‖/4N, a Lipschitz constant of the gradient (Lemma 5.5).
func (l *Logistic) Lipschitz() float64 { return orZero(l).lipschitz }

// PLConstants returns the constants of [Logistic.Shape]: the least eigenvalue λ
// of the Hessian H at the optimum, and ρ = max √(xᵢᵀH⁻¹xᵢ). Both allow for the
// error of the computed optimum.
func (l *Logistic) PLConstants() (lambda, rho float64) { return orZero(l).lambda, orZero(l).rho }

// Shape implements [Objective]. Its μ is a proved lower bound of the paper's μ₆:
//
//	μ(h) = 2√λ / (ρ + √(ρ² + 2/h))
func (l *Logistic) Shape() Shape {
	if l.Dim() == 0 {
		return Shape{}
	}
	root, rho := math.Sqrt(l.lambda), l.rho
	mu := comparison.Increasing(func(h float64) float64 { return 2 * root / (rho + math.Sqrt(rho*rho+2/h)) }, root/rho).
		WithInverse(func(m float64) float64 { return m * m / (2 * root * max(root-rho*m, 0)) })
	radius := comparison.Powers{{Coefficient: rho / root, Power: 1}, {Coefficient: math.Sqrt2 / root, Power: 0.5}}
	return Shape{PL: mu, Curvature: comparison.Constant(l.lipschitz), Radius: radius, Convex: true, Proved: true}
}

// squaredNorm returns the largest eigenvalue of aᵀa, or +Inf on overflow.
func squaredNorm(engine *kernel.Engine, a *mat.Dense) float64 {
	_, n := a.Dims()
	gram, values := mat.NewDense(n, n, nil).RawMatrix(), make([]float64, n)
	engine.Syrk(blas.Lower, blas.Trans, 1, a.RawMatrix(), 0, gram)
	if !engine.SymEigen(gram, values, false) {
		return math.Inf(1)
	}
	return values[n-1]
}
