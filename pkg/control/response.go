package control

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// at evaluates f at any point, slowly and without needless overflow.
func (f factored) at(s complex128) complex128 {
	value, order := complex(f.gain, 0), 0 // Zeros at s, less poles there.
	for i := range max(len(f.zeros), len(f.poles)) {
		if i < len(f.zeros) && f.zeros[i] == s {
			order++
		} else if i < len(f.zeros) {
			value *= s - f.zeros[i]
		}
		if i < len(f.poles) && f.poles[i] == s {
			order--
		} else if i < len(f.poles) {
			value /= s - f.poles[i]
		}
	}
	switch {
	case order > 0 || f.gain == 0:
		return 0
	case order < 0:
		return cmplx.Inf()
	}
	return value
}

// At is the transfer function at a point s, or z in discrete time. It is infinite at a pole.
func (s *System) At(point complex128) (complex128, error) {
	f, err := s.scalarForm()
	if err == nil && !valid.Finite(taxicab(point)) {
		err = fault.Input("the point is %v; it must be finite", point)
	}
	if err != nil {
		return 0, err
	}
	return f.at(point), nil
}

// Response is the frequency response of a system with one input and one output:
// G(iω), or G(exp(iω·dt)). Frequencies are in radians per unit of time.
func (s *System) Response(frequencies []float64) ([]complex128, error) {
	if s != nil && s.given != nil {
		return s.respond(*s.given, frequencies)
	}
	f, err := s.scalarForm()
	if err != nil {
		return nil, err
	}
	return s.respond(newProduct(f, origin(s.dt > 0)), frequencies)
}

// respond evaluates p, which is a form of s.
func (s *System) respond(p product, frequencies []float64) ([]complex128, error) {
	values := make([]complex128, len(frequencies))
	for i := range values {
		x := complex(0, frequencies[i])
		if s.dt > 0 { // z − 1, without cancellation.
			sin, cos := math.Sincos(frequencies[i] * s.dt / 2)
			x = complex(-2*sin*sin, 2*sin*cos)
		}
		if !valid.Finite(taxicab(x)) {
			return nil, fault.Input("a frequency is %v; each must be finite, and so must its product with the sampling time", frequencies[i])
		}
		var ok bool
		if values[i], ok = p.at(x); !ok {
			f, err := s.factors()
			if err != nil {
				return nil, err
			}
			values[i] = f.at(x + complex(p.shift, 0))
		}
	}
	return values, nil
}

// product evaluates gain·top/bottom quickly, at x = s − shift.
type product struct {
	gain, shift float64
	top, bottom terms
}

// terms is a polynomial in s times sections in x. Both advance two degrees at a time.
type terms struct {
	// pairs holds an even number of coefficients, from the highest power down.
	pairs    []float64
	sections []section
}

func (p polynomial) terms(shift float64) terms {
	pairs := make([]float64, max(2, len(p.rest)+len(p.rest)%2))
	copy(pairs[len(pairs)-len(p.rest):], p.rest)
	return terms{pairs, sections(p.known, shift)}
}

func newProduct(f factored, shift float64) product {
	one := []float64{0, 1}
	return product{f.gain, shift, terms{one, sections(f.zeros, shift)}, terms{one, sections(f.poles, shift)}}
}

// at reports false if the numerator or the denominator left the safe range.
func (p *product) at(x complex128) (complex128, bool) {
	s := x + complex(p.shift, 0)
	num, den := p.top.at(s, x), p.bottom.at(s, x)
	top, bottom := taxicab(num), real(den)*real(den)+imag(den)*imag(den)
	ratio, scale := num*cmplx.Conj(den), 1/bottom
	return complex(real(ratio)*scale*p.gain, imag(ratio)*scale*p.gain), 1e-140 < top && top < 1e140 && 1e-280 < bottom && bottom < 1e280
}

func (t *terms) at(s, x complex128) complex128 {
	value := complex(t.pairs[0]*real(s)+t.pairs[1], t.pairs[0]*imag(s))
	for i, square := 2, s*s; i < len(t.pairs); i += 2 {
		value = value*square + complex(t.pairs[i]*real(s)+t.pairs[i+1], t.pairs[i]*imag(s))
	}
	square := x * x
	for _, f := range t.sections {
		value *= complex(f.a*real(square)+f.b*real(x)+f.c, f.a*imag(square)+f.b*imag(x))
	}
	return value
}

// Frequencies returns about n frequencies for a plot: evenly spaced in the
// logarithm past every pole, zero and crossover, with more at each resonance.
func (s *System) Frequencies(n int) ([]float64, error) {
	if n < 2 || n > 10_000_000 {
		return nil, fault.Input("%d frequencies were asked for; the number must be from 2 to 10,000,000", n)
	}
	m, err := s.Margins()
	if err != nil {
		return nil, err
	}
	f, _ := s.factors()
	var features, list []float64
	for _, c := range slices.Concat(m.GainCrossovers, m.PhaseCrossovers) {
		features = append(features, c.Frequency)
	}
	for _, r := range slices.Concat(f.zeros, f.poles) {
		if s.dt > 0 {
			r = cmplx.Log(r) / complex(s.dt, 0)
		}
		features = append(features, cmplx.Abs(r))
		if width := max(math.Abs(real(r)), 1e-4*imag(r)); width < imag(r)/10 {
			for i := range 40 { // A resonance traces a circle, which these steps divide evenly.
				list = append(list, imag(r)+width*math.Tan((float64(i)-19.5)*math.Pi/41))
			}
		}
	}
	if features = slices.DeleteFunc(features, func(w float64) bool { return !(w > 0) || math.IsInf(w, 0) }); len(features) == 0 {
		features = []float64{1}
	}
	lo, hi := slices.Min(features)/30, slices.Max(features)*30
	if s.dt > 0 {
		hi = math.Pi / s.dt
		lo = min(lo, hi/100)
	}
	list = slices.DeleteFunc(list, func(w float64) bool { return w <= lo || w >= hi })
	for i := range n - 1 {
		list = append(list, lo*math.Pow(hi/lo, float64(i)/float64(n-1)))
	}
	slices.Sort(list)
	return slices.Compact(append(list, hi)), nil
}
