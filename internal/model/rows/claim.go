package rows

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/pkg/certificate"
)

// State returns the problem as an exact certificate states it. Its slices are shared,
// and it has no data if that is too large for one.
func (m *Model) State() certificate.Problem {
	p := certificate.Problem{
		Noise: certificate.Rows, Samples: float64(m.samples), Outputs: float64(m.outputs), ZeroModes: float64(m.ZeroModes()),
	}
	if m.exact != nil {
		p.Data, p.Subspace = m.exact.data, m.exact.subspace
	}
	const negligible = 1e-14 // An exact check allows this much of the largest eigenvalue unstated.
	if m.leftOut > negligible*m.h[0].Hi {
		p.LeftOut = m.statedLeftOut()
	}
	return p
}

// Claim returns the problem that a proof is about, less the optimizer, the batch
// and the uncertainty. It shares nothing with the model.
func (m *Model) Claim(proof certificate.Proof) certificate.Problem {
	p := m.State()
	p.Data = make([][]float64, m.u.Rows)
	for i := range p.Data {
		p.Data[i] = mat.Row(nil, i, m.x)
	}
	if proof.Modes == nil {
		p.Subspace = slices.Clone(p.Subspace)
		for i, line := range p.Subspace {
			p.Subspace[i] = slices.Clone(line)
		}
		return p
	}
	rank := len(m.h)
	p.Subspace = slices.Collect(slices.Chunk(make([]float64, m.cols*rank), rank))
	for j, column := range m.coordinates.used {
		copy(p.Subspace[column], dense.Row(m.coordinates.right, j))
	}
	for _, h := range m.h {
		p.Scales = append(p.Scales, h.Sqrt().Hi)
	}
	if rank < m.cols {
		p.LeftOut = m.statedLeftOut()
	}
	return p
}

// statedLeftOut is leftOut, with room for the errors of the subspace.
func (m *Model) statedLeftOut() float64 {
	return math.Pow(1.01*math.Sqrt(m.leftOut)+min(m.rounding.skew, m.rounding.axes)*math.Sqrt(floats.Sum(m.Modes())), 2)
}

// rounding foresees, a few times over, the bounds that the checker will find for the
// whitened rows that it computes in float64 (pkg/certificate/rows_whiten.go).
type rounding struct {
	// axes is how far the right singular vectors are from orthonormal, and skew that of the left ones.
	axes, skew float64
	// ofRows bounds what errors in the rows add to 𝒩(Q), for a Q of norm 1. leverage bounds 𝒩(I).
	ofRows, leverage float64
}

// maxSkew is past the checker's own limit.
const maxSkew = 0.02

// mostRetreat is the share of a gap with a fixed Jacobian that a proof may give up for rounding.
const mostRetreat = 4e-3

// onNoise bounds all that the checker adds to 𝒩(Q), for a Q of norm 1.
func (r rounding) onNoise() float64 { return r.ofRows + 4*r.skew*r.leverage }

// foreseeRounding takes the sum, over the modes, of the squared ratio between the
// lengths of the columns that a mode draws on and its own singular value.
func (m *Model) foreseeRounding(cancellation float64) (r rounding) {
	const epsilon, chunk, spare = 0x1p-52, 512, 2
	rank, cols := float64(len(m.h)), float64(m.cols)
	sums := func(terms int) float64 { return epsilon * float64(min(terms, chunk)+terms/chunk+4) }
	rows := epsilon * (cols + 6) * math.Sqrt(float64(len(m.coordinates.used))*cancellation)
	// Without double-double arithmetic, two vectors are only as orthogonal as one pass over a Gram matrix leaves them.
	oblique := 0.0
	for i := 0; m.exact == nil && i < len(m.h); i++ {
		oblique += epsilon * min(m.h[0].Hi/m.h[i].Hi, 1/faint)
	}
	r.axes = spare * ((sums(m.cols)+epsilon*rank)*rank + oblique)
	r.skew = min(2*(spare*(sums(m.u.Rows)*rank+oblique+2*rows)+4*r.axes), maxSkew)
	fourth := 0.0
	for j := 0; j < m.u.Rows; j += m.outputs {
		square := 0.0
		for i := j; i < j+m.outputs; i++ {
			square += floats.Dot(dense.Row(m.u, i), dense.Row(m.u, i))
		}
		fourth, r.leverage = fourth+square*square, max(r.leverage, square)
	}
	r.ofRows = 2 * spare * fourth * (4*rows/math.Sqrt(rank) + sums(m.u.Rows) + epsilon*float64(2*len(m.h)+m.outputs))
	return r
}
