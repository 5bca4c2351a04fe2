//go:build !purego

package schur

import "github.com/optcert/optcert/internal/numeric/dense"

// smallOrder is the largest order at which matrix products cost more in calls than they save.
const smallOrder = 64

// reduceSmall does the work of [reduce] and reports true, if the order is small.
func (w *workspace) reduceSmall(basis bool) bool {
	n := w.t.Rows
	if n > smallOrder || !vectorized() {
		return false
	}
	if basis {
		w.zt = newPadded(n)
		for i := range n {
			dense.Row(w.zt, i)[i] = 1
		}
	}
	var v [smallOrder + lanes]float64
	t, stride, width := w.t.Data, w.t.Stride, (n+lanes-1)/lanes
	for k := 1; k < n-1; k++ {
		beta, tau := takeColumn(w.t, k, v[:n])
		if left := k &^ (lanes - 1); tau != 0 {
			reflectRight(t[left:], stride, n, width-left/lanes, v[left:], tau)
			reflectLeft(t[k*stride+left:], stride, n-k, width-left/lanes, v[k:], tau)
			if basis {
				reflectLeft(w.zt.Data[k*stride:], stride, n-k, width, v[k:], tau)
			}
		}
		t[k*stride+k-1] = beta
	}
	return true
}

// reflectLeft multiplies a, of so many rows and vectors, by I − tau·vvᵀ from the left.
//
//go:noescape
func reflectLeft(a []float64, stride, rows, vectors int, v []float64, tau float64)

// reflectRight multiplies from the right. It rounds the rows up to an even number.
//
//go:noescape
func reflectRight(a []float64, stride, rows, vectors int, v []float64, tau float64)
