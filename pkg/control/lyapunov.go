package control

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Lyapunov solves AX + XAᵀ + Q = 0 for a symmetric Q. For a stable A, X is the
// stationary covariance of dx = Ax dt + dw with Cov dw = Q dt. Pass a.T() for a
// cost matrix. A need not be stable, but no two eigenvalues may sum to 0.
func Lyapunov(ctx context.Context, a, q mat.Matrix) (*mat.SymDense, error) {
	return solveLyapunov(ctx, a, q, false)
}

// DiscreteLyapunov solves AXAᵀ − X + Q = 0 for a symmetric Q. No two eigenvalues
// of A may have the product 1.
func DiscreteLyapunov(ctx context.Context, a, q mat.Matrix) (*mat.SymDense, error) {
	return solveLyapunov(ctx, a, q, true)
}

func solveLyapunov(ctx context.Context, a, q mat.Matrix, discrete bool) (*mat.SymDense, error) {
	ga, err := readSquare("A", a)
	if err != nil {
		return nil, err
	}
	gq, err := readSymmetric("Q", q, ga.Rows)
	if err != nil {
		return nil, err
	}
	e := engineFor(ga.Rows)
	defer e.Close()
	op, err := newLyapunovOperator(ctx, e, ga, discrete)
	if err != nil {
		return nil, err
	}
	x, err := op.solve(e, gq)
	if err != nil {
		return nil, err
	}
	return asSymmetric(x), nil
}

// lyapunovOperator is the Schur form of a balanced A, which solves for any Q.
type lyapunovOperator struct {
	form     schur.Form
	scale    []float64
	poles    []complex128
	norm     float64
	discrete bool
}

// newLyapunovOperator overwrites a.
func newLyapunovOperator(ctx context.Context, e *kernel.Engine, a blas64.General, discrete bool) (lyapunovOperator, error) {
	op := lyapunovOperator{scale: schur.Balance(a), norm: dense.MaxAbs(a.Data), discrete: discrete}
	var err error
	if op.form, err = schur.Decompose(ctx, e, a); err == nil {
		op.poles = op.form.Values()
	}
	return op, err
}

// solve overwrites q.
func (op lyapunovOperator) solve(e *kernel.Engine, q blas64.General) (blas64.General, error) {
	if err := op.checkUnique(); err != nil {
		return blas64.General{}, err
	}
	inverse := reciprocals(op.scale)
	rescale(q, inverse, inverse)
	x, _ := op.form.Lyapunov(e, q, op.discrete)
	rescale(x, op.scale, op.scale)
	if !valid.Finite(dense.MaxAbs(x.Data)) {
		return x, errors.New("the solution of the Lyapunov equation overflows")
	}
	return x, nil
}

func (op lyapunovOperator) checkUnique() error {
	slack := 4 * schur.Eps * math.Sqrt(float64(len(op.poles))) * op.norm
	for i, p := range op.poles {
		for _, q := range op.poles[i:] {
			gap, scale, relation := p+q, 1.0, "sum to 0"
			if op.discrete {
				gap, scale, relation = p*q-1, taxicab(p)+taxicab(q), "have the product 1"
			}
			if taxicab(gap) <= slack*scale {
				return fault.Input("the Lyapunov equation has no unique solution: the eigenvalues %s and %s of A %s", formatRoot(p), formatRoot(q), relation)
			}
		}
	}
	return nil
}
