package witness

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
)

// moments is the exact recursion of second moments in the eigenbasis. With
// Aᵢ = A + hᵢBC, each pair of modes follows Σᵢⱼ⁺ = AᵢΣᵢⱼAⱼᵀ + QᵢⱼBBᵀ, where the
// noise Q depends on Θᵢⱼ = CΣᵢⱼCᵀ. Isotropic noise needs only the pairs i = j.
type moments struct {
	system control.Realization
	// closed holds each Aᵢ, and pairs the modes of each Σᵢⱼ.
	closed [][]float64
	pairs  [][2]int
	noise  func(q, theta []float64)
	// theta and q are scratch.
	theta, q []float64
}

func (w *Witness) newMoments(ctx context.Context) (*moments, error) {
	n := w.Noise
	num, den, centred := n.Sampling.Variance(n.Batch, n.Samples)
	mean := 0.0 // The weight of HΘH that is taken off.
	if centred {
		mean = 1
	}
	m := &moments{system: w.Optimizer}
	var h []float64
	if n.Outputs == 0 {
		var counts []float64
		h, counts = w.perturbedSpectrum()
		m.noise = isotropicNoise(h, counts, num/den, mean)
	} else {
		data, err := w.perturbedData(ctx)
		if err != nil {
			return nil, err
		}
		if err := data.AffordCopies(3, "the replay"); err != nil {
			return nil, err
		}
		h = data.Eigenvalues()
		m.noise = rowNoise(data.Principal(), h, n.Outputs, num/den, mean)
	}
	for i := range h {
		m.closed = append(m.closed, model.Case{WeightDecay: h[i]}.With(w.Optimizer).Optimizer.A)
		if n.Outputs == 0 {
			m.pairs = append(m.pairs, [2]int{i, i})
			continue
		}
		for j := range h {
			m.pairs = append(m.pairs, [2]int{i, j})
		}
	}
	m.theta, m.q = make([]float64, len(m.pairs)), make([]float64, len(m.pairs))
	return m, nil
}

// isotropicNoise has ΣHⱼΘHⱼ/N = d/(d + 2)·(tr(HΘ)·H + 2HΘH).
func isotropicNoise(h, counts []float64, factor, mean float64) func(q, theta []float64) {
	share := 1 / (1 + 2/floats.Sum(counts))
	weights := floats.MulTo(make([]float64, len(h)), h, counts)
	return func(q, theta []float64) {
		trace := floats.Dot(weights, theta)
		for i, hi := range h {
			q[i] = factor * hi * (share*trace + (2*share-mean)*hi*theta[i])
		}
	}
}

// rowNoise sums XⱼᵀXⱼΘXⱼᵀXⱼ over the samples.
func rowNoise(x *mat.Dense, h []float64, outputs int, factor, mean float64) func(q, theta []float64) {
	n, d := x.Dims()
	image, weighted := mat.NewDense(n, d, nil), mat.NewDense(n, d, nil)
	return func(q, theta []float64) {
		image.Mul(x, mat.NewDense(d, d, theta))
		weighted.Zero()
		for i := range n {
			for j := i - i%outputs; j < i-i%outputs+outputs; j++ {
				floats.AddScaled(weighted.RawRowView(i), floats.Dot(image.RawRowView(i), x.RawRowView(j)), x.RawRowView(j))
			}
		}
		mat.NewDense(d, d, q).Mul(x.T(), weighted)
		for at := range q {
			q[at] = factor * (q[at]*float64(outputs)/float64(n) - mean*h[at/d]*h[at%d]*theta[at])
		}
	}
}

// start has every state of every mode uncorrelated, with variance 1.
func (m *moments) start() []float64 {
	k := m.system.Order()
	state := make([]float64, len(m.pairs)*k*k)
	for p, pair := range m.pairs {
		for s := 0; s < k && pair[0] == pair[1]; s++ {
			state[(p*k+s)*k+s] = 1
		}
	}
	return state
}

func (m *moments) step(next, state []float64) {
	o, k := m.system, m.system.Order()
	// form is aᵀΣb for the pair p.
	form := func(p int, a, b []float64) (sum float64) {
		for s, as := range a {
			for t, bt := range b {
				sum += as * state[(p*k+s)*k+t] * bt
			}
		}
		return sum
	}
	for p := range m.pairs {
		m.theta[p] = form(p, o.C, o.C)
	}
	m.noise(m.q, m.theta)
	for p, pair := range m.pairs {
		left, right := m.closed[pair[0]], m.closed[pair[1]]
		for s := range k {
			for t := range k {
				next[(p*k+s)*k+t] = form(p, left[s*k:(s+1)*k], right[t*k:(t+1)*k]) + m.q[p]*o.B[s]*o.B[t]
			}
		}
	}
}

// work is about the multiplications in a step of the second moments.
func (w *Witness) work() float64 {
	d, k := float64(len(w.Eigenvalues)), float64(w.Optimizer.Order())
	if w.Noise.Outputs == 0 {
		return d * math.Pow(k, 4)
	}
	return d * d * (math.Pow(k, 4) + float64(w.Noise.Samples*w.Noise.Outputs))
}
