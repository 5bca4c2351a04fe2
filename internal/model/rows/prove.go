package rows

import (
	"context"
	"fmt"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
)

// provable reports whether the checker takes at most a few seconds on this data
// with an optimizer of k states. Its work is in products of long integers.
func (m *Model) provable(k int) bool {
	const budget = 1e8
	rows, rank, cols := float64(m.u.Rows), float64(len(m.h)), float64(m.cols)
	order := float64(k) * rank
	work := 3*rows*rank*(rank+8) + 12*order*order*order
	if rank < cols {
		work += 2 * rows * cols * (rank + 8)
	}
	return work <= budget && order <= certificate.MaxOrder
}

func (m *Model) checkProofSize(c model.Case) error {
	if m.dropped > 1e-14*m.h[0].Hi {
		return fmt.Errorf("%w: a certificate cannot leave out an eigenvalue of %.3g", model.ErrOutOfReach, m.dropped)
	}
	if !m.provable(c.Optimizer.Order()) {
		return fmt.Errorf("%w: exact arithmetic on %d × %d data of rank %d would take too long", model.ErrOutOfReach, m.u.Rows, m.cols, len(m.h))
	}
	return nil
}

// Propose tries to prove gap, a little below at.Gap, where at comes from Locate.
func (m *Model) Propose(ctx context.Context, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	if m.needsSurrogate(c) {
		return certificate.Proof{}, errSurrogate
	}
	if err := m.checkProofSize(c); err != nil {
		return certificate.Proof{}, err
	}
	if m.separates(c) {
		return m.proposeByMode(ctx, c, at, gap, o)
	}
	e := kernel.New(o.Threads)
	defer e.Close()
	if c.Uncertain() || o.ForceSDP {
		return m.proposeBySDP(ctx, e, c, at, gap, o)
	}
	s, err := newSystem(c.Optimizer, m.h, gap)
	if err != nil {
		return certificate.Proof{}, err
	}
	r, _, err := s.slack(ctx, e, m.factor(e), m.noise(c), make([]float64, len(m.h)), slices.Repeat([]float64{1}, len(m.h)))
	if err != nil {
		return certificate.Proof{}, err
	}
	b, err := s.block(ctx, r, m.exact)
	return certificate.Proof{Blocks: []certificate.Block{b}}, err
}

// proposeBySDP has the backend solve the inequality, scaled at a nearby solution:
// the end of Locate's path, or without uncertainty that of the Lyapunov equations.
func (m *Model) proposeBySDP(ctx context.Context, e *kernel.Engine, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	if err := m.checkPencilSize(c); err != nil {
		return certificate.Proof{}, err
	}
	near, located := at.Hint.(point)
	reference, tau := gap, 0.0
	if c.Uncertain() {
		reference, tau = 0, tauOf(gap)
	}
	q, err := m.newInequality(c, reference)
	switch {
	case err != nil:
	case !c.Uncertain():
		near = point{}
		near.x, err = q.guess(ctx, e, m.factor(e), m.noise(c))
	case !located || len(near.x) != q.vars:
		err = errNotFeasible
	}
	if err != nil {
		return certificate.Proof{}, err
	}
	x, err := q.solve(ctx, e, near, tau, o)
	if err != nil {
		return certificate.Proof{}, err
	}
	return q.proof(ctx, x, m.exact)
}

// Risk returns the steady-state risk of a stable case under label noise of
// variance 1: exact with δ = 0, and otherwise a minimised bound that accept has accepted.
func (m *Model) Risk(ctx context.Context, c model.Case, o model.Options, accept model.Accept) (float64, error) {
	if c.Uncertain() {
		if err := m.checkProofSize(c); err != nil {
			return 0, err
		}
	}
	if m.separates(c) {
		return m.riskByMode(ctx, c, o, accept)
	}
	e := kernel.New(o.Threads)
	defer e.Close()
	_, risk, err := m.SteadyNoise(ctx, e, c)
	if err != nil || !c.Uncertain() {
		return risk, err
	}
	return m.boundRisk(ctx, e, c, risk, o, accept)
}
