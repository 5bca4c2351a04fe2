package rows

import (
	"context"
	"errors"
	"math"
	"slices"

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
	// omegaFactor and chiFactor are how far ω and χ are above what the kept modes need.
	omegaFactor, chiFactor float64
	// limit is the mode that is nearest to having no solution.
	limit int
}

const (
	// Each round inflates the small inequality's noise by a share, so that the large one holds despite their
	// difference. The share starts at firstRoom, and each success divides it by 10 until it is lastRoom.
	firstRoom, lastRoom = 0.25, 2.5e-4
	// The rounds also end when one promises no more than this share of τ.
	leastProgress = 2e-4
	maxRounds     = 16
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
	best, room := optimum{tau: math.Inf(-1)}, firstRoom
	if !t.noisy() && !t.risk {
		room = 0
	}
	for round := 0; round < maxRounds || !t.noisy() && round < len(t.h); round++ {
		kept := len(r.kept)
		end, err := r.round(ctx, g, room, riskCeiling)
		switch {
		case errors.Is(err, errUnbounded) && len(r.kept) > kept:
			continue
		case errors.Is(err, errUnbounded):
			room = max(4*room, 1e-8)
			continue
		case err != nil:
			return best, err
		}
		progress := end.tau - best.tau
		if progress > 0 && end.solution != nil {
			best = end
		}
		if math.Abs(progress) < leastProgress*best.tau {
			break
		}
		if end.solution == nil { // The load was above 1, but the small inequality has learnt from it.
			room = max(room, min(r.load-1, 2*room, firstRoom))
			continue
		}
		if room <= lastRoom || best.tau > g.enough || best.tau+math.Abs(progress) < g.needed {
			break
		}
		room = max(room/10, lastRoom)
	}
	return best, nil
}

// newReduction starts from the noise of a fixed Jacobian.
func (t *task) newReduction() (*reduction, error) {
	d, n := len(t.h), t.k*len(t.h)
	c := &coupled{task: t, young: young{t.delta, t.mu}, plants: make([]plant, d), forcing: make([][]float64, d)}
	r := &reduction{
		coupled: c, selfs: make([]float64, d), weights: make([]float64, d), couplings: make([]float64, d),
		gains: make([]float64, d), shares: make([]float64, d), omegaFactor: 1, chiFactor: 1, limit: d - 1,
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
	if !c.renew() {
		return nil, errNotFinite
	}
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
	level[q.level] = max(1/(1+room/2)-r.onLevel, 1e-3)
	q.require(level)
	return q, nil
}

// round solves the small inequality, and then the large one at its multipliers. The
// optimum has no solution if the load is above 1.
func (r *reduction) round(ctx context.Context, g goal, room, riskCeiling float64) (optimum, error) {
	margin := max(min(room, firstRoom)/16, r.leastMargin(), 1e-10)
	q, err := r.inequality(room, 2*margin)
	if err != nil {
		return optimum{}, err
	}
	slack := func(tau float64) float64 { return max(g.slack(tau), gapSlack(room/8)(tau)) }
	end, err := q.climb(ctx, goal{needed: math.Inf(-1), enough: math.Inf(1), slack: slack})
	if err != nil {
		return optimum{}, err
	}
	forRisk := riskCeiling > 0 && end.tau > 0
	if forRisk {
		if _, end, err = q.leastRisk(ctx, end, riskCeiling, room/8, r.standIn(func(int) float64 { return 1 })); err != nil {
			return optimum{}, err
		}
		end.tau = 0
	}
	if r.noisy() {
		kernel.Scale(1/end.x[q.level], end.x, end.x)
	}
	multipliers, loss := end.x[:len(r.constraints)], 0.0
	if forRisk {
		loss = end.x[q.vars]
	}
	if err := r.solveAll(ctx, q, end, loss*r.lossWeight(), room, margin); err != nil {
		return optimum{}, err
	}
	for i := range r.gains {
		r.gains[i] = r.gain(i)
	}
	out := optimum{tau: end.tau}
	if r.load <= 1 && forRisk {
		onTrace, onOmega := r.riskTerms(r.young)
		out.solution, out.tau = r.solution(multipliers, loss), loss/(onTrace*floats.Sum(r.gains)+onOmega*r.omega)/(1+margin)
	} else if r.load <= 1 {
		out.solution = r.solution(multipliers, 1)
	}
	r.update()
	_, out.limit = q.moments(end)
	return out, nil
}

// solveAll solves the large inequality at a solution of the small one. If its noise is
// too strong for that, a weaker one of the same shape still shows what the small one lacks.
func (r *reduction) solveAll(ctx context.Context, q *inequality, at point, loss, room, margin float64) error {
	weights := make([]float64, len(r.h))
	start := func(level float64) error {
		failed := r.start(at.x[:len(r.constraints)], at.tau, loss, margin, floats.ScaleTo(make([]float64, len(weights)), level, weights))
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
	z, sigma, small := slices.Clone(r.z), slices.Clone(r.sigma), q.gains(at.x)
	for i := range weights {
		if slices.Contains(r.kept, i) {
			z[pairIndex(i, i)] = r.weights[i] + r.selfs[i]*dense.Row(small, i)[i]
		}
		weights[i] = z[pairIndex(i, i)] + r.couplings[i]
	}
	kernel.Scale(1/kernel.Dot(sigma, z), sigma, sigma)
	for weaker := 0.0; weaker < 100; weaker = max(4*weaker, 2*room, 0.01) {
		kernel.Scale(1/(1+weaker), z, r.z)
		kernel.Scale(1+weaker, sigma, r.sigma)
		if err := start(1 / (1 + weaker)); err != nil {
			break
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
	g, d := r.games[0], len(r.h)
	responses, pressures := make([]float64, d), make([]float64, d)
	for i := range r.plants {
		responses[i] = g.response(&r.plants[i])
		pressures[i], r.couplings[i] = responses[i]/r.modes[i].c.Dot(r.modes[i].c).Hi, g.effect(&r.plants[i], r.forcing[i])/responses[i]
	}
	r.limit = floats.MaxIdx(pressures)
	if !r.noisy() {
		if r.risk {
			r.young = young{r.delta * math.Sqrt(r.omega*floats.Sum(r.h)/floats.Sum(r.gains)), r.mu}
		}
		return
	}
	r.keep(r.limit)
	// In the worst case, the residuals' moments are those that their own noise causes, and the limiting mode has what is missing.
	k := r.openGains()
	for i, v := range responses {
		k[pairIndex(i, i)] = v
	}
	_, outer := r.blends(r.young)
	kernel.Scale(r.noise.gain*outer.w, k, k)
	next, at := make([]float64, len(k)), pairIndex(r.limit, r.limit)
	for range 3 { // Half steps keep two modes from taking turns as the limit.
		kernel.Mul(k, r.apply(r.sigma), next)
		next[at] += max(1-kernel.Dot(next, r.z), 0) / r.z[at]
		kernel.Axpby(0.5/kernel.Dot(next, r.z), next, 0.5, r.sigma)
	}
	r.calibrate()
}

// calibrate sets the small inequality's noise from W, z and sigma.
func (r *reduction) calibrate() {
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
}
