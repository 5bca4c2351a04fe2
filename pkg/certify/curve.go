package certify

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/search"
)

// The learning rates tried step down by gridRatio, over about gridRange. Before
// the answer is that none converges, they are tried again by fineRatio.
const (
	gridRatio = 1.3
	fineRatio = 1.005
	gridRange = 1e24
)

// curve is the gap as a function of the learning rate. It can have several
// peaks, cusps, cliffs and a plateau, so it is scanned before it is refined.
type curve struct {
	ctx  context.Context
	task *task
	// extremes is the largest and the smallest mode at full batch. Its gap is a
	// cheap ceiling, since more modes, noise and uncertainty only lower it.
	extremes model.Model
	// err is the first failure. After it every question is answered "no".
	err error
}

type sample struct{ lr, gap float64 }

func newCurve(ctx context.Context, t *task) *curve {
	values := t.summary
	return &curve{ctx: ctx, task: t, extremes: modal.New([]float64{values.Largest, values.Smallest}, []float64{1, 1}, 0, 2)}
}

func (c *curve) ceilingReaches(lr, gap float64) bool {
	setting := model.Case{Optimizer: c.task.settingAt(lr).Optimizer, Batch: 2}
	ok, err := c.extremes.Reaches(c.ctx, setting, gap, c.task.options)
	c.err = cmp.Or(c.err, err)
	return ok && c.err == nil
}

func (c *curve) reaches(lr, gap float64) bool {
	if !c.ceilingReaches(lr, gap) {
		return false
	}
	var ok bool
	ok, c.err = c.task.search.Reaches(c.ctx, c.task.settingAt(lr), gap, c.task.options.Locating())
	return ok && c.err == nil
}

// above returns the gap at lr if it exceeds floor, and 0 otherwise.
func (c *curve) above(lr, floor float64) float64 {
	if !c.ceilingReaches(lr, floor) {
		return 0
	}
	options := c.task.options.Locating()
	options.Floor = max(floor, search.Tiny)
	var at model.Estimate
	if at, c.err = c.task.search.Locate(c.ctx, c.task.settingAt(lr), options); at.Gap < floor {
		return 0
	}
	return at.Gap
}

func (c *curve) bisect(lo, hi float64, below func(float64) bool) (float64, float64) {
	lo, hi, err := search.Bisect(c.ctx, lo, hi, c.task.options.Locating().Tol, below)
	c.err = cmp.Or(c.err, err)
	return lo, hi
}

// contender is the share of the best gap so far below which a sample cannot lie
// next to a higher peak: the cusp of critical damping at most doubles the gap.
const contender = 1 / (2 * gridRatio)

// scan samples the curve from the edge down, until the ceiling shows that no
// smaller learning rate can contend. The first and the last sample have gap 0.
func (c *curve) scan(edge float64) []sample {
	samples := []sample{{lr: edge}}
	best := 0.0
	if first := edge / math.Sqrt(gridRatio); !c.reaches(first, 0) { // The top range is narrower than the grid.
		peak := c.climb(first, sample{edge, 0}, edge)
		samples, best = append(samples, peak), peak.gap
	}
	for lr := edge / math.Sqrt(gridRatio); c.err == nil; lr /= gridRatio {
		if len(samples) > 2 && !c.ceilingReaches(lr, contender*best) || lr < edge/gridRange {
			return append(samples, sample{lr: lr})
		}
		gap := c.above(lr, contender*best)
		samples, best = append(samples, sample{lr, gap}), max(best, gap)
	}
	return samples
}

// best refines the scan's peaks, and returns the learning rate to report.
func (c *curve) best(samples []sample) float64 {
	tie := 1 - c.task.options.Tol/4
	top := slices.MaxFunc(samples, func(a, b sample) int { return cmp.Compare(a.gap, b.gap) })
	if top.gap == 0 {
		return samples[0].lr
	}
	highest := top
	var peaks []sample
	for i := 1; i+1 < len(samples); i++ {
		right, s, left := samples[i-1], samples[i], samples[i+1]
		// A plateau is climbed once, at its left end.
		peak := s.gap >= tie*right.gap && tie*s.gap > left.gap
		// With δ > 0 a range can end in two cliffs, so a low sample says little of its peak.
		if peak && (s.gap >= contender*highest.gap || c.task.setting.Uncertain()) || s == highest {
			s = c.climb(left.lr, s, right.lr)
			if peaks = append(peaks, s); s.gap > top.gap {
				top = s
			}
		}
	}
	level := tie * top.gap
	lr := top.lr
	for _, s := range slices.Concat(samples, peaks) {
		if s.gap > level {
			lr = min(lr, s.lr)
		}
	}
	// A smooth peak ties with its near neighbours too; only a wider tie is a plateau.
	if c.reaches(lr/1.02, level) {
		_, lr = c.bisect(lr/(gridRatio*gridRatio), lr, func(lr float64) bool { return !c.reaches(lr, level) })
	}
	return c.shortest(lr, level)
}

// climb is a golden-section search between lo and hi, from a point above both.
func (c *curve) climb(lo float64, best sample, hi float64) sample {
	tol := c.task.options.Tol / 4
	for hi-lo > 1e-14*lo && c.err == nil {
		// Beside a cusp the gap changes as the root of the distance, so a narrow bracket is not enough.
		if level := (1 - tol) * best.gap; hi-lo < tol*lo && (c.reaches(lo, level) || c.reaches(hi, level)) {
			break
		}
		lo, best, hi = narrow(lo, best, hi, func(lr float64) float64 { return c.above(lr, best.gap*(1+tol/4)) })
	}
	return best
}

// narrow is one step of a golden-section search for a maximum of f.
func narrow(lo float64, best sample, hi float64, f func(lr float64) float64) (float64, sample, float64) {
	const golden = 0.3819660112501051 // (3 − √5)/2
	lr := best.lr + golden*(hi-best.lr)
	if best.lr-lo > hi-best.lr {
		lr = best.lr - golden*(best.lr-lo)
	}
	worse := lr
	if value := f(lr); value > best.gap {
		worse, best = best.lr, sample{lr, value}
	}
	if worse < best.lr {
		return worse, best, hi
	}
	return lo, best, worse
}

// shortest rounds lr to as few digits as keep its gap above level. The best
// learning rate can lie so near a cliff that rounding it blindly would diverge.
func (c *curve) shortest(lr, level float64) float64 {
	for digits := 6; digits < 17; digits++ {
		if short := round.Nearest(lr, digits); c.reaches(short, level) {
			return short
		}
	}
	return lr
}
