package rows

import (
	"context"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// Reduced is data known in some of its modes, with one last mode for all the others. Those
// have one eigenvalue, and pass their noise to the samples in proportion to their squares
// there. It serves one goroutine, and each question reuses the space that earlier ones built.
type Reduced struct {
	model Model
	// others is the number of modes that the last stands for.
	others float64
	space  *subspace
}

// Reduce keeps u, which has a row for each sample. All its columns have unit length,
// and all but the last are orthogonal.
func Reduce(e *kernel.Engine, u blas64.General, h []float64, others float64) *Reduced {
	space := newSubspace(e, &bySample{e: e, u: u, outputs: 1}, true)
	return &Reduced{Model{samples: u.Rows, h: dd.VectorOf(h)}, others, space}
}

// Reaches reports whether the gap exceeds the given one, which may be negative.
func (m *Reduced) Reaches(ctx context.Context, c model.Case, gap float64) (bool, error) {
	r, stable := newLoop(c.Optimizer, m.model.h).response(gap, 1)
	noise, v, last := m.model.noise(c), m.space, len(m.model.h)-1
	if !stable || noise.gain == 0 {
		return stable, nil
	}
	if err := v.setGain(r, noise); err != nil {
		return false, err
	}
	clear(v.gain[pairIndex(last, 0):pairIndex(last, last)])
	v.gain[pairIndex(last, last)] *= m.others
	if err := v.project(0); err != nil {
		return false, err
	}
	// An estimate is content with a Ritz value that has stopped rising.
	const settled = 0.02
	for before := 0.0; !v.tooLarge() && v.value-before > settled*(1-v.value)+1e-4; {
		before, v.foreign = v.value, false
		if below, err := v.step(ctx); below || err != nil {
			return below, err
		}
	}
	return !v.tooLarge(), nil
}
