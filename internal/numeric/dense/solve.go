package dense

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Solve overwrites b with a⁻¹b by Gaussian elimination with row pivoting, and
// destroys a. It reports whether the result is finite.
func Solve(e *kernel.Engine, a, b blas64.General) bool {
	n := a.Rows
	const panel = 16
	lower := Identity(min(n, panel))
	for first := 0; first < n; first += panel {
		width := min(panel, n-first)
		end := first + width
		if !eliminate(a, b, first, end) {
			return false
		}
		for i := range width {
			copy(Row(lower, i)[:i], Row(a, first+i)[first:])
		}
		update := func(m blas64.General) {
			top := kernel.View(m, first, 0, width, m.Cols)
			e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, kernel.View(lower, 0, 0, width, width), top)
			if end < n {
				e.Gemm(blas.NoTrans, blas.NoTrans, -1, kernel.View(a, end, first, n-end, width), top, 1, kernel.View(m, end, 0, n-end, m.Cols))
			}
		}
		if update(b); end < n {
			update(kernel.View(a, 0, end, n, n-end))
		}
	}
	e.Trsm(blas.Left, blas.Upper, blas.NoTrans, 1, a, b)
	return MaxAbs(b.Data) <= math.MaxFloat64
}

// eliminate factors columns first to end of a in place, and swaps the rows of b along with a's.
func eliminate(a, b blas64.General, first, end int) bool {
	n := a.Rows
	for k := first; k < end; k++ {
		p, largest := k, 0.0
		for i := k; i < n; i++ {
			if size := math.Abs(a.Data[i*n+k]); size > largest {
				p, largest = i, size
			}
		}
		if largest == 0 {
			return false
		}
		if p != k {
			exchange(Row(a, k)[first:], Row(a, p)[first:])
			exchange(Row(b, k), Row(b, p))
		}
		pivot, rest := a.Data[k*n+k], a.Data[k*n+k+1:k*n+end]
		for i := k + 1; i < n; i++ {
			m, row := a.Data[i*n+k]/pivot, a.Data[i*n+k+1:][:len(rest)]
			a.Data[i*n+k] = m
			for j, v := range rest {
				row[j] -= m * v
			}
		}
	}
	return true
}

func exchange(x, y []float64) {
	for j := range x {
		x[j], y[j] = y[j], x[j]
	}
}
