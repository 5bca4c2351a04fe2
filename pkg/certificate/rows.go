package certificate

import (
	"cmp"

	"github.com/optcert/optcert/pkg/certificate/internal/exact"
)

// MaxOrder is the largest order of P under row noise: states times columns.
const MaxOrder = 512

// rowsPerTask keeps a task's rows in cache.
const rowsPerTask = 32

// rowsLoss is least squares on data X, with the noise of its own rows. Sample j has
// the rows Xⱼ and the Hessian Hⱼ = XⱼᵀXⱼ, and H is their mean.
type rowsLoss struct{}

func (rowsLoss) validate(c *Certificate) error {
	p, keys := &c.Problem, "data data_digest outputs subspace"
	if p.ZeroModes > 0 {
		keys += " left_out"
	}
	if len(p.Scales) > 0 {
		keys += " scales jacobian_set"
	}
	if err := c.validateQuadratic("row noise", keys); err != nil {
		return err
	}
	if err := cmp.Or(p.matchDigest(), p.validateData(), nonNegative("left_out", p.LeftOut)); err != nil {
		return err
	}
	if len(p.Scales) > 0 {
		return c.validateModes()
	}
	order := len(p.Optimizer.B) * p.kept()
	if order > MaxOrder {
		return tooLarge("P has order %d, and the limit is %d", order, MaxOrder)
	}
	return c.validateProofs(1, order)
}

func (p *Problem) validateData() error {
	if len(p.Data) == 0 || len(p.Data[0]) == 0 {
		return reject("row noise needs data")
	}
	rows, cols, kept := len(p.Data), len(p.Data[0]), p.kept()
	if err := cmp.Or(whole("outputs", p.Outputs, 1, float64(rows)), table("data", p.Data, rows, cols)); err != nil {
		return err
	}
	if p.Samples*p.Outputs != float64(rows) {
		return reject("data has %d rows, not %v samples times %v outputs", rows, p.Samples, p.Outputs)
	}
	if kept < 1 || kept > cols {
		return reject("subspace has %d columns; it must have 1 to %d", kept, cols)
	}
	if len(p.Subspace) > 0 {
		if err := table("subspace", p.Subspace, cols, kept); err != nil {
			return err
		}
	}
	if p.ZeroModes != float64(cols-kept) {
		return reject("zero_modes is %v, but %d of the data's %d directions are left out", p.ZeroModes, cols-kept, cols)
	}
	return nil
}

// kept is the number of coordinates that the claim is about.
func (p *Problem) kept() int {
	if len(p.Subspace) > 0 {
		return len(p.Subspace[0])
	}
	return len(p.Data[0])
}

func (rowsLoss) allowance(c *Certificate) exact.Allowance {
	p := &c.Problem
	rows, cols, order := len(p.Data), len(p.Data[0]), len(p.Optimizer.B)*p.kept()
	return allow(c.proofNumbers(1, order)+int64(rows)*int64(cols), order, max(order, min(rows, cols, MaxOrder)))
}

// check tests all coordinates at once. With W = B̄ᵀPB̄ and c from [Problem.batchVariance],
//
//	noise = c·θᵀ·mean(HⱼWHⱼ)·θ,  less c·θᵀHWHθ for fixed-size batches.
func (rowsLoss) check(w *exact.Workspace, c *Certificate) error {
	p := &c.Problem
	x, gram, err := p.keptData(w)
	if err != nil {
		return err
	}
	samples := w.Number(p.Samples)
	h := w.Divide(gram, samples)
	return c.checkQuadratic(w, x.Cols(), func(q *inequality) (tau exact.Matrix, err error) {
		signalsOf, err := q.firstOrder(w, h.IsZero())
		if err != nil {
			return tau, err
		}
		lyapunov := q.proof.Blocks[0].lyapunov(w, q.b.Rows())
		if !w.Definite(lyapunov) {
			return tau, reject("in the proof of %s, P is not positive definite", q.claim)
		}
		gain, noise := w.Congruence(q.b, lyapunov), w.Zeros(0, 0)
		if p.Batch < p.Samples {
			spread := w.Divide(fourthMoment(w, x, int(p.Outputs), gain), samples)
			if p.FixedSize {
				spread = w.Sub(spread, w.Congruence(h, gain))
			}
			top, b, n := p.batchVariance()
			noise = w.Congruence(q.c, w.Scale(w.Divide(w.Number(top), w.Number(b, n)), spread))
		}
		if !q.holds(w, lyapunov, h, signalsOf(w, h), noise) {
			return tau, reject("the inequality for %s fails", q.claim)
		}
		return w.Inner(h, gain), nil
	})
}

// keptData returns X, within the subspace if there is one, and XᵀX.
func (p *Problem) keptData(w *exact.Workspace) (x, gram exact.Matrix, err error) {
	data := w.LoadRows(p.Data)
	if len(p.Subspace) == 0 {
		return data, tallGram(w, data), nil
	}
	basis := w.LoadRows(p.Subspace)
	x = w.Mul(data, basis)
	gram = tallGram(w, x)
	return x, gram, p.checkSubspace(w, data, basis, x, gram)
}

// tallGram is xᵀx, summed over blocks of rows.
func tallGram(w *exact.Workspace, x exact.Matrix) exact.Matrix {
	return w.Sum(x.Rows(), 4*rowsPerTask, func(w *exact.Workspace, from, to int) exact.Matrix {
		return w.Gram(x.Slice(from, to))
	})
}

// fourthMoment is Σⱼ XⱼᵀXⱼ·gain·XⱼᵀXⱼ over blocks Xⱼ of the given number of rows.
func fourthMoment(w *exact.Workspace, x exact.Matrix, outputs int, gain exact.Matrix) exact.Matrix {
	return w.Sum(x.Rows(), outputs*max(1, rowsPerTask/outputs), func(w *exact.Workspace, from, to int) exact.Matrix {
		var right []exact.Matrix // Xⱼ·gain·XⱼᵀXⱼ
		for i := from; i < to; i += outputs {
			xj := x.Slice(i, i+outputs)
			if outputs <= x.Cols() { // Either order is right; this picks the cheaper.
				right = append(right, w.Mul(w.Congruence(xj.T(), gain), xj))
			} else {
				right = append(right, w.Mul(xj, w.Mul(gain, w.Gram(xj))))
			}
		}
		return w.SymmetricProduct(x.Slice(from, to).T(), w.Stack(right...))
	})
}

// checkSubspace checks that basis is orthonormal and that x = data·basis drops
// only curvature that counts as zero. Gram is xᵀx.
func (p *Problem) checkSubspace(w *exact.Workspace, data, basis, x, gram exact.Matrix) error {
	const (
		orthonormal = 0x1p-39 // 1.8e-12
		negligible  = 0x1p-46 // 1.4e-14
	)
	defect, limit := w.Sub(w.Gram(basis), w.Identity(basis.Cols())), w.Number(orthonormal, orthonormal)
	for i := range defect.Rows() {
		for j := range i + 1 {
			if w.Less(limit, w.Gram(defect.Entry(i, j))) {
				return reject("the subspace is not orthonormal: the product of columns %d and %d is off by more than %.2g", j+1, i+1, orthonormal)
			}
		}
	}
	if gram.IsZero() {
		return reject("the data is zero on the subspace")
	}
	limit = w.Scale(w.Number(negligible), w.PowerAbove(gram))
	dropped := w.Sub(data, w.Mul(x, basis.T()))
	if p.LeftOut > 0 {
		if w.Less(w.Number(p.LeftOut, p.Samples), w.Inner(dropped, dropped)) {
			return reject("the eigenvalues that the subspace leaves out may add up to more than left_out, %v", p.LeftOut)
		}
		return nil
	}
	if !w.Less(limit, w.Inner(dropped, dropped)) {
		return nil // Even the sum over all dropped directions is negligible.
	}
	if dropped.Rows() < dropped.Cols() {
		dropped = dropped.T() // The smaller Gram matrix has the same largest eigenvalue.
	}
	if !w.Semidefinite(w.Sub(w.Repeat(dropped.Cols(), limit), tallGram(w, dropped))) {
		return reject("the subspace drops a direction whose curvature is above %.2g times the largest", negligible)
	}
	return nil
}
