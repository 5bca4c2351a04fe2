package smooth

import (
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/poly"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

// Polynomials list their coefficients from the constant up. maxTerms bounds their length.
const maxTerms = control.MaxOptimizerOrder + certificate.MaxHistory + 1

// within reports whether the poles of a characteristic polynomial have a gap above the given one, by Routh's test.
func within(p dd.Vector, gap float64) bool {
	var storage [maxTerms]dd.Float
	q := storage[:len(p)]
	poly.Cayley(q, p, gap)
	_, stable := poly.Routh(q, nil)
	return stable
}

// value is p(x), over xⁿ if x > 1 so that x may be infinite.
func value(p dd.Vector, x float64) (sum dd.Float) {
	if x > 1 {
		x = 1 / x
		for _, c := range p {
			sum = sum.Scale(x).Add(c)
		}
		return sum
	}
	for i := len(p) - 1; i >= 0; i-- {
		sum = sum.Scale(x).Add(p[i])
	}
	return sum
}
