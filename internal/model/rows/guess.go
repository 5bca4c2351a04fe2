package rows

import (
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// guess returns variables that satisfy the inequality at τ = 0 if δ is small and the
// noise is whole, and at a low enough τ in any case.
func (q *inequality) guess(ctx context.Context) ([]float64, error) {
	x := make([]float64, q.vars)
	lambda := x[:copy(x, q.multipliers(slices.Max(q.h), slices.Min(q.h)))]
	modes := slices.Concat(q.groups...)
	weight := make([]float64, len(modes))
	for i, mode := range modes {
		for j, v := range lambda {
			weight[i] += v * q.weighed(j, q.h[mode], 0)[0][0]
		}
	}
	spare, noise := weight, q.noise
	if len(lambda) == 0 {
		spare = slices.Repeat([]float64{1}, len(modes))
	}
	if q.level >= 0 {
		noise = batchNoise{}
	}
	r, err := q.only(modes).slack(ctx, q.e, q.phi, noise, weight, spare, exactResidual)
	if err != nil {
		return nil, err
	}
	for _, s := range q.slacks {
		x[s.variable] = r.At(slices.Index(modes, s.i)*q.k+s.row%q.k, slices.Index(modes, s.l)*q.k+s.col%q.k).Hi
	}
	// No τ helps the blocks without P, nor the inputs' part of the others.
	for _, v := range []int{q.omega, q.chi, q.level} {
		if v >= 0 {
			x[v] = 2 * q.leastValue(q.e, x, v)
		}
	}
	for len(lambda) > 0 && !q.inputsHold(x) {
		if kernel.Scale(4, lambda, lambda); !(slices.Max(lambda) < math.MaxFloat64) {
			return nil, errNotFinite
		}
	}
	return x, nil
}

// leastValue returns a value of v that satisfies the blocks without P in which v is
// the last of the shared variables, and has a positive diagonal coefficient.
func (q *inequality) leastValue(e *kernel.Engine, x []float64, v int) (least float64) {
	values := q.at(e, x)
	for i, b := range q.blocks {
		if b.decay.Data != nil || !slices.Contains(b.vars, v) || !(b.term(v).Data[0] > 0) {
			continue
		}
		own, rest := b.term(v), b.square(values[i].fixed)
		if v == q.level { // The rest of its block is for the multipliers to meet.
			least = max(least, -rest.Data[0]/own.Data[0])
			continue
		}
		for a := range b.size {
			sum := 0.0
			for c, entry := range dense.Row(rest, a) {
				sum += math.Abs(entry) / (math.Sqrt(dense.Row(own, a)[a]) * math.Sqrt(dense.Row(own, c)[c]))
			}
			least = max(least, sum)
		}
	}
	return max(least, math.SmallestNonzeroFloat64)
}

// inputsHold reports whether the inequality holds with room to spare when the states are 0.
func (q *inequality) inputsHold(x []float64) bool {
	x = slices.Clone(x)
	kernel.Scale(0.5, x[:len(q.constraints)], x)
	for g, v := range q.at(q.e, x) {
		s := q.blocks[g].square(v.fixed)
		for a := 0; g < len(q.groups) && a < s.Rows; a++ {
			for b := range s.Rows {
				if a%q.width() < q.k || b%q.width() < q.k {
					dense.Row(s, a)[b] = 0
				}
			}
			if a%q.width() < q.k {
				dense.Row(s, a)[a] = 1
			}
		}
		if !q.e.Cholesky(s) {
			return false
		}
	}
	return true
}
