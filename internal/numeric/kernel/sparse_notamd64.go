//go:build !amd64 || purego

package kernel

import "gonum.org/v1/gonum/blas/blas64"

func sparseRows(_ isa, a *Sparse, b *blas64.General, add bool, c []float64, at, step int) bool {
	return sparseRowsGo(a, b, add, c, at, step)
}

func sampleOuter(_ isa, places []Place, vectors *blas64.General, table []float64) bool {
	return sampleOuterGo(places, vectors, table)
}
