package control

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// crossingNoise is the size below which the sign of |L| − 1, or of L's sine, means nothing.
const crossingNoise = 1e-13

func (m *Margins) findCrossovers(f factored, dt float64) {
	p := newProduct(f, 0)
	at := func(w float64) complex128 { return p.at(complex(0, w)) }
	frequency := func(w float64) float64 {
		if dt > 0 {
			return 2 * math.Atan(w) / dt
		}
		return w
	}
	end := func(w, value float64) {
		if value < 0 && valid.Finite(1/value) && valid.Finite(value) {
			m.PhaseCrossovers = append(m.PhaseCrossovers, Crossover{frequency(w), -1 / value})
		}
		if math.Abs(value+1) <= crossingNoise {
			m.GainCrossovers = append(m.GainCrossovers, Crossover{frequency(w), 0})
		}
	}
	grid := f.brackets()
	values := make([]complex128, len(grid))
	for i, w := range grid {
		values[i] = at(w)
	}
	end(0, real(f.at(0)))
	for _, w := range crossings(grid, values, at, gainError) {
		margin := cmplx.Phase(-at(w)) * 180 / math.Pi
		if margin == -180 {
			margin = 180
		}
		m.GainCrossovers = append(m.GainCrossovers, Crossover{frequency(w), margin})
	}
	for _, w := range crossings(grid, values, at, phaseError) {
		// At an undamped root the phase jumps, and L passes through 0 or infinity.
		undamped := func(r complex128) bool { return taxicab(r-complex(0, w)) <= 1e-7*w && math.Abs(real(r)) <= 1e-7*w }
		if v := at(w); real(v) < 0 && !slices.ContainsFunc(f.poles, undamped) && !slices.ContainsFunc(f.zeros, undamped) {
			m.PhaseCrossovers = append(m.PhaseCrossovers, Crossover{frequency(w), 1 / cmplx.Abs(v)})
		}
	}
	end(math.Inf(1), f.atInfinity())
}

// gainError has the sign of |v| − 1, and is bounded.
func gainError(v complex128) float64 { return 1 - 2/(1+real(v)*real(v)+imag(v)*imag(v)) }

// phaseError has the sign of v's imaginary part, and is bounded.
func phaseError(v complex128) float64 { return imag(v) / taxicab(v) }

// crossings returns a root of measure(at(w)) for each change of sign along the grid,
// and two for each dip that turns out to reach across 0.
func crossings(grid []float64, values []complex128, at func(float64) complex128, measure func(complex128) float64) (roots []float64) {
	f := func(w float64) float64 { return measure(at(w)) }
	var before, last sample
	for i, w := range grid {
		next := sample{w, measure(values[i])}
		if !(math.Abs(next.y) > crossingNoise) {
			continue
		}
		if next.y*last.y < 0 {
			roots = append(roots, refineRoot(f, last.w, next.w, last.y, next.y))
		} else if before.y/last.y > 1 && next.y/last.y >= 1 {
			if deep, ok := descend(f, before, last, next); ok {
				roots = append(roots, refineRoot(f, before.w, deep.w, before.y, deep.y), refineRoot(f, deep.w, next.w, deep.y, next.y))
				last = sample{}
			}
		}
		before, last = last, next
	}
	return roots
}

type sample struct{ w, y float64 }

// descend searches a dip of |f| by golden sections for a point of the other sign.
// It gives up once the dip is shallow beside its distance from 0.
func descend(f func(float64) float64, left, low, right sample) (sample, bool) {
	for step := 0; step < 60 && (step < 4 || max(left.y/low.y, right.y/low.y) > 1.1); step++ {
		near, far := &left, &right
		if low.w/left.w > right.w/low.w {
			near, far = far, near
		}
		w := low.w * math.Pow(far.w/low.w, 0.382)
		switch probe := (sample{w, f(w)}); {
		case probe.y*low.y < 0:
			return probe, math.Abs(probe.y) > crossingNoise
		case probe.y/low.y < 1:
			*near, low = low, probe
		default:
			*far = probe
		}
	}
	return low, false
}

// refineRoot narrows the bracket 0 < a < b, by geometric bisection while it is wide.
func refineRoot(f func(float64) float64, a, b, fa, fb float64) float64 {
	sign := math.Copysign(1, fa)
	for bracket := search.NewBracket(a, b, sign*fa, sign*fb); ; {
		x := bracket.Next()
		if bracket.Hi > 4*bracket.Lo {
			x = math.Sqrt(bracket.Lo) * math.Sqrt(bracket.Hi)
		}
		fx := f(x)
		if !(math.Abs(fx) > schur.Eps && bracket.Hi-bracket.Lo > 4*schur.Eps*x) {
			return x
		}
		bracket.Narrow(x, sign*fx)
	}
}

// brackets returns ascending frequencies that separate the crossovers of a continuous loop.
//
// Both kinds are roots in x = ω². |L|² is Π(x + zeros²)/Π(x + poles²) times gain², and
// Im L(iω) = −ω·C(xI + A²)⁻¹B. Squaring blurs roots far below the largest, so
// the loop's own corners and asymptotes are added.
func (f factored) brackets() []float64 {
	marks := make([]float64, 0, 6*(len(f.zeros)+len(f.poles))+8)
	hint := func(a blas64.General) {
		roots, _ := eigenvalues(a) // Without them, the corners still serve.
		for _, x := range roots {
			if real(x) > 0 && imag(x) >= 0 {
				marks = append(marks, math.Sqrt(real(x)))
			}
		}
	}
	squared, low, slope := factored{gain: f.gain * f.gain}, math.Log(math.Abs(f.gain)), 0.0
	for side, roots := range [][]complex128{f.zeros, f.poles} {
		squares, sign := make([]complex128, len(roots)), float64(1-2*side)
		for i, r := range roots {
			squares[i] = -r * r
			if r == 0 {
				slope += sign
				continue
			}
			size := cmplx.Abs(r)
			if low += sign * math.Log(size); imag(r) >= 0 {
				marks = append(marks, size)
			}
			if width := max(math.Abs(real(r)), 1e-10*size); width < imag(r)/10 {
				marks = append(marks, imag(r)-width, imag(r)+width)
			}
		}
		squared.zeros, squared.poles = squared.poles, squares
	}
	a, _ := newLocus(squared, false).matrix(-1)
	hint(a)
	if s := newLocus(f, false).states; s.a.Rows > 1 {
		e := engineFor(s.a.Rows)
		defer e.Close()
		s.a, s.d = plusProduct(e, dense.New(s.a.Rows, s.a.Rows), -1, s.a, s.a), dense.New(1, 1)
		a, _, _ = s.zeroDynamics(0)
		hint(a)
	}
	marks = append(marks, 1, math.Exp(-low/slope), math.Pow(math.Abs(f.gain), 1/float64(len(f.poles)-len(f.zeros))))
	marks = slices.DeleteFunc(marks, func(w float64) bool { return !(1e-290 < w && w < 1e290) })
	slices.Sort(marks)
	marks = slices.Compact(marks)
	grid := append(make([]float64, 0, 2*len(marks)+3), marks[0]/1e6, marks[0]/3)
	for i, w := range marks {
		next := 9 * w
		if i+1 < len(marks) {
			next = marks[i+1]
		}
		grid = append(grid, w, math.Sqrt(w)*math.Sqrt(next))
	}
	return append(grid, 1e6*marks[len(marks)-1])
}
