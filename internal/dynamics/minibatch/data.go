package minibatch

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// IsotropicData returns random data X whose Hessian XᵀX/N is exactly
// diag(eigenvalues), and whose samples favour no direction: X = √N·U·diag(√h), with
// U uniform among the matrices with orthonormal columns.
func IsotropicData(eigenvalues []float64, samples int, seed uint64) (*mat.Dense, error) {
	d := len(eigenvalues)
	if d == 0 || samples < d {
		return nil, fault.Input("there are %d eigenvalues and %d samples; there must be at least one eigenvalue, and no fewer samples", d, samples)
	}
	if err := memory.Budget(0).Afford(float64(samples+d)*float64(d), "the random data"); err != nil {
		return nil, err
	}
	scale := make([]float64, d)
	for i, h := range eigenvalues {
		if !(h >= 0) || math.IsInf(h, 0) {
			return nil, fault.Input("eigenvalue %d is %v; it must be finite and at least 0", i+1, h)
		}
		scale[i] = math.Sqrt(h) * math.Sqrt(float64(samples))
	}
	x, rng := dense.New(samples, d), batchStream(seed, 1<<63)
	for i := range x.Data {
		x.Data[i] = rng.NormFloat64()
	}
	e := kernel.New(0)
	defer e.Close()
	gram, passes := dense.New(d, d), 1
	if samples < 2*d { // A nearly square Gaussian matrix is ill-conditioned.
		passes = 2
	}
	for range passes { // Cholesky QR.
		e.Syrk(blas.Lower, blas.Trans, 1, x, 0, gram)
		if !e.Cholesky(gram) {
			return nil, errors.New("the random data is singular; try another seed")
		}
		e.Trsm(blas.Right, blas.Lower, blas.Trans, 1, gram, x)
	}
	for i := range samples {
		kernel.Mul(scale, dense.Row(x, i), dense.Row(x, i))
	}
	return mat.NewDense(samples, d, x.Data), nil
}
