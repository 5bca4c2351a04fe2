package search

import (
	"context"
	"math"
)

// Tiny is the smallest gap that is told from zero.
const Tiny = 1e-40

// Bisect narrows 0 < lo < hi around the point where below turns false, until
// they are within the relative distance tol. It takes below(lo) to be true and
// below(hi) false without asking.
func Bisect(ctx context.Context, lo, hi, tol float64, below func(float64) bool) (float64, float64, error) {
	for hi-lo > tol*lo {
		if err := ctx.Err(); err != nil {
			return lo, hi, err
		}
		mid := lo + (hi-lo)/2
		if hi > 2*lo {
			// Answers lie near the top of a wide range far more often than near its bottom.
			mid = max(math.Sqrt(lo)*math.Sqrt(hi), hi/4096)
		}
		if mid <= lo || mid >= hi {
			break
		}
		if below(mid) {
			lo = mid
		} else {
			hi = mid
		}
	}
	return lo, hi, ctx.Err()
}

// Gap returns the largest gap below 1 at which feasible holds, from below and
// to the relative accuracy tol. It is negative if ρ exceeds 1, and 0 if ρ is 1.
func Gap(ctx context.Context, tol float64, feasible func(gap float64) bool) (float64, error) {
	if feasible(Tiny) {
		gap, _, err := Bisect(ctx, Tiny, 1, tol, feasible)
		return gap, err
	}
	if feasible(-Tiny) {
		return 0, ctx.Err()
	}
	_, growth, err := Bisect(ctx, Tiny, 1/Tiny, tol, func(growth float64) bool { return !feasible(-growth) })
	return -growth, err
}

// GapAbove is [Gap] for a gap that matters only above floor, and is then likely to be
// near it. It returns 0 for any other. With a floor of 0 it is Gap itself.
func GapAbove(ctx context.Context, floor, tol float64, feasible func(gap float64) bool) (float64, error) {
	if floor == 0 {
		return Gap(ctx, tol, feasible)
	}
	if !feasible(floor) {
		return 0, ctx.Err()
	}
	const first, growth = 32, 8 // The first step, in units of tol, and the ratio of each to the last.
	lo, hi := floor, 1.0
	for step := first * max(tol, 0x1p-52); lo*(1+step) < hi; step *= growth {
		if next := lo * (1 + step); feasible(next) {
			lo = next
		} else {
			hi = next
		}
	}
	gap, _, err := Bisect(ctx, lo, hi, tol, feasible)
	return gap, err
}
