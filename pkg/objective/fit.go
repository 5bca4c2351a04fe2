package objective

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// The reasons why a logistic loss has no single minimiser.
var (
	ErrRankDeficient = errors.New("the features are rank-deficient")
	ErrSeparable     = errors.New("the classes are separable")
)

const (
	epsilon = 0x1p-52
	// negligible is the relative size below which a singular value or a margin
	// counts as zero. It is above the rounding of a derived column.
	negligible     = 1e-12
	maxNewtonSteps = 300
)

// newton minimises a logistic loss, and so decides whether it has a minimiser.
//
// At any point let H be the Hessian, ν = √(gᵀH⁻¹g) and ρ = max √(zᵢᵀH⁻¹zᵢ).
// Along a ray of unit H-norm the slope starts at −ν or more, and gains at least
// 1/ρ. So ρν < 1 proves that the loss is coercive, and separable data never
// gives it. There the iterate or the step becomes a separating direction.
//
// Every step is taken in a basis that makes H the identity, so that columns in
// very different units, offsets and outliers cost no accuracy.
type newton struct {
	engine   *kernel.Engine
	z        *mat.Dense // Row i is (2yᵢ − 1)xᵢ.
	basis    *mat.Dense // Upper triangular W with WᵀHW = I.
	u        *mat.Dense // zW.
	weighted *mat.Dense // Scratch of the size of z.
	// For each sample: zᵢᵀθ, and the first two derivatives of its share of the loss.
	margin, wrong, curvature []float64
}

// fit sets the optimum and the PL constants.
func (l *Logistic) fit(ctx context.Context, engine *kernel.Engine) error {
	samples, n := l.x.Dims()
	if samples < n {
		return fault.Input("%w: %d samples cannot determine %d coefficients; use fewer features or more samples", ErrRankDeficient, samples, n)
	}
	s := newton{
		engine: engine, z: mat.NewDense(samples, n, nil), basis: mat.NewDense(n, n, nil),
		u: mat.NewDense(samples, n, nil), weighted: mat.NewDense(samples, n, nil),
		margin: make([]float64, samples), wrong: make([]float64, samples), curvature: make([]float64, samples),
	}
	for i, y := range l.y {
		kernel.Scale(2*y-1, l.x.RawRowView(i), s.z.RawRowView(i))
	}
	theta := make([]float64, n)
	s.evaluate(theta)
	if err := s.checkRank(); err != nil {
		return err
	}
	step, along := make([]float64, n), make([]float64, samples)
	previous := math.Inf(1)
	for range maxNewtonSteps {
		if err := ctx.Err(); err != nil {
			return err
		}
		engine.Gemv(blas.Trans, 1, s.u.RawMatrix(), s.wrong, 0, step)
		rho, nu, rounding := s.reach(), floats.Norm(step, 2), s.gradientError()
		if miss := rho * (nu + rounding); miss < 0.5 && (nu <= rounding/16 || nu > previous/2 && rho*nu < 1e-3) {
			// The Hessian at the true optimum is at least 1 − miss times this one.
			l.optimum, l.rho, l.lambda = theta, rho/math.Sqrt(1-miss), (1-miss)/squaredNorm(engine, s.basis)
			return nil
		}
		if rho*rounding >= 0.5 {
			break
		}
		previous = nu
		engine.Gemv(blas.NoTrans, 1, s.u.RawMatrix(), step, 0, along)
		if err := separation(along); err != nil {
			return err
		}
		length := 1.0
		if rho*nu > 0.5 {
			length = s.lineSearch(along, nu*nu)
		}
		engine.Gemv(blas.NoTrans, length, s.basis.RawMatrix(), step, 1, theta)
		s.evaluate(theta)
		if err := separation(s.margin); err != nil {
			return err
		}
		if !s.whiten() {
			break
		}
	}
	return fault.Input("%w to within rounding: %s", ErrSeparable, separableAdvice)
}

const separableAdvice = "the loss keeps falling as the coefficients grow, so it has no minimiser; use fewer features or more samples"

// separation returns an error if the margins along some direction have one sign.
func separation(margins []float64) error {
	top := floats.Max(margins)
	if !(top > 0) || floats.Min(margins) < -negligible*top {
		return nil
	}
	ties := floats.Count(func(m float64) bool { return m <= negligible*top }, margins)
	if ties == 0 {
		return fault.Input("%w: a plane divides them completely; %s", ErrSeparable, separableAdvice)
	}
	return fault.Input("%w: %d of the %d samples lie on a plane that divides all the others (quasi-complete separation); %s",
		ErrSeparable, ties, len(margins), separableAdvice)
}

func (s *newton) evaluate(theta []float64) {
	s.engine.Gemv(blas.NoTrans, 1, s.z.RawMatrix(), theta, 0, s.margin)
	share := 1 / float64(len(s.margin))
	for i, m := range s.margin {
		_, wrong, curvature := sampleLoss(m)
		s.wrong[i], s.curvature[i] = share*wrong, share*curvature
	}
}

// lineSearch halves a step until the loss falls by a share of its slope.
func (s *newton) lineSearch(along []float64, slope float64) float64 {
	loss := func(t float64) float64 {
		sum := 0.0
		for i, m := range s.margin {
			value, _, _ := sampleLoss(m + t*along[i])
			sum += value
		}
		return sum / float64(len(along))
	}
	t, start := 1.0, loss(0)
	for t > epsilon && loss(t) > start*(1+negligible)-t*slope/4 {
		t /= 2
	}
	return t
}

// whiten updates the basis by repeated, shifted Cholesky factorisations, which
// reach condition numbers that one would square. It reports whether H became I.
func (s *newton) whiten() bool {
	samples, n := s.z.Dims()
	gram, u := mat.NewDense(n, n, nil), s.u.RawMatrix()
	for range 5 {
		s.u.Copy(s.z)
		s.engine.Trmm(blas.Right, blas.Upper, blas.NoTrans, 1, s.basis.RawMatrix(), u)
		for i := range samples {
			kernel.Scale(math.Sqrt(s.curvature[i]), s.u.RawRowView(i), s.weighted.RawRowView(i))
		}
		s.engine.Syrk(blas.Lower, blas.Trans, 1, s.weighted.RawMatrix(), 0, gram.RawMatrix())
		factor := mat.DenseCopyOf(gram)
		settled := s.engine.Cholesky(factor.RawMatrix())
		for j := range n {
			settled = settled && factor.At(j, j) > 1e-2*math.Sqrt(gram.At(j, j))
		}
		if !settled {
			factor.Copy(gram)
			for j := range n {
				factor.Set(j, j, gram.At(j, j)*(1+1e-10))
			}
			if !s.engine.Cholesky(factor.RawMatrix()) {
				return false
			}
		}
		s.engine.Trsm(blas.Right, blas.Lower, blas.Trans, 1, factor.RawMatrix(), s.basis.RawMatrix())
		if settled {
			s.engine.Trsm(blas.Right, blas.Lower, blas.Trans, 1, factor.RawMatrix(), u)
			return true
		}
	}
	return false
}

// checkRank finds the first basis. Columns are judged at unit length, so their
// units do not matter.
func (s *newton) checkRank() error {
	_, n := s.z.Dims()
	lengths := make([]float64, n)
	for j := range n {
		lengths[j] = mat.Norm(s.z.ColView(j), 2) * math.Sqrt(s.curvature[0])
		if math.IsInf(1/lengths[j], 0) {
			return fault.Input("%w: column %d is all zeros; leave it out", ErrRankDeficient, j+1)
		}
		s.basis.Set(j, j, 1/lengths[j])
	}
	whitened := s.whiten()
	// Column j of the basis weights the columns up to j so that they nearly
	// cancel. The first one with huge weights is a dependence.
	var worst []float64
	for j := range n {
		weights := mat.Col(nil, j, s.basis)[:j+1]
		for k := range weights {
			weights[k] = math.Abs(weights[k]) * lengths[k]
		}
		if worst == nil || floats.Max(weights) > floats.Max(worst) {
			worst = weights
		}
		if floats.Max(worst) > 1/negligible {
			return dependence(worst)
		}
	}
	if !whitened {
		return dependence(worst)
	}
	return nil
}

func dependence(weights []float64) error {
	var others []string
	for k, w := range weights[:len(weights)-1] {
		if w > 1e-4*slices.Max(weights) {
			others = append(others, fmt.Sprint(k+1))
		}
	}
	what := "a multiple of column"
	if len(others) > 1 {
		what = "a combination of columns"
	}
	if len(others) > 12 {
		others = append(others[:12], "…")
	}
	return fault.Input("%w: column %d is %s %s, so the minimiser is not unique; leave one of them out",
		ErrRankDeficient, len(weights), what, strings.Join(others, ", "))
}

// reach returns ρ.
func (s *newton) reach() float64 {
	top := 0.0
	for i := range s.margin {
		row := s.u.RawRowView(i)
		top = max(top, kernel.Dot(row, row))
	}
	return math.Sqrt(top)
}

// gradientError estimates how far rounding moves ν.
func (s *newton) gradientError() float64 {
	_, n := s.z.Dims()
	size, spread := make([]float64, n), make([]float64, n)
	for i, w := range s.wrong {
		for j, z := range s.z.RawRowView(i) {
			size[j] += w * math.Abs(z)
		}
	}
	for k, sk := range size {
		for j, w := range s.basis.RawRowView(k) {
			spread[j] += sk * math.Abs(w)
		}
	}
	return 4 * epsilon * floats.Norm(spread, 2)
}
