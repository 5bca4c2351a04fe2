package risk

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/pkg/certify"
)

// bisections narrow a factor 2 between batch sizes to 1%.
const bisections = 7

// maxBatches limits the batch sizes in one call of [CriticalBatch].
const maxBatches = 10_000

// CriticalBatch is [StepsTo] at each batch size, and finds the critical one.
// It ignores the batch size of p. Nil batches mean the powers of two, and the full
// batch is always included. It is an error if the noise floor of every batch size
// is above the target.
func CriticalBatch(ctx context.Context, p certify.Problem, batches []int, g Goal, s Settings) (*Scaling, error) {
	p.Batch = 0
	r, err := g.prepare(p, s)
	if err != nil {
		return nil, err
	}
	if batches, err = listBatches(batches, r.Loss.Samples()); err != nil {
		return nil, err
	}
	atOnce, each := r.share(len(batches) - 1)
	if err := r.withBatch(1).checkSize(atOnce); err != nil {
		return nil, err
	}
	done, total := 0, len(batches)+bisections
	var mu sync.Mutex
	advance := func() {
		mu.Lock()
		defer mu.Unlock()
		if done = min(done+1, total); s.Progress != nil {
			s.Progress(done, total)
		}
	}
	r.Progress, r.others = nil, total-1
	scaling := &Scaling{Goal: g, Points: make([]Point, len(batches)), Setup: r.setup()}
	m := &scaling.Setup.Model
	if m.Batches = r.Sampling.Words(0, m.Samples, m.DropLast); g.BestLR {
		m.Optimizer.LR = 0
	}
	full := &scaling.Points[len(batches)-1]
	if *full, err = r.solve(ctx, g); err != nil {
		return nil, err
	}
	if full.Outcome == Floor {
		return nil, belowFloor(g, *full)
	}
	if advance(); full.Outcome == TooSlow {
		g.MaxSteps = 1 // Noise only adds to the loss, so no smaller batch gets there either.
	}
	err = jobs.Run(ctx, len(batches)-1, atOnce, nil, func(ctx context.Context, i int) (err error) {
		defer advance()
		one := r.withBatch(batches[i])
		one.Threads = each
		scaling.Points[i], err = one.solve(ctx, g)
		return err
	})
	if err != nil {
		return nil, err
	}
	if scaling.Critical, err = r.critical(ctx, scaling, advance); err != nil {
		return nil, err
	}
	done = total
	advance()
	return scaling, nil
}

// share divides the threads among so many runs. Few run at once on data of high rank.
func (r *run) share(runs int) (atOnce, each int) {
	const room = 4e7 // Values of float64.
	if r.data != nil {
		runs = affordable(room, r.recursionSize(), 1, runs)
	}
	atOnce, each = jobs.Share(r.Threads, runs)
	return max(1, min(atOnce, runs)), each
}

func (r *run) withBatch(batch int) *run {
	other := *r
	other.Batch = batch
	return &other
}

// listBatches returns the batch sizes in rising order, without repeats.
func listBatches(batches []int, samples int) ([]int, error) {
	switch {
	case samples == 0:
		return nil, fault.Input("batch sizes need the sample count, which the spectrum does not give")
	case len(batches) > maxBatches:
		return nil, fault.Input("%d batch sizes are listed; at most %d are allowed", len(batches), maxBatches)
	}
	list := append(slices.Clone(batches), samples)
	for b := 1; len(batches) == 0 && b < samples; b *= 2 {
		list = append(list, b)
	}
	for _, b := range list {
		if b < 1 || b > samples {
			return nil, fault.Input("the batch size is %d; it must be between 1 and the sample count, %d", b, samples)
		}
	}
	slices.Sort(list)
	return slices.Compact(list), nil
}

// critical bisects below the first listed batch size that needs at most twice the fewest steps.
func (r *run) critical(ctx context.Context, s *Scaling, advance func()) (Point, error) {
	g, fewest := s.Goal, s.fewest()
	if fewest == 0 {
		return Point{}, nil
	}
	g.MaxSteps = 2 * fewest
	first := slices.IndexFunc(s.Points, func(p Point) bool { return p.Outcome == Reached && p.Steps <= g.MaxSteps })
	low, high := 0, s.Points[first]
	if first > 0 {
		low = s.Points[first-1].Batch
	}
	for high.Batch-low > max(1, low/100) {
		middle := max(low+1, int(math.Sqrt(float64(low)*float64(high.Batch))))
		p, err := r.withBatch(middle).solve(ctx, g)
		if err != nil {
			return p, err
		}
		if advance(); p.Outcome == Reached {
			high = p
		} else {
			low = middle
		}
	}
	return high, nil
}
