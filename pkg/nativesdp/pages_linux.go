package nativesdp

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// matrixSpace returns n zeros, in huge pages if they fill one. A pass down the
// columns of a large matrix otherwise meets a new page in every row.
func matrixSpace(n int) []float64 {
	if 8*n < hugePage {
		return make([]float64, n)
	}
	size := (8*n + hugePage - 1) &^ (hugePage - 1)
	space := make([]float64, (size+hugePage)/8)
	space = space[-uintptr(unsafe.Pointer(&space[0]))%hugePage/8:]
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&space[0])), size), unix.MADV_HUGEPAGE) // Only a hint.
	return space[:n:n]
}
