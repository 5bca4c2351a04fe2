package schur

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// reflector is I − uwᵀ on three coordinates, or on two if the last entries are zero.
type reflector struct{ u, w [3]float64 }

// newReflector maps (x, y, z) to (beta, 0, 0). Their squares must not overflow, and
// a vector too short to square is left alone.
func newReflector(x, y, z float64) (r reflector, beta float64) {
	square := x*x + (y*y + z*z)
	if y == 0 && z == 0 || square < 1e-290 {
		return r, x
	}
	norm, sign := math.Sqrt(square), math.Copysign(1, x)
	head, scale := x+sign*norm, 1/(square+math.Abs(x)*norm)
	return reflector{[3]float64{head, y, z}, [3]float64{head * scale, y * scale, z * scale}}, -sign * norm
}

// rows multiplies three rows by r. Of two rows the last serves twice, as y and as z.
func (r *reflector) rows(x, y, z, work []float64) {
	y, z = y[:len(x)], z[:len(x)]
	u0, u1, u2, w0, w1, w2 := r.u[0], r.u[1], r.u[2], r.w[0], r.w[1], r.w[2]
	if s := work[:len(x)]; len(s) >= 32 { // Shorter rows do not repay the calls of the kernels.
		kernel.Scale(u0, x, s)
		kernel.Axpy(u1, y, s)
		kernel.Axpy(u2, z, s)
		kernel.Axpy(-w0, s, x)
		kernel.Axpy(-w1, s, y)
		kernel.Axpy(-w2, s, z)
		return
	}
	for j, a := range x {
		b, c := y[j], z[j]
		s := u0*a + u1*b + u2*c
		x[j], z[j], y[j] = a-s*w0, c-s*w2, b-s*w1
	}
}

// columns is rows for entries that lie stride apart.
func (r *reflector) columns(x, y, z []float64, stride int) {
	y, z = y[:len(x)], z[:len(x)]
	u0, u1, u2, w0, w1, w2 := r.u[0], r.u[1], r.u[2], r.w[0], r.w[1], r.w[2]
	for j := uint(0); j < uint(len(x)); j += uint(stride) { // Unsigned, so that no bounds are checked.
		a, b, c := x[j], y[j], z[j]
		s := u0*a + u1*b + u2*c
		x[j], z[j], y[j] = a-s*w0, c-s*w2, b-s*w1
	}
}
