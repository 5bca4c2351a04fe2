package certificate

import (
	"cmp"

	"github.com/optcert/optcert/pkg/certificate/internal/exact"
)

// MaxModes is the most eigenvalues under isotropic noise.
const MaxModes = 1 << 22

// modesPerTask is enough work to be worth a goroutine.
const modesPerTask = 64

// spectrumLoss is a quadratic loss given by its eigenvalues hᵢ, with counts nᵢ that add
// up to d. Its noise is isotropic: each sample's row is √d·H^½ times a random unit vector.
type spectrumLoss struct{}

func (spectrumLoss) validate(c *Certificate) error {
	p := &c.Problem
	modes := len(p.Eigenvalues)
	if err := cmp.Or(c.validateQuadratic("isotropic noise", "eigenvalues counts bins jacobian_set"), whole("bins", float64(p.Bins), 0, MaxModes)); err != nil {
		return err
	}
	switch {
	case modes == 0:
		return reject("isotropic noise needs eigenvalues")
	case modes > MaxModes:
		return tooLarge("it has %d modes, and the limit is %d", modes, MaxModes)
	case len(p.Counts) != modes:
		return reject("there are %d counts for %d eigenvalues", len(p.Counts), modes)
	}
	for i, h := range p.Eigenvalues {
		if !(h > 0 && finite(h)) {
			return reject("eigenvalue %d is %v; it must be positive and finite", i+1, h)
		}
		if err := whole("a count", p.Counts[i], 1, maxWhole); err != nil {
			return err
		}
	}
	if d := p.dimension(); d > p.Samples {
		return reject("the counts add up to %v, above the %v samples", d, p.Samples)
	}
	return c.validateProofs(modes, len(p.Optimizer.B))
}

// dimension is the sum of the counts. It is exact unless it exceeds maxWhole.
func (p *Problem) dimension() (d float64) {
	for _, n := range p.Counts {
		d += n
	}
	return d
}

func (spectrumLoss) allowance(c *Certificate) exact.Allowance {
	k := len(c.Problem.Optimizer.B)
	return allow(c.proofNumbers(len(c.Problem.Eigenvalues), k), k, k)
}

// check tests one mode at a time. P has a block for each, so H and W = B̄ᵀPB̄ are
// diagonal, and every term of the inequality is a sum over the modes. With τ ≥ tr(WH),
//
//	noise = shared·τ·θ·g + own·gᵀWg.
func (spectrumLoss) check(w *exact.Workspace, c *Certificate) error {
	p := &c.Problem
	shared, own := p.isotropicNoise(w)
	return c.checkQuadratic(w, 1, func(q *inequality) (exact.Matrix, error) {
		tau := q.noiseTrace(w)
		signalsOf, err := q.jacobian(w, false)
		if err != nil {
			return tau, err
		}
		sharedTheta := w.Scale(w.Scale(shared, tau), q.c)
		return tau, w.Each(len(p.Eigenvalues), modesPerTask, func(w *exact.Workspace, i int) error {
			h, lyapunov := w.Number(p.Eigenvalues[i]), q.proof.Blocks[i].lyapunov(w, q.b.Rows())
			if !w.Definite(lyapunov) {
				return reject("in the proof of %s, P is not positive definite for mode %d (eigenvalue %v)", q.claim, i+1, p.Eigenvalues[i])
			}
			s := signalsOf(w, h)
			ownGradient := w.Scale(w.Scale(own, w.Congruence(q.b, lyapunov)), s.sampled)
			if noise := w.Cross(w.Add(sharedTheta, ownGradient), s.sampled); !q.holds(w, lyapunov, h, s, noise) {
				return reject("the inequality for %s fails at mode %d (eigenvalue %v)", q.claim, i+1, p.Eigenvalues[i])
			}
			return nil
		})
	})
}

// isotropicNoise returns the two factors of the noise. A sample's gradient gⱼ has
//
//	E gⱼᵀWgⱼ = d/(d + 2)·(tr(WH)·θ·g + 2gᵀWg),
//
// from the fourth moments of a unit vector. Fixed-size batches take gᵀWg off that.
func (p *Problem) isotropicNoise(w *exact.Workspace) (shared, own exact.Matrix) {
	d := p.dimension()
	if p.FixedSize && d == 1 { // All samples have the same gradient.
		return w.Number(0), w.Number(0)
	}
	top, b, n := p.batchVariance()
	unit := w.Divide(w.Number(top), w.Scale(w.Number(b, n), w.Add(w.Number(d), w.Number(2))))
	if p.FixedSize {
		return w.Scale(w.Number(d), unit), w.Scale(w.Number(d-2), unit)
	}
	return w.Scale(w.Number(d), unit), w.Scale(w.Number(2, d), unit)
}

// noiseTrace is τ. It is tr(WH) unless the claim is about the Jacobian set, where it
// bounds tr(WH′) for every H′ = J′ᵀJ′:
//
//	tr(WH′) ≤ (1 + δ₁/2)²·(tr(WH) + 2tr(HWN) + tr(NᵀWNH))
//	        ≤ (1 + δ₁/2)²·((1 + 2δ₂)·tr(WH) + δ₂²·max Wᵢ·tr H).
//
// The middle term is at most 2‖N‖·tr(HW) because HW is diagonal and positive. Any larger τ
// is sound too, since it multiplies θ·g = θᵀH′θ ≥ 0.
func (q *inequality) noiseTrace(w *exact.Workspace) exact.Matrix {
	p, modes := q.problem, len(q.problem.Eigenvalues)
	gain := func(w *exact.Workspace, i int) exact.Matrix { return q.proof.Blocks[i].gain(w, q.b) }
	traceWithH := func(diagonal func(w *exact.Workspace, i int) exact.Matrix) exact.Matrix {
		return w.Sum(modes, modesPerTask, func(w *exact.Workspace, from, to int) exact.Matrix {
			part := w.Number(0)
			for i := from; i < to; i++ {
				part = w.Add(part, w.Scale(w.Number(p.Counts[i], p.Eigenvalues[i]), diagonal(w, i)))
			}
			return part
		})
	}
	tau := traceWithH(gain)
	if !p.JacobianSet {
		return tau
	}
	if p.Delta2 > 0 {
		traceH := traceWithH(func(w *exact.Workspace, _ int) exact.Matrix { return w.Number(1) })
		second := w.Scale(w.Max(modes, modesPerTask, gain), traceH)
		tau = w.Add(tau, w.Scale(w.Number(2, p.Delta2), tau), w.Scale(w.Number(p.Delta2, p.Delta2), second))
	}
	_, most := p.sampleGains(w)
	tau = w.Scale(most, tau)
	if stated := w.Number(q.proof.Tau); w.Less(tau, stated) {
		return stated
	}
	return tau
}
