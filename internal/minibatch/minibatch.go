// Package minibatch draws the minibatches of stochastic training.
package minibatch

import (
	"math"
	"math/rand/v2"

	"github.com/optcert/optcert/internal/fault"
)

// Sampling is a way to draw batches of size b from N samples. Under each, the
// batch's sum divided by b is an unbiased estimate of the mean over all samples.
type Sampling string

// The samplings. The zero value means Bernoulli.
const (
	// Bernoulli takes each sample independently with probability b/N.
	Bernoulli Sampling = "bernoulli"
	// Fixed takes b different samples, anew at each step.
	Fixed Sampling = "fixed"
	// Shuffled cuts a new permutation into batches each epoch, and drops a last short one.
	Shuffled Sampling = "shuffled"
)

// Check refuses an unknown sampling, and a batch size that is not from 1 to samples.
func Check(how Sampling, samples, size int) error {
	if how != "" && how != Bernoulli && how != Fixed && how != Shuffled {
		return fault.Input("sampling %q is unknown; choose bernoulli, fixed or shuffled", how)
	}
	if size < 1 || size > samples {
		return fault.Input("batch size is %d; it must be from 1 to the number of samples, %d", size, samples)
	}
	return nil
}

// A Sampler draws one run's batches, each in time proportional to its size.
type Sampler struct {
	how           Sampling
	samples, size int
	random        *rand.Rand
	indices       []int
	used          int // How many indices this epoch has taken.
}

// New returns a sampler for arguments that pass [Check].
func New(how Sampling, samples, size int, random *rand.Rand) *Sampler {
	s := &Sampler{how: how, samples: samples, size: size, random: random}
	if how == Fixed || how == Shuffled || size == samples {
		s.indices = make([]int, samples)
		for i := range s.indices {
			s.indices[i] = i
		}
	}
	return s
}

// Next returns the indices of a batch, which last until the next call. A
// Bernoulli batch may be empty.
func (s *Sampler) Next() []int {
	switch {
	case s.size == s.samples:
		return s.indices
	case s.how != Fixed && s.how != Shuffled:
		return s.bernoulli()
	case s.how == Fixed || s.used+s.size > s.samples:
		s.used = 0
	}
	// Continue a Fisher-Yates shuffle.
	first := s.used
	for ; s.used < first+s.size; s.used++ {
		i, j := s.used, s.used+s.random.IntN(s.samples-s.used)
		s.indices[i], s.indices[j] = s.indices[j], s.indices[i]
	}
	return s.indices[first:s.used]
}

// bernoulli skips from member to member: the gaps are geometric.
func (s *Sampler) bernoulli() []int {
	s.indices = s.indices[:0]
	meanGap := -1 / math.Log1p(-float64(s.size)/float64(s.samples))
	for i := 0; ; i++ {
		if i += int(meanGap * s.random.ExpFloat64()); i >= s.samples {
			return s.indices
		}
		s.indices = append(s.indices, i)
	}
}
