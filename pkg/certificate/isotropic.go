package certificate

// modesPerTask is enough work to be worth a goroutine.
const modesPerTask = 64

// isotropic checks the inequality mode by mode. Mode i has H = hᵢ and the noise
//
//	Z = a·hᵢ(τ + 2wᵢ),  wᵢ = hᵢBᵀPᵢB,  τ = Σ nᵢwᵢ,  a = (N − b)d / (bN(d + 2)).
func (w *workspace) isotropic(q *inequality) (trace, denominator matrix, err error) {
	p, blocks := q.problem, q.proof.Blocks
	k, d := len(p.Optimizer.B), p.dimension()
	one, two := w.number(1), w.number(2)
	if err := q.prepare(w, 1, one, w.scale(w.times(p.Batch, p.Samples), w.add(w.number(d), two)), false); err != nil {
		return trace, one, err
	}
	a := w.times(p.Samples-p.Batch, d) // The difference of whole numbers below 2⁵³ is exact.

	tau := w.sum(1, 1, len(blocks), modesPerTask, func(w *workspace, from, to int) matrix {
		part := w.number(0)
		for i := from; i < to; i++ {
			gain := w.congruence(w.mul(w.load(k, k, blocks[i].Basis), q.b), w.core(blocks[i], k))
			part = w.add(part, w.scale(w.times(p.Counts[i], p.Eigenvalues[i]), gain))
		}
		return part
	})

	return tau, one, w.each(len(blocks), modesPerTask, func(w *workspace, from, to int) error {
		for i, mark := from, w.used; i < to; i++ {
			w.release(mark)
			h, lyapunov := w.number(p.Eigenvalues[i]), w.lyapunov(blocks[i], k)
			if !w.definite(lyapunov) {
				return reject("in the proof of %s, P is not positive definite for mode %d (eigenvalue %v)", q.claim, i+1, p.Eigenvalues[i])
			}
			own := w.scale(h, w.congruence(q.b, lyapunov))
			noise := w.scale(w.scale(a, h), w.add(tau, w.scale(two, own)))
			if !q.holds(w, lyapunov, h, noise) {
				return reject("the inequality for %s fails at mode %d (eigenvalue %v)", q.claim, i+1, p.Eigenvalues[i])
			}
		}
		return nil
	})
}
