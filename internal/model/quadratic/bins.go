package quadratic

import (
	"cmp"
	"context"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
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
	return binned, nil
}

// unbinnedDivergence finds out whether bins, which hide curvature, hide that the loss itself diverges.
func (l *Loss) unbinnedDivergence(ctx context.Context, c model.Case, o model.Options) (f model.Finding, diverges bool, err error) {
	if l.unbinned == nil {
		return f, false, nil
	}
	own, c := l.unbinned.noise, stiffest(c)
	if ok, err := own.Reaches(ctx, c, 0, o); ok || err != nil {
		return f, false, err
	}
	f.Estimate, err = own.Locate(ctx, c, o)
	f.Verdict, f.Ceiling, f.Reason = model.Diverges, f.Gap, "the loss diverges as it was given, before its eigenvalues were rounded down into bins"
	return f, true, err
}
