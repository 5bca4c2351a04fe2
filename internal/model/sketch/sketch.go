// Package sketch knows least squares from a few products with the data, where a decomposition
// would cost too much. A [Sketch] estimates the mean-square edge, and a [Quadrature] the loss of full batches.
//
// Two things set the edge: the steepest modes, and the longest rows, each of which feeds
// its own noise. A block Krylov space that starts from those rows holds the modes, and is a
// Gauss rule for the response of each such row. In that space the model of package rows is
// kept whole. What the space misses of the rows is lumped into one further mode, which keeps
// the total noise that each sample passes on, but not to whom.
//
// That misjudges many long rows that share a subspace of their own, if it has far more
// dimensions than the Krylov space: the estimate is then too high.
package sketch

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/control"
)

const (
	// The Krylov space has depth blocks of width vectors. The first holds the probes, which
	// are the longest rows, and random vectors.
	width, depth, probes = minibatch.Width, 6, 12
	// A vector that keeps less than this share of its length is in the space already.
	dependent = 1e-4
)

// Sketch is what the edge needs of a data matrix with one row for each sample. It serves one goroutine.
type Sketch struct {
	// Largest estimates the largest eigenvalue of the Hessian, from below.
	Largest float64
	e       *kernel.Engine
	reduced *rows.Reduced
}

// New sketches x.
func New(ctx context.Context, x *minibatch.Matrix, threads int) (*Sketch, error) {
	if err := memory.Budget(0).Afford(float64(2*room(x)+2*width)*float64(x.Rows+x.Cols), "the estimate of the largest learning rate"); err != nil {
		return nil, err
	}
	e := kernel.New(threads)
	defer e.Close()
	squares, order := x.Squares(), make([]int, x.Rows)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(squares[b], squares[a]) })
	if err := checkLength(x, squares[order[0]]); err != nil {
		return nil, err
	}
	basis, images, err := krylov(ctx, e, x, order)
	if err != nil {
		return nil, err
	}
	rest, err := missedCurvature(ctx, e, x, basis)
	if err != nil {
		return nil, err
	}
	return whiten(e, images, squares, rest)
}

// checkLength refuses data whose longest row, of the given square, would overflow or vanish in products.
func checkLength(x *minibatch.Matrix, square float64) error {
	if top := math.Sqrt(square); !(top >= x.LeastLength() && top <= 1/x.LeastLength()) {
		return fault.Input("the data's longest row has the length %.3g; rescale it to between %.0g and %.0g", top, x.LeastLength(), 1/x.LeastLength())
	}
	return nil
}

// room is the most vectors that the Krylov space can have.
func room(x *minibatch.Matrix) int { return min(width*depth, x.Cols) }

// krylov returns an orthonormal basis V, one vector a row, and the images VXᵀ.
func krylov(ctx context.Context, e *kernel.Engine, x *minibatch.Matrix, order []int) (basis, images blas64.General, err error) {
	// Apply reads the images before it writes them, which makes each small page fault twice.
	storage, err := memory.Make[float64](room(x)*x.Rows, "the estimate of the largest learning rate")
	if err != nil {
		return basis, images, err
	}
	basis, images = dense.New(room(x), x.Cols), dense.Of(room(x), x.Rows, storage)
	next, rng := dense.New(width, x.Cols), rand.New(rand.NewPCG(1, 1))
	for i := range width {
		if i < min(probes, x.Rows) {
			x.Row(order[i], dense.Row(next, i))
			continue
		}
		for j := range x.Cols {
			dense.Row(next, i)[j] = rng.NormFloat64()
		}
	}
	used := 0
	for block := 0; block < depth && err == nil; block++ {
		added := extend(e, basis, used, next)
		if added == 0 {
			break
		}
		if next = kernel.View(next, 0, 0, added, x.Cols); block == depth-1 {
			next = blas64.General{}
		}
		err = x.Apply(ctx, e, kernel.View(basis, used, 0, added, x.Cols), kernel.View(images, used, 0, added, x.Rows), next)
		used += added
	}
	return kernel.View(basis, 0, 0, used, x.Cols), kernel.View(images, 0, 0, used, x.Rows), err
}

// project takes the span of an orthonormal basis out of the vectors.
func project(e *kernel.Engine, basis, vectors blas64.General) {
	e.Gemm(blas.NoTrans, blas.NoTrans, -1, dense.Product(e, blas.NoTrans, blas.Trans, vectors, basis), basis, 1, vectors)
}

// extend adds to the first used rows of basis what is new in the vectors, and returns the count.
func extend(e *kernel.Engine, basis blas64.General, used int, vectors blas64.General) (added int) {
	lengths := make([]float64, vectors.Rows)
	for i := range lengths {
		lengths[i] = floats.Norm(dense.Row(vectors, i), 2)
	}
	if used > 0 {
		project(e, kernel.View(basis, 0, 0, used, basis.Cols), vectors)
	}
	for i, before := range lengths {
		v := dense.Row(vectors, i)
		for j := range added {
			other := dense.Row(basis, used+j)
			kernel.Axpy(-kernel.Dot(other, v), other, v)
		}
		if length := floats.Norm(v, 2); length > dependent*before && used+added < basis.Rows {
			kernel.Scale(1/length, v, dense.Row(basis, used+added))
			added++
		}
	}
	return added
}

// missedCurvature is the mean curvature along what the basis misses of random rows.
func missedCurvature(ctx context.Context, e *kernel.Engine, x *minibatch.Matrix, basis blas64.General) (float64, error) {
	some, images, rng := dense.New(width, x.Cols), dense.New(width, x.Rows), rand.New(rand.NewPCG(2, 2))
	for i := range width {
		x.Row(rng.IntN(x.Rows), dense.Row(some, i))
	}
	project(e, basis, some)
	err := x.Apply(ctx, e, some, images, blas64.General{})
	return kernel.Dot(images.Data, images.Data) / kernel.Dot(some.Data, some.Data) / float64(x.Rows), err
}

// whiten turns the images of an orthonormal basis into modes.
func whiten(e *kernel.Engine, images blas64.General, squares []float64, rest float64) (*Sketch, error) {
	n, r := float64(len(squares)), images.Rows
	axes, h := dense.New(r, r), make([]float64, r)
	e.Syrk(blas.Lower, blas.NoTrans, -1/n, images, 0, axes) // Negated, the largest comes first.
	if !e.SymEigen(axes, h, true) {
		return nil, errors.New("the eigenvalues of the data's sketch did not converge")
	}
	floats.Scale(-1, h)
	const faint = 1e-12
	for h[r-1] < faint*h[0] {
		r--
	}
	if h = append(h[:r], faint*h[0]); rest > h[r] { // It is NaN if nothing is missed.
		h[r] = min(rest, h[0])
	}
	u, missed := dense.New(len(squares), r+1), 0.0
	e.Gemm(blas.Trans, blas.Trans, 1, images, kernel.View(axes, 0, 0, r, axes.Cols), 0, kernel.View(u, 0, 0, u.Rows, r))
	for j, square := range squares {
		row := dense.Row(u, j)
		left := max(square-kernel.Dot(row, row), faint*square)
		row[r], missed = math.Sqrt(left), missed+left
	}
	scale := make([]float64, r+1)
	for i := range r {
		scale[i] = 1 / math.Sqrt(n*h[i])
	}
	scale[r] = 1 / math.Sqrt(missed)
	for j := range u.Rows {
		kernel.Mul(scale, dense.Row(u, j), dense.Row(u, j))
	}
	return &Sketch{Largest: h[0], e: e, reduced: rows.Reduce(e, u, h, missed/(n*h[r]))}, nil
}

// MaxLR estimates the largest learning rate of o at which the mean square has the given
// gap, which is 0 or negative. It is 0 if there is none. The case gives all else.
func (s *Sketch) MaxLR(ctx context.Context, c model.Case, o control.Optimizer, gap float64) (float64, error) {
	defer s.e.Close()
	var failure error
	reaches := func(lr float64) bool {
		o.LR = lr
		system, err := o.Realize()
		if err != nil || failure != nil {
			return false
		}
		var ok bool
		ok, failure = s.reduced.Reaches(ctx, c.With(system), gap)
		return ok
	}
	// The scan starts far above the edge of a full batch. Only a "yes" costs passes over the modes.
	const above, span, ratio, tol = 1e8, 1e20, 2, 4e-3
	for lr := above / (s.Largest + c.WeightDecay); lr*span*s.Largest > above && failure == nil; lr /= ratio {
		if reaches(lr) {
			edge, _, err := search.Bisect(ctx, lr, ratio*lr, tol, reaches)
			return edge, cmp.Or(failure, err)
		}
	}
	return 0, failure
}
