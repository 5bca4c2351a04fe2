package certify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/witness"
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

// rate locates the gap, proves it, challenges it with the slowest run, and adds the second bound.
func (t *task) rate(ctx context.Context) (*Result, error) {
	f, err := t.loss.Assess(ctx, t.setting, t.options.Locating())
	if err != nil {
		return nil, err
	}
	var p proof
	if f.Verdict == model.Converges && t.method != MethodEstimate {
		p = t.prove(ctx, &f)
	}
	t.loss.Challenge(ctx, t.setting, t.options.Locating(), &f)
	if c := p.accepted; c != nil && f.Gap < c.Gap { // A run from outside the proof's model is slower, so claim less.
		if c.Gap = f.Gap; t.check(ctx, c) != nil {
			p.accepted = nil
		}
	}
	r := t.result(f, p)
	if r.Converges() && t.setting.LabelNoise > 0 {
		t.addRisk(ctx, r)
	}
	if r.Converges() && t.setting.Sensitivity {
		t.addSensitivity(ctx, r)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r, nil
}

// proof is the outcome of [task.prove].
type proof struct {
	// accepted has passed the checker, or is nil.
	accepted *certificate.Certificate
	// failed are the gaps that were tried before.
	failed []float64
	// backend names the solver, if the accepted proof came from one.
	backend string
}

// result states a finding. Only here and in [Verify] does a result become Certified.
func (t *task) result(f model.Finding, p proof) *Result {
	statuses := [...]Status{model.Unknown: Undecided, model.Converges: Estimated, model.Diverges: Unstable, model.Unproved: NoCertificate}
	r := &Result{
		Status: statuses[f.Verdict], Gap: f.Gap, StdErr: f.StdErr, Ceiling: f.Ceiling, Reason: f.Reason,
		Note: strings.Join(f.Notes, "; "), Limit: f.Limit, UndecidedProbes: p.failed, Model: t.model(),
	}
	r.Witness, _ = f.Witness.(*witness.Witness)
	if p.accepted != nil {
		r.Status, r.Gap, r.Certificate, r.Backend = Certified, p.accepted.Gap, p.accepted, p.backend
	}
	return r
}

// prove asks for proofs ever further below the located gap, until the checker
// accepts one. It lowers the finding to what was proved.
func (t *task) prove(ctx context.Context, f *model.Finding) (p proof) {
	var failure error
	at := f.Estimate
	tol := max(t.options.Tol, 4*at.Retreat)
	for _, retreat := range retreats(tol) {
		options, solver := t.options, &recorder{Backend: t.options.Backend}
		options.Backend = solver
		gap := at.Gap * (1 - retreat)
		proposal, err := t.search.Propose(ctx, t.setting, at, gap, options)
		if errors.Is(err, model.ErrOutOfReach) || ctx.Err() != nil {
			f.Reason = fmt.Sprint(err)
			return p
		}
		if err == nil {
			c := &certificate.Certificate{Format: certificate.Format, Version: certificate.Version, Gap: gap, Problem: t.loss.Claim(t.setting, proposal), Proof: proposal}
			if err = t.check(ctx, c); err == nil {
				if solver.last.Load() != nil {
					p.backend = solver.Name()
				}
				if p.accepted, f.Gap = c, gap; retreat > tol {
					f.Reason = fmt.Sprintf("a gap near %.6g may hold, but its proof failed: %v", at.Gap, failure)
				}
				return p
			}
		}
		failure, p.failed = err, append(p.failed, gap)
	}
	f.Verdict, f.Gap = model.Unknown, 0
	f.Reason = fmt.Sprintf("a gap near %.6g may hold, but every proof failed: %v", at.Gap, failure)
	return p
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

// check runs the checker within the task's limit on threads.
func (t *task) check(ctx context.Context, c *certificate.Certificate) error {
	return certificate.Checker{Threads: t.options.Threads}.Check(ctx, c)
}
