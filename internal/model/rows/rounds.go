package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// rounds is the search that goes back and forth between a reduction and the large inequality.
type rounds struct {
	*reduction
	// slowest is the mode that limits the rate.
	slowest int
	// inside is the trial of the best proof, and proofs counts all.
	inside *trial
	proofs int
	// taught says that the last proposal to fail was not gone back from.
	taught bool
	// riskCeiling, if positive, is above the inverse of the bound on the risk, which is then maximised in place of τ.
	riskCeiling float64
	best        optimum
}

// A trial is what the small inequality proposes, at the level 1.
type trial struct {
	tau float64
	// weights are the multipliers, and last the weight on the loss.
	weights []float64
	// gains are its Wᵢᵢ for the kept modes, and the last solution's for the others.
	gains []float64
	// load is that of the large inequality there.
	load float64
}

// toward returns the trial that is the given share of the way to another.
func (t trial) toward(other trial, share float64) trial {
	mixed := trial{tau: t.tau + share*(other.tau-t.tau), weights: slices.Clone(t.weights), gains: slices.Clone(t.gains)}
	kernel.Axpby(share, other.weights, 1-share, mixed.weights)
	kernel.Axpby(share, other.gains, 1-share, mixed.gains)
	return mixed
}

const (
	// Each round inflates the small inequality's noise by a share, so that the large one holds despite their
	// difference. The share starts at firstRoom, and each success divides it by 10 until it is lastRoom.
	firstRoom, lastRoom = 0.25, 2.5e-4
	// A round that gains less than the share leastProgress of τ has stalled. Most problems take four
	// rounds. The limits are for those next to the edge, where on random problems more gained little.
	leastProgress = 2e-4
	maxRounds     = 20
	maxStalls     = 4
	maxBacktracks = 4
	// The load may differ by this share, beyond the room, from what a round foresaw.
	surprise = 0.002
)

// climbInRounds maximises τ. If riskCeiling is positive, τ is instead the inverse of the bound on the risk, and is below that.
func (t *task) climbInRounds(ctx context.Context, g goal, riskCeiling float64) (optimum, error) {
	small, err := t.newReduction()
	if err != nil {
		return optimum{}, err
	}
	r := &rounds{reduction: small, riskCeiling: riskCeiling, best: optimum{tau: math.Inf(-1)}}
	room, stalls := firstRoom, 0
	if !t.noisy() && !t.risk {
		room = 0
	}
	for round := 0; round < maxRounds || !t.noisy() && round < len(t.h); round++ {
		kept, before, proofs := len(r.kept), r.best.tau, r.proofs
		foreseen, err := r.round(ctx, g, room)
		progress := math.Abs(r.best.tau - before)
		if stalls++; !(progress < leastProgress*math.Abs(before)) || !t.noisy() {
			stalls = 0
		}
		switch {
		case errors.Is(err, errUnbounded) && len(r.kept) > kept:
		case errors.Is(err, errUnbounded):
			room = max(4*room, 1e-8)
		case err != nil && r.best.tau > 0: // An earlier round's proof stands.
			return r.best, ctx.Err()
		case err != nil || r.best.tau > g.enough || stalls > maxStalls:
			return r.best, err
		case r.proofs == proofs: // There is no new proof, but the small inequality has learnt from the trial.
			room = max(room, min(r.load-1, 2*room, firstRoom))
		case foreseen && (room <= lastRoom || stalls > 0 || room < firstRoom/2 && r.best.tau+progress < g.needed):
			return r.best, nil
		default:
			room = max(room/10, lastRoom)
		}
	}
	return r.best, nil
}

// round solves the small inequality, and then the large one at its multipliers. If the load
// is above 1 there, it goes back towards the best proof. It reports whether the load was as foreseen.
func (r *rounds) round(ctx context.Context, g goal, room float64) (foreseen bool, err error) {
	margin := max(min(room, firstRoom)/16, r.floatMargin())
	if r.k > 1 { // In the Riccati equation, a slow state's terms exceed the slack by 1/√τ.
		margin += min(1e-14/math.Sqrt(r.pole), 1e-3)
	}
	outside, err := r.propose(ctx, g, room, margin)
	if err == nil {
		err = r.try(ctx, &outside, room, margin)
	}
	if err != nil {
		return false, err
	}
	foreseen = !r.noisy() || outside.load <= 1 && outside.load > 1-2*room-surprise
	// Only a trial outside shows what the small inequality got wrong, so every other one is left to teach it.
	canReturn := r.inside != nil && (r.riskCeiling == 0 || r.inside.tau == 0) // A bound on the risk needs τ = 0.
	r.taught = r.taught != (outside.load > 1)
	for step := 0; step < maxBacktracks && outside.load > 1 && canReturn && !r.taught; step++ {
		// The load is convex, so the secant alone would creep.
		share := (1 - room/2 - r.inside.load) / (outside.load - r.inside.load)
		next := r.inside.toward(outside, min(max(share, 0.2*float64(step+1)), 0.8))
		if err := r.try(ctx, &next, room, margin); err != nil {
			return false, err
		}
		if next.load > 1 {
			outside = next
		} else if next.load > 1-2*room {
			break
		}
	}
	r.update(r.inside == nil || r.load <= 1) // Weights that suit a failure would undo the best proof.
	return foreseen, nil
}

// propose solves the small inequality.
func (r *rounds) propose(ctx context.Context, g goal, room, margin float64) (trial, error) {
	q, err := r.inequality(room, 2*margin)
	if err != nil {
		return trial{}, err
	}
	slack := func(tau float64) float64 { return max(g.slack(tau), gapSlack(room/8)(tau)) }
	end, err := q.climb(ctx, goal{needed: math.Inf(-1), enough: math.Inf(1), slack: slack})
	if err != nil {
		return trial{}, err
	}
	_, r.slowest = q.moments(end)
	if r.riskCeiling > 0 && end.tau > 0 {
		if _, end, err = q.leastRisk(ctx, end, r.riskCeiling, room/8, r.standIn(func(int) float64 { return 1 })); err != nil {
			return trial{}, err
		}
		end.tau = 0
	}
	if r.noisy() {
		kernel.Scale(1/end.x[q.level], end.x, end.x)
	}
	next := trial{tau: end.tau, weights: make([]float64, len(r.constraints)+1), gains: slices.Clone(r.gains)}
	copy(next.weights[copy(next.weights, end.x[:len(r.constraints)]):], end.x[q.vars:])
	for _, i := range r.kept {
		next.gains[i] = 0
	}
	for _, s := range q.slacks {
		next.gains[s.i] += s.gain * end.x[s.variable]
	}
	return next, nil
}

// try sets a trial's load, and keeps its solution if that is the best proof so far.
func (r *rounds) try(ctx context.Context, at *trial, room, margin float64) error {
	if err := r.solveAll(ctx, at, room, margin); err != nil {
		return err
	}
	for i := range r.gains {
		r.gains[i] = r.gain(i)
	}
	if at.load, at.gains = r.load, slices.Clone(r.gains); at.load > 1 {
		return nil
	}
	r.proofs++
	score, scale := at.tau, 1.0
	if r.riskCeiling > 0 && at.tau == 0 {
		onTrace, onOmega := r.riskTerms(r.young)
		scale = at.weights[len(r.constraints)]
		score = scale / (onTrace*floats.Sum(r.gains) + onOmega*r.omega) / (1 + margin)
	}
	if score > r.best.tau {
		r.inside = at
		r.best = optimum{tau: score, limit: r.slowest, solution: r.solution(at.weights[:len(r.constraints)], scale)}
	}
	return nil
}

// solveAll solves the large inequality at a solution of the small one. If its noise is
// too strong for that, a weaker one of the same shape still shows what the small one lacks.
func (r *reduction) solveAll(ctx context.Context, at *trial, room, margin float64) error {
	weights, loss := make([]float64, len(r.h)), r.lossWeight()*at.weights[len(r.constraints)]
	start := func(level float64) error {
		failed := r.start(at.weights[:len(r.constraints)], at.tau, loss, margin, floats.ScaleTo(make([]float64, len(weights)), level, weights))
		if len(failed) == 0 {
			return nil
		}
		r.keep(failed[0])
		r.keep(failed[len(failed)-1])
		return errUnbounded
	}
	if !r.noisy() {
		err := start(0)
		if err == nil {
			r.measure()
		}
		return err
	}
	z, sigma := slices.Clone(r.z), slices.Clone(r.sigma)
	for i := range weights {
		if slices.Contains(r.kept, i) {
			z[pairIndex(i, i)] = r.weights[i] + r.selfs[i]*at.gains[i]
		}
		weights[i] = z[pairIndex(i, i)] + r.couplings[i]
	}
	kernel.Scale(1/kernel.Dot(sigma, z), sigma, sigma)
	for weaker := 0.0; weaker < 100; weaker = max(4*weaker, 2*room, 0.01) {
		kernel.Scale(1/(1+weaker), z, r.z)
		kernel.Scale(1+weaker, sigma, r.sigma)
		if start(1/(1+weaker)) != nil {
			continue
		}
		mode, err := r.settle(ctx)
		if !errors.Is(err, errUnbounded) {
			return err
		}
		if clear(r.p.Data); mode >= 0 {
			r.keep(mode)
		}
	}
	r.z, r.sigma = z, sigma
	return errUnbounded
}
