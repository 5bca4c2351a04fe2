//go:build !amd64 || purego

package control

// These leave all the values to the portable code.

func (*product) fill([]complex128, []float64, float64) (first, done int) { return 0, 0 }

func (*phaser) fill(_, _, _ []float64, _ float64) (first, done int) { return 0, 0 }
