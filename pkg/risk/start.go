package risk

import (
	"math"
	"slices"
	"sort"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Start is the first θ, at which the optimizer is at rest. With labels, the zero
// value is θ = 0. Without, the optimum is at 0 and the zero value is all ones: in every
// coordinate of data, or along every eigenvector of a spectrum, so that a mode with
// count n has n of them.
type Start struct {
	// Theta has a value for each column of the data, or for each of Eigenvalues.
	// Each column of labels starts from it.
	Theta []float64
	// Eigenvalues and Counts say which modes of a spectrum Theta's values belong to.
	// Pass what [certify.Spectrum] was given, in any order. For a mode with a count,
	// the value is the root mean square of its coordinates.
	Eigenvalues, Counts []float64
}

// whitened returns √h·θ for each mode.
func (s Start) whitened(loss *quadratic.Loss) (y []float64, err error) {
	for i, v := range s.Theta {
		if !valid.Finite(v) {
			return nil, fault.Input("value %d of the start is %v; it must be finite", i+1, v)
		}
	}
	switch summary := loss.Summary(); {
	case loss.Rows == nil:
		y, err = s.onSpectrum(summary.Eigenvalues, summary.Counts)
	case loss.IsGram() && s.Theta != nil:
		return nil, fault.Input("a Gram matrix has no coordinates to give a start in; give the residuals at the start as its labels")
	case loss.Labels != nil && s.Theta == nil:
		y = make([]float64, len(summary.Eigenvalues))
	default:
		y, err = loss.Rows.Whiten(s.Theta)
	}
	if err == nil && !(kernel.Dot(y, y) < 1e250) {
		return nil, fault.Input("the loss at the start is above 1e250; rescale the start")
	}
	return y, err
}

func (s Start) onSpectrum(values, counts []float64) ([]float64, error) {
	squares := slices.Clone(counts)
	if s.Theta != nil {
		if len(s.Theta) != len(s.Eigenvalues) || s.Counts != nil && len(s.Counts) != len(s.Theta) {
			return nil, fault.Input("the start has %d values for %d eigenvalues and %d counts; give one value for each eigenvalue, and one count each or none", len(s.Theta), len(s.Eigenvalues), len(s.Counts))
		}
		clear(squares)
		found := make([]float64, len(values))
		for j, theta := range s.Theta {
			// Binning rounds eigenvalues down, and zeros are below every mode.
			i := sort.Search(len(values), func(i int) bool { return values[i] <= s.Eigenvalues[j] })
			if i > 0 && (i == len(values) || values[i] != s.Eigenvalues[j]) && s.Eigenvalues[j] >= values[i-1]*(1-1e-12) {
				i--
			}
			count := 1.0
			if s.Counts != nil {
				count = s.Counts[j]
			}
			if i < len(values) {
				squares[i] += count * theta * theta
				found[i] += count
			}
		}
		for i := range found {
			if found[i] != counts[i] {
				return nil, fault.Input("the start has %v coordinates with eigenvalue %v, but the loss has %v; give it the loss's own eigenvalues and counts", found[i], values[i], counts[i])
			}
		}
	}
	for i, h := range values {
		squares[i] = math.Sqrt(h * squares[i] / counts[i])
	}
	return squares, nil
}

func (s Start) words(labelled, gram bool) string {
	switch {
	case s.Theta != nil:
		return "the given θ"
	case labelled:
		return "θ = 0"
	case gram:
		return "a distance of 1 along each eigenvector"
	}
	return "θ = all ones"
}
