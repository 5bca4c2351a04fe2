package minibatch

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// A swarm is runs that share their luck, so that their weighted mean counts sequences of
// rare batches that as many independent runs would miss.
//
// Between epochs a run's future depends on its state alone. There, runs with a high loss are
// split into several of less weight, and others are dropped at random to make room, in a way
// that keeps the expected weight of each. Each lane does that on its own.
type swarm struct {
	paths []cloner
	// weights and losses have a row for each lane. Each row of weights sums to 1.
	weights, losses [][]float64
	rng             *rand.Rand
}

// A cloner is a path that can take over a lane's state from another of its kind.
type cloner interface {
	Path
	adopt(lane int, from Path)
}

func (p *densePath[T]) adopt(lane int, from Path) {
	if other, ok := from.(*densePath[T]); ok {
		for s, row := range other.states[lane] {
			copy(p.states[lane][s], row)
		}
		copy(p.of(lane, p.shown), other.of(lane, other.shown))
	}
}

// recordSwarm is [Task.record] for a swarm.
func (t *Task) recordSwarm(ctx context.Context, e *kernel.Engine, r Runs, lanes []Lane, stream int) ([][]float64, error) {
	s := swarm{rng: batchStream(t.Seed+1, uint64(stream))}
	for i := range r.Swarm {
		p, err := t.NewPath(e, lanes, stream*r.Swarm+i)
		if err != nil {
			return nil, err
		}
		dense, _ := p.(cloner) // The data is not sparse.
		s.paths = append(s.paths, dense)
	}
	for range lanes {
		s.weights, s.losses = append(s.weights, slices.Repeat([]float64{1 / float64(r.Swarm)}, r.Swarm)), append(s.losses, make([]float64, r.Swarm))
	}
	const leastSteps = 16 // A loss costs about as much as a step.
	means, step, period := make([][]float64, len(lanes)), 0, t.Epoch()*((leastSteps-1)/t.Epoch()+1)
	for _, record := range r.Records {
		for first := true; first || step < record; first = false {
			if step > 0 && step%period == 0 {
				s.resample()
			}
			n := min(record, (step/period+1)*period) - step
			if err := s.advance(ctx, n); err != nil {
				return nil, err
			}
			if step += n; r.Tick != nil {
				r.Tick(n * len(lanes) * r.Swarm)
			}
		}
		for lane := range lanes {
			means[lane] = append(means[lane], kernel.Dot(s.weights[lane], s.losses[lane]))
		}
	}
	return means, nil
}

// advance takes n steps in every run, and then their losses.
func (s *swarm) advance(ctx context.Context, n int) error {
	for i, p := range s.paths {
		for range n {
			p.Step()
		}
		p.Record()
		for lane, loss := range p.Losses() {
			s.losses[lane][i] = loss
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// resample gives half of the runs to the weight and half to the weighted loss, where they
// are far from that. So usual runs stay as well sampled as the rare ones that may dominate.
func (s *swarm) resample() {
	const even = 0.7 // The effective share of the runs below which it is worth the noise.
	n := float64(len(s.paths))
	shares, counts := make([]float64, len(s.paths)), make([]int, len(s.paths))
	for lane, weights := range s.weights {
		losses := s.losses[lane]
		mean := kernel.Dot(weights, losses)
		for i, w := range weights {
			shares[i] = w * (1 + losses[i]/mean) / 2
		}
		if spread := kernel.Dot(shares, shares); !valid.Finite(spread) || spread*n*even < 1 {
			continue
		}
		at, taken := s.rng.Float64(), 0 // Systematic sampling: run i has n·shareᵢ children on average.
		for i, share := range shares {
			at += n * share
			counts[i] = min(int(at), len(s.paths)) - taken
			taken += counts[i]
			weights[i] = 1 / (1 + losses[i]/mean)
		}
		free := 0
		for i := range counts {
			for ; counts[i] > 1; counts[i]-- {
				for counts[free] > 0 {
					free++
				}
				s.paths[free].adopt(lane, s.paths[i])
				weights[free], losses[free], counts[free] = weights[i], losses[i], 1
			}
		}
		floats.Scale(1/floats.Sum(weights), weights)
	}
}
