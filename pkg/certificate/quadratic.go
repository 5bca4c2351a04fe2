package certificate

import (
	"cmp"
	"fmt"

	"github.com/optcert/optcert/pkg/certificate/internal/exact"
)

// quadraticKeys are the keys of the problem for every quadratic loss.
const quadraticKeys = "optimizer noise zero_modes range_only samples batch fixed_size weight_decay delta1 delta2"

// validateQuadratic checks what a spectrum and data have in common. The problem may also have ownKeys.
func (c *Certificate) validateQuadratic(who, ownKeys string) error {
	p := &c.Problem
	err := cmp.Or(takesOnly(who, c, commonKeys+" risk"), takesOnly(who, p, quadraticKeys+" "+ownKeys),
		whole("samples", p.Samples, 1, maxWhole), whole("batch", p.Batch, 1, p.Samples), whole("zero_modes", p.ZeroModes, 0, maxWhole),
		nonNegative("weight_decay", p.WeightDecay), nonNegative("delta1", p.Delta1), nonNegative("delta2", p.Delta2))
	if err == nil && p.ZeroModes > 0 && p.Delta2 > 0 && !p.RangeOnly {
		return reject("delta2 is %v, which couples the %v zero modes to the rest; they can be left out only with range_only", p.Delta2, p.ZeroModes)
	}
	if r := c.Risk; r != nil {
		return cmp.Or(err, nonNegative("risk.label_noise", r.LabelNoise), nonNegative("risk.bound", r.Bound))
	}
	return err
}

// validateProofs checks the rate's proof and the risk's, which have the same shape.
func (c *Certificate) validateProofs(blocks, order int) error {
	keys := "blocks multipliers"
	if c.Problem.JacobianSet {
		keys += " nu tau"
	}
	validate := func(name string, p *Proof) error {
		for _, lambda := range p.Multipliers {
			if err := nonNegative("a multiplier", lambda); err != nil {
				return fmt.Errorf("%w (in %s)", err, name)
			}
		}
		return cmp.Or(takesOnly("this problem's "+name, p, keys), list(name+".nu", []float64{p.Nu}, 1), nonNegative(name+".tau", p.Tau),
			p.validateBlocks(name, blocks, order))
	}
	err := validate("proof", &c.Proof)
	if c.Risk != nil {
		return cmp.Or(err, validate("risk.proof", &c.Risk.Proof))
	}
	return err
}

// inequality says that V(ξ) = ξᵀPξ falls in expectation. With θ = C̄ξ, for all ξ
// and all perturbations p,
//
//	V(Āξ + B̄g) + noise − ρ²V(ξ) + bounds ≤ 0.
//
// Here g is the mean gradient, and noise is at least what the minibatch's error adds
// to E V. Bounds is at least 0 whenever p is allowed, so it can be dropped (the
// S-procedure). The model of the Jacobian gives g and bounds, and the kind of loss
// gives the noise. For the risk, ρ = 1 and the loss ½θᵀHθ joins the left side.
type inequality struct {
	claim    string // for messages
	problem  *Problem
	proof    *Proof
	withLoss bool
	// a, b and c are Ā, B̄ and C̄, for the coordinates that are tested together.
	a, b, c exact.Matrix
	// decay is ρ².
	decay exact.Matrix
}

// checkQuadratic decides the claims about a quadratic loss, d coordinates at a time.
// If an inequality holds, decide returns τ: label noise of variance v adds at most
// (v/b)·τ to E V at each step.
func (c *Certificate) checkQuadratic(w *exact.Workspace, d int, decide func(*inequality) (tau exact.Matrix, err error)) error {
	p, o := &c.Problem, c.Problem.Optimizer
	k := len(o.B)
	input, output := w.Load(k, 1, o.B), w.Load(1, k, o.C)
	// Weight decay adds wd·θ to the gradient, and so wd·BC to A.
	a := w.Add(w.LoadRows(o.A), w.Scale(w.Number(p.WeightDecay), w.Mul(input, output)))
	rate := inequality{
		claim: fmt.Sprint("gap ", c.Gap), problem: p, proof: &c.Proof,
		a: w.Repeat(d, a), b: w.Repeat(d, input), c: w.Repeat(d, output), decay: w.Gram(w.Sub(w.Number(1), w.Number(c.Gap))),
	}
	if _, err := decide(&rate); err != nil || c.Risk == nil {
		return err
	}
	risk := rate
	risk.claim, risk.proof, risk.decay, risk.withLoss = "the risk", &c.Risk.Proof, w.Number(1), true
	tau, err := decide(&risk)
	if err == nil && w.Less(w.Number(c.Risk.Bound, p.Batch), w.Scale(w.Number(c.Risk.LabelNoise), tau)) {
		return reject("the risk bound %v is below what its proof gives", c.Risk.Bound)
	}
	return err
}

// holds decides the inequality for the given P and H.
func (q *inequality) holds(w *exact.Workspace, lyapunov, h exact.Matrix, s signals, noise exact.Matrix) bool {
	right := w.Scale(q.decay, lyapunov)
	if q.withLoss {
		right = w.Sub(right, w.Congruence(q.c, h).Shift(-1))
	}
	next := w.Add(q.a, w.Mul(q.b, s.gradient))
	return w.Semidefinite(w.Sub(right, w.Congruence(next, lyapunov), s.bounds, noise))
}

// batchVariance is the factor c in the covariance of the batch's gradient. If sample j
// has the gradient gⱼ, and their mean is g, then that covariance is
//
//	Bernoulli:   c·mean(gⱼgⱼᵀ),          c = (N − b)/(bN),
//	fixed size:  c·(mean(gⱼgⱼᵀ) − ggᵀ),  c = (N − b)/(b(N − 1)).
//
// It is returned as c = top/(b·n). Differences of whole numbers below 2⁵³ are exact.
func (p *Problem) batchVariance() (top, b, n float64) {
	if p.FixedSize && p.Batch < p.Samples {
		return p.Samples - p.Batch, p.Batch, p.Samples - 1
	}
	return p.Samples - p.Batch, p.Batch, p.Samples
}
