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

// maxChallenged is the most rows × rank² of data that is perturbed row by row, which takes a decomposition a time.
const maxChallenged = 1e8

// Challenge implements [model.Loss].
func (l *Loss) Challenge(ctx context.Context, c model.Case, o model.Options, f *model.Finding) {
	if f.Verdict == model.Diverges {
		c = c.Nominal()
	} else if !model.Witnessable(c, l.summary.Smallest) {
		return
	}
	find := witness.Find
	if c.FirstOrder {
		find = witness.FindFirstOrder
	}
	w, _ := find(c.Optimizer.Optimizer(), l.candidates(c, f.Limit), c.Delta1, c.Delta2) // Without one, the ceiling stays.
	if f.Verdict == model.Unproved {
		f.Limit = 0 // It was that of the fixed Jacobian.
	}
	// Theorem 3 leaves the noise unperturbed, and with a fixed Jacobian the gap is its own ceiling.
	if c.Batch < l.summary.Samples && (f.Verdict == model.Diverges && !w.Diverges() || c.Uncertain() && !c.FirstOrder) {
		w = l.slowerWithNoise(ctx, c, o, w, f.Gap)
	}
	if w != nil && (f.Verdict != model.Diverges || w.Gap <= 0) {
		f.Witness, f.Ceiling = w, min(f.Ceiling, w.Gap)
	}
	if f.Verdict == model.Unproved && w.Diverges() {
		f.Verdict, f.Gap = model.Diverges, w.Gap
		f.Reason = "it converges with a fixed Jacobian, but a perturbation within the bounds makes it diverge"
	}
	if l.Rows != nil {
		f.Ceiling = min(max(f.Ceiling+dataRounding*math.Abs(f.Ceiling), f.Gap), 1)
	}
}

// slowerWithNoise returns the slowest of best and some constant perturbations
// with their minibatch noise. It stops when one is about as slow as the gap.
func (l *Loss) slowerWithNoise(ctx context.Context, c model.Case, o model.Options, best *witness.Witness, gap float64) *witness.Witness {
	s := l.summary
	noise := witness.Noise{Samples: s.Samples, Batch: c.Batch, Sampling: c.Sampling, Counts: slices.Clone(s.Counts)}
	focuses := []float64{0}
	if l.Rows != nil {
		outputs := int(l.Rows.State().Outputs)
		noise.Counts, noise.Outputs = nil, outputs
		if float64(s.Samples*outputs)*math.Pow(float64(s.Dimension), 2) <= maxChallenged {
			noise.Rows = l.Rows.Principal()
		}
		if c.Delta1 > 0 {
			focuses = []float64{0, 1, 4, 1000} // From every sample alike to the longest alone.
		}
	}
	for _, noise.Focus = range focuses {
		for _, noise.Weaken = range []bool{false, true} {
			own := noise
			w := &witness.Witness{
				Format: witness.Format, Version: witness.Version, Optimizer: c.Optimizer,
				Eigenvalues: slices.Clone(s.Eigenvalues), Delta1: c.Delta1, Delta2: c.Delta2, Noise: &own,
			}
			var err error
			if noise.Focus == 0 && !noise.Weaken { // That only scales the gradient, so it suits any size.
				var at model.Estimate
				at, err = l.noise.Locate(ctx, stiffest(c), model.Options{Tol: min(o.Tol, 1e-7), Threads: o.Threads})
				w.Gap = witness.Weakened(at.Gap)
			} else {
				err = w.Measure(ctx)
			}
			if err == nil && (best == nil || w.Gap < best.Gap) {
				best = w
			}
			if !c.Uncertain() || best != nil && 0 < gap && best.Gap < 1.001*gap {
				return best
			}
		}
	}
	return best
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
	if i := slices.Index(s.Eigenvalues, list[0]); s.Counts[i] > 1 && c.Uncertain() {
		list = append(list, list[0])
	}
	return list
}
