package stability

import (
	"context"
	"math"
	"math/cmplx"
	"sort"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/pkg/control"
)

// ellipsoids lie inside and around the sets h ≤ x of an LQR cost. There
// h = tr(ΔᵀWΔY), where Y depends on Δ = K − K*. A change of gain that costs x acts
// on Y at most like a change α in the rate of decay, with a disturbance
// (x/α)·FW⁻¹Fᵀ. So for any α > 0, two Lyapunov equations give matrices with
//
//	Y ⪰ Y₋ − x·G₋   wherever h ≤ x
//	Y ⪯ Y₊ + x·G₊   wherever tr(ΔᵀWΔ(Y₊ + x·G₊)) ≤ x.
//
// A loop that is far from normal does not bear a change of α well. There a third
// bound is better: Y ⪰ (1 − κ√x)²·Y* wherever h ≤ x.
//
// "Ellipsoids for a plant" in docs/internals/errata-nss.md has the proofs. A nil value bounds nothing.
type ellipsoids struct {
	ctx            context.Context
	e              *kernel.Engine
	form           schur.Form
	sigma, input   blas64.General // Σ₀ and FW⁻¹Fᵀ, in the basis of the Schur form.
	discrete       bool
	inputs, states float64
	margin         float64 // The α that would stop the optimal loop's decay.
	offset         float64 // The logarithm of the volume for x = 1 and Y = Y*, over the unit ball's.
	kappa          float64
	pencils        map[choice]*pencil
}

// A choice is a side, −1 for the lower bound on Y or +1 for the upper, and a rung
// of the ladder of α.
type choice struct{ side, rung int }

// A pencil holds log det Y±, and the eigenvalues of Y±⁻¹G±.
type pencil struct {
	logDet float64
	values []float64
}

const (
	// Every α gives a bound. The optimum is sharp if the loop is far from normal.
	ladder = 1.08
	// The rungs run from 10⁻⁸ of the margin, to within 0.4% of it on the upper side
	// and to 10¹⁹ times it on the lower.
	lowestRung, topUpperRung, topLowerRung = -240, 72, 570
	// leastPivot, relative to the numbers that it came from, leaves a determinant six digits.
	leastPivot = 1e-10
	// A plant of more states is large. It takes only every few rungs, which costs it
	// a few percent of its tolerance, and does without κ, which was not seen to help one.
	largePlant, largeStride = 24, 5
	// maxSensitive is the most variables for which κ is found, by a solve for each.
	maxSensitive = 400
)

func newEllipsoids(ctx context.Context, cost *control.PolicyCost) *ellipsoids {
	loop := cost.WhiteLoop()
	n, m := loop.F.Dims()
	s := &ellipsoids{
		ctx: ctx, e: kernel.New(1), discrete: loop.Discrete,
		inputs: float64(m), states: float64(n), pencils: map[choice]*pencil{},
		margin: math.Inf(1),
	}
	for _, pole := range loop.Poles {
		if loop.Discrete { // A deadbeat loop would allow any α.
			s.margin = min(s.margin, 1/square(cmplx.Abs(pole))-1, 1e3)
		} else {
			s.margin = min(s.margin, -2*real(pole))
		}
	}
	weight := dense.Clone(loop.W.RawMatrix())
	logWeight, ok := s.factor(weight, 0)
	var err error
	if s.form, err = schur.Decompose(ctx, s.e, loop.A.RawMatrix()); err != nil || !ok {
		return nil
	}
	rotated := func(g blas64.General) blas64.General {
		return dense.Product(s.e, blas.NoTrans, blas.NoTrans, s.form.Zt, g)
	}
	input := rotated(loop.F.RawMatrix())
	s.e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, weight, input)
	s.sigma = rotated(dense.Transposed(s.e, rotated(loop.Sigma0.RawMatrix())))
	s.input = dense.Product(s.e, blas.NoTrans, blas.Trans, input, input)
	s.offset = -s.states / 2 * logWeight
	for i := range n {
		s.offset -= s.inputs * math.Log(loop.Basis.At(i, i))
	}
	s.kappa = s.sensitivity(input)
	return s
}

// sensitivity returns κ, or +Inf. It is the norm of the map from M to the H that
// solves the loop's Lyapunov equation for the symmetric part of fM, or of fMaᵀ if sampled.
func (s *ellipsoids) sensitivity(f blas64.General) float64 {
	a, n, m := s.form.T, f.Rows, f.Cols
	if n > largePlant || n*m > maxSensitive {
		return math.Inf(1)
	}
	if !s.discrete {
		a = dense.Identity(n)
	}
	responses := dense.New(n*m, n*n)
	for k := range responses.Rows {
		h := dense.Of(n, n, dense.Row(responses, k))
		s.e.Gemm(blas.NoTrans, blas.Trans, 1, kernel.View(f, 0, k/n, n, 1), kernel.View(a, 0, k%n, n, 1), 0, h)
		dense.Symmetrize(h)
		if s.form.Substitute(h, s.discrete); s.ctx.Err() != nil {
			return math.Inf(1)
		}
	}
	values := make([]float64, n*m)
	if !s.e.SymEigen(dense.Product(s.e, blas.NoTrans, blas.Trans, responses, responses), values, false) {
		return math.Inf(1)
	}
	return math.Sqrt(values[n*m-1])
}

// factor overwrites a by its Cholesky factor, and returns log det a if a is
// clearly positive definite, both beside its diagonal and beside the given size.
func (s *ellipsoids) factor(a blas64.General, size float64) (logDet float64, ok bool) {
	given := dense.Clone(a)
	ok = s.e.Cholesky(a)
	for i := 0; ok && i < a.Rows; i++ {
		pivot := square(dense.Row(a, i)[i])
		logDet, ok = logDet+math.Log(pivot), pivot > leastPivot*max(size, dense.Row(given, i)[i])
	}
	return logDet, ok
}

// solve returns nil if the choice gives no bound.
func (s *ellipsoids) solve(c choice) *pencil {
	alpha := s.margin * math.Pow(ladder, float64(c.rung))
	if c.side > 0 {
		alpha = s.margin / (1 + s.margin/alpha)
	}
	form, share := schur.Form{T: dense.Clone(s.form.T)}, 1/alpha
	if s.discrete {
		kernel.Scale(math.Pow(1+alpha, float64(c.side)/2), form.T.Data, form.T.Data)
		share += float64(max(c.side, 0))
	} else {
		for i := range form.T.Rows {
			dense.Row(form.T, i)[i] += float64(c.side) * alpha / 2
		}
	}
	y, g := dense.Clone(s.sigma), dense.Clone(s.input)
	form.Substitute(y, s.discrete)
	form.Substitute(g, s.discrete)
	logDet, definite := s.factor(y, dense.MaxAbs(y.Data)) // Rotations have spread its rounding over all entries.
	if !definite {
		return nil
	}
	s.e.Trsm(blas.Left, blas.Lower, blas.NoTrans, share, y, g)
	s.e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, y, g)
	p := &pencil{logDet, make([]float64, g.Rows)}
	if !s.e.SymEigen(g, p.values, false) {
		return nil
	}
	return p
}

// logDet returns log det(Y± ± x·G±), or NaN if that matrix bounds nothing.
func (s *ellipsoids) logDet(c choice, x float64) float64 {
	p, known := s.pencils[c]
	if !known && s.ctx.Err() == nil {
		p = s.solve(c)
		s.pencils[c] = p
	}
	if p == nil {
		return math.NaN()
	}
	sum := p.logDet
	for _, value := range p.values {
		sum += math.Log1p(float64(c.side) * x * max(value, 0))
	}
	return sum
}

// volume returns the logarithm of the best ellipsoid's volume on one side, over
// that of the unit ball. The determinant has one optimum along the ladder.
func (s *ellipsoids) volume(side, topRung int, x float64) float64 {
	const flat = 1e-10 // Far up the ladder, rounding is all that changes.
	stride := 1
	if s.states > largePlant {
		stride = largeStride
	}
	badness := func(i int) float64 { return float64(side) * s.logDet(choice{side, lowestRung + stride*i}, x) }
	best := sort.Search((topRung-lowestRung)/stride, func(i int) bool {
		here := badness(i)
		return here < math.Inf(1) && !(badness(i+1) < here-flat)
	})
	if math.IsNaN(badness(best)) {
		return math.Inf(-side)
	}
	return s.offset + s.inputs/2*(s.states*math.Log(x)-float64(side)*badness(best))
}

func (s *ellipsoids) inner(x float64) float64 {
	if s == nil {
		return math.Inf(-1)
	}
	return s.volume(1, topUpperRung, x)
}

func (s *ellipsoids) outer(x float64) float64 {
	if s == nil {
		return math.Inf(1)
	}
	shrunk := max(1-s.kappa*math.Sqrt(x), 0)
	return min(s.volume(-1, topLowerRung, x), s.offset+s.inputs*s.states*math.Log(math.Sqrt(x)/shrunk))
}
