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

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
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
	w := reduce(e, a, true)
	f, err := w.iterate(ctx)
	if err != nil {
		return Form{}, err
	}
	h := dense.Product(e, blas.NoTrans, blas.Trans, dense.Product(e, blas.NoTrans, blas.NoTrans, f.Zt, a), f.Zt)
	for i := range a.Rows {
		end := i + f.blockAt(i)
		copy(dense.Row(f.T, i)[end:], dense.Row(h, i)[end:])
	}
	return f, nil
}

// Eigenvalues returns the eigenvalues of a, which it overwrites.
func Eigenvalues(ctx context.Context, e *kernel.Engine, a blas64.General) ([]complex128, error) {
	Balance(a)
	w := reduce(e, a, false)
	f, err := w.iterate(ctx)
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
			for j, v := range dense.Row(a, i) {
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
