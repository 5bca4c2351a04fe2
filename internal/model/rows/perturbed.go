package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A Constant is one Jacobian of the set. With X = USVᵀ and D a diagonal matrix of signs,
//
//	N = δ₂·VDVᵀ,    M = (δ₁/2)·QDUᵀ,
//
// where Q has orthonormal columns.
type Constant struct {
	Delta1, Delta2 float64
	// Weaken gives the last direction the sign −1. All others have +1.
	Weaken bool
	// Q is U if Focus is 0. Otherwise it leans toward the longest rows, the more so the larger Focus is.
	Focus float64
}

// Of returns the model of (I + M)X(I + N)ᵀ = (U + (δ₁/2)·QD)·S·(I + δ₂D), where X is from [Model.Principal].
func (p Constant) Of(ctx context.Context, principal *mat.Dense, outputs int) (*Model, error) {
	x := principal.RawMatrix()
	// U, Q, the weighted U and the rows' lengths.
	if err := memory.Budget(0).Afford(float64(x.Rows)*float64(3*x.Cols+1), "a perturbed copy of the data"); err != nil {
		return nil, err
	}
	u, squares := dense.Clone(x), make([]float64, x.Cols)
	for i := range x.Rows {
		addSquares(squares, dense.Row(x, i))
	}
	normalizeColumns(u, squares)
	q, err := p.focused(ctx, x, u)
	if err != nil {
		return nil, err
	}
	for i := range u.Rows {
		for j, square := range squares {
			sign := 1.0
			if p.Weaken && j == u.Cols-1 {
				sign = -1
			}
			dense.Row(u, i)[j] = (dense.Row(u, i)[j] + sign*p.Delta1/2*dense.Row(q, i)[j]) * math.Sqrt(square) * (1 + sign*p.Delta2)
		}
	}
	return Decompose(ctx, mat.NewDense(u.Rows, u.Cols, u.Data), Settings{Outputs: outputs, Threads: 1})
}

// focused returns Q: the orthonormal factor in the polar form of U, with row j weighted by (|xⱼ|/max|x|)^(2·Focus).
func (p Constant) focused(ctx context.Context, x, u blas64.General) (blas64.General, error) {
	if p.Focus == 0 {
		return u, nil
	}
	squares := make([]float64, x.Rows)
	for i := range squares {
		squares[i] = kernel.Dot(dense.Row(x, i), dense.Row(x, i))
	}
	const least = 1e-6 // Added to each weight, it keeps every direction.
	e, weighted, longest := kernel.New(1), dense.New(u.Rows, u.Cols), slices.Max(squares)
	for i, square := range squares {
		kernel.Scale(math.Pow(square/longest, p.Focus)+least, dense.Row(u, i), dense.Row(weighted, i))
	}
	axes, squares, err := principalAxes(ctx, e, weighted, negatedGram(ctx, e, weighted), 0)
	if err != nil {
		return u, err
	}
	normalizeColumns(weighted, squares)
	orthonormalize(e, weighted)
	return dense.Product(e, blas.NoTrans, blas.NoTrans, weighted, axes), nil
}
