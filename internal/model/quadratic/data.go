package quadratic

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model/rows"
)

// Data is least squares on x, in which each sample has so many consecutive rows.
func Data(ctx context.Context, x mat.Matrix, outputs int, s Settings) (*Loss, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	data, err := rows.New(ctx, x, outputs)
	if err != nil {
		return nil, err
	}
	values := data.Eigenvalues()
	l := &Loss{Rows: data, noise: data, zeroBelow: s.ZeroBelow}
	l.summary = summarise(values, slices.Repeat([]float64{1}, len(values)), data.ZeroModes(), data.Samples(), s.Source)
	l.summary.Words = fmt.Sprintf("data of rank %d with eigenvalues from %.4g to %.4g, noise from its own rows", len(values), l.summary.Smallest, l.summary.Largest)
	return l, nil
}
