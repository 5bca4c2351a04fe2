package control

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// factored is gain·Π(s − zeros)/Π(s − poles). Complex roots come in exact pairs.
type factored struct {
	zeros, poles []complex128
	gain         float64
}

func (f factored) times(g factored) factored {
	return factored{slices.Concat(f.zeros, g.zeros), slices.Concat(f.poles, g.poles), f.gain * g.gain}
}

// section is the real factor a·x² + b·x + c. It is monic, so a is 1, or else a is 0 and b is 1.
type section struct{ a, b, c float64 }

// sections multiplies roots in pairs, as polynomials in x = s − shift. A real root
// that is left over comes last.
func sections(roots []complex128, shift float64) []section {
	list := make([]section, 0, (len(roots)+1)/2)
	waiting, held := false, 0.0
	for _, r := range roots {
		switch re, im := real(r)-shift, imag(r); {
		case im > 0:
			list = append(list, section{1, -2 * re, re*re + im*im})
		case im < 0:
		case waiting:
			list, waiting = append(list, section{1, -(re + held), re * held}), false
		default:
			waiting, held = true, re
		}
	}
	if waiting {
		list = append(list, section{0, 1, -held})
	}
	return list
}

// expand returns the coefficients of gain·Π(s − roots).
func expand(roots []complex128, gain float64) []float64 {
	p := []float64{gain}
	for _, s := range sections(roots, 0) {
		next := make([]float64, len(p)+2)
		for i, v := range p {
			next[i] += s.a * v
			next[i+1] += s.b * v
			next[i+2] += s.c * v
		}
		p = next[1-int(s.a):]
	}
	return p
}

// readPolynomial returns the roots and the leading coefficient, which is 0 for the zero polynomial.
func readPolynomial(name string, coefficients []float64, discrete bool) (roots []complex128, lead float64, err error) {
	if len(coefficients) == 0 || len(coefficients) > MaxStates+1 {
		return nil, 0, fault.Input("the %s has %d coefficients; it must have 1 to %d", name, len(coefficients), MaxStates+1)
	}
	if size := dense.MaxAbs(coefficients); !valid.Finite(size) {
		return nil, 0, fault.Input("the %s holds %v; every coefficient must be finite", name, size)
	}
	first := slices.IndexFunc(coefficients, func(v float64) bool { return v != 0 })
	if first < 0 {
		return nil, 0, nil
	}
	p := slices.Clone(coefficients[first:])
	for p[len(p)-1] == 0 {
		p, roots = p[:len(p)-1], append(roots, 0)
	}
	if discrete { // Rounded coefficients move a root at ±1 to either side of the circle.
		for _, at := range []float64{1, -1} {
			for q, ok := deflate(p, at); ok; q, ok = deflate(p, at) {
				p, roots = q, append(roots, complex(at, 0))
			}
		}
	}
	if !valid.Finite(dense.MaxAbs(p) / p[0]) {
		return nil, 0, fault.Input("the %s's leading coefficient %v is too small beside the others", name, p[0])
	}
	n := len(p) - 1
	companion := dense.New(n, n)
	for i := range n {
		if companion.Data[i] = -p[i+1] / p[0]; i > 0 {
			companion.Data[i*n+i-1] = 1
		}
	}
	others, err := eigenvalues(companion)
	return append(roots, others...), p[0], err
}

// deflate divides p by z − at, for at = ±1, if the remainder is only rounding.
func deflate(p []float64, at float64) ([]float64, bool) {
	q, value, size := make([]float64, len(p)), 0.0, 0.0
	for i, c := range p {
		value, size = value*at+c, size+math.Abs(c)
		q[i] = value
	}
	return q[:len(p)-1], math.Abs(value) <= 2*schur.Eps*size
}

// realize chains sections of order two, which is far better conditioned than one
// companion matrix. There must be no more zeros than poles.
func (f factored) realize(shift float64) stateSpace {
	bySize := func(roots []complex128) []section {
		roots = slices.Clone(roots)
		slices.SortFunc(roots, func(a, b complex128) int {
			return cmp.Compare(taxicab(a-complex(shift, 0)), taxicab(b-complex(shift, 0)))
		})
		return sections(roots, shift)
	}
	n, tops := len(f.poles), bySize(f.zeros)
	s := stateSpace{dense.New(n, n), dense.New(n, 1), dense.New(1, n), dense.New(1, 1)}
	c, d := s.c.Data, 1.0 // The output of the chain so far.
	for k, den := range bySize(f.poles) {
		i, num := 2*k, section{c: 1}
		if k < len(tops) {
			num = tops[k]
		}
		row := dense.Row(s.a, i)
		copy(row, c[:i])
		s.b.Data[i] = d
		through := num.a
		if den.a == 0 {
			through = num.b
			row[i], c[i] = -den.c, num.c-through*den.c
		} else {
			row[i], row[i+1], s.a.Data[(i+1)*n+i] = -den.b, -den.c, 1
			c[i], c[i+1] = num.b-through*den.b, num.c-through*den.c
		}
		if through == 0 {
			clear(c[:i])
			d = 0
		}
	}
	dense.Shift(s.a, shift)
	kernel.Scale(f.gain, c, c)
	s.d.Data[0] = f.gain * d
	return s
}

// factor finds the poles and, for one input and output, the zeros and the gain.
func (s stateSpace) factor(discrete bool) (f factored, err error) {
	if f.poles, err = modes(s.a, 0, discrete); err != nil || len(s.d.Data) != 1 {
		return f, err
	}
	dynamics, gain, norm := s.zeroDynamics(origin(discrete))
	f.gain = gain
	f.zeros, err = modes(dynamics, norm, discrete)
	if err == nil && !valid.Finite(gain) {
		err = fault.Input("the system's gain overflows; rescale its time or its output")
	}
	return f, err
}
