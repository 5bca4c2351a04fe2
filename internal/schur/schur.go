// Package schur computes real Schur forms A = Z T Zᵀ, reorders them, and solves
// Lyapunov equations with them.
//
// The QR iteration updates only its active window and Z, which is stored
// transposed so that it is updated by rows. The rest of T comes from one product
// at the end. That halves the scalar work and is backward stable in norm.
package schur

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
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
	n, h := a.Rows, Clone(a)
	zt := Hessenberg(e, h, true)
	f, err := iterate(ctx, h, zt)
	if err != nil {
		return Form{}, err
	}
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, f.Zt, a, 0, zt)
	e.Gemm(blas.NoTrans, blas.Trans, 1, zt, f.Zt, 0, h)
	for i := range n {
		end := i + f.blockAt(i)
		copy(Row(f.T, i)[end:], Row(h, i)[end:])
	}
	return f, nil
}

// Eigenvalues returns the eigenvalues of a, which it overwrites.
func Eigenvalues(ctx context.Context, e *kernel.Engine, a blas64.General) ([]complex128, error) {
	Balance(a)
	f, err := iterate(ctx, a, Hessenberg(e, a, false))
	return f.Values(), err
}

// Values returns the eigenvalues in the order of T's diagonal.
func (f *Form) Values() []complex128 {
	n, t := f.T.Stride, f.T.Data
	values := make([]complex128, f.T.Rows)
	for i := 0; i < len(values); i++ {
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
func (f *Form) blockAt(i int) int {
	if i+1 < f.T.Rows && f.T.Data[(i+1)*f.T.Stride+i] != 0 {
		return 2
	}
	return 1
}

// Balance overwrites a with D⁻¹AD, whose rows and columns have like norms, and
// returns the diagonal of D. Its entries are powers of two, so nothing is rounded.
func Balance(a blas64.General) []float64 {
	n, d := a.Rows, make([]float64, a.Rows)
	for i := range d {
		d[i] = 1
	}
	for changed := true; changed; { // Each change lowers the sum of all magnitudes.
		changed = false
		for i := range n {
			var row, column float64
			for j, v := range Row(a, i) {
				row, column = row+math.Abs(v), column+math.Abs(a.Data[j*n+i])
			}
			if row < 2.5*column && column < 2.5*row || !(min(row, column) > 1e-290 && row+column < 1e290) {
				continue
			}
			f := math.Ldexp(1, (math.Ilogb(row)-math.Ilogb(column))/2)
			if row/f+column*f > 0.95*(row+column) || d[i]*f < 1e-150 || d[i]*f > 1e150 {
				continue
			}
			d[i], changed = d[i]*f, true
			for j, inverse := 0, 1/f; j < n; j++ {
				a.Data[i*n+j] *= inverse
				a.Data[j*n+i] *= f
			}
		}
	}
	return d
}

// Hessenberg overwrites a with the upper Hessenberg QᵀAQ, and returns Qᵀ if basis is
// set. Q leaves the first coordinate alone.
func Hessenberg(e *kernel.Engine, a blas64.General, basis bool) blas64.General {
	n := a.Rows
	// Reflecting both sides of A subtracts y·vᵀ + v·wᵀ, which is one product of rank two.
	work := New(4, n)
	y, v, w, taus := Row(work, 0), Row(work, 1), Row(work, 2), Row(work, 3)
	var vectors blas64.General
	if basis {
		vectors = New(max(0, n-2), n)
	}
	for k := 1; k < n-1; k++ {
		v[k-1] = 0
		for i := k; i < n; i++ {
			v[i], a.Data[i*n+k-1] = a.Data[i*n+k-1], 0
		}
		beta, tau := gonum.Implementation{}.Dlarfg(n-k, v[k], v[k+1:], 1)
		a.Data[k*n+k-1], v[k], taus[k-1] = beta, 1, tau
		if tau == 0 {
			continue
		}
		right := kernel.View(a, 0, k, n, n-k)
		e.Gemv(blas.NoTrans, tau, right, v[k:], 0, y)
		e.Gemv(blas.Trans, tau, kernel.View(a, k, k, n-k, n-k), v[k:], 0, w[k:])
		kernel.Axpy(-tau*kernel.Dot(v[k:], y[k:]), v[k:], w[k:])
		e.Gemm(blas.Trans, blas.NoTrans, -1, kernel.View(work, 0, 0, 2, n), kernel.View(work, 1, k, 2, n-k), 1, right)
		if basis {
			copy(Row(vectors, k-1), v)
		}
	}
	if !basis {
		return blas64.General{}
	}
	return accumulate(e, vectors, taus)
}

// accumulate multiplies the reflectors I − tau·vvᵀ of the rows of V, last on the left.
// The product is I − VᵀL⁻¹V, where L is the lower triangle of VVᵀ with 1/tau on its diagonal.
func accumulate(e *kernel.Engine, vectors blas64.General, taus []float64) blas64.General {
	product := Identity(vectors.Cols)
	if vectors.Rows == 0 {
		return product
	}
	lower, solved := Product(e, blas.NoTrans, blas.Trans, vectors, vectors), Clone(vectors)
	for i := range lower.Rows {
		Row(lower, i)[i] = 1 / cmp.Or(taus[i], 1)
	}
	e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, lower, solved)
	e.Gemm(blas.Trans, blas.NoTrans, -1, vectors, solved, 1, product)
	return product
}
