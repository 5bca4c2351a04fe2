//go:build !purego

package schur

import "golang.org/x/sys/cpu"

func vectorized() bool { return cpu.X86.HasAVX2 && cpu.X86.HasFMA }

func applyReflector(r *reflector, stride int, rows []float64, rowVectors int, z []float64, zVectors int, columns []float64, height int) {
	if vectorized() {
		applyAVX2(r, stride, rows, rowVectors, z, zVectors, columns, height)
	} else {
		applyPortable(r, stride, rows, rowVectors, z, zVectors, columns, height)
	}
}

//go:noescape
func applyAVX2(r *reflector, stride int, rows []float64, rowVectors int, z []float64, zVectors int, columns []float64, height int)
