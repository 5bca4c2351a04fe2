package batch

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

const (
	// maxRounds doublings sum 2³⁰ terms. A loop that needs more is next to the boundary.
	maxRounds = 30
	// lastPower is the squared norm of the last power that is used. The terms that
	// it leaves out are smaller than its square.
	lastPower = 1e-7
	// runaway is a squared norm that no transient of a stable loop reaches.
	runaway = 1e100

	plain, transposed = blas.NoTrans, blas.Trans
)

// A doubling solves the equations of [control.OptimalLoop] for one gain with matrix products
// alone, by Smith's (1968) method. Y = CYCᵀ + S is the sum of all CᵏSCᵏᵀ, and the
// round Y += CYCᵀ, C = C² doubles the terms that are summed. A sampled loop has
// C = L. Otherwise, with a shift p > 0 and N = (pI − L)⁻¹, the Cayley transform
// C = 2pN − I has the same solution for the source 2pNSNᵀ.
type doubling struct {
	e        *kernel.Engine
	discrete bool
	shift    float64

	a, f, w, sigma, basis, gain    blas64.General
	loop, power, y, d, work        blas64.General // States by states.
	offset, delta, residual, lever blas64.General // Inputs by states.
}

func newDoubling(l control.OptimalLoop, e *kernel.Engine) *doubling {
	m, n := l.Gain.Dims()
	s := &doubling{
		e: e, discrete: l.Discrete, a: l.A.RawMatrix(), f: l.F.RawMatrix(), w: l.W.RawMatrix(), sigma: l.Sigma0.RawMatrix(),
		basis: l.Basis.RawMatrix(), gain: l.Gain.RawMatrix(),
	}
	for _, square := range []*blas64.General{&s.loop, &s.power, &s.y, &s.d, &s.work} {
		*square = dense.Of(n, n, kernel.Aligned(n*n))
	}
	for _, wide := range []*blas64.General{&s.offset, &s.delta, &s.residual, &s.lever} {
		*wide = dense.Of(m, n, kernel.Aligned(m*n))
	}
	// The geometric mean of the extreme poles makes both ends converge equally fast.
	slowest, fastest := math.Inf(1), 0.0
	for _, pole := range l.Poles {
		slowest, fastest = min(slowest, cmplx.Abs(pole)), max(fastest, cmplx.Abs(pole))
	}
	s.shift = math.Sqrt(slowest * fastest)
	return s
}

// gap is a [pointwise], with the results that [policy] asks of a method.
func (s *doubling) gap(z, grad []float64) float64 {
	copy(s.offset.Data, z)
	kernel.Axpy(-1, s.gain.Data, s.offset.Data)
	s.e.Gemm(plain, plain, 1, s.offset, s.basis, 0, s.delta)
	s.e.Gemm(plain, plain, 1, s.w, s.delta, 0, s.residual)
	copy(s.loop.Data, s.a.Data)
	s.e.Gemm(plain, plain, -1, s.f, s.delta, 1, s.loop)
	if !s.begin() {
		return math.NaN()
	}
	if failure := s.sum(grad != nil); failure != 0 {
		return failure
	}
	s.e.Gemm(plain, plain, 1, s.delta, s.y, 0, s.lever)
	h := kernel.Dot(s.lever.Data, s.residual.Data)
	if grad == nil {
		return h
	}
	if s.discrete {
		s.e.Gemm(transposed, plain, 1, s.f, s.d, 0, s.lever)
		s.e.Gemm(plain, plain, -1, s.lever, s.loop, 1, s.residual)
	} else {
		s.e.Gemm(transposed, plain, -1, s.f, s.d, 1, s.residual)
	}
	s.e.Gemm(plain, plain, 2, s.residual, s.y, 0, s.lever)
	s.e.Gemm(plain, transposed, 1, s.lever, s.basis, 0, dense.Of(s.lever.Rows, s.lever.Cols, grad))
	return h
}

// begin sets C and the first terms of Y and D. It fails if the shift is a pole.
func (s *doubling) begin() bool {
	if s.discrete {
		copy(s.power.Data, s.loop.Data)
		copy(s.y.Data, s.sigma.Data)
		s.e.Gemm(transposed, plain, 1, s.delta, s.residual, 0, s.d)
		return true
	}
	n, p := s.loop.Rows, s.shift
	kernel.Scale(-1, s.loop.Data, s.work.Data)
	clear(s.power.Data)
	for i := range n {
		s.work.Data[i*n+i] += p
		s.power.Data[i*n+i] = 1
	}
	if !dense.Solve(s.e, s.work, s.power) {
		return false
	}
	s.e.Gemm(plain, plain, 2*p, s.power, s.sigma, 0, s.work)
	s.e.Gemm(plain, transposed, 1, s.work, s.power, 0, s.y)
	s.e.Gemm(plain, plain, 2*p, s.delta, s.power, 0, s.offset)
	s.e.Gemm(plain, plain, 1, s.residual, s.power, 0, s.lever)
	s.e.Gemm(transposed, plain, 1, s.offset, s.lever, 0, s.d)
	kernel.Scale(2*p, s.power.Data, s.power.Data)
	for i := range n {
		s.power.Data[i*n+i]--
	}
	return true
}

// sum completes Y, and D if it is wanted. It returns 0 if the powers of C vanish,
// NaN if they grow without end, and +Inf if they do neither.
func (s *doubling) sum(wantD bool) float64 {
	for range maxRounds {
		size := kernel.Dot(s.power.Data, s.power.Data)
		if !(size < runaway) {
			return math.NaN()
		}
		s.e.Gemm(plain, plain, 1, s.power, s.y, 0, s.work)
		s.e.Gemm(plain, transposed, 1, s.work, s.power, 1, s.y)
		if wantD {
			s.e.Gemm(plain, plain, 1, s.d, s.power, 0, s.work)
			s.e.Gemm(transposed, plain, 1, s.power, s.work, 1, s.d)
		}
		if size < lastPower {
			return 0
		}
		s.e.Gemm(plain, plain, 1, s.power, s.power, 0, s.work)
		s.power, s.work = s.work, s.power
	}
	return math.Inf(1)
}
