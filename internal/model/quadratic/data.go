package quadratic

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/shuffled"
	"github.com/optcert/optcert/pkg/result"
)

// Data is least squares on x, in which each sample has so many consecutive rows.
func Data(ctx context.Context, x mat.Matrix, labels *mat.Dense, outputs int, s Settings) (*Loss, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if outputs < 1 {
		return nil, fault.Input("a sample has %d outputs; it must have at least 1", outputs)
	}
	data, err := rows.Decompose(ctx, x, s.forRows(outputs))
	if err != nil {
		return nil, err
	}
	l, err := onRows("data", data, labels, s)
	if err != nil {
		return nil, err
	}
	if faint := negligible * l.summary.Largest; data.State().LeftOut > faint {
		err = l.keepUncut(s, faint, func(s Settings) (*Loss, error) { return Data(ctx, x, nil, outputs, s) })
	}
	l.epochs = l.newEpochs()
	return l, err
}

// negligible is the share of the largest eigenvalue below which a direction adds no
// noise that matters: it lengthens no row's square by more than N times its eigenvalue.
const negligible = 1e-12

// newEpochs returns the model of shuffled epochs on Rows.
func (l *Loss) newEpochs() edgeModel {
	switch own := (faintGap{shuffled.New(l.Rows), l.Rows}); {
	case l.uncut != nil:
		return otherEdge{own, l.uncut.epochs}
	case l.leading != nil:
		return otherEdge{own, shuffled.New(l.leading)}
	default:
		return own
	}
}

// Gram is [Data] for any x with xxᵀ = g.
func Gram(ctx context.Context, g mat.Matrix, labels *mat.Dense, outputs int, s Settings) (*Loss, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	data, zero, err := rows.FromGram(ctx, g, s.forRows(outputs))
	if err != nil {
		return nil, err
	}
	s.Source.Columns = nil // They are samples, and no features.
	l, err := onRows("a local Gram matrix", data, labels, s)
	if err != nil {
		return nil, err
	}
	l.gram = true
	l.caveats = []result.Fact{
		{Name: "local", Text: "for a network this is about its linearization at the weights of the Gram matrix, and training moves away from those"},
		{Name: "zero modes", Text: fmt.Sprintf("any that there are, left out: eigenvalues up to %.3g in size count as zero", zero)},
	}
	if l.leading = leadingModes(data, s.Threads); l.leading != nil {
		l.caveats = append(l.caveats, result.Fact{Name: "shortcut", Text: fmt.Sprintf(
			"stability under minibatches is that of the %d steepest modes, which make %g%% of the noise", len(l.leading.Modes()), 100*leadingShare)})
	}
	err = l.keepUncut(s, negligible*l.summary.Largest, func(s Settings) (*Loss, error) { return Gram(ctx, g, nil, outputs, s) })
	l.forgoProofs("a Gram matrix gives the data only up to rounding, so nothing is proved from it")
	return l, err
}

func (s Settings) forRows(outputs int) rows.Settings {
	return rows.Settings{Outputs: outputs, Threads: s.Threads, Rounding: s.Source.Rounding, ZeroBelow: s.ZeroBelow}
}

func onRows(kind string, data *rows.Model, labels *mat.Dense, s Settings) (*Loss, error) {
	values := data.Eigenvalues()
	l := &Loss{Rows: data, noise: data, zeroBelow: s.ZeroBelow, labelled: labels != nil}
	if labels != nil {
		samples, columns := labels.Dims()
		if err := memory.Budget(0).Afford(float64(samples)*float64(columns), "a copy of the labels"); err != nil {
			return nil, err
		}
		l.Labels = mat.DenseCopyOf(labels)
	}
	l.summary = summarise(values, slices.Repeat([]float64{1}, len(values)), data.ZeroModes(), data.Samples(), s.Source)
	l.summary.Words = fmt.Sprintf("%s of rank %d with eigenvalues from %.4g to %.4g, noise from its own rows", kind, len(values), l.summary.Smallest, l.summary.Largest)
	return l, nil
}

// PartOf is the loss on so many samples, of which l's are a random part.
func (l *Loss) PartOf(samples int) (*Loss, error) {
	switch {
	case l.Rows == nil || l.isPart():
		return nil, fault.Input("only data or a Gram matrix can be a part of more samples, and only once")
	case samples < l.summary.Samples || samples > MaxWhole:
		return nil, fault.Input("there are to be %d samples in all, but the rows alone are %d; the number must be from that to %g", samples, l.summary.Samples, MaxWhole)
	case samples == l.summary.Samples:
		return l, nil
	case l.summary.Samples < 2:
		return nil, fault.Input("one sample says nothing of how %d differ; a part needs at least 2", samples)
	}
	whole, data := *l, l.Rows.PartOf(samples)
	whole.Rows, whole.summary.Samples, whole.summary.Words = data, samples, "a random part of the samples: "+l.summary.Words
	if l.leading != nil {
		whole.leading = l.leading.PartOf(samples)
	}
	if l.uncut != nil {
		whole.uncut, _ = l.uncut.PartOf(samples) // It has l's samples.
	}
	whole.forgoProofs("the rows are a part of the samples, and nothing can be proved of the others")
	whole.caveats = append(slices.Clone(l.caveats),
		result.Fact{Name: "part", Text: fmt.Sprintf("%d random samples stand for all %d; the gap and the loss are theirs, and an outlier among the others can lower the largest lr", data.Samples(), samples)},
		result.Fact{Name: "bias", Text: fmt.Sprintf("a part overstates the largest eigenvalue, here by about %.1f%% or more, which errs toward a smaller lr", 100*data.Overstatement())},
	)
	const heavy = 12 // Gaussian rows stay below it, unless nearly all their length is in one direction.
	if longest := data.Longest(); longest > heavy {
		whole.caveats = append(whole.caveats, result.Fact{Name: "outliers", Text: fmt.Sprintf(
			"one sample has %.0f times the mean curvature, so the others may hold worse ones, and the largest lr may be several times too high", longest)})
	}
	return &whole, nil
}

// isPart reports whether the rows are only some of the samples.
func (l *Loss) isPart() bool { return l.Rows != nil && l.Rows.Samples() < l.summary.Samples }

// IsGram reports whether the loss comes from a Gram matrix.
func (l *Loss) IsGram() bool { return l.gram }

// Provable reports whether the loss is known well enough for a certificate to state it.
func (l *Loss) Provable() bool { return !l.gram && !l.isPart() }
