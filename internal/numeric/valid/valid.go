// Package valid holds the tests of numbers and matrices that many packages apply.
package valid

import (
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"
)

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Nil reports whether m is nil or a nil pointer. A failed call leaves the latter,
// which is not nil as a mat.Matrix, and would panic in Dims.
func Nil(m mat.Matrix) bool {
	v := reflect.ValueOf(m)
	return m == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

// Matrix reports whether m has entries.
func Matrix(m mat.Matrix) bool {
	if Nil(m) {
		return false
	}
	rows, cols := m.Dims()
	return rows > 0 && cols > 0
}
