package rows

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// PartOf returns the model of so many samples, of which m's are a random part. The part's
// second and fourth moments stand for the whole set's. It can state no proof.
func (m *Model) PartOf(samples int) *Model {
	return &Model{
		samples: m.samples, unseen: samples - m.samples, outputs: m.outputs, cols: m.cols,
		h: m.h, u: m.u, coordinates: m.coordinates, moment: m.moment, compressed: m.compressed,
	}
}

// Population is the number of samples that batches are drawn from.
func (m *Model) Population() int { return m.samples + m.unseen }

// Overstatement estimates the share by which the largest eigenvalue of a part exceeds the whole set's.
//
// That eigenvalue is convex in the Hessian, so a random part raises it on average. If the rise
// goes as 1/n − 1/N, halving the part shows its size. A flat spectrum rises up to 2.4 times more.
func (m *Model) Overstatement() float64 {
	rise := (m.halfLargest(0)+m.halfLargest(1))/(2*m.h[0].Hi) - 1
	return max(rise, 0) * float64(m.unseen) / float64(m.Population())
}

// Longest is the largest trace of one sample's Hessian, over the mean of those.
func (m *Model) Longest() float64 {
	h, squares, traces := m.Modes(), make([]float64, len(m.h)), make([]float64, m.samples)
	for i := range m.u.Rows {
		kernel.Mul(dense.Row(m.u, i), dense.Row(m.u, i), squares)
		traces[i/m.outputs] += kernel.Dot(squares, h)
	}
	return floats.Max(traces) * float64(m.samples) / floats.Sum(traces)
}

// halfLargest is the largest eigenvalue of the samples of one parity, by power iteration from the first mode.
func (m *Model) halfLargest(parity int) (value float64) {
	const steps, settled = 50, 3e-4
	e, roots := kernel.New(1), m.Modes()
	for i, h := range roots {
		roots[i] = math.Sqrt(2 * h)
	}
	v, image := make([]float64, len(roots)), make([]float64, m.u.Rows)
	v[0] = 1
	for step, before := 0, -1.0; step < steps && value-before > settled*value; step++ {
		kernel.Mul(roots, v, v)
		e.Gemv(blas.NoTrans, 1, m.u, v, 0, image)
		for sample := 1 - parity; sample < m.samples; sample += 2 {
			clear(image[sample*m.outputs:][:m.outputs])
		}
		e.Gemv(blas.Trans, 1, m.u, image, 0, v)
		kernel.Mul(roots, v, v)
		if before, value = value, math.Sqrt(kernel.Dot(v, v)); value == 0 {
			break
		}
		kernel.Scale(1/value, v, v)
	}
	return value
}
