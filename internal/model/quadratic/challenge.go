package quadratic

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/witness"
)

// dataRounding is the share by which rounding the eigenvalues of data can move a
// gap. At critical damping that is the root of their own error.
const dataRounding = 1e-7

// Challenge implements [model.Loss].
func (l *Loss) Challenge(_ context.Context, c model.Case, _ model.Options, f *model.Finding) {
	if f.Verdict == model.Diverges {
		c = c.Nominal()
	} else if !model.Witnessable(c, l.summary.Smallest) {
		return
	}
	w, err := witness.Find(c.Optimizer.Optimizer(), l.candidates(c, f.Limit), c.Delta1, c.Delta2)
	if f.Verdict == model.Unproved {
		f.Limit = 0 // It was that of the fixed Jacobian.
	}
	if err == nil && (f.Verdict != model.Diverges || w.Gap <= 0) { // Otherwise it is the noise that diverges.
		f.Witness, f.Ceiling = w, min(f.Ceiling, w.Gap)
	}
	if f.Verdict == model.Unproved && f.Witness != nil && w.Diverges() {
		f.Verdict, f.Gap = model.Diverges, w.Gap
		f.Reason = "it converges with a fixed Jacobian, but a perturbation within the bounds makes it diverge"
	}
	if l.Rows != nil {
		f.Ceiling = min(max(f.Ceiling+dataRounding*math.Abs(f.Ceiling), f.Gap), 1)
	}
}

// candidates are the eigenvalues in which to look for a slow run: the one that
// limits the rate, the two extremes, and two between them.
func (l *Loss) candidates(c model.Case, limit float64) []float64 {
	s := l.summary
	targets := []float64{limit, s.Smallest, s.Largest}
	if c.Uncertain() {
		targets = append(targets, LogSpaced(s.Largest, s.Smallest, 4)[1:3]...)
	}
	var list []float64
	for _, target := range targets {
		i, _ := slices.BinarySearchFunc(s.Eigenvalues, target, func(value, target float64) int { return cmp.Compare(target, value) })
		if h := s.Eigenvalues[min(i, len(s.Eigenvalues)-1)]; !slices.Contains(list, h) {
			list = append(list, h)
		}
	}
	return list
}
