// Package schur computes real Schur forms A = Z T Zᵀ, reorders them, and solves
// Lyapunov equations with them.
//
// The QR iteration updates only its active window and Z, which is stored
// transposed so that it is updated by rows. The rest of T comes from one product
// at the end. That halves the scalar work and is backward stable in norm.
package schur

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/optcert/optcert/internal/kernel"
)

// Eps is the spacing of floating-point numbers at 1.
const Eps = 0x1p-52

// ErrConvergence reports that the QR iteration stalled or overflowed.
var ErrConvergence = errors.New("the eigenvalue iteration did not converge")

// Form is a real Schur form. T is upper triangular but for 2×2 diagonal blocks,
// and the rows of Zt are the Schur vectors.
type Form struct {
	T, Zt blas64.General
}

// Decompose returns the Schur form of a, which it leaves unchanged.
func Decompose(ctx context.Context, e *kernel.Engine, a blas64.General) (Form, error) {
	n := a.Rows
	h, zt := Clone(a), Identity(n)
	Hessenberg(e, h, zt)
	if err := iterate(ctx, e, h, zt); err != nil {
		return Form{}, err
	}
	t := Product(e, blas.NoTrans, blas.Trans, Product(e, blas.NoTrans, blas.NoTrans, zt, a), zt)
	for i := range n {
		end := i + 1
		if end < n && h.Data[end*n+i] != 0 {
			end++
		}
		copy(Row(t, i)[:end], Row(h, i))
	}
	return Form{T: t, Zt: zt}, nil
}

// Eigenvalues returns the eigenvalues of a, which it overwrites.
func Eigenvalues(ctx context.Context, e *kernel.Engine, a blas64.General) ([]complex128, error) {
	Balance(a)
	Hessenberg(e, a, blas64.General{})
	if err := iterate(ctx, e, a, blas64.General{}); err != nil {
		return nil, err
	}
	return Form{T: a}.Values(), nil
}

// Values returns the eigenvalues in the order of T's diagonal.
func (f Form) Values() []complex128 {
	n, t := f.T.Rows, f.T.Data
	values := make([]complex128, n)
	for i := 0; i < n; i++ {
		values[i] = complex(t[i*n+i], 0)
		if f.blockAt(i) == 2 {
			im := math.Sqrt(math.Abs(t[i*n+i+1])) * math.Sqrt(math.Abs(t[(i+1)*n+i]))
			values[i], values[i+1] = complex(t[i*n+i], im), complex(t[i*n+i], -im)
			i++
		}
	}
	return values
}

// blockAt is the order of the diagonal block that starts at row i.
func (f Form) blockAt(i int) int {
	if n := f.T.Rows; i+1 < n && f.T.Data[(i+1)*n+i] != 0 {
		return 2
	}
	return 1
}

// Balance overwrites a with D⁻¹AD, whose rows and columns have like norms, and
// returns the diagonal of D. Its entries are powers of two, so nothing is rounded.
func Balance(a blas64.General) []float64 {
	d := make([]float64, a.Rows)
	gonum.Implementation{}.Dgebal(lapack.Scale, a.Rows, a.Data, max(1, a.Stride), d)
	return d
}

// Hessenberg overwrites a with the upper Hessenberg QᵀAQ, and z with Qᵀz unless z
// is empty. Q leaves the first coordinate alone.
func Hessenberg(e *kernel.Engine, a, z blas64.General) {
	n := a.Rows
	work := make([]float64, n+max(n, z.Cols))
	for k := 1; k < n-1; k++ {
		v, w := work[:n-k], work[n:]
		for i := range v {
			v[i], a.Data[(k+i)*n+k-1] = a.Data[(k+i)*n+k-1], 0
		}
		beta, tau := gonum.Implementation{}.Dlarfg(len(v), v[0], v[1:], 1)
		a.Data[k*n+k-1], v[0] = beta, 1
		if tau == 0 {
			continue
		}
		right := kernel.View(a, 0, k, n, n-k)
		e.Gemv(blas.NoTrans, 1, right, v, 0, w)
		rankOne(e, -tau, w, v, right)
		reflect(e, tau, v, w, kernel.View(a, k, k, n-k, n-k))
		if z.Rows > 0 {
			reflect(e, tau, v, w, kernel.View(z, k, 0, n-k, z.Cols))
		}
	}
}

// reflect sets a = (I − tau·vvᵀ)a, with w as scratch.
func reflect(e *kernel.Engine, tau float64, v, w []float64, a blas64.General) {
	e.Gemv(blas.Trans, 1, a, v, 0, w)
	rankOne(e, -tau, v, w, a)
}

// rankOne adds alpha·xyᵀ to a.
func rankOne(e *kernel.Engine, alpha float64, x, y []float64, a blas64.General) {
	e.Gemm(blas.NoTrans, blas.NoTrans, alpha,
		blas64.General{Rows: a.Rows, Cols: 1, Stride: 1, Data: x},
		blas64.General{Rows: 1, Cols: a.Cols, Stride: a.Cols, Data: y}, 1, a)
}
