package rows

import (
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
	// limit is the mode that is nearest to having no solution.
	limit int
}

const (
	// keptRatio is the ratio between the eigenvalues that are kept from the start, if maxKept allows.
	keptRatio, maxKept = 4, 10
	// At most keptRest of a mode's noise counts as its own, so that the level always has a price.
	keptRest = 0.95
)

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
	if err := memory.Budget(0).Afford(float64(order)*float64(order)+30*float64(n)*float64(n), "the search under an uncertain Jacobian"); err != nil {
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
	open := make([]float64, packedLen(d))
	t.noise.gains(t.e, t.loop.at(0, 1), open, 1, false)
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
	r.calibrate(true)
	return r, nil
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
		residual := q.inRows(mode, r.residual)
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

// update makes the small inequality agree with the large one's solution.
// With retune, the weights of Young's inequality go half of the way to their best values.
func (r *reduction) update(retune bool) {
	if !r.noisy() {
		if r.risk && r.delta > 0 {
			r.n = r.delta * math.Sqrt(r.omega*floats.Sum(r.h)/floats.Sum(r.gains))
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
	y := r.calibrate(retune)

	if r.secondOrder = 0; r.linear {
		return
	}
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
func (r *reduction) calibrate(retune bool) blas64.General {
	kernel.Scale(1/kernel.Dot(r.sigma, r.z), r.sigma, r.sigma)
	y := unpack(r.apply(r.sigma), len(r.h))
	before, _ := r.blends(r.young)
	var omega, chi float64
	for _, i := range r.kept {
		omega, chi = max(omega, r.gains[i]/r.h[i]), max(chi, before.w*r.gains[i]+before.omega*r.omega*r.h[i])
	}
	r.omegaFactor, r.chiFactor = max(r.omega/omega, 1), max(r.chi/chi, 1)
	if r.mu > 0 && retune {
		tuned := r.tune(r.h, y, r.w, r.omega, r.chi)
		r.young = young{math.Sqrt(r.n * tuned.n), math.Sqrt(r.m * tuned.m)}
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
