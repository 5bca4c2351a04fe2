package modal

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
)

// anchor is a solution of the inequality at a gap a little above the one to
// prove, given by its scalars. Each mode's P follows from them.
type anchor struct {
	lambda [3]float64
	// tau exceeds Σ n·w.
	tau float64
	w   dd.Vector
	// loss is the weight of the loss: 0 for a rate, 1 for a risk.
	loss float64
	// target is the gap to prove. The weights hold at target + 3·step, and P is
	// solved for at target + 2·step, so that each has slack.
	target, step float64
}

// channel is how one perturbation p enters a mode: the gradient gains gain·p,
// and the bound on p reads penalty·p² ≤ output·θ².
type channel struct {
	index         int
	gain, penalty float64
	output        dd.Float
}

// openChannels appends a mode's open channels. Rescaling p₁ by √h removes the square roots.
func (l *loop) openChannels(list []channel, h float64) []channel {
	if l.Delta1 > 0 {
		list = append(list, channel{0, h, h, dd.Product(l.Delta1, l.Delta1).Scale(h)})
	}
	if l.Delta2 > 0 {
		bound := dd.Product(l.Delta2, l.Delta2)
		list = append(list, channel{1, 1, 1, bound.Scale(h).Scale(h)}, channel{2, h, 1, bound})
	}
	return list
}

// equation returns mode i's equation at the anchor.
func (l *loop) equation(at *anchor, i int) equation {
	h := l.values[i]
	e := equation{h: h, gap: at.target + 2*at.step, room: at.step}
	e.q = at.w[i].Scale(2).Add(dd.Of(at.tau)).Mul(l.noise).Add(dd.Of(at.loss / 2)).Scale(h)
	var list [3]channel
	for _, c := range l.openChannels(list[:0], h) {
		lambda := at.lambda[c.index]
		e.q = e.q.Add(c.output.Scale(lambda))
		e.gamma = e.gamma.Add(dd.Product(c.gain, c.gain).Div(dd.Product(lambda, c.penalty)))
	}
	if e.q.Hi == 0 { // Theorem 1 leaves each P's scale free. This one makes Σ n·w about ½.
		c := l.transfer.On(e.gap, 1)
		energy, _ := c.Energy(dd.Of(h))
		e.q = dd.Of(1 / (2 * l.dimension * h * cmp.Or(energy.Hi, 1)))
	}
	return e
}

// rescale multiplies the whole solution, which is homogeneous, by a factor.
func (at *anchor) rescale(factor float64) {
	for l := range at.lambda {
		at.lambda[l] *= factor
	}
	at.tau *= factor
	at.w.Scale(dd.Of(factor))
}

// Propose implements [model.Model].
func (m *Model) Propose(ctx context.Context, c model.Case, located model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	l := m.newLoop(ctx, c, o)
	at := &anchor{tau: 1, w: make(dd.Vector, len(m.values)), target: gap, step: (located.Gap - gap) / 4}
	if !(at.step > 0) {
		return certificate.Proof{}, errInfeasible
	}
	if lambda, ok := located.Hint.([3]float64); ok {
		r := newRobust(l)
		for i, on := range r.active {
			if on {
				r.region.Center[i] = math.Log(lambda[i])
			}
		}
		if err := r.anchor(at); err != nil {
			return certificate.Proof{}, err
		}
	} else if l.weigh(gap+3*at.step, at.w) >= 0 {
		return certificate.Proof{}, errInfeasible
	}
	if c.Uncertain() || o.ForceSDP {
		proof, _, err := l.solveProgram(at)
		return proof, err
	}
	blocks := newBlocks(len(m.values), l.transfer.K, at.step)
	err := l.eachChunk(func(from, to int) error {
		f := newRiccati(c.Optimizer)
		for i := from; i < to; i++ {
			if err := f.solve(l.equation(at, i)); err != nil {
				return err
			}
			f.store(blocks[i])
		}
		return nil
	})
	return certificate.Proof{Blocks: blocks}, err
}

// anchor fills in the multipliers at the region's centre, and their weights.
func (r *robust) anchor(at *anchor) error {
	if r.weigh(at.target+3*at.step, at.w) >= 0 {
		return errInfeasible
	}
	at.lambda = r.multipliers(r.region.Center)
	if total := dd.VectorOf(r.counts).Dot(at.w).Hi; !r.coupled() && total > 0 {
		at.tau = 2 * total
	}
	return nil
}

// Risk implements [model.Model].
//
// If V falls by at least the loss at each step, and label noise raises it by
// τ/b, the loss averages at most τ/b. The least such τ is 1/μ, for the largest
// weight μ on the loss that τ = 1 allows.
func (m *Model) Risk(ctx context.Context, c model.Case, o model.Options, accept model.Accept) (float64, error) {
	l := m.newLoop(ctx, c, o)
	exact, err := l.nominalTau()
	if err != nil || !c.Uncertain() {
		return exact / float64(c.Batch), cmp.Or(ctx.Err(), err)
	}
	rate, err := newRobust(l).locate()
	if err != nil {
		return 0, err
	}
	// The inequality is solved at a small positive gap, which gives it slack at gap 0.
	for _, share := range []float64{1e-6, 1e-4, 1e-2, 0.3} {
		var proof certificate.Proof
		var tau float64
		if proof, tau, err = l.proposeRisk(share*rate.Gap, 1/exact); err != nil {
			continue
		}
		if bound := tau / float64(c.Batch) * (1 + 1e-15); accept(bound, proof) {
			return bound, nil
		}
	}
	return 0, cmp.Or(ctx.Err(), err, errors.New("the checker rejected every bound on the risk"))
}

// proposeRisk returns a proof at gap 0 and its τ. No weight above ceiling can hold.
func (l *loop) proposeRisk(gap, ceiling float64) (certificate.Proof, float64, error) {
	r := l.withLoss(search.Tiny * ceiling)
	if !r.reaches(gap) {
		return certificate.Proof{}, 0, errInfeasible
	}
	weight, _, err := search.Bisect(l.ctx, r.loss, ceiling, max(l.options.Tol/4, 1e-8), func(weight float64) bool {
		r.loss = weight
		return r.find()
	})
	r.loss = weight * (1 - 1e-7)
	at := &anchor{tau: 1, w: make(dd.Vector, len(l.values)), loss: 1, step: gap / 4}
	if err = cmp.Or(err, r.anchor(at)); err != nil {
		return certificate.Proof{}, 0, err
	}
	at.rescale(1 / r.loss)
	return l.solveProgram(at)
}

// RiskBelow reports whether Risk would return less than bound, for a case that
// converges. It solves no semidefinite program.
func (m *Model) RiskBelow(ctx context.Context, c model.Case, bound float64, o model.Options) bool {
	l := m.newLoop(ctx, c, o)
	tau := bound * float64(c.Batch)
	if exact, err := l.nominalTau(); err != nil || exact >= tau || !c.Uncertain() {
		return err == nil && exact < tau
	}
	return l.withLoss(1 / tau).reaches(0)
}

// withLoss starts a search in which the loss has the given weight.
func (l *loop) withLoss(weight float64) *robust {
	r := newRobust(l)
	r.loss = weight
	r.restart()
	return r
}
