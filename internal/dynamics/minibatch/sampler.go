package minibatch

import (
	"math"
	"math/rand/v2"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model/sampling"
)

// maxSamples is the largest training set that a [Sampler] draws from.
const maxSamples = 200_000_000

// Sampler draws the batches of one training run. It serves one goroutine.
type Sampler struct {
	// DropLast leaves out the short last batch of a shuffled epoch.
	DropLast bool

	kind           sampling.Kind
	samples, batch int
	rng            *rand.Rand
	// indices is the last Bernoulli batch, or else a permutation of all samples.
	indices []int
	// used counts the samples of this epoch that have been drawn.
	used int
	// meanSkip scales an exponential draw to the distance between Bernoulli members.
	meanSkip float64
}

// NewSampler returns a sampler of batches of the given size, or full batches if
// that is 0. Each stream of a seed gives independent batches.
func NewSampler(kind sampling.Kind, samples, batch int, seed, stream uint64) (*Sampler, error) {
	if err := kind.Validate(false); err != nil {
		return nil, err
	}
	switch {
	case samples < 1 || samples > maxSamples:
		return nil, fault.Input("there are %d samples; there must be 1 to %d", samples, maxSamples)
	case batch < 0 || batch > samples:
		return nil, fault.Input("batch size is %d; it must be from 1 to the %d samples, or 0 for all", batch, samples)
	case batch == 0:
		batch = samples
	}
	s := &Sampler{kind: kind, samples: samples, batch: batch, rng: batchStream(seed, stream)}
	if batch < samples && (kind == "" || kind == sampling.Bernoulli) {
		s.kind, s.meanSkip = sampling.Bernoulli, -1/math.Log1p(-float64(batch)/float64(samples))
		return s, nil
	}
	var err error
	if s.indices, err = memory.Make[int](samples, "the order of the samples"); err != nil {
		return nil, err
	}
	for i := range s.indices {
		s.indices[i] = i
	}
	return s, nil
}

// batchStream mixes the seed first, because PCG streams with like seeds start alike.
func batchStream(seed, stream uint64) *rand.Rand {
	const golden = 0x9e3779b97f4a7c15
	mixer := rand.NewPCG(seed*golden, (stream+1)*golden)
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// Next returns the samples of the next batch, and the weight that turns the sum
// of their gradients into the batch gradient. The slice belongs to the sampler,
// and lasts until the next call.
func (s *Sampler) Next() (samples []int, weight float64) {
	if s == nil || s.batch == 0 {
		return nil, 0
	}
	size := s.batch
	switch {
	case size == s.samples:
		return s.indices, 1 / float64(size)
	case s.kind == sampling.Bernoulli: // The distances between members are geometric.
		s.indices = s.indices[:0]
		for at := 0.0; ; at++ {
			if at += math.Floor(s.meanSkip * s.rng.ExpFloat64()); at >= float64(s.samples) {
				return s.indices, 1 / float64(size)
			}
			s.indices = append(s.indices, int(at))
		}
	case s.kind == sampling.Fixed || s.used == s.samples || s.DropLast && s.used+size > s.samples:
		s.used = 0
	}
	size = min(size, s.samples-s.used)
	for range size { // The next steps of a Fisher–Yates shuffle.
		i, j := s.used, s.used+s.rng.IntN(s.samples-s.used)
		s.indices[i], s.indices[j] = s.indices[j], s.indices[i]
		s.used++
	}
	return s.indices[s.used-size : s.used], 1 / float64(size)
}
