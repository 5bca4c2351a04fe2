package simulate

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
)

type (
	// MinibatchSettings describe training on the loss |Xθ − y|²/(2N): the Targets y,
	// the Start, the Batch size and Sampling, and how many Steps and Paths to run.
	// The zero value works.
	MinibatchSettings = minibatch.Settings
	// LossCurve is the mean training Loss of one optimizer at the recorded Steps.
	LossCurve = minibatch.LossCurve
	// Sampling says how batches are drawn. The zero value means Bernoulli.
	Sampling = sampling.Kind
	// Sampler draws the batches of one training run.
	Sampler = minibatch.Sampler
	// Stepper applies any optimizer to a vector of parameters, in place.
	Stepper[T float32 | float64] = minibatch.Stepper[T]
)

// The ways to draw batches.
const (
	// Bernoulli lets each sample join each batch independently, with probability b/N.
	Bernoulli = sampling.Bernoulli
	// FixedSize draws exactly b different samples, afresh at each step.
	FixedSize = sampling.Fixed
	// Shuffled cuts a new permutation into batches in each epoch, as PyTorch does.
	Shuffled = sampling.Shuffled
)

// Minibatch trains each optimizer on least squares with the data x, which has one
// sample a row, and returns its loss curve. All the optimizers see the same
// batches, so one call is fairer and much faster than a call for each.
// A run that diverges is a result, not an error.
func Minibatch(ctx context.Context, x mat.Matrix, s MinibatchSettings, optimizers ...control.Optimizer) ([]*LossCurve, error) {
	return minibatch.Run(ctx, x, s, optimizers...)
}

// IsotropicData returns random data X whose Hessian XᵀX/N is exactly
// diag(eigenvalues), and whose samples favour no direction.
func IsotropicData(eigenvalues []float64, samples int, seed uint64) (*mat.Dense, error) {
	return minibatch.IsotropicData(eigenvalues, samples, seed)
}

// NewSampler returns a sampler of batches of the given size, or full batches if
// that is 0. Each stream of a seed gives independent batches.
func NewSampler(kind Sampling, samples, batch int, seed, stream uint64) (*Sampler, error) {
	return minibatch.NewSampler(kind, samples, batch, seed, stream)
}

// NewStepper starts the optimizer at rest at theta, which it keeps and updates.
func NewStepper[T float32 | float64](o control.Optimizer, theta []T) (*Stepper[T], error) {
	return minibatch.NewStepper(o, theta)
}
