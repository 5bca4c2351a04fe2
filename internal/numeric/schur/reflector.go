package schur

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
)

// lanes is the number of values in a vector register.
const lanes = 4

// reflector is I − uwᵀ on three coordinates. The last lane is zero.
type reflector struct{ u, w [lanes]float64 }

// set makes r map (x, y, z) to (beta, 0, 0). Their squares must not overflow, and
// a vector too short to square is left alone.
func (r *reflector) set(x, y, z float64) (beta float64) {
	tail := y*y + z*z
	square := x*x + tail
	if y == 0 && z == 0 || square < 1e-290 {
		*r = reflector{}
		return x
	}
	// The next reflector waits for this one, so the sign is found beside the root.
	norm, sign := math.Sqrt(square), math.Copysign(1, x)
	head, scale := x+sign*norm, 1/(square+math.Abs(x)*norm)
	r.u[0], r.u[1], r.u[2] = head, y, z
	r.w[0], r.w[1], r.w[2] = head*scale, y*scale, z*scale
	return -sign * norm
}

// workspace holds copies of T and Zt, padded with zeros on the right and below, so
// that a reflector can work on whole vectors and always on three coordinates.
type workspace struct {
	t, zt blas64.General
}

// padded returns a copy of a for a workspace.
func padded(a blas64.General) blas64.General {
	b := newPadded(a.Rows)
	for i := range a.Rows {
		copy(dense.Row(b, i), dense.Row(a, i))
	}
	return b
}

func newPadded(n int) blas64.General {
	if n == 0 {
		return blas64.General{}
	}
	stride := (n+2+lanes-1)&^(lanes-1) | lanes // An odd number of vectors spreads a column over the cache.
	return blas64.General{Rows: n, Cols: n, Stride: stride, Data: make([]float64, (n+1)*stride)}
}

// apply reflects coordinates k to k + 2: the rows of Zt, the rows of T from
// column left to column right, and then the columns of T from row top to row bottom.
// It may touch up to three more columns at either end of those rows of T.
func (w *workspace) apply(r *reflector, k, left, right, top, bottom int) {
	stride := w.t.Stride
	left &^= lanes - 1
	var z []float64
	if w.zt.Rows > 0 {
		z = w.zt.Data[k*stride : (k+3)*stride]
	}
	rows, columns := w.t.Data[k*stride+left:(k+3)*stride], w.t.Data[top*stride+k:bottom*stride+k+3]
	applyPortable(r, stride, rows, (right-left)/lanes+1, z, (w.zt.Cols+lanes-1)/lanes, columns, bottom-top+1)
}

// applyPortable defines applyReflector. The rows have so many vectors each.
func applyPortable(r *reflector, stride int, rows []float64, rowVectors int, z []float64, zVectors int, columns []float64, height int) {
	r.rows(rows, stride, lanes*rowVectors)
	if zVectors > 0 {
		r.rows(z, stride, lanes*zVectors)
	}
	for i := range height {
		p := (*[3]float64)(columns[i*stride:])
		s := r.u[0]*p[0] + r.u[1]*p[1] + r.u[2]*p[2]
		p[0], p[1], p[2] = p[0]-s*r.w[0], p[1]-s*r.w[1], p[2]-s*r.w[2]
	}
}

func (r *reflector) rows(a []float64, stride, n int) {
	x, y, z := a[:n], a[stride:][:n], a[2*stride:][:n]
	u0, u1, u2, w0, w1, w2 := r.u[0], r.u[1], r.u[2], r.w[0], r.w[1], r.w[2]
	for j := range x {
		s := u0*x[j] + u1*y[j] + u2*z[j]
		x[j], y[j], z[j] = x[j]-s*w0, y[j]-s*w1, z[j]-s*w2
	}
}
