package kernel

import (
	"syscall"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// fenced returns memory between two pages that fault when touched.
func fenced(t *testing.T) []float64 {
	t.Helper()
	const page, size = 1 << 16, 1 << 18
	raw, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(raw) })
	if err := syscall.Mprotect(raw[page:page+size], syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return unsafe.Slice((*float64)(unsafe.Pointer(&raw[page])), size/8)
}

// A vector load that runs off a matrix changes no result, but can crash.
func TestStaysWithinMatrices(t *testing.T) {
	memory := [3][]float64{fenced(t), fenced(t), fenced(t)}
	eachISA(t, func(r rig) {
		e := r.engines[0]
		for round := range 300 {
			place := func(slot, rows, cols int) blas64.General {
				data := memory[slot][:rows*cols]
				if round%2 == 0 {
					data = memory[slot][len(memory[slot])-rows*cols:]
				}
				a := blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: data}
				each(a, func(i, j int, v *float64) { *v = 1 / float64(1+4*(i-j)*(i-j)) })
				return a
			}
			m, n, k := 1+r.rng.IntN(30), 1+r.rng.IntN(60), 1+r.rng.IntN(60)
			e.Gemm(blas.NoTrans, blas.NoTrans, 1, place(0, m, k), place(1, k, n), 1, place(2, m, n))
			e.Gemm(blas.NoTrans, blas.Trans, 1, place(0, m, k), place(1, n, k), 1, place(2, m, n))
			e.Syrk(blas.Upper, blas.Trans, 1, place(0, k, n), 1, place(2, n, n))
			e.Trsm(blas.Left, blas.Upper, blas.NoTrans, 1, place(0, m, m), place(1, m, n))
			e.Trmm(blas.Right, blas.Lower, blas.Trans, 1, place(0, n, n), place(1, m, n))
			e.Symv(1, place(0, n, n), place(1, 1, n).Data, 1, place(2, 1, n).Data)
			if !e.Cholesky(place(0, n, n)) {
				r.Fatalf("order %d: refused a diagonally dominant matrix", n)
			}
		}
	})
}
