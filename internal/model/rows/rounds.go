package rows

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A reduction is a small inequality that agrees with the large one at its last solution.
// It keeps a few modes, each with a block of P to itself, and the noise keeps its shape
// while its level varies. It only chooses the multipliers and the gap; the proof is the
// solution of the coupled Riccati equation there.
type reduction struct {
	*coupled
	// kept lists the modes of the small inequality.
	kept []int
	// The noise's weight on mode i's residual is selfs[i]·Wᵢᵢ + weights[i]·level, and the
	// other modes act on it as if that were greater by couplings[i]·level.
	selfs, weights, couplings []float64
	// fourthPowers holds the diagonal of 𝒩 on diagonal matrices.
	fourthPowers []float64
	// gains are the Wᵢᵢ of the last solution. The level must exceed Σ shares[i]·Wᵢᵢ,
	// plus the given multiples of ω, of χ and of the level itself.
	gains, shares           []float64
	onOmega, onChi, onLevel float64
	// Of all that, secondOrder comes from inputs that answer the noise between modes. It grows
	// as level²/penalty, where the penalty is this linear function of the multipliers.
	secondOrder float64
	penalty     []float64
	// omegaFactor and chiFactor are how far ω and χ are above what the kept modes need.
	omegaFactor, chiFactor float64
	// limit is the mode that is nearest to having no solution, and slowest the one that limits the rate.
	limit, slowest int
	// inside is the last trial that was a proof, if any.
	inside *trial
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
	// The rounds also end when they gain no more than this share of τ.
	leastProgress = 2e-4
	maxRounds     = 16
	maxBacktracks = 4
	// The load may differ by this share, beyond the room, from what a round foresaw.
	surprise = 0.002
	// keptRatio is the ratio between the eigenvalues that are kept from the start, if maxKept allows.
	keptRatio, maxKept = 4, 10
	// At most keptRest of a mode's noise counts as its own, so that the level always has a price.
	keptRest = 0.95
)

// climbInRounds maximises τ. If riskCeiling is positive, τ is instead the inverse of the bound on the risk, and is below that.
func (t *task) climbInRounds(ctx context.Context, g goal, riskCeiling float64) (optimum, error) {
	r, err := t.newReduction()
	if err != nil {
		return optimum{}, err
	}
	r.riskCeiling = riskCeiling
	room, stalls := firstRoom, 0
	if !t.noisy() && !t.risk {
		room = 0
	}
	for round := 0; round < maxRounds || !t.noisy() && round < len(t.h); round++ {
		kept, before, inside := len(r.kept), r.best.tau, r.inside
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
		case err != nil || r.best.tau > g.enough || stalls > 2:
			return r.best, err
		case r.inside == inside: // There is no new proof, but the small inequality has learnt from the trial.
			room = max(room, min(r.load-1, 2*room, firstRoom))
		case foreseen && (room <= lastRoom || stalls > 0 || room < firstRoom/2 && r.best.tau+progress < g.needed):
			return r.best, nil
		default:
			room = max(room/10, lastRoom)
		}
	}
	return r.best, nil
}

// newReduction starts from the noise of a fixed Jacobian.
func (t *task) newReduction() (*reduction, error) {
	d, n := len(t.h), t.k*len(t.h)
	c := &coupled{task: t, young: young{t.delta, t.mu}, plants: make([]plant, d), forcing: make([][]float64, d)}
	r := &reduction{
		coupled: c, selfs: make([]float64, d), weights: make([]float64, d), couplings: make([]float64, d),
		gains: make([]float64, d), shares: make([]float64, d), omegaFactor: 1, chiFactor: 1, limit: d - 1, best: optimum{tau: math.Inf(-1)},
	}
	for i, m := range t.modes {
		r.gains[i] = m.c.Dot(m.c).Hi // That is Kᵢᵢ, as the Gramian is I.
	}
	r.keep(floats.MaxIdx(t.h))
	r.keep(floats.MinIdx(t.h))
	span := math.Log(slices.Max(t.h) / slices.Min(t.h))
	for j, steps := 1.0, min(math.Ceil(span/math.Log(keptRatio)), maxKept-1); j < steps && (t.noisy() || t.risk); j++ {
		r.keep(r.nearest(indices(0, d), slices.Min(t.h)*math.Exp(span*j/steps)))
	}
	if !t.noisy() {
		c.p = dense.New(n, t.k)
		return r, nil
	}
	order := n + plantInputs*d
	if err := memory.Budget(0).Afford(float64(order)*float64(order)+20*float64(n)*float64(n), "the search under an uncertain Jacobian"); err != nil {
		return nil, err
	}
	c.p, c.left, c.z = dense.New(n, n), dense.New(order, order), packedIdentity(d)
	r.fourthPowers = make([]float64, d)
	squares := make([]float64, d)
	for j := range t.data.u.Rows {
		if addSquares(squares, dense.Row(t.data.u, j)); (j+1)%t.data.outputs == 0 {
			addSquares(r.fourthPowers, squares)
			clear(squares)
		}
	}
	open := r.openGains()
	w := make([]float64, len(open))
	for range 4 { // The power method, with a little of the perturbation's own weight.
		kernel.Scale(float64(d)/kernel.Dot(c.z, packedIdentity(d)), c.z, w)
		kernel.Axpy(0.1, packedIdentity(d), w)
		kernel.Mul(open, w, w)
		c.z = t.apply(w)
	}
	c.sigma = make([]float64, len(open))
	kernel.Mul(open, c.z, c.sigma)
	kernel.Mul(open, c.z, w)
	c.w = unpack(w, d)
	for i, h := range t.h {
		r.gains[i] = dense.Row(c.w, i)[i]
		if c.chi = max(c.chi, r.gains[i]); t.delta > 0 {
			c.omega = max(c.omega, r.gains[i]/h)
		}
	}
	c.z = c.noiseOf(c.young, c.w, c.omega, c.chi)
	c.load = kernel.Dot(c.sigma, c.z)
	kernel.Scale(1/c.load, c.z, c.z)
	r.calibrate()
	return r, nil
}

// openGains is K, packed.
func (r *reduction) openGains() []float64 {
	k := make([]float64, packedLen(len(r.h)))
	r.noise.gains(r.e, r.loop.at(0, 1), k, 1, false)
	return k
}

func (r *reduction) keep(mode int) {
	if !slices.Contains(r.kept, mode) {
		r.kept = append(r.kept, mode)
	}
}

// nearest returns the mode among some whose eigenvalue has the ratio to h that is nearest to 1.
func (r *reduction) nearest(some []int, h float64) int {
	ratio := func(mode int) float64 { return max(r.h[mode]/h, h/r.h[mode]) }
	best := some[0]
	for _, mode := range some {
		if ratio(mode) < ratio(best) {
			best = mode
		}
	}
	return best
}

// standIn returns the weights on the kept modes' Wᵢᵢ that stand for the given weights on all.
func (r *reduction) standIn(weight func(mode int) float64) func(mode int) float64 {
	sums := map[int]float64{}
	for i, h := range r.h {
		kept := i
		if !slices.Contains(r.kept, i) {
			kept = r.nearest(r.kept, h)
		}
		sums[kept] += weight(i) * r.gains[i] / r.gains[kept]
	}
	return func(mode int) float64 { return sums[mode] }
}

// inequality returns the small inequality, with its noise inflated by room.
func (r *reduction) inequality(room, margin float64) (*inequality, error) {
	q, err := r.newInequality(slices.Collect(slices.Chunk(r.kept, 1)), r.young, margin, r.noisy())
	if err != nil {
		return nil, err
	}
	q.boundPeaks(r.omegaFactor, r.chiFactor)
	if !r.noisy() {
		return q, nil
	}
	for g, mode := range r.kept {
		residual := q.inRows(mode, r.perturbation.residual)
		q.addProduct(q.blocks[g].term(q.level), 0, 0, -(1+room)*(r.weights[mode]+r.couplings[mode]), residual, residual)
		for _, s := range q.slacks {
			if s.i == mode {
				q.addProduct(q.blocks[g].term(s.variable), 0, 0, -(1+room)*r.selfs[mode]*s.gain, residual, residual)
			}
		}
	}
	shares := r.standIn(func(mode int) float64 { return r.shares[mode] })
	level := q.onGains(func(mode int) float64 { return -shares(mode) })
	level[q.omega], level[q.chi] = -r.onOmega, -r.onChi
	level[q.level] = max(1/(1+room/2)-r.onLevel, 1e-3) + r.secondOrder
	if r.secondOrder > 0 {
		q.blocks = append(q.blocks, quotientBlock(level, q.level, math.Sqrt(r.secondOrder), r.penalty))
	} else {
		q.require(level)
	}
	q.require(map[int]float64{q.level: 1}) // Or else a negative P would do.
	return q, nil
}

// quotientBlock says that f > (weight·x[variable])²/Σⱼ divisor[j]·x[j].
func quotientBlock(f map[int]float64, variable int, weight float64, divisor []float64) block {
	scalar := scalarBlock(f, nil)
	b := newBlock(2, slices.Concat(indices(0, len(divisor)), scalar.vars), false)
	for _, v := range scalar.vars {
		b.term(v).Data[0] = f[v]
	}
	for j, v := range divisor {
		b.term(j).Data[3] = v
	}
	b.term(variable).Data[1], b.term(variable).Data[2] = weight, weight
	return b
}

// round solves the small inequality, and then the large one at its multipliers. If the load
// is above 1 there, it goes back towards the last proof. It reports whether the load was as foreseen.
func (r *reduction) round(ctx context.Context, g goal, room float64) (foreseen bool, err error) {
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
	canReturn := r.inside != nil && (r.riskCeiling == 0 || r.inside.tau == 0) // A bound on the risk needs τ = 0.
	for step := 0; step < maxBacktracks && outside.load > 1 && canReturn; step++ {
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
	r.update()
	return foreseen, nil
}

// propose solves the small inequality.
func (r *reduction) propose(ctx context.Context, g goal, room, margin float64) (trial, error) {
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
func (r *reduction) try(ctx context.Context, at *trial, room, margin float64) error {
	if err := r.solveAll(ctx, at, room, margin); err != nil {
		return err
	}
	for i := range r.gains {
		r.gains[i] = r.gain(i)
	}
	if at.load, at.gains = r.load, slices.Clone(r.gains); at.load > 1 {
		return nil
	}
	r.inside = at
	score, scale := at.tau, 1.0
	if r.riskCeiling > 0 && at.tau == 0 {
		onTrace, onOmega := r.riskTerms(r.young)
		scale = at.weights[len(r.constraints)]
		score = scale / (onTrace*floats.Sum(r.gains) + onOmega*r.omega) / (1 + margin)
	}
	if score > r.best.tau {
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

// update makes the small inequality agree with the large one's solution.
func (r *reduction) update() {
	if !r.noisy() {
		if r.risk && r.delta > 0 {
			r.young.n = r.delta * math.Sqrt(r.omega*floats.Sum(r.h)/floats.Sum(r.gains))
		}
		return
	}
	// k is K with every mode's loop closed by its worst inputs.
	k, pressures := make([]float64, len(r.z)), make([]float64, len(r.h))
	r.eachPair(func(g *game, i, l int) { k[pairIndex(i, l)] = g.response(&r.plants[i], &r.plants[l]) })
	for i, m := range r.modes {
		own := k[pairIndex(i, i)]
		pressures[i], r.couplings[i] = own/m.c.Dot(m.c).Hi, r.games[0].effect(&r.plants[i], r.forcing[i])/own
	}
	r.limit = floats.MaxIdx(pressures)
	r.keep(r.limit)

	// In the worst case, the residuals' moments are those that their own noise causes, and the limiting mode has what is missing.
	_, outer := r.blends(r.young)
	next, at, noise := make([]float64, len(k)), pairIndex(r.limit, r.limit), r.adjoint()
	for range 3 { // Half steps keep two modes from taking turns as the limit.
		kernel.Mul(k, noise(r.sigma), next)
		next[at] += max(1-kernel.Dot(next, r.z), 0) / r.z[at]
		kernel.Axpby(0.5/kernel.Dot(next, r.z), next, 0.5, r.sigma)
	}
	y := r.calibrate()

	r.secondOrder = 0
	for i := range r.h {
		r.secondOrder += r.shares[i] * r.couplings[i] * k[pairIndex(i, i)]
		for l, w := range dense.Row(r.w, i)[:i] {
			r.secondOrder += 2 * r.noise.gain * outer.w * dense.Row(y, i)[l] * (w - k[pairIndex(i, l)]*r.z[pairIndex(i, l)]/math.Sqrt2)
		}
	}
	// The penalty is that of the mode that feeds most noise back.
	floats.MulTo(pressures, r.shares, r.gains)
	mode := floats.MaxIdx(pressures)
	r.keep(mode)
	inputs := r.plants[mode].cheapest
	r.penalty = make([]float64, len(r.constraints))
	for j := range r.penalty {
		for a, line := range r.weighed(j, r.h[mode], 0) {
			r.penalty[j] -= inputs[a] * kernel.Dot(line[:], inputs[:])
		}
	}
}

// adjoint returns the map from the residuals' moments to the noise that they cause, both
// packed. It is the adjoint of noiseOf, with ω and χ as the functions of W that they now are.
func (r *reduction) adjoint() func(sigma []float64) []float64 {
	inner, outer := r.blends(r.young)
	_, ofOmega := r.peakOverH(true)
	_, ofChi := r.peakOfInner(true)
	return func(sigma []float64) []float64 {
		y := r.apply(sigma)
		kernel.Scale(r.noise.gain, y, y)
		var onOmega, onChi float64
		for i := range r.h {
			onChi += outer.chi * y[pairIndex(i, i)]
		}
		for i, h := range r.h {
			onOmega += h * (outer.omega*y[pairIndex(i, i)] + onChi*inner.omega*ofChi[i]*ofChi[i])
		}
		for i := range r.h {
			for l := range i + 1 {
				at := pairIndex(i, l)
				y[at] = outer.w*y[at] + pairWeight(i, l)*(onOmega*ofOmega[i]*ofOmega[l]+onChi*inner.w*ofChi[i]*ofChi[l])
			}
		}
		return y
	}
}

// calibrate sets the small inequality's noise from W, z and sigma. It returns 𝒩(sigma).
func (r *reduction) calibrate() blas64.General {
	kernel.Scale(1/kernel.Dot(r.sigma, r.z), r.sigma, r.sigma)
	y := unpack(r.apply(r.sigma), len(r.h))
	before, _ := r.blends(r.young)
	var omega, chi float64
	for _, i := range r.kept {
		omega, chi = max(omega, r.gains[i]/r.h[i]), max(chi, before.w*r.gains[i]+before.omega*r.omega*r.h[i])
	}
	r.omegaFactor, r.chiFactor = max(r.omega/omega, 1), max(r.chi/chi, 1)
	if r.mu > 0 {
		r.young = r.tune(r.h, y, r.w, r.omega, r.chi)
	}
	_, outer := r.blends(r.young)
	r.onOmega, r.onChi, r.onLevel = 0, 0, r.noise.gain*outer.w*kernel.Dot(y.Data, r.w.Data)
	for i, h := range r.h {
		own := r.noise.gain * max(dense.Row(y, i)[i], 0)
		r.selfs[i] = min(r.noise.gain*outer.w*r.fourthPowers[i], keptRest*r.load*r.z[pairIndex(i, i)]/r.gains[i])
		r.weights[i], r.shares[i] = r.z[pairIndex(i, i)]-r.selfs[i]*r.gains[i]/r.load, own*outer.w
		r.onLevel -= r.shares[i] * r.gains[i]
		r.onOmega += own * outer.omega * h
		r.onChi += own*outer.chi + r.noise.gain*r.roundedNoise(r.young)*r.sigma[pairIndex(i, i)]
	}
	return y
}
