package certify

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/model/smooth"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/result"
)

// Loss is what the optimizer minimises, with a model of its minibatch noise.
// It is immutable, and can be shared between problems and goroutines.
type Loss model.Handle

// LossSettings say how numbers become a loss, in the fields ZeroBelow, Source and
// Threads. The calls that take them need none, and use at most one.
type LossSettings = quadratic.Settings

func newLoss[L model.Loss](l L, err error) (*Loss, error) {
	if err != nil {
		return nil, err
	}
	return (*Loss)(model.NewHandle(l)), nil
}

func optional(settings []LossSettings) LossSettings {
	if len(settings) == 0 {
		return LossSettings{}
	}
	return settings[len(settings)-1]
}

// Spectrum is a quadratic loss given by its Hessian's eigenvalues, with
// isotropic minibatch noise: no direction of the samples is special.
//
// Counts are the multiplicities; nil means 1 each. Samples is the size of the
// training set, and may be 0 for full batches without label noise.
func Spectrum(eigenvalues, counts []float64, samples int, settings ...LossSettings) (*Loss, error) {
	return newLoss(quadratic.Spectrum(eigenvalues, counts, samples, optional(settings)))
}

// PaperSpectrum is the paper's setup without its binning: eigenvalues 1/i for
// i = 1…1000, and 2,000 samples. It is the loss of a Problem that names none.
func PaperSpectrum() *Loss { return (*Loss)(model.NewHandle(quadratic.PaperSpectrum())) }

// PaperModel is the model behind the paper's figures: ten bins from 1 to 0.001
// that count as one mode each, under Theorem 3 as printed. It has far less noise than
// the spectrum it stands for, and certifies runs that diverge there, so use it only to reproduce them.
func PaperModel() *Loss { return (*Loss)(model.NewHandle(quadratic.PaperModel())) }

// Data is least squares on x, which has one sample a row: a design matrix or a
// per-sample Jacobian. The minibatch noise is that of these very rows.
//
// Pass a [dataset.Matrix] whole, so that its labels come along and every answer names its columns.
func Data(ctx context.Context, x mat.Matrix, settings ...LossSettings) (*Loss, error) {
	outputs := 1
	if m, ok := x.(*dataset.Matrix); ok && m != nil {
		outputs = max(m.Outputs, 1)
	}
	return Jacobian(ctx, x, outputs, settings...)
}

// Jacobian is [Data] for a model with several outputs. Each sample has that many
// consecutive rows of x, which join or miss a batch together.
func Jacobian(ctx context.Context, x mat.Matrix, outputs int, settings ...LossSettings) (*Loss, error) {
	x, labels, s := unpack(x, settings)
	return newLoss(quadratic.Data(ctx, x, labels, outputs, s))
}

// Gram is [Jacobian] for any x with xxᵀ = g, so its cost does not grow with the number of
// parameters. Labels come along in a [dataset.Matrix], with one sample a row.
//
// The matrix gives x only up to rounding, so no result about this loss is [Certified].
// Its zero modes are unknown, so Delta2 > 0 needs RangeOnly.
func Gram(ctx context.Context, g mat.Matrix, outputs int, settings ...LossSettings) (*Loss, error) {
	g, labels, s := unpack(g, settings)
	return newLoss(quadratic.Gram(ctx, g, labels, outputs, s))
}

// unpack takes the labels and the source out of a matrix that has them.
func unpack(x mat.Matrix, settings []LossSettings) (_ mat.Matrix, labels *mat.Dense, s LossSettings) {
	s = optional(settings)
	if m, ok := x.(*dataset.Matrix); ok && m != nil {
		x, labels, s.Source = m.X, m.Y, m.Source
	}
	return x, labels, s
}

// PartOf is the loss of a training set of so many samples, of which those of l, from data or
// a Gram matrix, are a random part. Batches and epochs are then those of the whole set.
// No result about it is [Certified], unless the part is the whole.
func (l *Loss) PartOf(samples int) (*Loss, error) {
	q := quadratic.Of((*model.Handle)(l))
	if q == nil {
		return nil, fault.Input("only data or a Gram matrix can be a part of more samples")
	}
	return newLoss(q.PartOf(samples))
}

// Smooth is every m-strongly convex function with an l-Lipschitz gradient, in
// any dimension, with exact gradients. Its proofs remember one past step.
func Smooth(m, l float64) (*Loss, error) { return SmoothWithHistory(m, l, 1) }

// SmoothWithHistory is [Smooth] with proofs that remember the given number of past
// steps, from 0 to 8. A longer history is slower, and never proves less.
func SmoothWithHistory(m, l float64, history int) (*Loss, error) {
	return newLoss(smooth.Class(m, l, history))
}

// Binned is the paper's Approximation 3: each eigenvalue is rounded down to one
// of the given number of log-spaced values, which keep their counts, and the
// noise is isotropic. A certificate then covers the binned spectrum only, but a
// setting at which l itself diverges is [Unstable], and no search chooses it.
func (l *Loss) Binned(bins int) (*Loss, error) {
	q := quadratic.Of((*model.Handle)(l))
	if q == nil {
		return nil, fault.Input("bins need the eigenvalues of a spectrum or data, and this loss has none")
	}
	if !q.Provable() {
		return nil, fault.Input("bins serve to get a proof, and a Gram matrix or a part of the samples can have none")
	}
	return newLoss(q.Binned(bins))
}

// kind returns nil for a nil or zero Loss.
func (l *Loss) kind() model.Loss { return (*model.Handle)(l).Loss() }

func (l *Loss) summary() model.Summary {
	if l.kind() == nil {
		return model.Summary{}
	}
	return l.kind().Summary()
}

// Eigenvalues returns the Hessian's positive eigenvalues, largest first, and their
// counts. A class of functions has none.
func (l *Loss) Eigenvalues() (values, counts []float64) {
	s := l.summary()
	return slices.Clone(s.Eigenvalues), slices.Clone(s.Counts)
}

// Curvature returns the bounds on the positive curvature.
func (l *Loss) Curvature() (smallest, largest float64) {
	s := l.summary()
	return s.Smallest, s.Largest
}

// ZeroModes is the number of eigenvalues that count as zero.
func (l *Loss) ZeroModes() int { return l.summary().ZeroModes }

// Samples is the size of the training set, or 0 if it was left out.
func (l *Loss) Samples() int { return l.summary().Samples }

// String describes the loss and its noise model.
func (l *Loss) String() string { return l.summary().Words }

// Origin names the file and the columns that the loss was made from, if it knows them.
func (l *Loss) Origin() result.Source { return l.summary().Source }
