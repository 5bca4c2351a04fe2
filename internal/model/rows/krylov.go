package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

var (
	errNotFinite   = errors.New("the noise gain overflows float64; rescale the data or the learning rate")
	errNoConverge  = errors.New("the iteration for the noise gain did not converge")
	errNotFeasible = errors.New("the minibatch noise is not contracted at this gap")
)

const (
	// maxBasis and basisFloats limit the vectors of a subspace and their storage.
	maxBasis    = 24
	basisFloats = 40 << 20
	// patience is the number of steps after which a cluster of eigenvalues is
	// taken as one, and maxSteps the number after which the iteration has failed.
	patience = 300
	maxSteps = 2000
	// roundoff is the error of a computed eigenvalue near 1.
	roundoff = 4e-15
)

// basisLimit is the most vectors that a subspace keeps, if each takes so many numbers.
func basisLimit(size int) int { return min(maxBasis, max(6, basisFloats/size)) }

// A basis holds orthonormal vectors t and their images s = Φᵀt, which never change.
type basis struct{ t, s [][]float64 }

// A subspace finds the largest eigenvalue of M = Φ diag(gain) Φᵀ by the
// Rayleigh-Ritz method. It keeps Φᵀt beside each basis vector t, so that a new
// gain is projected without touching the data.
type subspace struct {
	e   *kernel.Engine
	phi factor
	// costly allows a stop on the usual quadratic error estimate.
	costly bool
	// positive says that M is known to keep blocks semidefinite.
	positive bool
	steps    int

	// origin is the basis at the start. foreign says that the basis has grown under another gain.
	origin  basis
	foreign bool
	basis
	gain      []float64
	projected [maxBasis][maxBasis]float64

	// value is the largest Ritz value. The last rows of vectors are the leading Ritz vectors.
	value   float64
	vectors blas64.General
	// ritzT and ritzS are the leading Ritz vector and its image under Φᵀ.
	ritzT, ritzS, work []float64
}

func newSubspace(e *kernel.Engine, phi factor, costly bool) *subspace {
	t, s := phi.start()
	norm := math.Sqrt(kernel.Dot(t, t))
	kernel.Scale(1/norm, t, t)
	kernel.Scale(1/norm, s, s)
	origin := basis{[][]float64{t}, [][]float64{s}}
	return &subspace{
		e: e, phi: phi, costly: costly, origin: origin, basis: origin,
		gain: make([]float64, len(s)), ritzT: make([]float64, len(t)), ritzS: make([]float64, len(s)), work: make([]float64, len(s)),
	}
}

// project updates the Ritz pair after the gain or the basis from index first on has changed.
func (v *subspace) project(first int) error {
	n := len(v.s)
	for a := first; a < n; a++ {
		kernel.Mul(v.gain, v.s[a], v.work)
		for b := range a + 1 {
			v.projected[a][b] = kernel.Dot(v.work, v.s[b])
		}
	}
	v.vectors = dense.New(n, n)
	for a := range n {
		copy(dense.Row(v.vectors, a), v.projected[a][:n])
	}
	values := make([]float64, n)
	if !v.e.SymEigen(v.vectors, values, true) {
		return errNotFinite
	}
	y := dense.Row(v.vectors, n-1)
	kernel.Scale(math.Copysign(1, y[0]), y, y)
	combine(v.ritzT, v.t, y)
	combine(v.ritzS, v.s, y)
	// The Rayleigh quotient is more accurate than the small problem's eigenvalue.
	kernel.Mul(v.gain, v.ritzS, v.work)
	v.value = kernel.Dot(v.work, v.ritzS) / kernel.Dot(v.ritzT, v.ritzT)
	return nil
}

func combine(dst []float64, basis [][]float64, y []float64) []float64 {
	kernel.Scale(y[0], basis[0], dst)
	for a := 1; a < len(y); a++ {
		kernel.Axpy(y[a], basis[a], dst)
	}
	return dst
}

// tooLarge reports that M has an eigenvalue above 1, as a Ritz value is a lower bound.
func (v *subspace) tooLarge() bool { return v.value > 1+roundoff }

// spreadOut reports that the Ritz vector resembles the start, which weighs every sample.
func (v *subspace) spreadOut() bool { return math.Abs(kernel.Dot(v.origin.t[0], v.ritzT)) > 0.5 }

// step reports whether the eigenvalues of M are shown to be below 1. If not, it
// adds the Ritz pair's residual to the basis.
func (v *subspace) step(ctx context.Context) (below bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if v.steps++; v.steps > maxSteps {
		return false, errNoConverge
	}
	r := make([]float64, len(v.ritzT))
	kernel.Mul(v.gain, v.ritzS, v.work)
	v.phi.gather(r, v.work)
	if v.positive && v.phi.exceeds(v.ritzT, r) { // Collatz and Wielandt's bound.
		return true, nil
	}
	kernel.Axpy(-v.value, v.ritzT, r)
	if norm := v.orthogonalize(r); norm <= v.allowedResidual() && !v.tooLarge() {
		if !v.foreign || v.spreadOut() {
			return true, nil
		}
		// A basis grown near a pole favours that mode's few samples, and can hide a
		// larger eigenvalue. A Krylov space of the present M alone cannot.
		v.basis, v.foreign = v.origin, false
		return false, v.project(0)
	} else if !(norm > roundoff*v.value) {
		return false, nil // The Ritz pair is exact.
	}
	if len(v.t) >= basisLimit(len(r)+len(v.work)) {
		if err := v.restart(); err != nil {
			return false, err
		}
	}
	s := make([]float64, len(v.work))
	v.phi.spread(s, r)
	v.t, v.s = append(slices.Clip(v.t), r), append(slices.Clip(v.s), s)
	return false, v.project(len(v.t) - 1)
}

// allowedResidual is the residual at which a Ritz value below 1 is believed.
// An eigenvector above 1 has a share of at most residual/(1 − value) in the Ritz
// vector, and its share in the positive start was about 1/√size or more.
func (v *subspace) allowedResidual() float64 {
	room := max(1-v.value, 0)
	floor := 1e-13
	if v.costly {
		floor = min(max(0.03*math.Sqrt(room), 1e-9), 1e-4)
	}
	floor *= math.Exp2(float64(max(v.steps-patience, 0)) / 20)
	return max(floor, 0.1*room/math.Sqrt(float64(len(v.ritzT))))
}

// orthogonalize makes r a unit vector orthogonal to the basis, and returns the length that was left of it.
func (v *subspace) orthogonalize(r []float64) float64 {
	for range 2 {
		for _, t := range v.t {
			kernel.Axpy(-kernel.Dot(t, r), t, r)
		}
	}
	norm := blas64.Nrm2(blas64.Vector{N: len(r), Inc: 1, Data: r})
	if norm > 0 {
		kernel.Scale(1/norm, r, r)
	}
	return norm
}

// restart keeps the leading third of the Ritz vectors.
func (v *subspace) restart() error {
	n := len(v.t)
	var t, s [][]float64
	for a := range n / 3 {
		y := dense.Row(v.vectors, n-1-a)
		t = append(t, combine(make([]float64, len(v.ritzT)), v.t, y))
		s = append(s, combine(make([]float64, len(v.ritzS)), v.s, y))
	}
	v.t, v.s = t, s
	return v.project(0)
}

// setGain makes M that of a response.
func (v *subspace) setGain(r response, noise batchNoise) error {
	noise.gains(v.e, r, v.gain, noise.gain, false)
	v.foreign, v.positive = len(v.t) > 1, noise.own == 0
	return v.project(0)
}

// contracts reports whether M's eigenvalues are below 1.
func (v *subspace) contracts(ctx context.Context) (below bool, err error) {
	for !below && err == nil && !v.tooLarge() {
		below, err = v.step(ctx)
	}
	return below, err
}

// amplify solves Q = noise·𝒩(gain∘(Q + source)) by conjugate gradients on
// (I − M)t = Φ(gain∘source), with Q = noise·Φᵀt.
func amplify(ctx context.Context, phi factor, noise float64, gain, source []float64, residual float64) ([]float64, error) {
	w := make([]float64, len(gain))
	if noise == 0 {
		return w, nil
	}
	kernel.Mul(gain, source, w)
	n := phi.size()
	t, r, image := make([]float64, n), make([]float64, n), make([]float64, n)
	phi.gather(r, w)
	p, rr := slices.Clone(r), kernel.Dot(r, r)
	goal := residual * residual * rr
	for steps := 0; rr > goal; steps++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if steps == maxSteps {
			return nil, errNoConverge
		}
		phi.spread(w, p)
		kernel.Mul(gain, w, w)
		phi.gather(image, w)
		kernel.Axpby(1, p, -noise, image)
		curvature := kernel.Dot(p, image)
		if !(curvature > 0) {
			return nil, errNotFeasible
		}
		kernel.Axpy(rr/curvature, p, t)
		kernel.Axpy(-rr/curvature, image, r)
		next := kernel.Dot(r, r)
		kernel.Axpby(1, r, next/rr, p)
		rr = next
	}
	phi.spread(w, t)
	kernel.Scale(noise, w, w)
	return w, nil
}
