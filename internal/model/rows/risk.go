package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Risk returns the steady-state risk of a stable case under label noise of
// variance 1: exact with δ = 0, and otherwise a minimised bound that accept has accepted.
func (m *Model) Risk(ctx context.Context, c model.Case, o model.Options, accept model.Accept) (float64, error) {
	if c.Uncertain() {
		if err := m.checkProofSize(c, o); err != nil {
			return 0, err
		}
	}
	e := kernel.New(o.Threads)
	defer e.Close()
	_, risk, err := m.SteadyNoise(ctx, e, c)
	if err != nil || !c.Uncertain() {
		return risk, err
	}
	return m.boundRisk(ctx, e, c, risk, o, accept)
}

// lossWeight is the weight on |a|² that covers the loss.
func (t *task) lossWeight() float64 { return (1 + 2*t.rounding.skew) / 2 }

// riskTerms are the weights on tr W and on ω in the bound (1 + μ)²·tr Q₁ on what label noise adds to V.
func (t *task) riskTerms(y young) (onTrace, onOmega float64) {
	inner, _ := t.blends(y)
	stretch := (1 + t.mu) * (1 + t.mu) * (1 + t.rounding.skew)
	return stretch * inner.w, stretch * inner.omega * floats.Sum(t.h)
}

var errNoRisk = errors.New("no bound on the risk was found, as no rate below 1 was")

// leastRisk maximises the inverse of the bound on the risk, from a point with τ > 0.
// That inverse is below the ceiling.
func (q *inequality) leastRisk(ctx context.Context, from point, ceiling, tol float64, weight func(mode int) float64) (*pencil, point, error) {
	p := q.riskPencil(ceiling, weight)
	// Any solution leaves room for a small enough multiple of the loss.
	start := point{x: append(from.x[:q.vars:q.vars], 0)}
	bound := p.at(q.e, start.x)[len(p.blocks)-1].decay[0]
	loss := &start.x[q.vars]
	for *loss = bound * ceiling; *loss > 0 && !p.holds(q.e, start); {
		*loss /= 2
	}
	*loss /= 2
	start.tau = *loss / bound / 2
	best, err := p.maximise(ctx, q.e, start, goal{enough: math.Inf(1), slack: func(tau float64) float64 { return tau * tol / 2 }})
	return p, best, err
}

// boundRisk minimises the bound on the risk under uncertainty, which is above the nominal risk.
func (m *Model) boundRisk(ctx context.Context, e *kernel.Engine, c model.Case, nominal float64, o model.Options, accept model.Accept) (float64, error) {
	whole, err := m.solvesWhole(c, o)
	if err != nil {
		return 0, err
	}
	t, err := m.newTask(ctx, e, c, 0)
	if err != nil {
		return 0, err
	}
	t.risk = true
	batch, tol := float64(c.Batch), max(o.Tol, finestPath)
	try := func(s *solution, inverse float64) bool {
		proof, err := t.proof(s, m.byModes(c))
		return err == nil && accept(1/(batch*inverse), proof)
	}
	failed := errors.New("every proof of a bound on the risk failed")
	if !whole {
		end, err := t.climbInRounds(ctx, goal{needed: math.Inf(-1), enough: math.Inf(1), slack: gapSlack(tol)}, 1/(batch*nominal))
		if err == nil && (end.tau <= 0 || !try(end.solution, end.tau)) {
			err = errors.Join(ctx.Err(), failed)
		}
		return 1 / (batch * end.tau), err
	}
	end, err := t.climbWhole(ctx, goal{slack: gapSlack(o.Tol)})
	if err != nil || end.tau <= 0 {
		return 0, errors.Join(err, errNoRisk)
	}
	q, err := t.whole(end.young)
	if err != nil {
		return 0, err
	}
	p, best, err := q.leastRisk(ctx, point{end.x, end.tau}, 1/(batch*nominal), tol, func(int) float64 { return 1 })
	if err != nil {
		return 0, err
	}
	for retreat := tol / 2; retreat < 1 && ctx.Err() == nil; retreat *= 30 {
		tau := best.tau * (1 - retreat)
		x, err := p.solve(ctx, e, best, tau, o)
		if err != nil {
			continue
		}
		if s, err := q.solution(ctx, x); err == nil && try(s, tau) {
			return 1 / (batch * tau), nil
		}
	}
	return 0, errors.Join(ctx.Err(), failed)
}

// riskPencil returns the pencil whose largest τ is the inverse of the least bound on the
// risk. A last variable t multiplies the loss ½|a|², and a last block says that t > τ·bound.
// Mode i stands for weight(i) times its own Wᵢᵢ in the trace.
func (q *inequality) riskPencil(ceiling float64, weight func(mode int) float64) *pencil {
	p := &pencil{vars: q.vars + 1, blocks: slices.Clone(q.blocks), ceiling: ceiling}
	for g, group := range q.groups {
		b := newBlock(q.blocks[g].size, append(slices.Clone(q.blocks[g].vars), q.vars), false)
		copy(b.fixed.Data, q.blocks[g].fixed.Data)
		for i, mode := range group {
			q.addProduct(b.term(q.vars), i, i, -q.lossWeight(), q.inRows(mode, unit(0)), q.inRows(mode, unit(0)))
		}
		p.blocks[g] = b
	}
	onGains, onOmega := q.riskTerms(q.young)
	bound := q.onGains(func(mode int) float64 { return onGains * weight(mode) })
	bound[q.omega] = onOmega
	p.blocks = append(p.blocks, scalarBlock(map[int]float64{q.vars: 1}, bound))
	return p
}
