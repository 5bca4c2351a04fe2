//go:build !linux

package nativesdp

// matrixSpace returns n zeros.
func matrixSpace(n int) []float64 { return make([]float64, n) }
