package control

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
)

// ErrNotStabilizable is matched by the error for a plant with a mode that is not
// stable and that no input reaches.
var ErrNotStabilizable = errors.New("the plant is not stabilizable")

// checkModes names a mode that leaves the equation without a stabilizing solution, if there is one.
func (p *riccati) checkModes(ctx context.Context) error {
	unreached, err := unreachedModes(ctx, p.e, p.a, dense.Transposed(p.e, p.b))
	for _, mode := range unreached {
		if excess(mode, p.discrete) >= -modeSlack(p.a) {
			return fault.Input("%w: the mode at %s is not stable, and no input reaches it by more than rounding", ErrNotStabilizable, formatRoot(mode))
		}
	}
	if err != nil || !p.isCost {
		return err
	}
	unseen, err := unreachedModes(ctx, p.e, dense.Transposed(p.e, p.a), p.q)
	for _, mode := range unseen {
		if math.Abs(excess(mode, p.discrete)) <= modeSlack(p.a) {
			return fault.Input("no optimal gain stabilizes the plant: the mode at %s is on the boundary of stability and is not detectable through Q; give it some weight", formatRoot(mode))
		}
	}
	return err
}

// modeSlack is how far rounding may move a simple eigenvalue of a.
func modeSlack(a blas64.General) float64 {
	return 16 * schur.Eps * float64(a.Rows) * dense.MaxAbs(a.Data)
}

// unreachedModes returns the eigenvalues of a outside the smallest invariant
// subspace that holds the rows of inputs. Block Arnoldi finds that subspace.
func unreachedModes(ctx context.Context, e *kernel.Engine, a, inputs blas64.General) ([]complex128, error) {
	const lost = 1e-11
	n, found := a.Rows, 0
	basis, v := dense.New(n, n), make([]float64, n)
	extend := func(floor float64) {
		for range 2 {
			for i := range found {
				kernel.Axpy(-kernel.Dot(dense.Row(basis, i), v), dense.Row(basis, i), v)
			}
		}
		if norm := floats.Norm(v, 2); found < n && norm > floor {
			kernel.Scale(1/norm, v, dense.Row(basis, found))
			found++
		}
	}
	for i := range inputs.Rows {
		copy(v, dense.Row(inputs, i))
		extend(lost * floats.Norm(v, 2))
	}
	floor := lost * dense.MaxAbs(a.Data)
	for i := 0; i < found; i++ { //nolint:intrange // The basis grows in the loop.
		e.Gemv(plain, 1, a, dense.Row(basis, i), 0, v)
		extend(floor)
	}
	reached := found
	if reached == n {
		return nil, nil
	}
	for i := range n { // Some unit vector always has 1/√n of its length outside the basis.
		clear(v)
		v[i] = 1
		extend(0.5 / math.Sqrt(float64(n)))
	}
	rest := kernel.View(basis, reached, 0, n-reached, n)
	return schur.Eigenvalues(ctx, e, dense.Product(e, plain, transposed, dense.Product(e, plain, plain, rest, a), rest))
}
