package certificate

// rowsPerTask keeps a task's rows in cache.
const rowsPerTask = 32

// rows returns the model of Bernoulli batches from the data X. It has H = XᵀX/N
// and, where Xⱼ is sample j's block of rows, the noise
//
//	Z = (N − b)/(bN²) · Σⱼ XⱼᵀXⱼ W XⱼᵀXⱼ,  W = B̄ᵀPB̄.
func (w *workspace) rows(p *Problem) (model, error) {
	data := w.loadRows(p.Data)
	x := data
	var basis matrix
	if len(p.Subspace) > 0 {
		basis = w.loadRows(p.Subspace)
		x = w.mul(data, basis)
	}
	s := w.tallGram(x)
	if len(p.Subspace) > 0 {
		if err := w.checkSubspace(data, basis, x, s); err != nil {
			return nil, err
		}
	}
	return func(q *inequality) (trace, samples matrix, err error) {
		samples = w.number(p.Samples)
		if err := q.prepare(w, x.cols, samples, w.number(p.Batch), s.isZero()); err != nil {
			return trace, samples, err
		}
		lyapunov := w.lyapunov(q.proof.Blocks[0], q.b.rows)
		if !w.definite(lyapunov) {
			return trace, samples, reject("in the proof of %s, P is not positive definite", q.claim)
		}
		gain := w.congruence(q.b, lyapunov)
		noise := w.zeros(x.cols, x.cols, 0)
		if p.Batch < p.Samples {
			noise = w.scale(w.number(p.Samples-p.Batch), w.fourthMoment(x, int(p.Outputs), gain))
		}
		if !q.holds(w, lyapunov, s, noise) {
			return trace, samples, reject("the inequality for %s fails", q.claim)
		}
		return w.inner(s, gain), samples, nil
	}, nil
}

// tallGram is xᵀx, summed over blocks of rows.
func (w *workspace) tallGram(x matrix) matrix {
	return w.sum(x.cols, x.cols, x.rows, 4*rowsPerTask, func(w *workspace, from, to int) matrix {
		return w.gram(x.slice(from, to))
	})
}

// fourthMoment is Σⱼ XⱼᵀXⱼ·gain·XⱼᵀXⱼ over blocks Xⱼ of the given number of rows.
func (w *workspace) fourthMoment(x matrix, outputs int, gain matrix) matrix {
	size := outputs * max(1, rowsPerTask/outputs)
	return w.sum(x.cols, x.cols, x.rows, size, func(w *workspace, from, to int) matrix {
		right := w.zeros(to-from, x.cols, 3*x.exp+gain.exp) // Xⱼ·gain·XⱼᵀXⱼ, stacked
		for i, mark := from, w.used; i < to; i += outputs {
			w.release(mark)
			xj := x.slice(i, i+outputs)
			if outputs <= x.cols { // Either order is right; this picks the cheaper.
				w.place(right, i-from, 0, w.mul(w.congruence(xj.t(), gain), xj), 1)
			} else {
				w.place(right, i-from, 0, w.mul(xj, w.mul(gain, w.gram(xj))), 1)
			}
		}
		return w.product(x.slice(from, to).t(), right, true)
	})
}

// checkSubspace checks that basis is orthonormal and that x = data·basis drops
// only curvature that counts as zero. s is xᵀx.
func (w *workspace) checkSubspace(data, basis, x, s matrix) error {
	const (
		orthonormal = 0x1p-39 // 1.8e-12
		negligible  = 0x1p-46 // 1.4e-14
	)
	defect := w.sub(w.gram(basis), w.repeat(basis.cols, w.number(1)))
	limit := w.times(orthonormal, orthonormal)
	for i := range defect.rows {
		for j := range i + 1 {
			if w.sub(limit, w.gram(defect.slice(i, i+1).t().slice(j, j+1))).sign() < 0 {
				return reject("the subspace is not orthonormal: the product of columns %d and %d is off by more than %.2g", j+1, i+1, orthonormal)
			}
		}
	}

	// top becomes the least power of two above every eigenvalue of s, which is
	// above every diagonal entry too.
	bits := 0
	for i := range s.rows {
		bits = max(bits, s.at(i, i).BitLen())
	}
	if bits == 0 {
		return reject("the data is zero on the subspace")
	}
	top := w.number(1)
	top.exp = s.exp + bits
	for w.running() && !w.definite(w.sub(w.repeat(s.rows, top), s)) {
		top.exp++
	}

	limit = w.scale(w.number(negligible), top)
	dropped := w.sub(data, w.mul(x, basis.t()))
	if w.sub(limit, w.inner(dropped, dropped)).sign() >= 0 {
		return nil // Even the sum over all dropped directions is negligible.
	}
	if dropped.rows < dropped.cols {
		dropped = dropped.t() // The smaller Gram matrix has the same largest eigenvalue.
	}
	if !w.semidefinite(w.sub(w.repeat(dropped.cols, limit), w.tallGram(dropped))) {
		return reject("the subspace drops a direction whose curvature is above %.2g times the largest", negligible)
	}
	return nil
}
