package search

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/optcert/optcert/internal/numeric/jobs"
)

// Point holds up to three settings of an optimizer.
type Point [3]float64

// Member is a point with its score, which is positive where the point is allowed.
type Member struct {
	At    Point
	Score float64
}

// Evolution is differential evolution. It follows narrow ridges into cusps, as
// a rate over an optimizer's settings has, and needs only comparisons.
type Evolution struct {
	// Above returns the score at a point, to the relative accuracy tol, if it
	// exceeds floor. Otherwise it returns 0, which should be cheap.
	Above func(at Point, floor, tol float64) (float64, error)
	// Tol is the spread of the scores, relative to the best, at which to stop.
	Tol     float64
	Threads int
	// Progress hears the spread of each generation.
	Progress func(float64)
}

// maxGenerations is several times what a cusp needs at the tightest tolerance.
const maxGenerations = 1500

// Run improves a population in place, and leaves it sorted with the best first.
// The outcome depends on rng, and not on the number of threads.
func (e Evolution) Run(ctx context.Context, rng *rand.Rand, members []Member) error {
	n := len(members)
	trials := make([]Point, n)
	for generation := 0; ; generation++ {
		slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(b.Score, a.Score) })
		spread := 1 - members[n*3/4].Score/members[0].Score
		if !(spread > e.Tol) || generation == maxGenerations {
			return ctx.Err()
		}
		e.Progress(spread)
		for i, m := range members {
			// Move toward one of the best, and along the difference of two others.
			leader, a := members[rng.IntN(n/4)].At, rng.IntN(n)
			from, to := members[a].At, members[(a+1+rng.IntN(n-1))%n].At
			pull, stride := rng.Float64(), 0.5+0.5*rng.Float64()
			for d := range m.At {
				trials[i][d] = m.At[d] + pull*(leader[d]-m.At[d]) + stride*(to[d]-from[d])
			}
		}
		err := jobs.Run(ctx, n, e.Threads, nil, func(_ context.Context, i int) error {
			score, err := e.Above(trials[i], members[i].Score, spread/100)
			if err == nil && score > members[i].Score {
				members[i] = Member{trials[i], score}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}
