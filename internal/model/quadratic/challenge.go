package quadratic

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/witness"
)

// dataRounding is the share by which rounding the eigenvalues of data can move a
// gap. At critical damping that is the root of their own error.
const dataRounding = 1e-7

// Challenge implements [model.Loss].
func (l *Loss) Challenge(ctx context.Context, c model.Case, o model.Options, f *model.Finding) {
	if l.measured(c) { // A typical run can be faster than the mean, which a witness follows.
		return
	}
	if f.Verdict == model.Diverges {
		c = c.Nominal()
	} else if !model.Witnessable(c, l.summary.Smallest) {
		return
	}
	find := witness.Find
	if c.FirstOrder {
		find = witness.FindFirstOrder
	}
	modes := l.candidates(c, f.Limit)
	w, _ := find(c.Optimizer.Optimizer(), modes, c.Delta1, c.Delta2) // Without one, the ceiling stays.
	if f.Verdict == model.Unproved {
		f.Limit = 0 // It was that of the fixed Jacobian.
		// A large perturbation detunes the resonance that it drives, so a part of it may do more harm.
		for share := 0.7; share > 0.3 && w != nil && !w.Diverges() && !c.FirstOrder; share *= 0.7 {
			if part, err := find(c.Optimizer.Optimizer(), modes, share*c.Delta1, share*c.Delta2); err == nil && part.Gap < w.Gap {
				part.Delta1, part.Delta2, w = c.Delta1, c.Delta2, part
			}
		}
	}
	// Theorem 3 leaves the noise unperturbed, and with a fixed Jacobian the gap is its own ceiling.
	// A witness of the noise needs every sample.
	if c.Batch < l.summary.Samples && !l.isPart() && (f.Verdict == model.Diverges && !w.Diverges() || c.Uncertain() && !c.FirstOrder) {
		var err error
		if w, err = l.slowerWithNoise(ctx, c, o, w); err != nil {
			f.Notes = append(f.Notes, "an M that leaves the range of J was not tried: "+err.Error())
		}
	}
	if w != nil && (f.Verdict != model.Diverges || w.Gap <= 0) {
		f.Witness, f.Ceiling = w, min(f.Ceiling, w.Gap)
	}
	leavesRange := w != nil && w.Noise != nil && w.Noise.Focus > 0
	if f.Verdict == model.Unproved && w.Diverges() {
		f.Verdict, f.Gap = model.Diverges, w.Gap
		f.Reason = "it converges with a fixed Jacobian, but a perturbation within the bounds makes it diverge"
		if leavesRange {
			f.Reason += "; its M leaves the range of J, which range-only rules out"
		}
	}
	if f.Verdict == model.Converges && leavesRange && w.Gap < f.Gap {
		f.Gap, f.Limit = w.Gap-2*(model.Witnessed(w.Gap)-w.Gap), 0 // Below the witness's own error.
		f.Reason = "an M of the allowed size that leaves the range of J, and loads the longest rows, is slower than any within it; range-only rules that out"
		if f.Gap <= 0 {
			f.Verdict = model.Diverges
		}
	}
	if l.Rows != nil {
		f.Ceiling = min(max(f.Ceiling+dataRounding*math.Abs(f.Ceiling), f.Gap), 1)
	}
	if f.Verdict == model.Converges && f.Heuristic {
		f.Notes = append(f.Notes, fmt.Sprintf("%s, which gives up at most %s%% of the gap: no proof can pass the ceiling", l.heuristicWords(), round.Up(100*(1-f.Gap/f.Ceiling), 2)))
	}
}

// slowerWithNoise returns the slowest of best and some constant perturbations with their minibatch
// noise. Most only lower the ceiling, so the error is that of one of the [Loss.focuses].
func (l *Loss) slowerWithNoise(ctx context.Context, c model.Case, o model.Options, best *witness.Witness) (_ *witness.Witness, missed error) {
	keep := func(w *witness.Witness, err error) {
		if err == nil && (best == nil || w.Gap < best.Gap) {
			best = w
		}
	}
	w := l.noisy(c)
	var noRows error
	if l.perturbable() {
		w.Noise.Rows, noRows = l.principal()
	}
	// Stiffening every direction only scales the gradient, so it suits any size.
	at, err := l.noise.Locate(ctx, stiffest(c), model.Options{Tol: min(o.Tol, 1e-7), Threads: o.Threads})
	w.Gap = model.Witnessed(at.Gap)
	if keep(w, err); !c.Uncertain() {
		return best, nil
	}
	try := func(focus float64, weaken bool) error {
		other, noise := *w, *w.Noise
		noise.Focus, noise.Weaken, other.Noise = focus, weaken, &noise
		err := cmp.Or(noRows, other.Measure(ctx))
		keep(&other, err)
		return err
	}
	_ = try(0, true)
	for _, focus := range l.focuses(c) {
		missed = cmp.Or(missed, try(focus, false))
		_ = try(focus, true) // It fails where δ leaves the flattest direction no curvature.
	}
	return best, missed
}

// noisy is a witness with the case's noise that stiffens every direction. It has no gap yet.
func (l *Loss) noisy(c model.Case) *witness.Witness {
	s := l.summary
	noise := &witness.Noise{Samples: s.Samples, Batch: c.Batch, Sampling: c.Sampling, Counts: slices.Clone(s.Counts)}
	if l.Rows != nil {
		noise.Counts, noise.Outputs = nil, l.Rows.Outputs()
	}
	return &witness.Witness{
		Format: witness.Format, Version: witness.Version, Optimizer: c.Optimizer,
		Eigenvalues: slices.Clone(s.Eigenvalues), Delta1: c.Delta1, Delta2: c.Delta2, Noise: noise,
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
	if i := slices.Index(s.Eigenvalues, list[0]); s.Counts[i] > 1 && c.Uncertain() {
		list = append(list, list[0])
	}
	return list
}
