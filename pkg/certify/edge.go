package certify

import (
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/search"
)

// edge returns the largest learning rate with a positive gap, or 0.
func (c *curve) edge() float64 {
	t := c.task
	// Start where the loop gain of the stiffest mode is 1e8, far above any stable one.
	top := 1e8 / (t.summary.Largest * t.setting.Gain())
	if math.IsInf(top, 0) {
		return 0
	}
	bottom := top / gridRange / float64(max(t.summary.Dimension, 1)) // Noise grows with the dimension.
	for _, ratio := range []float64{gridRatio, fineRatio} {
		for lr := top; lr > bottom && c.err == nil; lr /= ratio {
			if c.ceilingReaches(lr, 0) {
				return c.edgeBelow(lr, bottom, ratio)
			}
		}
	}
	return 0
}

// edgeBelow is edge, given that the ceiling is positive at top but not at top·ratio.
func (c *curve) edgeBelow(top, bottom, ratio float64) float64 {
	t := c.task
	if finder, ok := t.search.(model.EdgeFinder); ok {
		factor, err := finder.MaxLR(c.ctx, t.settingAt(top), t.options.Locating())
		if c.err = err; c.err != nil || factor > 0 { // It misses a stable range that does not start at 0.
			return factor * top
		}
	}
	converges := func(lr float64) bool { return c.reaches(lr, 0) }
	above, here := 0.0, 0.0 // The margins at the two learning rates before.
	for lr := top; lr > bottom && c.err == nil; lr /= ratio {
		margin := c.margin(lr)
		if margin == 1 {
			edge, _ := c.bisect(lr, lr*ratio, converges)
			return edge
		}
		if here > above && here >= margin {
			if inside := c.hiddenRange(lr, sample{lr * ratio, here}, lr*ratio*ratio); inside > 0 {
				edge, _ := c.bisect(inside, lr*ratio*ratio, converges)
				return edge
			}
		}
		above, here = here, margin
	}
	return 0
}

// A stable range can be far narrower than the grid, and the gap is 0 all around it.
// The margin, which is the share of δ that still has a gap, leads to it from outside.
// On one side of its peak it changes no faster than the learning rate, so the grid
// meets it above leastMargin. It is located to marginTol.
const (
	leastMargin = 1 / (gridRatio * gridRatio)
	marginTol   = 0.01
)

// survives reports whether lr has a gap under the given share of the uncertainty.
func (c *curve) survives(lr, share float64) bool {
	t := *c.task
	t.setting.Delta1, t.setting.Delta2 = share*t.setting.Delta1, share*t.setting.Delta2
	part := curve{ctx: c.ctx, task: &t, extremes: c.extremes, err: c.err}
	ok := part.reaches(lr, 0)
	c.err = part.err
	return ok
}

// margin is 1 if lr has a gap, and 0 if it is far from having one.
func (c *curve) margin(lr float64) float64 {
	if !c.task.setting.Uncertain() {
		return c.marginAbove(lr, 1, marginTol)
	}
	return c.marginAbove(lr, leastMargin, marginTol)
}

// marginAbove returns the margin if it is at least floor, and otherwise 0.
func (c *curve) marginAbove(lr, floor, tol float64) float64 {
	switch {
	case !c.survives(lr, floor):
		return 0
	case floor == 1 || c.survives(lr, 1):
		return 1
	}
	margin, _, _ := search.Bisect(c.ctx, floor, 1, tol, func(share float64) bool { return c.survives(lr, share) })
	return margin
}

// hiddenRange climbs a peak of the margin. It returns a learning rate with a gap, or 0.
func (c *curve) hiddenRange(lo float64, peak sample, hi float64) float64 {
	// Across a bracket the margin gains at most the bracket's ratio, so a lower peak is given up.
	for peak.gap < 1 && hi > lo*(1+1e-4) && peak.gap*(1+marginTol)*hi/lo > 1 && c.err == nil {
		lo, peak, hi = narrow(lo, peak, hi, func(lr float64) float64 { return c.marginAbove(lr, peak.gap, (hi/lo-1)*marginTol) })
	}
	if peak.gap < 1 {
		return 0
	}
	return peak.lr
}
