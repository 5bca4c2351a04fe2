//go:build !purego

package kernel

import "gonum.org/v1/gonum/blas/blas64"

// Loads limit these kernels, so AVX-512 uses the AVX2 code. Both check the
// indices that they follow, and report false on one that is out of range.

func sparseRows(s isa, a *Sparse, b *blas64.General, add bool, c []float64, at, step int) bool {
	if s == portable {
		return sparseRowsGo(a, b, add, c, at, step)
	}
	return sparseRows64AVX2(a.First, a.Index, a.Value, b.Data, b.Rows, b.Cols, b.Stride, &c[at], step, add)
}

func sampleOuter(s isa, places []Place, vectors *blas64.General, table []float64) bool {
	if s == portable || len(places) == 0 {
		return sampleOuterGo(places, vectors, table)
	}
	return sampleOuter64AVX2(&places[0].Row, vectors.Data, vectors.Rows, vectors.Cols, vectors.Stride, table)
}
