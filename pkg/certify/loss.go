package certify

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// MaxEigenvalues is the longest spectrum accepted. Counts do not add to it.
const MaxEigenvalues = 2_000_000

// Eigenvalues between these multiples of the largest are rounding errors of zero.
const zeroFrom, zeroTo = -1e-6, 1e-14

// maxScale keeps the fourth power of every eigenvalue within float64.
const maxScale = 1e50

// maxWhole keeps counts and their sums exact in float64.
const maxWhole = 1e15

// Loss is what the optimizer minimises, with a model of its minibatch noise.
// It is immutable, and can be shared between problems and goroutines.
type Loss struct {
	model model.Model
	// values are the positive eigenvalues, largest first.
	values, counts []float64
	zeros          int
	// samples is 0 if the caller left it out.
	samples     int
	description string
}

// Spectrum is a quadratic loss given by its Hessian's eigenvalues, with
// isotropic minibatch noise: no direction of the samples is special.
//
// Counts are the multiplicities; nil means 1 each. Samples is the size of the
// training set, and may be 0 for full batches without label noise.
func Spectrum(eigenvalues, counts []float64, samples int) (*Loss, error) {
	if err := checkSpectrum(eigenvalues, counts); err != nil {
		return nil, err
	}
	type mode struct{ value, count float64 }
	modes := make([]mode, 0, len(eigenvalues))
	for i, value := range eigenvalues {
		if counts == nil {
			modes = append(modes, mode{value, 1})
		} else if counts[i] > 0 {
			modes = append(modes, mode{value, counts[i]})
		}
	}
	slices.SortFunc(modes, func(a, b mode) int { return cmp.Compare(b.value, a.value) })
	if len(modes) == 0 || modes[0].value <= 0 {
		return nil, fault.Input("the spectrum has no positive eigenvalue; at least one is needed")
	}
	l := &Loss{samples: samples}
	largest, dimension := modes[0].value, 0.0
	if largest < 1/maxScale || largest > maxScale {
		return nil, fault.Input("the largest eigenvalue is %v; it must be between %g and %g", largest, 1/maxScale, maxScale)
	}
	for _, m := range modes {
		last := len(l.values) - 1
		switch {
		case m.value < zeroFrom*largest:
			return nil, fault.Input("eigenvalue %v is negative beyond rounding; the least allowed is %v times the largest, %v", m.value, zeroFrom, largest)
		case m.value <= zeroTo*largest:
			l.zeros += int(m.count)
			continue
		case last >= 0 && l.values[last] == m.value:
			l.counts[last] += m.count
		default:
			l.values, l.counts = append(l.values, m.value), append(l.counts, m.count)
		}
		dimension += m.count
	}
	if samples != 0 && (float64(samples) < dimension || float64(samples) > maxWhole) {
		return nil, fault.Input("the sample count is %d; it must be between the %.0f positive eigenvalues and %g", samples, dimension, maxWhole)
	}
	l.model = modal.New(l.values, l.counts, l.zeros, max(float64(samples), dimension))
	l.description = fmt.Sprintf("dimension %.0f, eigenvalues from %.4g to %.4g, isotropic noise", dimension, l.values[len(l.values)-1], largest)
	return l, nil
}

func checkSpectrum(eigenvalues, counts []float64) error {
	if len(eigenvalues) > MaxEigenvalues {
		return fault.Input("the spectrum lists %d eigenvalues; at most %d are allowed, so give repeated ones a count", len(eigenvalues), MaxEigenvalues)
	}
	if counts != nil && len(counts) != len(eigenvalues) {
		return fault.Input("there are %d counts for %d eigenvalues; give one each, or none", len(counts), len(eigenvalues))
	}
	for i, value := range eigenvalues {
		if !valid.Finite(value) {
			return fault.Input("eigenvalue %d is %v; it must be finite", i+1, value)
		}
	}
	total := 0.0
	for i, count := range counts {
		if total += count; !(count >= 0 && total <= maxWhole) || count != math.Trunc(count) {
			return fault.Input("count %d is %v; counts must be whole numbers, at least 0, that sum to at most %g", i+1, count, maxWhole)
		}
	}
	return nil
}

// paperSamples is N in section 4 of the paper.
const paperSamples = 2000

// PaperSpectrum is the paper's setup without its binning: eigenvalues 1/i for
// i = 1…1000, and 2,000 samples. It is the loss of a Problem that names none.
func PaperSpectrum() *Loss {
	values := make([]float64, 1000)
	for i := range values {
		values[i] = 1 / float64(i+1)
	}
	l, _ := Spectrum(values, nil, paperSamples) // The values are valid.
	return l
}

// PaperModel is the model behind the paper's figures: ten bins from 1 to 0.001
// that count as one mode each. It has far less noise than the spectrum it stands
// for, and certifies runs that diverge there, so use it only to reproduce them.
func PaperModel() *Loss {
	l, _ := Spectrum(logBins(1, 1e-3, 10), nil, paperSamples) // The values are valid.
	l.description = "the paper's ten bins with counts ignored, which understates the noise"
	return l
}

func logBins(largest, smallest float64, n int) []float64 {
	edges := make([]float64, n)
	for j := range n - 1 {
		edges[j] = largest * math.Pow(smallest/largest, float64(j)/float64(n-1))
	}
	edges[n-1] = smallest
	return edges
}

// Binned is the paper's Approximation 3: each eigenvalue is rounded down to one
// of the given number of log-spaced values, which keep their counts, and the
// noise is isotropic. A certificate then covers the binned spectrum only.
func (l *Loss) Binned(bins int) (*Loss, error) {
	if l.IsSmooth() {
		return nil, fault.Input("bins need a spectrum or data; smooth strongly convex functions have no fixed eigenvalues")
	}
	if bins < 2 || bins > MaxEigenvalues {
		return nil, fault.Input("the number of bins is %d; it must be between 2 and %d", bins, MaxEigenvalues)
	}
	edges := logBins(l.values[0], l.values[len(l.values)-1], bins)
	counts, j := make([]float64, bins), 0
	for i, value := range l.values {
		for value < edges[j]*(1-1e-12) { // An eigenvalue on an edge belongs to it despite rounding.
			j++
		}
		counts[j] += l.counts[i]
	}
	binned, err := Spectrum(append(edges, 0), append(counts, float64(l.zeros)), l.samples)
	if err != nil {
		return nil, err
	}
	binned.description += fmt.Sprintf(", rounded down into %d bins", bins)
	return binned, nil
}

// Data is least squares on x, which has one sample a row: a design matrix or a
// per-sample Jacobian. The minibatch noise is that of these very rows.
func Data(ctx context.Context, x mat.Matrix) (*Loss, error) { return Jacobian(ctx, x, 1) }

// Jacobian is [Data] for a model with several outputs. Each sample has that many
// consecutive rows of x, which join or miss a batch together.
func Jacobian(ctx context.Context, x mat.Matrix, outputs int) (*Loss, error) {
	model, err := rows.New(ctx, x, outputs)
	if err != nil {
		return nil, err
	}
	l := &Loss{model: model, values: model.Eigenvalues(), zeros: model.ZeroModes(), samples: model.Samples()}
	l.counts = slices.Repeat([]float64{1}, len(l.values))
	l.description = fmt.Sprintf("data of rank %d with eigenvalues from %.4g to %.4g, noise from its own rows", len(l.values), l.values[len(l.values)-1], l.values[0])
	return l, nil
}

// Eigenvalues returns the Hessian's positive eigenvalues, largest first, and their counts.
func (l *Loss) Eigenvalues() (values, counts []float64) {
	return slices.Clone(l.values), slices.Clone(l.counts)
}

// ZeroModes is the number of eigenvalues that are zero to rounding.
func (l *Loss) ZeroModes() int { return l.zeros }

// Samples is the size of the training set, or 0 if it was left out.
func (l *Loss) Samples() int { return l.samples }

// String describes the loss and its noise model.
func (l *Loss) String() string { return l.description }
