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
	f, err := s.scalarForm()
	if err != nil {
		return nil, err
	}
	p, values := newProduct(f, origin(s.dt > 0)), make([]complex128, len(frequencies))
	for i := range values {
		x := offset(frequencies[i], s.dt)
		if !valid.Finite(taxicab(x)) {
			return nil, fault.Input("a frequency is %v; each must be finite, and so must its product with the sampling time", frequencies[i])
		}
		values[i] = p.at(x)
	}
	return values, nil
}

// offset returns iω, or exp(iω·dt) − 1 without cancellation.
func offset(w, dt float64) complex128 {
	if dt == 0 {
		return complex(0, w)
	}
	sin, cos := math.Sincos(w * dt / 2)
	return complex(-2*sin*sin, 2*sin*cos)
}

// product evaluates a system quickly, at x = s − shift.
type product struct {
	whole       factored
	shift       float64
	top, bottom []section
}

func newProduct(f factored, shift float64) *product {
	return &product{f, shift, sections(f.zeros, shift), sections(f.poles, shift)}
}

func (p *product) at(x complex128) complex128 {
	square := x * x
	multiply := func(list []section) complex128 {
		value := complex(1, 0)
		for _, f := range list {
			value *= complex(f.a*real(square)+f.b*real(x)+f.c, f.a*imag(square)+f.b*imag(x))
		}
		return value
	}
	num, den := multiply(p.top), multiply(p.bottom)
	top, bottom := taxicab(num), real(den)*real(den)+imag(den)*imag(den)
	if !(1e-140 < top && top < 1e140 && 1e-280 < bottom && bottom < 1e280) { // Their ratio could leave the range of float64.
		return p.whole.at(x + complex(p.shift, 0))
	}
	ratio, scale := num*cmplx.Conj(den), 1/bottom
	return complex(real(ratio)*scale*p.whole.gain, imag(ratio)*scale*p.whole.gain)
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
