package batch

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/objective"
)

const (
	// krylov is the products with the Hessian in one round of Lanczos's method.
	krylov = 4
	// A round from a fresh guess, which may have little of the top eigenvector, is repeated this often.
	freshRounds = 16
	// Rounds end once the residual is this share of the norm. The error is about
	// its square, over the relative gap to the next eigenvalue.
	residualShare = 0.02
	// maxTracked is the most samples whose curvatures are kept for all lanes, in 128 MB.
	maxTracked = 1 << 17
)

// Tracks reports whether the [Norms] of an objective need a guess to be carried along each path.
func Tracks(o objective.Objective) bool {
	l, ok := o.(*objective.Logistic)
	if !ok {
		return false
	}
	_, labels := l.Data()
	return l.Dim() > maxSquared && len(labels) <= maxTracked
}

// A tracker follows the top eigenvector of a logistic Hessian XᵀDX/N along each
// path. It turns little in a step, so a few products with X replace a Hessian.
type tracker struct {
	e                  *kernel.Engine
	x                  blas64.General
	curvatures, images []float64             // A row for each sample, and for each of a chunk.
	basis              [krylov + 1][]float64 // A row for each variable.
	alpha, beta        [krylov][MaxWidth]float64
}

func newTracker(o *objective.Logistic, e *kernel.Engine) *tracker {
	x, _ := o.Data()
	samples, n := x.Dims()
	t := &tracker{e: e, x: x.RawMatrix(), curvatures: kernel.Aligned(samples * MaxWidth), images: kernel.Aligned(chunk * MaxWidth)}
	for k := range t.basis {
		t.basis[k] = kernel.Aligned(n * MaxWidth)
	}
	return t
}

// norms is a [Norms].
func (t *tracker) norms(z blas64.General, count int, grad, guess, norms []float64) {
	for first := 0; first < t.x.Rows; first += chunk {
		rows := min(chunk, t.x.Rows-first)
		curvatures(t.e, kernel.View(t.x, first, 0, rows, t.x.Cols), z, t.curvatures[first*z.Cols:][:rows*z.Cols], t.images)
	}
	least := 1
	for j := range count {
		if guess[j] != 0 && !math.IsNaN(guess[j]) || math.IsNaN(grad[j]) {
			continue
		}
		least = freshRounds
		for i, random := j, rand.New(rand.NewPCG(1, 2)); i < len(guess); i += z.Cols {
			guess[i] = random.NormFloat64()
		}
	}
	for round := 1; round <= 8*freshRounds; round++ {
		t.span(guess, z.Cols)
		if t.improve(guess, z.Cols, norms[:count]) && round >= least {
			return
		}
	}
}

// multiply sets dst to each lane's Hessian times v.
func (t *tracker) multiply(dst, v blas64.General) {
	for first, keep := 0, 0.0; first < t.x.Rows; first, keep = first+chunk, 1 {
		rows := min(chunk, t.x.Rows-first)
		x, images := kernel.View(t.x, first, 0, rows, t.x.Cols), Rows(t.images[:rows*v.Cols], v.Cols)
		t.e.Gemm(blas.NoTrans, blas.NoTrans, 1, x, v, 0, images)
		kernel.Mul(images.Data, t.curvatures[first*v.Cols:], images.Data)
		t.e.Gemm(blas.Trans, blas.NoTrans, 1/float64(t.x.Rows), x, images, keep, dst)
	}
}

// span sets each lane's Lanczos vectors and tridiagonal matrix, from its guess.
func (t *tracker) span(guess []float64, width int) {
	vector := func(k int) []float64 { return t.basis[k][:len(guess)] }
	// dot sets each lane's product, and subtract takes each lane's multiple of b from a.
	dot := func(dst *[MaxWidth]float64, a, b []float64) {
		clear(dst[:])
		for i := 0; i < len(a); i += width {
			for j, x := range a[i:][:width] {
				dst[j] += x * b[i+j]
			}
		}
	}
	subtract := func(a []float64, by *[MaxWidth]float64, b []float64) {
		for i := 0; i < len(a); i += width {
			for j, x := range b[i:][:width] {
				a[i+j] -= by[j] * x
			}
		}
	}
	normalize := func(lengths *[MaxWidth]float64, a []float64) {
		var inverses [MaxWidth]float64
		dot(lengths, a, a)
		for j, square := range lengths[:width] {
			if lengths[j] = math.Sqrt(square); square > 0 {
				inverses[j] = 1 / lengths[j]
			}
		}
		for i := 0; i < len(a); i += width {
			kernel.Mul(inverses[:width], a[i:], a[i:])
		}
	}
	copy(vector(0), guess)
	normalize(&t.beta[0], vector(0))
	for k := range krylov {
		next := vector(k + 1)
		t.multiply(Rows(next, width), Rows(vector(k), width))
		if k > 0 {
			subtract(next, &t.beta[k-1], vector(k-1))
		}
		dot(&t.alpha[k], next, vector(k))
		subtract(next, &t.alpha[k], vector(k))
		normalize(&t.beta[k], next)
	}
}

// improve sets each lane's norm and guess to its top Ritz pair, and reports whether all have settled.
func (t *tracker) improve(guess []float64, width int, norms []float64) (settled bool) {
	settled = true
	small, values := dense.New(krylov, krylov), make([]float64, krylov)
	for j := range norms {
		clear(small.Data)
		for k := range krylov {
			if small.Data[k*krylov+k] = t.alpha[k][j]; k > 0 {
				small.Data[k*krylov+k-1], small.Data[(k-1)*krylov+k] = t.beta[k-1][j], t.beta[k-1][j]
			}
		}
		if norms[j] = math.NaN(); !t.e.SymEigen(small, values, true) {
			continue
		}
		top := dense.Row(small, krylov-1)
		norms[j] = values[krylov-1]
		settled = settled && math.Abs(top[krylov-1]*t.beta[krylov-1][j]) <= residualShare*norms[j]
		for i := j; i < len(guess); i += width {
			guess[i] = 0
			for k, weight := range top {
				guess[i] += weight * t.basis[k][i]
			}
		}
	}
	return settled
}
