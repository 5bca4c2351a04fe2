package modal

import (
	"cmp"
	"context"
	"errors"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/certificate"
)

// anchor is a solution of the inequality at a gap a little above the one to
// prove, given by its scalars. Each mode's P follows from them.
type anchor struct {
	// x has the multipliers, and a τ above the noise's trace.
	x point
	// w is each mode's h·W.
	w dd.Vector
	// loss is the weight of the loss: 0 for a rate, 1 for a risk.
	loss float64
	// target is the gap to prove. The weights hold at target + 3·step, and P is
	// solved for at target + 2·step, so that each has slack.
	target, step float64
}

// equation returns mode i's equation at the anchor.
func (l *loop) equation(at *anchor, i int) equation {
	h := l.values[i]
	e := equation{h: l.curvature(h), gap: at.target + 2*at.step, room: at.step}
	if l.Uncertain() {
		e.q, e.s, e.r = l.preciseSupply(&at.x, h)
	}
	shared, own := l.shared.Scale(at.x[tau]), l.own.Mul(at.w[i])
	e.q = e.q.Add(shared.Add(own).Add(dd.Of(at.loss / 2)).Scale(h))
	if l.set {
		e.s, e.r = e.s.Add(shared.Scale(0.5)).Add(own), e.r.Sub(own.Div(dd.Of(h)))
	}
	if e.q.Hi == 0 { // Theorem 1 leaves each P's scale free. This one makes Σ n·w about ½.
		c := l.transfer.On(e.gap, 1)
		energy, _ := c.Energy(e.h)
		e.q = dd.Of(1 / (2 * l.dimension * h * cmp.Or(energy.Hi, 1)))
	}
	return e
}

// solveMode leaves mode i's P at the anchor in f, and returns its w = h·W.
//
// The noise was allowed for with the anchor's w, which came from float64. If the gap
// is so small that its rounding shows, the mode is solved again with a larger one.
func (l *loop) solveMode(at *anchor, i int, f *riccati) (dd.Float, error) {
	for factor := 16.0; ; factor *= 16 {
		if err := f.solve(l.equation(at, i)); err != nil {
			return dd.Float{}, err
		}
		w := f.p.Form(f.b).Scale(l.values[i])
		excess := w.Sub(at.w[i])
		if l.own.Hi == 0 || excess.Hi <= 0 || factor > 1e4 {
			return w, nil
		}
		at.w[i] = at.w[i].Add(excess.Scale(factor))
	}
}

// rescale multiplies the whole solution, which is homogeneous, by a factor.
func (at *anchor) rescale(factor float64) {
	for l := range at.x {
		at.x[l] *= factor
	}
	at.w.Scale(dd.Of(factor))
}

// Propose implements [model.Model].
func (m *Model) Propose(ctx context.Context, c model.Case, located model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	l := m.newLoop(ctx, c, o)
	at := &anchor{x: point{tau: 1}, w: make(dd.Vector, len(m.values)), target: gap, step: (located.Gap - gap) / 4}
	if !(at.step > 0) {
		return certificate.Proof{}, errInfeasible
	}
	if x, ok := located.Hint.(point); ok {
		r := newRobust(l, 0)
		r.region.center = x
		if err := r.anchor(at); err != nil {
			return certificate.Proof{}, err
		}
	} else if l.weigh(gap+3*at.step, at.w) >= 0 {
		return certificate.Proof{}, errInfeasible
	}
	if c.Uncertain() || o.ForceSDP {
		return l.solveProgram(at)
	}
	blocks := newBlocks(len(m.values), l.transfer.K, at.step)
	err := l.eachChunk(func(from, to int) error {
		f := newRiccati(l.system)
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

// anchor fills in the multipliers at the region's center and their weights, scaled to τ = 1.
func (r *robust) anchor(at *anchor) error {
	if r.weigh(at.target+3*at.step, at.w) >= 0 {
		return errInfeasible
	}
	at.x = r.region.center
	if !r.coupled() {
		trace, _ := r.noiseTrace(at.w)
		at.x[tau] = cmp.Or(2*trace.Hi, 1)
	}
	at.rescale(1 / at.x[tau])
	return nil
}

// noiseTrace returns the least τ for each mode's w = h·W, and the largest W.
func (l *loop) noiseTrace(w dd.Vector) (trace, peak dd.Float) {
	for i, h := range l.values {
		trace = trace.Add(w[i].Scale(l.counts[i]))
		if gain := w[i].Div(dd.Of(h)); gain.Sub(peak).Hi > 0 {
			peak = gain
		}
	}
	return trace.Mul(l.byTrace).Add(peak.Mul(l.byPeak)), peak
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
	rate, err := newRobust(l, 0).locate()
	if err != nil {
		return 0, err
	}
	// The inequality is solved at a small positive gap, which gives it slack at gap 0.
	for _, share := range []float64{1e-6, 1e-4, 1e-2, 0.3} {
		var proof certificate.Proof
		var trace float64
		if proof, trace, err = l.proposeRisk(share*rate.Gap, 1/exact); err != nil {
			continue
		}
		if bound := trace / float64(c.Batch) * (1 + 1e-15); accept(bound, proof) {
			return bound, nil
		}
	}
	return 0, cmp.Or(ctx.Err(), err, errors.New("the checker rejected every bound on the risk"))
}

// proposeRisk returns a proof at gap 0 and its τ. No weight above ceiling can hold.
func (l *loop) proposeRisk(gap, ceiling float64) (certificate.Proof, float64, error) {
	r := newRobust(l, search.Tiny*ceiling)
	if !r.reaches(gap) {
		return certificate.Proof{}, 0, errInfeasible
	}
	weight, _, err := search.Bisect(l.ctx, r.loss, ceiling, max(l.options.Tol/4, 1e-8), func(weight float64) bool {
		r.loss = weight
		return r.find()
	})
	r.loss = weight * (1 - 1e-7)
	at := &anchor{w: make(dd.Vector, len(l.values)), loss: 1, step: gap / 4}
	if err = cmp.Or(err, r.anchor(at)); err != nil {
		return certificate.Proof{}, 0, err
	}
	at.rescale(1 / r.loss)
	proof, err := l.solveProgram(at)
	return proof, at.x[tau], err
}

// RiskBelow reports whether Risk would return less than bound, for a case that
// converges. It solves no semidefinite program.
func (m *Model) RiskBelow(ctx context.Context, c model.Case, bound float64, o model.Options) bool {
	l := m.newLoop(ctx, c, o)
	trace := bound * float64(c.Batch)
	if exact, err := l.nominalTau(); err != nil || exact >= trace || !c.Uncertain() {
		return err == nil && exact < trace
	}
	return l.extremesReach(0) && newRobust(l, 1/trace).reaches(0)
}
