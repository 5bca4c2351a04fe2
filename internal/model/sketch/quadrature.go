package sketch

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A Quadrature replaces large data by a few modes on which full-batch training has the same loss.
//
// After t steps the residual is p(XXᵀ/N)·r, for a polynomial p of degree t and the first residual r.
// So the loss is an integral of p² over r's spectrum. The Golub–Kahan recurrence
//
//	βu⁺ = Xv − αu,  α⁺v⁺ = Xᵀu⁺ − βv
//
// from u = r gives a Gauss rule for it at one pass over X a node. That is exact with more passes than
// steps, and close with far fewer. Lost orthogonality only splits nodes, so no vectors are kept.
type Quadrature struct {
	x       *minibatch.Matrix
	threads int
	// Each lane has a row in v, and in u, which holds αu. There is one for each column of
	// the labels, and last a random one, which finds the modes that those miss.
	u, v, back    blas64.General
	alphas, betas [][]float64
}

// NewQuadrature starts at the residuals of a task with one row for each sample.
func NewQuadrature(t *minibatch.Task, threads int) (*Quadrature, error) {
	x, lanes := &t.X, max(1, t.Y.Cols)+1
	if err := memory.Budget(0).Afford(float64(lanes+1)*float64(x.Rows+12*x.Cols), "the loss of full batches"); err != nil {
		return nil, err
	}
	if err := checkLength(x, slices.Max(x.Squares())); err != nil {
		return nil, err
	}
	q := &Quadrature{x: x, threads: threads, u: dense.New(lanes, x.Rows), v: dense.New(lanes, x.Cols), back: dense.New(lanes, x.Cols),
		alphas: make([][]float64, lanes), betas: make([][]float64, lanes)}
	copy(q.v.Data, t.Start)
	rng := rand.New(rand.NewPCG(3, 3))
	for i := range x.Rows {
		for lane := range t.Y.Cols {
			dense.Row(q.u, lane)[i] = dense.Row(t.Y, i)[lane]
		}
		dense.Row(q.u, lanes-1)[i] = rng.NormFloat64()
	}
	return q, nil
}

// Passes is the number of passes so far.
func (q *Quadrature) Passes() int { return len(q.betas[0]) }

// Extend takes one more pass over the data.
func (q *Quadrature) Extend(ctx context.Context) error {
	e := kernel.New(q.threads)
	defer e.Close()
	if err := q.x.Apply(ctx, e, q.v, q.u, q.back); err != nil {
		return err
	}
	for lane := range q.betas {
		u, v := dense.Row(q.u, lane), dense.Row(q.v, lane)
		beta := floats.Norm(u, 2)
		keep := -beta
		if len(q.betas[lane]) == 0 { // This v was the start.
			keep = 0
		}
		kernel.Axpby(inverse(beta), dense.Row(q.back, lane), keep, v)
		alpha := floats.Norm(v, 2)
		kernel.Scale(inverse(alpha), v, v)
		kernel.Scale(alpha*inverse(beta), u, u)
		q.alphas[lane], q.betas[lane] = append(q.alphas[lane], alpha), append(q.betas[lane], beta)
	}
	return nil
}

// inverse is 0 for a vector that has vanished, which ends its lane.
func inverse(length float64) float64 {
	if length == 0 {
		return 0
	}
	return 1 / length
}

// Modes returns the eigenvalues h and the first residual y along each, so that the loss starts
// at ½|y|². What training has not been seen to fit lies at an eigenvalue near 0.
// Largest estimates the Hessian's largest eigenvalue, from below.
func (q *Quadrature) Modes() (h, y []float64, largest float64, err error) {
	e, m, n := kernel.New(q.threads), q.Passes(), float64(q.x.Rows)
	defer e.Close()
	for lane, betas := range q.betas {
		// This is BBᵀ/N, for the B with α on its diagonal, β below it, and one column fewer than rows.
		t, nodes := dense.New(m, m), make([]float64, m)
		for i, alpha := range q.alphas[lane][:m-1] {
			beta := betas[i+1]
			t.Data[i*m+i] += alpha * alpha / n
			t.Data[(i+1)*m+i], t.Data[(i+1)*m+i+1] = alpha*beta/n, beta*beta/n
		}
		labelled := lane < len(q.betas)-1
		if !e.SymEigen(t, nodes, labelled) {
			return nil, nil, 0, errors.New("the eigenvalues of the data's quadrature did not converge")
		}
		largest = max(largest, nodes[m-1])
		for i := 0; i < m && labelled; i++ {
			h, y = append(h, nodes[i]), append(y, betas[0]/math.Sqrt(n)*dense.Row(t, i)[0])
		}
	}
	for i := range h {
		h[i] = max(h[i], 1e-30*largest) // Rounding can make a zero negative.
	}
	return h, y, largest, nil
}
