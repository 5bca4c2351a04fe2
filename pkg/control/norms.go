package control

import (
	"cmp"
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// boundedForm returns the matrices of a system whose gain is finite at every
// frequency: one that is stable and has no more zeros than poles.
func (s *System) boundedForm() (m stateSpace, ok bool, err error) {
	if ok, err = s.Stable(); !ok {
		return m, false, err
	}
	if f, _ := s.factors(); len(f.zeros) > len(f.poles) {
		return m, false, nil
	}
	m, err = s.states()
	return m, err == nil, err
}

// H2Norm is the root of the impulse response's energy: the output's root mean
// square under unit white noise. It is +Inf for a system that is not stable, or
// is continuous with D ≠ 0.
func (s *System) H2Norm(ctx context.Context) (float64, error) {
	m, ok, err := s.boundedForm()
	if !ok || s.dt == 0 && dense.MaxAbs(m.d.Data) != 0 {
		return math.Inf(1), err
	}
	energy := kernel.Dot(m.d.Data, m.d.Data)
	if m.a.Rows == 0 {
		return math.Sqrt(energy), nil
	}
	e := engineFor(m.a.Rows)
	defer e.Close()
	op, err := newLyapunovOperator(ctx, e, dense.Clone(m.a), s.dt > 0)
	if err != nil {
		return 0, err
	}
	covariance, err := op.solve(e, dense.Product(e, plain, transposed, m.b, m.b))
	if err != nil {
		return 0, err
	}
	return math.Sqrt(energy + max(0, kernel.Dot(dense.Product(e, plain, plain, m.c, covariance).Data, m.c.Data))), nil
}

// HInfNorm returns the largest gain over all frequencies and input directions, to
// about nine digits, and a frequency that attains it. The norm of a system that is
// not stable is +Inf, at the frequency NaN.
//
// It is the method of Bruinsma and Steinbuch: a Hamiltonian's imaginary eigenvalues
// are where the gain crosses a level, and the gain between them is the next level.
func (s *System) HInfNorm(ctx context.Context) (norm, frequency float64, err error) {
	m, ok, err := s.boundedForm()
	if !ok {
		return math.Inf(1), math.NaN(), err
	}
	if m.a.Rows == 0 {
		return largestSingularValue(m.d), 0, nil
	}
	e := engineFor(m.a.Rows)
	defer e.Close()
	var search peakSearch
	if f, err := s.scalarForm(); err == nil {
		search = f.onAxis(s.dt > 0).peakSearch()
	} else if s.dt == 0 {
		search = m.peakSearch(ctx, e)
	} else if m, ok = m.onAxis(e); ok {
		search = m.peakSearch(ctx, e)
	} else {
		return math.Inf(1), math.NaN(), nil
	}
	norm, frequency, err = search.run(ctx)
	if s.dt > 0 {
		frequency = 2 * math.Atan(frequency) / s.dt
	}
	return norm, frequency, err
}

// onAxis substitutes z = (1 + s)/(1 − s). With W = (A + I)⁻¹, that gives (W(A − I), WB, 2CW, D − CWB).
func (s stateSpace) onAxis(e *kernel.Engine) (stateSpace, bool) {
	n := s.a.Rows
	sum, difference, w := dense.Clone(s.a), dense.Clone(s.a), dense.Identity(n)
	dense.Shift(sum, 1)
	dense.Shift(difference, -1)
	if !dense.Solve(e, sum, w) {
		return s, false
	}
	b := dense.Product(e, plain, plain, w, s.b)
	return stateSpace{dense.Product(e, plain, plain, w, difference), b, scaledCopy(2, dense.Product(e, plain, plain, s.c, w)), plusProduct(e, s.d, -1, s.c, b)}, true
}

// hessenbergForm is the same system with a balanced, upper Hessenberg A.
func (s stateSpace) hessenbergForm(e *kernel.Engine) stateSpace {
	a, b, c := dense.Clone(s.a), dense.Clone(s.b), dense.Clone(s.c)
	scale := schur.Balance(a)
	rescale(b, reciprocals(scale), nil)
	rescale(c, nil, scale)
	basis := schur.Hessenberg(e, a, true)
	return stateSpace{a, dense.Product(e, plain, plain, basis, b), dense.Product(e, plain, transposed, c, basis), s.d}
}

// peakSearch finds the peak gain of a continuous system.
type peakSearch struct {
	gain       func(w float64) float64
	atInfinity float64
	// probes returns a frequency in each stretch where the gain is above level.
	probes func(level float64) ([]float64, error)
}

func (f factored) peakSearch() peakSearch {
	return peakSearch{
		gain:       func(w float64) float64 { return cmplx.Abs(f.at(complex(0, w))) },
		atInfinity: math.Abs(f.atInfinity()),
		probes: func(level float64) ([]float64, error) {
			return factored{f.zeros, f.poles, f.gain / cmp.Or(level, 1)}.brackets(), nil
		},
	}
}

func (s stateSpace) peakSearch(ctx context.Context, e *kernel.Engine) peakSearch {
	s = s.hessenbergForm(e)
	return peakSearch{gain: s.gainAt, atInfinity: largestSingularValue(s.d), probes: func(level float64) (probes []float64, err error) {
		if level == 0 {
			poles, err := schur.Eigenvalues(ctx, e, dense.Clone(s.a))
			for i, p := range poles {
				probes = append(probes, cmplx.Abs(p)*(1+1e-3*float64(i%2))) // Not all of these can be zeros.
			}
			return probes, err
		}
		// Every eigenvalue serves, so no tolerance has to say which are imaginary.
		roots, err := schur.Eigenvalues(ctx, e, s.levelSet(e, level))
		for _, r := range roots {
			if imag(r) > 0 {
				probes = append(probes, imag(r))
			}
		}
		slices.Sort(probes)
		for i := 1; i < len(probes); i++ {
			probes[i-1] = math.Sqrt(probes[i-1] * probes[i])
		}
		return probes, err
	}}
}

func (p peakSearch) run(ctx context.Context) (norm, frequency float64, err error) {
	const tolerance = 1e-9
	norm, frequency = p.atInfinity, math.Inf(1)
	try := func(w float64) bool {
		if gain := p.gain(w); gain > norm*(1+4*schur.Eps) {
			norm, frequency = gain, w
			return true
		}
		return false
	}
	try(0)
	for level := 0.0; ; level = norm * (1 + tolerance) {
		probes, err := p.probes(level)
		for _, w := range probes {
			if ctx.Err() == nil {
				try(w)
			}
		}
		// Climbing the peak saves rounds, and the digits that the eigenvalues lose.
		for step := 0.25; step > 1e-12 && frequency > 0 && valid.Finite(frequency) && ctx.Err() == nil; {
			if !try(frequency*(1+step)) && !try(frequency/(1+step)) {
				step /= 2
			}
		}
		if err = cmp.Or(err, ctx.Err()); err != nil || !(norm > level) || math.IsInf(norm, 0) {
			return norm, frequency, err
		}
	}
}

// levelSet is the Hamiltonian whose eigenvalue iω means that level is a singular value at ω.
// It is the state matrix of G(−s)ᵀG(s)/level² in unit positive feedback.
func (s stateSpace) levelSet(e *kernel.Engine, level float64) blas64.General {
	g := stateSpace{s.a, s.b, scaledCopy(1/level, s.c), scaledCopy(1/level, s.d)}
	flip := func(sign float64, m blas64.General) blas64.General { return scaledCopy(sign, dense.Transposed(e, m)) }
	closed, _ := g.closedBy(stateSpace{flip(-1, g.a), flip(1, g.c), flip(1, g.b), flip(-1, g.d)}) // level exceeds ‖D‖.
	return closed.a
}

// gainAt is the largest singular value of C(iωI − A)⁻¹B + D, for a Hessenberg A.
func (s stateSpace) gainAt(w float64) float64 {
	n, outputs, inputs := s.a.Rows, s.d.Rows, s.d.Cols
	rows, store := make([][]complex128, n), make([]complex128, n*(n+inputs)) // [iωI − A, B]
	for i := range rows {
		rows[i] = store[i*(n+inputs):][:n+inputs]
		for j := max(0, i-1); j < n; j++ {
			rows[i][j] = complex(-s.a.Data[i*n+j], 0)
		}
		rows[i][i] += complex(0, w)
		for j, b := range dense.Row(s.b, i) {
			rows[i][n+j] = complex(b, 0)
		}
		if k := i - 1; k >= 0 {
			if taxicab(rows[i][k]) > taxicab(rows[k][k]) {
				rows[i], rows[k] = rows[k], rows[i]
			}
			cmplxs.AddScaled(rows[i][i:], -rows[i][k]/rows[k][k], rows[k][i:])
		}
	}
	re, im := dense.Clone(s.d), dense.New(outputs, inputs)
	for j := range inputs {
		for i := n - 1; i >= 0; i-- {
			x := rows[i][n+j] / rows[i][i]
			for k := range i {
				rows[k][n+j] -= rows[k][i] * x
			}
			for o := range outputs {
				re.Data[o*inputs+j] += s.c.Data[o*n+i] * real(x)
				im.Data[o*inputs+j] += s.c.Data[o*n+i] * imag(x)
			}
		}
	}
	if min(outputs, inputs) == 1 {
		return math.Hypot(mat.Norm(asDense(re), 2), mat.Norm(asDense(im), 2))
	}
	return largestSingularValue(blocks(re, scaledCopy(-1, im), im, re))
}

func largestSingularValue(g blas64.General) float64 {
	var svd mat.SVD
	if !valid.Finite(dense.MaxAbs(g.Data)) || !svd.Factorize(asDense(g), mat.SVDNone) {
		return math.NaN()
	}
	return svd.Values(nil)[0]
}
