package modal

import (
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/search"
)

// robust searches Theorem 3's multipliers, with τ = 1.
//
// In x = γq a mode's condition is x = x₀ + 2a·h²ψ(x), where x₀ is γ times the part
// of q without w, and then w = hψ/γ. The series of ψ has no negative term, and γ
// and x₀ are posynomials in λ. So log x₀ and log Σ n·w are convex in log λ.
type robust struct {
	*loop
	active [3]bool
	// loss is the weight of the loss in the inequality: 0 for a rate, positive for a risk.
	loss float64
	// region holds every log λ that may suit a larger gap than the last one reached.
	region search.Ellipsoid

	// The modes on the current circle.
	num, den []float64
	// peak is the largest x of each mode. limit is the largest x₀: at first just
	// peak, and exact for the modes where that proved too generous.
	peak, limit []float64
}

func newRobust(l *loop) *robust {
	n, terms := len(l.values), l.transfer.K+1
	r := &robust{
		loop: l, active: l.channels(),
		num: make([]float64, terms), den: make([]float64, n*terms), peak: make([]float64, n), limit: make([]float64, n),
	}
	r.restart()
	return r
}

// channels says which of the three uncertainty channels are open.
func (l *loop) channels() [3]bool { return [3]bool{l.Delta1 > 0, l.Delta2 > 0, l.Delta2 > 0} }

// coupled reports whether Σ n·w ≤ 1 restricts anything. If not, it only sets the scale of λ.
func (r *robust) coupled() bool { return r.noise.Hi > 0 || r.loss > 0 }

// restart centres the region on the multipliers that are best for a middling
// mode, scaled so that Σ n·w is about 1.
func (r *robust) restart() {
	first, last := r.values[0], r.values[len(r.values)-1]
	middle := math.Sqrt(first) * math.Sqrt(last)
	center := search.Point{-math.Log(r.Delta1), -math.Log(r.Delta2 * middle), math.Log(middle / r.Delta2)}
	c, total := r.transfer.On(0, 1), search.Tiny
	for i, h := range r.values {
		energy, _ := c.Energy(dd.Of(h))
		total += r.counts[i] * h * energy.Hi * (r.Delta1*h + r.Delta2*(h*h/middle+middle))
	}
	for l := range center {
		if center[l] -= math.Log(total); !r.active[l] {
			center[l] = 0
		}
	}
	free, radius := r.active, 60.0
	if !r.coupled() {
		free[2], free[0] = false, r.active[0] && r.active[2]
		radius = 5 + math.Log(first/last)
	}
	r.region = search.NewEllipsoid(center, free, radius)
}

func (r *robust) multipliers(at search.Point) (lambda [3]float64) {
	for l, on := range r.active {
		if on {
			lambda[l] = math.Exp(at[l])
		}
	}
	return lambda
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
		c.Closed(dd.Of(h), &d)
		g := r.mode(i)
		for j := range g.den {
			g.den[j] = d[j].Hi
		}
		r.peak[i] = g.gainLimit()
	}
	copy(r.limit, r.peak)
}

// find looks for multipliers on the current circle. The region keeps the cuts
// of a success, since they also hold for every harder problem.
func (r *robust) find() bool {
	trial := r.region
	ok := trial.Find(func(at search.Point) (search.Cut, bool) {
		if r.ctx.Err() != nil {
			return search.Cut{Depth: math.Inf(1)}, true
		}
		cut, _, violated := r.violation(at, nil)
		return cut, violated
	})
	if ok {
		r.region = trial
	}
	return ok
}

// reaches reports whether Theorem 3 holds at a gap where Theorem 2 does.
func (r *robust) reaches(gap float64) bool {
	// The weakest curvature allowed is tested in 32 digits. When it is 0, rounding could make up a gap.
	c, weakest := r.transfer.On(gap, 1), dd.Of(1).Sub(dd.Sum(r.Delta1, 2*r.Delta2)).Scale(r.values[len(r.values)-1])
	if _, stable := c.Energy(weakest); !stable {
		return false
	}
	r.moveTo(gap)
	return r.find()
}

func (r *robust) locate() (model.Estimate, error) {
	reaches := func(gap float64) bool { return r.loop.reaches(gap) && r.reaches(gap) }
	if !reaches(search.Tiny) {
		return model.Estimate{}, r.ctx.Err()
	}
	gap, _, err := search.Bisect(r.ctx, search.Tiny, 1, r.options.Tol, reaches)
	return model.Estimate{Gap: gap, Limit: r.limitingMode(gap, r.weigh), Hint: r.multipliers(r.region.Center)}, err
}

// weigh is the [weigher] for the multipliers at the region's centre.
func (r *robust) weigh(gap float64, w dd.Vector) int {
	if failed := r.loop.weigh(gap, w); failed >= 0 {
		return failed
	}
	r.moveTo(gap)
	_, failed, _ := r.violation(r.region.Center, w)
	return failed
}

// weights are a mode's γ and its q less the term in w, each with its terms in the three multipliers.
type weights struct {
	gamma, q       float64
	inputs, output [3]float64
}

// posynomials holds what the weights of all modes share.
type posynomials struct {
	inverse, scaled [3]float64
	linear          float64
}

func (r *robust) posynomials(at search.Point) posynomials {
	p := posynomials{linear: r.noise.Hi + r.loss/2}
	deltas := [3]float64{r.Delta1, r.Delta2, r.Delta2}
	for l, lambda := range r.multipliers(at) {
		if r.active[l] {
			p.inverse[l], p.scaled[l] = 1/lambda, lambda*deltas[l]*deltas[l]
		}
	}
	return p
}

func (p *posynomials) at(h float64, w *weights) {
	w.inputs[0], w.inputs[1], w.inputs[2] = h*p.inverse[0], p.inverse[1], h*h*p.inverse[2]
	w.output[0], w.output[1], w.output[2] = h*p.scaled[0], h*h*p.scaled[1], p.scaled[2]
	w.gamma = w.inputs[0] + w.inputs[1] + w.inputs[2]
	w.q = w.output[0] + w.output[1] + w.output[2] + h*p.linear
}

// cut linearises log(x₀/limit).
func (w *weights) cut(limit float64) search.Cut {
	cut := search.Cut{Depth: math.Log(w.gamma * w.q / limit)}
	for l := range cut.Normal {
		cut.Normal[l] = w.output[l]/w.q - w.inputs[l]/w.gamma
	}
	return cut
}

// violation tests multipliers, and writes each mode's w if out is not nil. It
// returns a cut if they fail, with the mode at fault, or −1 if that is only Σ n·w.
func (r *robust) violation(at search.Point, out dd.Vector) (cut search.Cut, failed int, violated bool) {
	p := r.posynomials(at)
	var w weights
	worst, highest := 0, 0.0
	for i, h := range r.values {
		p.at(h, &w)
		if ratio := w.gamma * w.q / r.limit[i]; !(ratio < highest) {
			worst, highest = i, ratio
		}
	}
	if !(highest < 1) {
		p.at(r.values[worst], &w)
		return w.cut(r.limit[worst]), worst, true
	}
	if !r.coupled() && out == nil {
		return cut, -1, false
	}
	total := 0.0
	for i, h := range r.values {
		p.at(h, &w)
		feedback, x0 := 2*r.noise.Hi*h*h, w.gamma*w.q
		psi, slope, ok := r.settle(i, x0, feedback)
		if !ok {
			r.limit[i] = r.foldLimit(i, feedback)
			return w.cut(r.limit[i]), i, true
		}
		if out != nil {
			out[i] = dd.Of(h * psi / w.gamma)
		}
		scale := r.counts[i] * h / w.gamma
		total += scale * psi
		byOutput, byInput := scale*slope*w.gamma, scale*(psi-slope*x0)/w.gamma
		for l := range cut.Normal {
			cut.Normal[l] += byOutput*w.output[l] + byInput*w.inputs[l]
		}
	}
	cut.Depth = math.Log(total)
	for l := range cut.Normal {
		cut.Normal[l] /= total
	}
	return cut, -1, r.coupled() && !(total < 1)
}

// settle solves x = x₀ + feedback·ψ(x) for its least root, and returns ψ and
// dψ/dx₀. As ψ is convex, Newton's steps rise to that root, or show there is none.
func (r *robust) settle(i int, x0, feedback float64) (psi, slope float64, ok bool) {
	g, x := r.mode(i), x0
	for range 60 {
		psi, slope = g.load(x)
		room := 1 - feedback*slope
		step := (x0 + feedback*psi - x) / room
		if x += step; !(room > 0 && x < r.peak[i]) {
			break
		}
		// The error left is the square of the step over the distance to the singularity.
		if step <= 1e-7*room*min(x, r.peak[i]-x) || step <= 1e-15*x/room {
			return psi + slope*step, slope / room, true
		}
	}
	return 0, 0, false
}

// foldLimit returns the largest x₀ that settles: the maximum of x − feedback·ψ(x).
func (r *robust) foldLimit(i int, feedback float64) float64 {
	g, lo, hi, limit := r.mode(i), 0.0, r.peak[i], 0.0
	for range 52 {
		x := (lo + hi) / 2
		if psi, slope := g.load(x); feedback*slope < 1 {
			lo, limit = x, x-feedback*psi
		} else {
			hi = x
		}
	}
	return limit
}
