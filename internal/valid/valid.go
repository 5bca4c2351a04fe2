// Package valid holds the tests of numbers and matrices that many packages apply.
package valid

import (
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"
)

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Matrix reports whether m has entries. A nil pointer, as a failed call leaves
// one, is not nil as a mat.Matrix, and would panic in Dims.
func Matrix(m mat.Matrix) bool {
	if v := reflect.ValueOf(m); m == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return false
	}
	rows, cols := m.Dims()
	return rows > 0 && cols > 0
}
