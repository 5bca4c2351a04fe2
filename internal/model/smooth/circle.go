package smooth

import (
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/model/transfer"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/poly"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/control"
)

// circle decides the condition on the circle |z| = ρ. There it is a polynomial in
// x = tan²(ω/2), linear in the weights, that must be positive for all x ≥ 0. A
// game picks weights that do best at a few x, and each dip of their polynomial
// adds an x. The x carry over from one gap to the next.
type circle struct {
	history int
	// flat and stiff are the characteristic polynomials at curvatures m and L.
	flat, stiff dd.Vector
	// Row n + j of shifts is (1 − w)ⁿ⁺ʲ(1 + w)ⁿ⁻ʲ: a delay of j steps, without its denominator.
	shifts [][maxTerms]float64
	// terms has the polynomial of each weight. Each row of rays is an edge of the
	// cone of allowed weights, and has its polynomial in that row of polynomials.
	terms, rays, polynomials dd.Matrix
	cuts                     []cut
	payoff                   dd.Vector
	game                     game
}

// cut is an x, with the number of decisions since it last mattered.
type cut struct {
	x    float64
	idle int
}

func (m *Model) newCircle(o control.Realization) *circle {
	n, f := m.history, transfer.Of(o)
	c := &circle{
		history: n, flat: f.Characteristic(m.mu), stiff: f.Characteristic(m.lipschitz),
		shifts: make([][maxTerms]float64, 2*n+1), terms: dd.NewMatrix(2*n+1, o.Order()+n+1),
		rays: dd.NewMatrix((n+1)*(n+1), 2*n+1), polynomials: dd.NewMatrix((n+1)*(n+1), o.Order()+n+1),
		cuts: append(make([]cut, 0, 16), cut{x: 0}, cut{x: math.Inf(1)}),
	}
	for j := range c.shifts {
		p := &c.shifts[j]
		p[0] = 1
		for factor := range 2 * n {
			for i := factor + 1; i > 0; i-- {
				p[i] += math.Copysign(1, float64(factor-j)) * p[i-1]
			}
		}
	}
	return c
}

// setGap fills in the polynomials.
func (c *circle) setGap(gap float64) {
	var flat, stiff [maxTerms]dd.Float
	var loop [2 * maxTerms]dd.Float // D_L(w)·D_m(−w)
	k, n := len(c.flat), c.history
	poly.Cayley(flat[:k], c.flat, gap)
	poly.Cayley(stiff[:k], c.stiff, gap)
	for i, x := range flat[:k] {
		dd.Vector(loop[i:i+k]).AddScaled(x.Scale(float64(1-i%2*2)), stiff[:k])
	}
	realPart := func(out dd.Vector, shift int) { // On the axis w² = −x.
		for d := range out {
			var sum dd.Float
			for i := max(0, 2*d-2*n); i <= min(2*d, 2*k-2); i++ {
				sum = sum.Add(loop[i].Scale(c.shifts[n+shift][2*d-i]))
			}
			out[d] = sum.Scale(float64(1 - d%2*2))
		}
	}
	realPart(c.terms.Row(0), 0)
	var spent [maxTerms]dd.Float // 1 − ρ²ʲ
	power, rho := dd.Of(1), dd.Sum(1, -gap)
	for j := 1; j <= n; j++ {
		power = power.Mul(rho)
		spent[j] = dd.Of(1).Sub(power.Mul(power))
		for side, shift := range [2]int{j, -j} {
			term := c.terms.Row(side*n + j)
			realPart(term, shift)
			term.Scale(power.Neg())
			term.AddScaled(dd.Of(1), c.terms.Row(0))
		}
	}
	// The edges are each weight alone, and each pair aᵢ, bⱼ with the least c allowed.
	for i := range c.terms.Rows {
		c.rays.Set(i, i, dd.Of(1))
	}
	for i := 1; i <= n; i++ {
		for j := 1; j <= n; j++ {
			ray := c.rays.Row(n + i*n + j)
			ray[0], ray[i], ray[n+j] = spent[i].Neg(), dd.Of(1), dd.Of(float64(i)/float64(j))
			if spent[j].Hi > 0 {
				ray[n+j] = spent[i].Div(spent[j])
			}
		}
	}
	c.polynomials.Mul(c.rays, c.terms)
}

// addRow adds the rays' values at x to the game, scaled to at most 1.
func (c *circle) addRow(x float64) {
	from, largest := len(c.payoff), math.SmallestNonzeroFloat64*1e30
	for j := range c.polynomials.Rows {
		v := value(c.polynomials.Row(j), x)
		c.payoff, largest = append(c.payoff, v), max(largest, math.Abs(v.Hi))
	}
	for i := from; i < len(c.payoff); i++ {
		c.payoff[i] = c.payoff[i].Scale(1 / largest)
	}
}

// maxRounds is far more than the cuts need to reach rounding level.
const maxRounds = 200

// margin is positive if some weights satisfy the condition at gap. Its size
// shows roughly how far gap is from the best one.
func (c *circle) margin(ctx context.Context, gap float64) float64 {
	if !within(c.flat, gap) || !within(c.stiff, gap) {
		return -1
	}
	c.setGap(gap)
	c.cuts = slices.DeleteFunc(c.cuts, func(at cut) bool { return at.idle > 1 && at.x > 0 && at.x < math.Inf(1) })
	c.payoff = c.payoff[:0]
	for _, at := range c.cuts {
		c.addRow(at.x)
	}
	for round := 0; round < maxRounds && ctx.Err() == nil; round++ {
		margin := c.game.solve(c.payoff, c.rays.Rows)
		if !(margin > 100*negligible) {
			margin = min(margin, 0)
		} else if c.cutDips(margin / 2) {
			continue
		}
		for i, binding := range c.game.binding {
			if c.cuts[i].idle++; binding {
				c.cuts[i].idle = 0
			}
		}
		return margin
	}
	return 0
}

// cutDips adds a cut wherever the mixture's polynomial dips below level, and reports whether it did.
func (c *circle) cutDips(level float64) bool {
	var storage [maxTerms]dd.Float
	var rounded, turns [poly.MaxTerms]float64
	p, before := dd.Vector(storage[:c.terms.Cols]), len(c.cuts)
	for j, share := range c.game.mixture {
		if share.Hi > 0 {
			p.AddScaled(share, c.polynomials.Row(j))
		}
	}
	for i, x := range p {
		rounded[i] = x.Hi
	}
	negative := func(x float64) bool { return poly.At(rounded[:len(p)], x) < 0 }
	for _, x := range turns[:poly.TurningPoints(&turns, rounded[:len(p)])] {
		// A dip that spans decades is cut in the middle of them.
		for lo, steps := x/16, 0; negative(lo) && negative(x/4) && steps < 50; lo, steps = lo/16, steps+1 {
			x /= 4
		}
		from := len(c.payoff)
		if c.addRow(x); c.game.mixture.Dot(c.payoff[from:]).Hi < level {
			c.cuts = append(c.cuts, cut{x: x})
		} else {
			c.payoff = c.payoff[:from]
		}
	}
	return len(c.cuts) > before
}

// weights returns those of the last positive margin.
func (c *circle) weights() dd.Vector {
	weights := make(dd.Vector, c.rays.Cols)
	for j, share := range c.game.mixture {
		weights.AddScaled(share, c.rays.Row(j))
	}
	return weights
}

// best returns the largest gap up to top with a positive margin, from below, or 0.
func (c *circle) best(ctx context.Context, top, tol float64) float64 {
	hi := top * (1 - tol/2)
	atHi := c.margin(ctx, hi)
	if atHi > 0 {
		return hi
	}
	atLo := c.margin(ctx, 0)
	if !(atLo > 0) {
		return 0
	}
	b := search.NewBracket(0, hi, atLo, atHi)
	for gap := hi / 2; b.Hi-b.Lo > tol*b.Lo && b.Hi > 1e-12*top && ctx.Err() == nil; {
		b.Narrow(gap, c.margin(ctx, gap))
		gap = min(max(b.Next(), b.Lo*(1+tol/2)), b.Hi*(1-tol/2)) // A step beside an end could not finish the search.
	}
	return b.Lo
}
