// Package rounded is the checker's arithmetic for matrices too large for fractions:
// float64, with a bound on every rounding error.
//
// The bounds are those of Higham, Accuracy and Stability of Numerical Algorithms,
// sections 3.1, 3.5 and 10.1. They hold for any order of summation, with or without
// fused multiply-adds. An overflow gives ±Inf or NaN, which no test here accepts.
package rounded

import (
	"math"
	"math/big"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"
)

// Gamma bounds the relative error of n roundings in a row. It is twice the usual
// n·2⁻⁵³, which leaves room for the rounding of the bounds themselves.
func Gamma(n int) float64 { return float64(n+2) * 0x1p-52 }

// Tiny is added to bounds to cover underflow, which loses at most 2⁻¹⁰⁷⁵ in one
// operation. Its square is still a normal number.
const Tiny = 0x1p-500

// A Number is the computed value of a formula, with the value that the formula has
// when every term is made positive. The two give a bound on the error.
type Number struct {
	Value float64
	size  float64
	// depth is the most roundings that any one term has been through.
	depth int
}

// Of is exactly x.
func Of(x float64) Number { return Number{Value: x, size: math.Abs(x)} }

// OfRat is x, rounded once.
func OfRat(x *big.Rat) Number {
	v, _ := x.Float64()
	return Number{v, max(math.Abs(v), Tiny), 1}
}

// Add is x + y.
func (x Number) Add(y Number) Number {
	return Number{x.Value + y.Value, x.size + y.size, max(x.depth, y.depth) + 1}
}

// Sub is x − y.
func (x Number) Sub(y Number) Number {
	return Number{x.Value - y.Value, x.size + y.size, max(x.depth, y.depth) + 1}
}

// Mul is xy.
func (x Number) Mul(y Number) Number {
	size := x.size * y.size
	if size < Tiny { // Then an underflow is small beside the size.
		size = Tiny
	}
	return Number{x.Value * y.Value, size, x.depth + y.depth + 1}
}

// Error bounds the distance from Value to the formula's exact value.
func (x Number) Error() float64 { return Gamma(x.depth) * x.size }

// Dot is Σ xᵢyᵢ.
func Dot(x, y []Number) (sum Number) {
	for i, v := range x {
		sum = sum.Add(v.Mul(y[i]))
	}
	return sum
}

// Symmetric is a symmetric matrix, known to within an error in each entry.
type Symmetric struct {
	order int
	// cells holds the values on and above the diagonal and their errors below it, by
	// rows. diagonal holds the errors of the diagonal.
	cells, diagonal []float64
}

// NewSymmetric returns a zero matrix.
func NewSymmetric(order int) Symmetric {
	return Symmetric{order, make([]float64, order*order), make([]float64, order)}
}

// Set sets the entries (i, j) and (j, i).
func (s Symmetric) Set(i, j int, x Number) {
	i, j = min(i, j), max(i, j)
	if s.cells[i*s.order+j] = x.Value; i == j {
		s.diagonal[i] = x.Error()
	} else {
		s.cells[j*s.order+i] = x.Error()
	}
}

// Definite reports that every matrix within the errors is positive definite. False
// may also mean that rounding hides the answer. It destroys s.
//
// Powers of two scale the diagonal to about 1. The errors then move no eigenvalue by
// more than their largest row sum. A Cholesky factorization that runs to its end is
// exact for a matrix within Gamma(order)·trace of the one given. So it is given the
// values less both amounts on the diagonal.
func (s Symmetric) Definite() bool {
	n := s.order
	scales, rowSums := make([]float64, n), make([]float64, n)
	for i := range n {
		if !(s.cells[i*n+i] > Tiny) {
			return false
		}
		_, exponent := math.Frexp(s.cells[i*n+i])
		scales[i] = math.Ldexp(1, -exponent/2)
	}
	trace := 0.0
	for i := range n {
		rowSums[i] += s.diagonal[i] * (scales[i] * scales[i])
		s.cells[i*n+i] *= scales[i] * scales[i]
		trace += s.cells[i*n+i]
		for j := i + 1; j < n; j++ {
			err := s.cells[j*n+i] * (scales[i] * scales[j])
			rowSums[i], rowSums[j] = rowSums[i]+err, rowSums[j]+err
			s.cells[i*n+j] *= scales[i] * scales[j]
		}
	}
	for i, sum := range rowSums {
		s.cells[i*n+i] -= sum + Gamma(n+2)*trace
	}
	if !(gonum.Implementation{}).Dpotrf(blas.Upper, n, s.cells, n) {
		return false
	}
	for i := range n { // Any ±Inf or NaN reaches the diagonal.
		if pivot := s.cells[i*n+i]; !(pivot > 0 && pivot <= math.MaxFloat64) {
			return false
		}
	}
	return true
}
