package quadratic

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/shuffled"
)

// Data is least squares on x, in which each sample has so many consecutive rows.
func Data(ctx context.Context, x mat.Matrix, labels *mat.Dense, outputs int, s Settings) (*Loss, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if outputs < 1 {
		return nil, fault.Input("a sample has %d outputs; it must have at least 1", outputs)
	}
	data, err := rows.Decompose(ctx, x, rows.Settings{Outputs: outputs, Threads: s.Threads, Rounding: s.Source.Rounding, ZeroBelow: s.ZeroBelow})
	if err != nil {
		return nil, err
	}
	values := data.Eigenvalues()
	l := &Loss{Rows: data, noise: data, epochs: shuffled.New(data), zeroBelow: s.ZeroBelow}
	if labels != nil {
		l.Labels = mat.DenseCopyOf(labels)
	}
	l.summary = summarise(values, slices.Repeat([]float64{1}, len(values)), data.ZeroModes(), data.Samples(), s.Source)
	l.summary.Words = fmt.Sprintf("data of rank %d with eigenvalues from %.4g to %.4g, noise from its own rows", len(values), l.summary.Smallest, l.summary.Largest)
	return l, nil
}
