package dense

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Riccati is the equation of package dd, which explains these methods, in float64.
// They work in place, because new matrices would take as long as the products.
type Riccati struct{ A, G, H blas64.General }

// Double overwrites the equation, and reports whether H has become the stabilizing solution.
func (r Riccati) Double(ctx context.Context, e *kernel.Engine, turns int) bool {
	const forgotten = 1e-9 // What is still to come is of the order of its square.
	n := r.A.Rows
	a, t, both := r.A, New(n, n), New(r.G.Rows, 2*n)
	addSymmetric := func(sum blas64.General, tX, tY blas.Transpose, x, y blas64.General) {
		e.Gemmt(blas.Lower, tX, tY, 1, x, y, 1, sum)
		e.Mirror(blas.Lower, sum)
	}
	for size := floats.Norm(a.Data, 1); !(size < forgotten); size = floats.Norm(a.Data, 1) {
		if turns--; turns < 0 || !(size <= math.MaxFloat64) || ctx.Err() != nil {
			return false
		}
		loop := a // (I + GH)⁻¹A
		if r.G.Rows > 0 {
			e.Gemm(blas.NoTrans, blas.NoTrans, 1, r.G, r.H, 0, t)
			Paste(both, 0, 0, a)
			Paste(both, 0, n, r.G)
			if !Solve(e, Shift(t, 1), both) {
				return false
			}
			loop = kernel.View(both, 0, 0, n, n)
			e.Gemm(blas.NoTrans, blas.NoTrans, 1, a, kernel.View(both, 0, n, n, n), 0, t)
			addSymmetric(r.G, blas.NoTrans, blas.Trans, t, a)
		}
		e.Gemm(blas.NoTrans, blas.NoTrans, 1, r.H, loop, 0, t)
		addSymmetric(r.H, blas.Trans, blas.NoTrans, a, t)
		e.Gemm(blas.NoTrans, blas.NoTrans, 1, a, loop, 0, t)
		a, t = t, a
	}
	return true
}

// Cayley overwrites a continuous equation with a discrete one, and reports whether there is one for this γ.
func (r Riccati) Cayley(e *kernel.Engine, gamma float64) bool {
	m, inverse := Clone(Shift(r.A, -gamma)), Identity(r.A.Rows)
	ok, w := Solve(e, r.A, inverse), inverse
	if ok && r.G.Rows > 0 {
		gm := Product(e, blas.NoTrans, blas.Trans, r.G, inverse)
		e.Gemm(blas.NoTrans, blas.NoTrans, 1, gm, r.H, 1, m)
		w = Identity(m.Rows)
		ok = Solve(e, m, w)
		e.Gemm(blas.NoTrans, blas.NoTrans, 2*gamma, w, gm, 0, r.G)
		Symmetrize(r.G)
	}
	kernel.Scale(2*gamma, w.Data, r.A.Data)
	e.Gemm(blas.Trans, blas.NoTrans, 1, r.A, Product(e, blas.NoTrans, blas.NoTrans, r.H, inverse), 0, r.H)
	Symmetrize(r.H)
	Shift(r.A, 1)
	return ok
}
