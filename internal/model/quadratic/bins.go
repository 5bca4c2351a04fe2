package quadratic

import (
	"cmp"

	"github.com/optcert/optcert/internal/fault"
)

// Binned rounds each eigenvalue down to one of so many log-spaced values.
func (l *Loss) Binned(bins int) (*Loss, error) {
	if bins < 2 || bins > maxEigenvalues {
		return nil, fault.Input("the number of bins is %d; it must be between 2 and %d", bins, maxEigenvalues)
	}
	s := l.summary
	edges := LogSpaced(s.Largest, s.Smallest, bins)
	counts, j := make([]float64, bins), 0
	for i, value := range s.Eigenvalues {
		for value < edges[j]*(1-1e-12) { // An eigenvalue on an edge belongs to it despite rounding.
			j++
		}
		counts[j] += s.Counts[i]
	}
	binned, err := Spectrum(append(edges, 0), append(counts, float64(s.ZeroModes)), s.Samples, Settings{ZeroBelow: s.Smallest / 2, Source: s.Source})
	if err != nil {
		return nil, err
	}
	binned.summary.Words, binned.bins = binned.summary.Words+binnedWords(bins), bins
	binned.zeroBelow, binned.paper, binned.unbinned = l.zeroBelow, l.paper, cmp.Or(l.unbinned, l)
	binned.uncut, binned.labelled = l.uncut, l.labelled
	return binned, nil
}

// IsBinned reports whether the loss stands for another, which may diverge where it does not.
func (l *Loss) IsBinned() bool { return l.unbinned != nil }
