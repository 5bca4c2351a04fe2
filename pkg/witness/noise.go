package witness

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/sampling"
)

// Noise makes a witness a run of all modes on minibatches, under constant M and N
// at their bounds. With J = USVᵀ and D a diagonal matrix of signs,
//
//	N = δ₂·VDVᵀ,    M = (δ₁/2)·QDUᵀ,
//
// where Q has orthonormal columns. It is U unless Focus is set.
type Noise struct {
	Samples  int           `json:"samples"`
	Batch    int           `json:"batch"`
	Sampling sampling.Kind `json:"sampling,omitempty"`
	// Weaken gives the flattest direction the sign −1. All others have +1.
	Weaken bool `json:"weaken,omitempty"`

	// Counts are the eigenvalues' multiplicities, for isotropic noise.
	Counts []float64 `json:"counts,omitempty"`

	// Outputs is the number of rows to a sample, for the noise of data's own rows.
	Outputs int `json:"outputs,omitempty"`
	// Focus p turns M toward the longest rows: Q is the orthonormal factor in the
	// polar form of U with row j weighted by (|xⱼ|/max|x|)^2p + 1e-6. M then leaves the range of J.
	Focus float64 `json:"focus,omitempty"`
	// Rows is the data in its eigenbasis. No file holds it; see [Witness.Attach].
	Rows *mat.Dense `json:"-"`
}

// noisyAccuracy is that of a noisy witness's gap, relative to it.
const noisyAccuracy = 1e-8

func (w *Witness) validateNoise() error {
	n, h := w.Noise, w.Eigenvalues
	switch {
	case len(w.Phases)+len(w.Runs)+len(w.Start) > 0 || w.firstOrder() && w.Delta1+w.Delta2 > 0:
		return fault.Input("a witness with noise takes no phases, runs or start, and is not of first order")
	case len(h) == 0 || !(h[len(h)-1] > 0 && h[0] <= 1e200) || !slices.IsSortedFunc(h, func(a, b float64) int { return cmp.Compare(b, a) }):
		return fault.Input("the eigenvalues must be positive and finite, with the largest first")
	case n.Batch < 1 || n.Batch > n.Samples || n.Sampling == sampling.Shuffled:
		return fault.Input("the batches must be independent, and of 1 to %d samples", n.Samples)
	case !(min(w.Delta1, w.Delta2, n.Focus) >= 0 && max(w.Delta1, w.Delta2, n.Focus) <= 1e6) || n.Weaken && max(w.Delta1/2, w.Delta2) >= 1:
		return fault.Input("δ₁, δ₂ and the focus must be from 0 to 1e6, and a weakened direction must keep some curvature")
	case n.Outputs < 0 || n.Outputs > 0 && n.Counts != nil || n.Outputs == 0 && (len(n.Counts) != len(h) || n.Focus != 0):
		return fault.Input("a witness with noise has either a count for each eigenvalue, or outputs and a focus")
	case slices.ContainsFunc(n.Counts, func(c float64) bool { return !(c >= 1) || c != math.Trunc(c) }) || floats.Sum(n.Counts) > float64(n.Samples):
		return fault.Input("the counts must be whole and positive, and sum to at most the samples")
	}
	return n.Sampling.Validate(false)
}

// NeedsData reports whether the witness is about data that it does not hold.
func (w *Witness) NeedsData() bool {
	return w != nil && w.Noise != nil && w.Noise.Outputs > 0 && w.Noise.Rows == nil
}

// Attach gives a witness the data that it is about, which its file leaves out.
func (w *Witness) Attach(ctx context.Context, x mat.Matrix) error {
	if err := w.validate(); err != nil {
		return err
	}
	if w.Noise == nil || w.Noise.Outputs == 0 {
		return fault.Input("this witness needs no data")
	}
	data, err := rows.Decompose(ctx, x, rows.Settings{Outputs: w.Noise.Outputs, ZeroBelow: slices.Min(w.Eigenvalues) * (1 - 1e-6)})
	if err != nil {
		return err
	}
	same := func(a, b float64) bool { return math.Abs(a-b) <= 1e-6*b }
	if data.Samples() != w.Noise.Samples || !slices.EqualFunc(data.Eigenvalues(), w.Eigenvalues, same) {
		return fault.Input("this is not the witness's data: its samples or its eigenvalues differ")
	}
	if err := data.AffordCopies(1, "the witness's copy of the data"); err != nil {
		return err
	}
	w.Noise.Rows = data.Principal()
	return nil
}

// stretch is the factor of M and N on a singular value, under the given sign.
func (w *Witness) stretch(sign float64) float64 { return (1 + sign*w.Delta1/2) * (1 + sign*w.Delta2) }

// perturbedSpectrum returns the eigenvalues and the counts under isotropic noise.
func (w *Witness) perturbedSpectrum() (values, counts []float64) {
	values, counts = slices.Clone(w.Eigenvalues), slices.Clone(w.Noise.Counts)
	floats.Scale(math.Pow(w.stretch(1), 2), values)
	if last := len(values) - 1; w.Noise.Weaken {
		if counts[last]--; counts[last] == 0 {
			values, counts = values[:last], counts[:last]
		}
		values, counts = append(values, w.Eigenvalues[last]*math.Pow(w.stretch(-1), 2)), append(counts, 1)
	}
	return values, counts
}

// perturbedData decomposes (I + M)X(I + N)ᵀ.
func (w *Witness) perturbedData(ctx context.Context) (*rows.Model, error) {
	n, d := w.Noise, len(w.Eigenvalues)
	if n.Rows == nil {
		return nil, fault.Input("this witness is about data that it does not hold; give the data too")
	}
	if r, c := n.Rows.Dims(); r != n.Samples*n.Outputs || c != d {
		return nil, fault.Input("the witness's rows are %d × %d; they must be %d × %d", r, c, n.Samples*n.Outputs, d)
	}
	return rows.Constant{Delta1: w.Delta1, Delta2: w.Delta2, Weaken: n.Weaken, Focus: n.Focus}.Of(ctx, n.Rows, n.Outputs)
}

// perturbed returns the noise model of a witness's Jacobian.
func (w *Witness) perturbed(ctx context.Context) (model.Model, error) {
	if w.Noise.Outputs > 0 {
		return w.perturbedData(ctx)
	}
	values, counts := w.perturbedSpectrum()
	return modal.New(values, counts, 0, float64(w.Noise.Samples)), nil
}

// noisyGap is the rate in mean square of the perturbed Jacobian, by Theorem 2.
func (w *Witness) noisyGap(ctx context.Context) (float64, error) {
	perturbed, err := w.perturbed(ctx)
	if err != nil {
		return 0, err
	}
	c := model.Case{Batch: w.Noise.Batch, Sampling: w.Noise.Sampling}.With(w.Optimizer)
	at, err := perturbed.Locate(ctx, c, model.Options{Tol: noisyAccuracy, Threads: 1})
	return at.Gap, err
}

// Measure sets the gap of a witness with noise.
func (w *Witness) Measure(ctx context.Context) error {
	if err := w.validate(); err != nil {
		return err
	}
	if w.Noise == nil {
		return fault.Input("only a witness with noise is measured; Find makes the others")
	}
	gap, err := w.noisyGap(ctx)
	w.Gap = model.Witnessed(gap)
	return err
}

func (w *Witness) describeNoise() string {
	n := w.Noise
	text := "the mean square on batches of " + fmt.Sprint(n.Batch)
	switch {
	case w.Delta1+w.Delta2 == 0:
		return text
	case n.Weaken:
		text += " under a constant perturbation that weakens the flattest direction and stiffens the others"
	default:
		text += " under a constant perturbation that stiffens every direction"
	}
	if n.Focus > 0 {
		text += ", through the longest rows"
	}
	return text
}
