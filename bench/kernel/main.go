// Command kernel times one dense kernel, and prints the seconds that its
// quickest run took. openblas/peer.c does the same work with OpenBLAS.
//
// Usage: kernel OPERATION M N K THREADS
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

func random[T kernel.Float](n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rand.Float64() - 0.5)
	}
	return x
}

// shape returns the rows and columns of the A whose op(A) has the given ones.
func shape(t blas.Transpose, rows, cols int) (int, int) {
	if t == blas.Trans {
		return cols, rows
	}
	return rows, cols
}

func double(rows, cols int) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: random[float64](rows * cols)}
}

func single(rows, cols int) blas32.General {
	return blas32.General{Rows: rows, Cols: cols, Stride: cols, Data: random[float32](rows * cols)}
}

// product returns the operation named like dgemm-NT.
func product(e *kernel.Engine, name string, m, n, k int) func() {
	tA, tB := blas.Transpose(name[6]), blas.Transpose(name[7])
	if name[0] == 's' {
		a, b, c := single(shape(tA, m, k)), single(shape(tB, k, n)), single(m, n)
		return func() { e.Gemm32(tA, tB, 1, a, b, 1, c) }
	}
	a, b, c := double(shape(tA, m, k)), double(shape(tB, k, n)), double(m, n)
	return func() { e.Gemm(tA, tB, 1, a, b, 1, c) }
}

// square returns an operation of order n. One that works in place starts by
// restoring its input.
func square(e *kernel.Engine, name string, n int) func() {
	a, c, x, y := double(n, n), double(n, n), random[float64](n), random[float64](n)
	for i := range n {
		a.Data[i*n+i] += float64(n)
	}
	inPlace := func(f func()) func() {
		return func() {
			copy(c.Data, a.Data)
			f()
		}
	}
	return map[string]func(){
		"syrk":         func() { e.Syrk(blas.Lower, blas.NoTrans, 1, a, 0, c) },
		"gemv":         func() { e.Gemv(blas.NoTrans, 1, a, x, 0, y) },
		"symv":         func() { e.Symv(1, a, x, 0, y) },
		"trsm":         inPlace(func() { e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, a, c) }),
		"trmm":         inPlace(func() { e.Trmm(blas.Right, blas.Lower, blas.NoTrans, 1, a, c) }),
		"cholesky":     inPlace(func() { e.Cholesky(c) }),
		"inverse":      inPlace(func() { e.CholeskyInverse(c) }),
		"eigenvalues":  inPlace(func() { e.SymEigen(c, y, false) }),
		"eigenvectors": inPlace(func() { e.SymEigen(c, y, true) }),
	}[name]
}

// quickest returns the least time of f over batches of at least 20 microseconds.
func quickest(f func()) float64 {
	best, calls := 1e9, 1
	for start, runs := time.Now(), 0; runs < 3 || time.Since(start) < 80*time.Millisecond; runs++ {
		before := time.Now()
		for range calls {
			f()
		}
		seconds := time.Since(before).Seconds()
		best = min(best, seconds/float64(calls))
		if seconds < 20e-6 {
			calls *= 2
		}
	}
	return best
}

func main() {
	var name string
	var m, n, k, threads int
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &name, &m, &n, &k, &threads); err != nil {
		log.Fatal("usage: kernel OPERATION M N K THREADS")
	}
	e := kernel.New(threads)
	var f func()
	if strings.Index(name, "gemm-") == 1 && len(name) == 8 {
		f = product(e, name, m, n, k)
	} else if f = square(e, name, n); f == nil {
		log.Fatalf("unknown operation %q", name)
	}
	fmt.Println(quickest(f))
}
