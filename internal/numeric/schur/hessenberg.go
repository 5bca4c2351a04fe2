package schur

import (
	"cmp"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// takeColumn clears column k − 1 of a from row k down, and finds the reflector
// I − tau·vvᵀ that maps that part to (beta, 0, …). It extends v's leading zeros by one.
func takeColumn(a blas64.General, k int, v []float64) (beta, tau float64) {
	for i := k; i < len(v); i++ {
		v[i], a.Data[i*a.Stride+k-1] = a.Data[i*a.Stride+k-1], 0
	}
	beta, tau = gonum.Implementation{}.Dlarfg(len(v)-k, v[k], v[k+1:], 1)
	v[k-1], v[k] = 0, 1
	return beta, tau
}

// Hessenberg overwrites a with the upper Hessenberg QᵀAQ, and returns Qᵀ if basis is
// set. Q leaves the first coordinate alone.
func Hessenberg(e *kernel.Engine, a blas64.General, basis bool) blas64.General {
	n := a.Rows
	// Reflecting both sides of A subtracts y·vᵀ + v·wᵀ, which is one product of rank two.
	work := dense.New(4, n)
	y, v, w, taus := dense.Row(work, 0), dense.Row(work, 1), dense.Row(work, 2), dense.Row(work, 3)
	var vectors blas64.General
	if basis {
		vectors = dense.New(max(0, n-2), n)
	}
	for k := 1; k < n-1; k++ {
		beta, tau := takeColumn(a, k, v)
		dense.Row(a, k)[k-1], taus[k-1] = beta, tau
		if tau == 0 {
			continue
		}
		right := kernel.View(a, 0, k, n, n-k)
		e.Gemv(blas.NoTrans, tau, right, v[k:], 0, y)
		e.Gemv(blas.Trans, tau, kernel.View(a, k, k, n-k, n-k), v[k:], 0, w[k:])
		kernel.Axpy(-tau*kernel.Dot(v[k:], y[k:]), v[k:], w[k:])
		e.Gemm(blas.Trans, blas.NoTrans, -1, kernel.View(work, 0, 0, 2, n), kernel.View(work, 1, k, 2, n-k), 1, right)
		if basis {
			copy(dense.Row(vectors, k-1), v)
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
	product := dense.Identity(vectors.Cols)
	if vectors.Rows == 0 {
		return product
	}
	lower, solved := dense.Product(e, blas.NoTrans, blas.Trans, vectors, vectors), dense.Clone(vectors)
	for i := range lower.Rows {
		dense.Row(lower, i)[i] = 1 / cmp.Or(taus[i], 1)
	}
	e.Trsm(blas.Left, blas.Lower, blas.NoTrans, 1, lower, solved)
	e.Gemm(blas.Trans, blas.NoTrans, -1, vectors, solved, 1, product)
	return product
}
