// Package schur computes real Schur forms A = Z T Zᵀ, and solves Lyapunov equations with them.
//
// Small matrices go to Gonum's LAPACK. On larger ones that is slower than SciPy and
// cannot be cancelled, so they have a QR iteration of their own (francis.go).
package schur

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Eps is the spacing of floating-point numbers at 1.
const Eps = 0x1p-52

// errConvergence reports that the QR iteration stalled or overflowed.
var errConvergence = errors.New("the eigenvalue iteration did not converge")

// Form is a real Schur form. T is upper triangular but for 2×2 diagonal blocks,
// and the rows of Zt are the Schur vectors.
type Form struct {
	T, Zt blas64.General
}

// lapackOrder is the largest order at which bench/control finds Gonum's LAPACK well ahead of the peers.
const lapackOrder = 16

// Decompose returns the Schur form of a, which it leaves unchanged.
func Decompose(ctx context.Context, e *kernel.Engine, a blas64.General) (Form, error) {
	f, err := diagonalBlocks(ctx, e, a, true)
	if err != nil {
		return Form{}, err
	}
	// Finding the rest of T by products halves the scalar work, and is backward stable in norm.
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
	f, err := diagonalBlocks(ctx, e, a, false)
	return f.Values(), err
}

// diagonalBlocks returns a form in which only the diagonal blocks of T and the zeros
// below them are meaningful. It has Zt if basis is set.
func diagonalBlocks(ctx context.Context, e *kernel.Engine, a blas64.General, basis bool) (Form, error) {
	norm := dense.MaxAbs(a.Data)
	if !(norm <= math.MaxFloat64) {
		return Form{}, errConvergence
	}
	// With the largest entry near 1, no square overflows.
	_, exponent := math.Frexp(norm)
	unit := math.Ldexp(1, max(-1000, min(1000, exponent)))
	f := Form{T: dense.Clone(a)}
	kernel.Scale(1/unit, f.T.Data, f.T.Data)
	f.Zt = Hessenberg(e, f.T, basis)
	if a.Rows > lapackOrder || !f.byLAPACK(e) {
		if err := f.iterate(ctx); err != nil {
			return Form{}, err
		}
	}
	kernel.Scale(unit, f.T.Data, f.T.Data)
	return f, nil
}

// byLAPACK runs the QR iteration on the Hessenberg T. If that stalls it leaves f unchanged, and reports false.
func (f *Form) byLAPACK(e *kernel.Engine) bool {
	n, t, z := f.T.Rows, dense.Clone(f.T), dense.Transposed(e, f.Zt)
	parts := make([]float64, 2*n)
	if (gonum.Implementation{}).Dlahqr(false, z.Rows > 0, n, 0, n-1, t.Data, max(1, n), parts[:n], parts[n:], 0, n-1, z.Data, max(1, n)) > 0 {
		return false
	}
	f.T, f.Zt = t, dense.Transposed(e, z)
	return true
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
