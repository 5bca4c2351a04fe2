package modal

import (
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/search"
)

// robust searches the multipliers and τ.
//
// When a point fails, some run of some mode shows it: the supply adds up to more over
// that run than V can pay for. For a fixed run that sum is linear in the point, so it is a cut.
type robust struct {
	*loop
	// loss is the weight of the loss in the inequality, per unit of τ: 0 for a rate, positive for a risk.
	loss float64
	// region holds every point that may suit a larger gap than the last one reached.
	region region

	// The modes on the current circle.
	num, den []float64
	// recent are the last modes that failed, which are tried before the rest.
	recent [2]int
	// passes has each chunk's share of a pass over the modes.
	passes []pass
}

func newRobust(l *loop, loss float64) *robust {
	n, terms := len(l.values), l.transfer.K+1
	r := &robust{
		loop: l, loss: loss, recent: [2]int{n - 1, 0},
		num: make([]float64, terms), den: make([]float64, n*terms), passes: make([]pass, l.chunks()),
	}
	r.region = newRegion(r.corners())
	return r
}

// coupled reports whether τ enters the inequality. If not, each mode stands alone.
func (r *robust) coupled() bool { return r.shared.Hi > 0 || r.loss > 0 }

// corners span the cone. Their sum is a guess: the multipliers that are best for a
// middling mode, with a few times the τ that they need, since the noise needs some too.
func (r *robust) corners() []point {
	first, last := r.values[0], r.values[len(r.values)-1]
	middle := math.Sqrt(first) * math.Sqrt(last)
	var corners []point
	if r.open[lambda1] {
		corners = append(corners, point{lambda1: 1 / r.Delta1})
	}
	tie := 0.0
	if r.open[nu] { // It is 0 in the guess, and has room on both sides.
		tie = 1
		corners = append(corners, point{nu: 2 * tie})
	}
	if r.open[lambda2] {
		corners = append(corners, point{lambda2: 1 / (r.Delta2 * middle), nu: -tie}, point{lambda3: middle / r.Delta2, nu: -tie})
	}
	if !r.coupled() {
		return corners
	}
	c, total := r.transfer.On(0, 1), search.Tiny
	for i, h := range r.values {
		energy, _ := c.Energy(r.curvature(h))
		total += r.counts[i] * h * energy.Hi * (r.Delta1*h + r.Delta2*(h*h/middle+middle))
	}
	return append(corners, point{tau: 4 * total})
}

func (r *robust) mode(i int) response {
	terms := len(r.num)
	return response{r.num, r.den[i*terms : (i+1)*terms]}
}

// moveTo puts every mode on the circle of a gap at which all are stable.
func (r *robust) moveTo(gap float64) {
	c := r.transfer.On(gap, 1)
	for j := range r.num {
		r.num[j] = c.Num[j].Hi
	}
	var d transfer.Polynomial
	for i, h := range r.values {
		c.Closed(r.curvature(h), &d)
		g := r.mode(i)
		for j := range g.den {
			g.den[j] = d[j].Hi
		}
	}
}

// find looks for a point on the current circle. The region keeps the cuts of a
// success, since they also hold for every harder problem.
func (r *robust) find() bool {
	before := r.region
	ok := r.region.find(r.violation)
	if !ok {
		r.region = before
	}
	return ok
}

// extremesReach reports whether the weakest and the strongest curvature allowed have the gap
// without noise. That is tested in 32 digits: when the weakest is 0, rounding could make up a gap.
func (l *loop) extremesReach(gap float64) bool {
	c := l.transfer.On(gap, 1)
	_, low := c.Energy(l.weakest.Scale(l.values[len(l.values)-1]).Add(dd.Of(l.decay)))
	_, high := c.Energy(l.strongest.Scale(l.values[0]).Add(dd.Of(l.decay)))
	return low && high
}

// reaches reports whether the inequality holds at a gap where it does with δ = 0.
func (r *robust) reaches(gap float64) bool {
	r.moveTo(gap)
	return r.find()
}

func (r *robust) locate() (model.Estimate, error) {
	reaches := func(gap float64) bool { return r.extremesReach(gap) && r.loop.reaches(gap) && r.reaches(gap) }
	if r.options.Floor > 0 {
		gap, err := search.GapAbove(r.ctx, r.options.Floor, r.options.Tol, reaches)
		return model.Estimate{Gap: gap}, err
	}
	if !reaches(search.Tiny) {
		return model.Estimate{}, r.ctx.Err()
	}
	gap, _, err := search.Bisect(r.ctx, search.Tiny, 1, r.options.Tol, reaches)
	return model.Estimate{Gap: gap, Limit: r.limitingMode(gap, r.weigh), Hint: r.region.center}, err
}

// weigh is the [weigher] for the region's center.
func (r *robust) weigh(gap float64, w dd.Vector) int {
	if failed := r.loop.weigh(gap, w); failed >= 0 {
		return failed
	}
	r.moveTo(gap)
	return r.passOver(&r.region.center, w).failed
}

// violation tests a point, and returns a cut if it fails.
func (r *robust) violation(x *point) (cut point, violated bool) {
	for _, l := range [...]int{lambda1, lambda2, lambda3, tau} {
		if used := l == tau && r.coupled() || l != tau && r.open[l]; used && !(x[l] > 0) {
			cut[l] = -1
			return cut, true
		}
	}
	for _, i := range r.recent {
		if _, cut, ok := r.settle(x, i, false); !ok {
			return cut, true
		}
	}
	p := r.passOver(x, nil)
	switch {
	case r.ctx.Err() != nil:
		return point{}, true // Nothing is left of the region.
	case p.failed >= 0:
		r.recent = [2]int{p.failed, r.recent[0]}
		return p.cut, true
	case !r.coupled():
		return cut, false
	}
	cut[tau] = -1
	cut.addScaled(r.byTrace.Hi, &p.trace.bound)
	cut.addScaled(r.byPeak.Hi, &p.peak.bound)
	return cut, !(r.byTrace.Hi*p.trace.value+r.byPeak.Hi*p.peak.value < x[tau])
}

// tangent is a convex function's value at a point, and a linear bound below it that is exact there.
type tangent struct {
	value float64
	bound point
}

// pass is what is found of some modes at one point.
type pass struct {
	// failed is the mode whose cut is deepest, or −1 if every mode has a P.
	failed int
	cut    point
	depth  float64
	// trace is Σ n·h·W, and peak is max W.
	trace, peak tangent
}

func (p *pass) fail(i int, cut *point, depth float64) {
	if p.failed < 0 || depth > p.depth {
		p.failed, p.cut, p.depth = i, *cut, depth
	}
}

func (p *pass) add(weight float64, term, peak *tangent) {
	p.trace.value += weight * term.value
	p.trace.bound.addScaled(weight, &term.bound)
	if peak.value > p.peak.value {
		p.peak = *peak
	}
}

// passOver tests every mode at a point, and writes each w = h·W if out is not nil.
func (r *robust) passOver(x *point, out dd.Vector) pass {
	weighed := r.coupled() || out != nil
	_ = r.eachChunk(func(from, to int) error { // Only the context fails, which the callers ask.
		p := pass{failed: -1}
		for i := from; i < to; i++ {
			gain, cut, ok := r.settle(x, i, weighed)
			if !ok {
				p.fail(i, &cut, cut.dot(x)/cut.size(x))
				continue
			}
			t := tangent{gain, cut}
			p.add(r.counts[i]*r.values[i], &t, &t)
			if out != nil {
				out[i] = dd.Product(r.values[i], gain)
			}
		}
		r.passes[from/chunk] = p
		return nil
	})
	all := pass{failed: -1}
	for c := range r.passes {
		p := &r.passes[c]
		if all.add(1, &p.trace, &p.peak); p.failed >= 0 {
			all.fail(p.failed, &p.cut, p.depth)
		}
	}
	return all
}

// settle finds mode i's least W at a point, with its tangent, or else returns a cut and false.
// Unless weighed is set, W may be left out.
//
// W is in its own sector, through the noise. The load is convex in it, so Newton's
// steps rise to the least fixed point, or show that there is none.
func (r *robust) settle(x *point, i int, weighed bool) (gain float64, bound point, ok bool) {
	const settled = 1e-9 // What such a step leaves is about its square.
	var a adversary
	h, g, run := r.values[i], r.mode(i), impulse()
	base, bounded := r.supply(x, h, r.loss, &a)
	if !bounded {
		return 0, r.earned(&a, r.loss, &run), false
	}
	if !weighed && r.own.Hi == 0 {
		if wave, ok := g.worstWave(base); !ok {
			return 0, r.earned(&a, r.loss, &wave), false
		}
		return 0, bound, true
	}
	// The last run shows W ≥ gain, and is scaled to earn exactly that. A run that fails
	// needs earned + feedback·W < 0, so with feedback ≥ 0 the two together give the cut.
	var last moments
	feedback := 0.0
	for range 60 {
		s := r.withOwnNoise(base, h, gain)
		if !(s.r > 0) {
			run = impulse()
			feedback = r.ownNoise(h, &run)
			break
		}
		var load float64
		if load, run, ok = g.load(s); !ok {
			run, _ = g.worstWave(s)
			feedback = r.ownNoise(h, &run)
			break
		}
		own := r.ownNoise(h, &run)
		if feedback = own - 1; !(feedback < 0) {
			break
		}
		stretch := -1 / feedback
		step := (load - gain) * stretch
		gain, last = gain+step, moments{stretch * run.thetaTheta, stretch * run.thetaV, stretch * run.vV}
		if own*step*stretch <= settled*gain {
			return gain, r.earned(&a, r.loss, &last), true
		}
	}
	run = moments{run.thetaTheta + feedback*last.thetaTheta, run.thetaV + feedback*last.thetaV, run.vV + feedback*last.vV}
	return 0, r.earned(&a, r.loss, &run), false
}
