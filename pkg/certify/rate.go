package certify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
)

// Rate finds the best rate that the theorems give for p, and proves it.
// An optimizer that diverges is a result, not an error.
func Rate(ctx context.Context, p Problem, s Settings) (*Result, error) {
	t, err := newTask(p, s)
	if err != nil {
		return nil, err
	}
	return t.rate(ctx)
}

func (t *task) rate(ctx context.Context) (*Result, error) {
	r := t.newResult()
	at, err := t.locate(ctx, r)
	if err == nil && r.Status == Estimated && t.method != MethodEstimate {
		err = t.prove(ctx, at, r)
	}
	if err == nil && r.Converges() && t.LabelNoise > 0 {
		err = t.addRisk(ctx, r)
	}
	if err == nil && r.Converges() && t.Sensitivity {
		err = t.addSensitivity(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	t.addCeiling(r)
	return r, nil
}

func (t *task) newResult() *Result {
	m := Model{
		Optimizer: t.Optimizer, Loss: t.Loss.String(), Samples: t.Loss.samples, ZeroModes: t.Loss.zeros,
		Delta1: t.Delta1, Delta2: t.Delta2, RangeOnly: t.RangeOnly, LabelNoise: t.LabelNoise,
		Smooth: t.Loss.IsSmooth(), Offset: t.offset(),
	}
	if m.Samples > 0 {
		m.Batch = t.setting.Batch
	}
	return &Result{Status: Undecided, Ceiling: 1, Model: m}
}

const zeroModesReason = "δ₂ > 0 couples the directions of zero curvature to the others, and nothing damps them; " +
	"restrict the perturbation to the range of J (range-only) if that fits the problem"

// locate computes the gap, and leaves r Estimated if there is one to prove.
func (t *task) locate(ctx context.Context, r *Result) (model.Estimate, error) {
	if r.Model.Smooth {
		return t.locateSmooth(ctx, r)
	}
	at, err := t.Loss.model.Locate(ctx, t.setting.Nominal(), t.locating())
	if err == nil && at.Gap == 0 && t.gain()*t.Loss.values[len(t.Loss.values)-1] < 1e10*search.Tiny {
		r.Reason = "the steps are too small to tell the rate from 1"
		return at, nil
	}
	if err == nil {
		r.Limit, r.Ceiling = at.Limit, min(at.Gap+math.Abs(at.Gap)*t.locating().Tol, 1)
	}
	if err == nil && at.Gap <= 0 {
		r.Status, r.Gap = Unstable, at.Gap
		r.Reason = "the expected loss does not fall, even with a fixed Jacobian"
		return at, nil
	}
	if err == nil && r.Model.Offset > certificate.MaxOffset && !t.decays() { // A rounding error would pass for convergence.
		r.Status, r.Reason = NoCertificate, offsetReason(r.Model.Offset)
		return at, nil
	}
	if err == nil && t.couplesZeroModes() {
		r.Status, r.Reason = NoCertificate, zeroModesReason
		return at, nil
	}
	if err == nil && t.setting.Uncertain() {
		at, err = t.Loss.model.Locate(ctx, t.setting, t.locating())
	}
	switch {
	case err != nil:
		r.Reason = err.Error()
	case at.Gap > 0:
		r.Status, r.Gap, r.Limit = Estimated, at.Gap, at.Limit
	default:
		r.Status = NoCertificate
		r.Reason = "it converges with a fixed Jacobian, but Theorem 3 has no rate below 1 for this much uncertainty"
	}
	return at, ctx.Err()
}

// prove asks for proofs ever further below the located gap, until the checker
// accepts one. Only here and in [Verify] does a result become Certified.
func (t *task) prove(ctx context.Context, at model.Estimate, r *Result) error {
	tol := t.options.Tol
	var failure error
	for _, retreat := range retreats(tol) {
		gap := at.Gap * (1 - retreat)
		proof, err := t.Loss.model.Propose(ctx, t.setting, at, gap, t.options)
		if errors.Is(err, model.ErrOutOfReach) {
			r.Reason = err.Error()
			return nil
		}
		var c *certificate.Certificate
		if err == nil {
			c = t.claim(gap, proof)
			err = t.holdsBeyondSubspace(ctx, c)
		}
		if err == nil {
			err = certificate.Check(ctx, c)
		}
		if err == nil {
			r.Status, r.Gap, r.Certificate = Certified, gap, c
			if t.setting.Uncertain() || t.options.ForceSDP {
				r.Backend = t.options.Backend.Name()
			}
			if retreat > tol {
				r.Reason = fmt.Sprintf("a gap near %.6g may hold, but its proof failed: %v", at.Gap, failure)
			}
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure, r.UndecidedProbes = err, append(r.UndecidedProbes, gap)
	}
	r.Status, r.Gap = Undecided, 0
	r.Reason = fmt.Sprintf("a gap near %.6g may hold, but every proof failed: %v", at.Gap, failure)
	return nil
}

// subspaceRounding is the share by which a basis in float64 can change a curvature.
const subspaceRounding = 0x1p-50

// holdsBeyondSubspace refuses a gap that the data may not share with its rounded
// subspace. That matters at critical damping and at the edge of stability.
func (t *task) holdsBeyondSubspace(ctx context.Context, c *certificate.Certificate) error {
	if len(c.Problem.Subspace) == 0 {
		return nil
	}
	for _, factor := range []float64{1 - subspaceRounding, 1 + subspaceRounding} {
		scaled := t.withLR(t.Optimizer.LR * factor).setting.Nominal()
		if ok, err := t.Loss.model.Reaches(ctx, scaled, c.Gap, t.locating()); !ok || err != nil {
			return cmp.Or(err, errors.New("it depends on the last digit of the data's subspace"))
		}
	}
	return nil
}

// retreats lists how far below the located gap to try: twice within the
// tolerance, and then in growing steps.
func retreats(tol float64) []float64 {
	steps := []float64{tol / 4, tol * 3 / 4}
	for retreat := 10 * tol; retreat < 0.5; retreat *= 30 {
		steps = append(steps, retreat)
	}
	return append(steps, 0.5)
}

func (t *task) claim(gap float64, proof certificate.Proof) *certificate.Certificate {
	system := t.setting.Optimizer
	p := t.Loss.model.State()
	p.Data, p.Subspace = cloneRows(p.Data), cloneRows(p.Subspace) // Editing a certificate must not edit the loss.
	p.Optimizer = certificate.Optimizer{B: system.B, C: system.C}
	for i, k := 0, system.Order(); i < k; i++ {
		p.Optimizer.A = append(p.Optimizer.A, system.A[i*k:(i+1)*k])
	}
	if p.Class != nil {
		p.Class.Offset = t.offset()
	} else {
		p.Batch, p.Delta1, p.Delta2, p.RangeOnly = float64(t.setting.Batch), t.Delta1, t.Delta2, t.RangeOnly
	}
	return &certificate.Certificate{Format: certificate.Format, Version: certificate.Version, Gap: gap, Problem: p, Proof: proof}
}

func cloneRows(rows [][]float64) [][]float64 {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i] = slices.Clone(rows[i])
	}
	return rows
}

// addRisk adds the steady-state risk. With δ > 0 it is a bound with a proof of
// its own, because the P of the tightest rate bounds the risk uselessly.
func (t *task) addRisk(ctx context.Context, r *Result) error {
	r.Risk = &Risk{Value: math.Inf(1), Exact: !t.setting.Uncertain()}
	if !r.Risk.Exact && r.Certificate == nil {
		return nil
	}
	unit, err := t.Loss.model.Risk(ctx, t.setting, t.options, func(unit float64, proof certificate.Proof) bool {
		c := *r.Certificate
		c.Risk = &certificate.Risk{LabelNoise: t.LabelNoise, Bound: math.Nextafter(unit*t.LabelNoise, math.Inf(1)), Proof: proof}
		if certificate.Check(ctx, &c) != nil {
			return false
		}
		r.Certificate, r.Risk.Value = &c, c.Risk.Bound
		return true
	})
	if err == nil && r.Risk.Exact {
		r.Risk.Value = unit * t.LabelNoise
	}
	return ctx.Err()
}
