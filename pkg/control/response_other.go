//go:build !amd64 || purego

package control

// fill leaves all the values to the portable code.
func (product) fill([]complex128, []float64, float64) (first, done int) { return 0, 0 }
