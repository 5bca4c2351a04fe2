package comparison

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/search"
)

// Class is a class of comparison functions. Each lies inside the one before.
type Class int

// The classes.
const (
	None      Class = iota // No function is known.
	PD                     // Zero at 0 and positive elsewhere.
	K                      // Also continuous and strictly increasing.
	KInfinity              // Also unbounded.
)

// String returns the name of the class.
func (c Class) String() string {
	switch c {
	case PD:
		return "PD"
	case K:
		return "K"
	case KInfinity:
		return "K-infinity"
	}
	return "none"
}

// MarshalText writes the name of the class.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Func is a comparison function on [0, ∞). The zero value has class [None] and
// is 0 everywhere.
type Func struct {
	class   Class
	at      func(float64) float64
	inverse func(float64) float64 // Nil without a closed form.
	// f(r) is at least about coefficient·r^power for large r. For class K the
	// power is 0 and the coefficient is the supremum.
	coefficient, power float64
}

// Power returns c·r^p, of class K∞. The classical Polyak-Łojasiewicz condition
// has p = 1/2. The class is [None] unless c and p are positive and finite.
func Power(c, p float64) Func {
	if !positive(c) || !positive(p) {
		return Func{}
	}
	return Func{
		class: KInfinity, coefficient: c, power: p,
		at:      func(r float64) float64 { return c * math.Pow(r, p) },
		inverse: func(y float64) float64 { return math.Pow(y/c, 1/p) },
	}
}

// Saturating returns r/(a·r + b), of class K with supremum 1/a. The class is
// [None] unless a and b are positive and finite.
func Saturating(a, b float64) Func {
	if !positive(a) || !positive(b) {
		return Func{}
	}
	return Increasing(func(r float64) float64 { return 1 / (a + b/r) }, 1/a).
		WithInverse(func(y float64) float64 { return b * y / (1 - a*y) })
}

// Increasing declares f to be of class K with the given supremum, or of class
// K∞ if that is +Inf. The declaration is not checked.
func Increasing(f func(float64) float64, sup float64) Func {
	switch {
	case f == nil || !(sup > 0):
		return Func{}
	case math.IsInf(sup, 1):
		return Func{class: KInfinity, at: f, coefficient: sup}
	}
	return Func{class: K, at: f, coefficient: sup}
}

// PositiveDefinite declares f to be continuous, zero at 0 and positive
// elsewhere. The declaration is not checked.
func PositiveDefinite(f func(float64) float64) Func {
	if f == nil {
		return Func{}
	}
	return Func{class: PD, at: f}
}

// OfClass declares f to be of the given class. The supremum counts only for class K.
func OfClass(class Class, f func(float64) float64, sup float64) Func {
	switch class {
	case PD:
		return PositiveDefinite(f)
	case K:
		return Increasing(f, sup)
	case KInfinity:
		return Increasing(f, math.Inf(1))
	}
	return Func{}
}

// WithInverse returns f with a closed form for its inverse on (0, f.Sup()).
func (f Func) WithInverse(inverse func(float64) float64) Func {
	f.inverse = inverse
	return f
}

// Class returns the narrowest class that f is known to have.
func (f Func) Class() Class { return f.class }

// At returns f(r), and 0 for r ≤ 0.
func (f Func) At(r float64) float64 {
	switch {
	case f.class == None || r <= 0:
		return 0
	case math.IsInf(r, 1):
		return f.Sup()
	}
	return f.at(r)
}

// Sup returns the limit at infinity: the supremum for the classes K and K∞, and
// 0 for the others, which promise nothing there.
func (f Func) Sup() float64 {
	if f.class == KInfinity {
		return math.Inf(1)
	}
	return f.coefficient
}

// Least returns the minimum of f over [lo, hi], for 0 < lo ≤ hi. It is exact for
// the classes K and K∞. For PD it is the least of 513 samples, so an estimate.
func (f Func) Least(lo, hi float64) float64 {
	const pieces = 512
	least := f.At(lo)
	for i := 1; f.class == PD && lo > 0 && i <= pieces; i++ {
		least = min(least, f.At(lo*math.Pow(hi/lo, float64(i)/pieces)))
	}
	return least
}

// Growth returns the coefficient and power for which f(r)/r^power tends to the
// coefficient. For a K∞ function of unknown growth they are +Inf and 0.
func (f Func) Growth() (coefficient, power float64) { return f.coefficient, f.power }

// Inverse returns the least r with f(r) ≥ y: 0 for y ≤ 0, and +Inf if y is not
// below [Func.Sup].
func (f Func) Inverse(y float64) float64 {
	switch {
	case y <= 0:
		return 0
	case !(y < f.Sup()):
		return math.Inf(1)
	case f.inverse != nil:
		return f.inverse(y)
	}
	_, r := search.Boundary(0, func(r float64) bool { return !(f.at(r) < y) })
	return r
}

func positive(x float64) bool { return x > 0 && !math.IsInf(x, 1) }
