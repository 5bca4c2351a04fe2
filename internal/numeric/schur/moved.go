package schur

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// New is [dense.New].
func New(rows, cols int) blas64.General { return dense.New(rows, cols) }

// Identity is [dense.Identity].
func Identity(n int) blas64.General { return dense.Identity(n) }

// Row is [dense.Row].
func Row(a blas64.General, i int) []float64 { return dense.Row(a, i) }

// Clone is [dense.Clone].
func Clone(a blas64.General) blas64.General { return dense.Clone(a) }

// Transposed is [dense.Transposed].
func Transposed(e *kernel.Engine, a blas64.General) blas64.General { return dense.Transposed(e, a) }

// Product is [dense.Product].
func Product(e *kernel.Engine, tA, tB blas.Transpose, a, b blas64.General) blas64.General {
	return dense.Product(e, tA, tB, a, b)
}

// Symmetrize is [dense.Symmetrize].
func Symmetrize(a blas64.General) { dense.Symmetrize(a) }

// MaxAbs is [dense.MaxAbs].
func MaxAbs(values []float64) float64 { return dense.MaxAbs(values) }
