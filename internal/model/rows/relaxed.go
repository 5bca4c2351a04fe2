package rows

import (
	"context"
	"slices"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
)

// Costly reports whether a rate of the case takes many milliseconds.
func (m *Model) Costly(c model.Case) bool {
	_, work := m.wholeSize(c)
	return m.large() || c.Uncertain() && c.Batch < m.Population() && work > quickWork
}

// large reports whether a pass over the rows takes long enough that thousands are waited for.
func (m *Model) large() bool { return m.samples*len(m.h)*len(m.h) > 3e6 }

// A cut is the Rayleigh quotient of one unit vector t, as a function of the gains: their
// inner product with the squares of Φᵀt. No stable case of any optimizer has it above 1.
type cut struct {
	of      *Model
	squares []float64
}

// testedCuts is how many of the latest cuts are tested. The earlier ones are far from where a search has got to.
const testedCuts = 8

// cutAt returns the cut of the leading Ritz vector, or nil if this model is never relaxed.
func (m *Model) cutAt(v *subspace) any {
	if !m.large() {
		return nil
	}
	squares := make([]float64, len(v.ritzS))
	kernel.Mul(v.ritzS, v.ritzS, squares)
	return cut{m, squares}
}

// relaxes reports whether a case with a fixed Jacobian is to be judged by cuts alone.
func (m *Model) relaxes(c model.Case, o model.Options) bool {
	return o.Relax && m.large() && c.Batch < m.Population()
}

// relaxation returns the test of a gap by cuts, which needs no pass over the rows.
func (m *Model) relaxation(e *kernel.Engine, c model.Case, o model.Options) func(gap float64) bool {
	var cuts [][]float64
	for _, other := range slices.Backward(o.Cuts) {
		if own, ok := other.(cut); ok && own.of == m && len(cuts) < testedCuts {
			cuts = append(cuts, own.squares)
		}
	}
	l, noise, gains := newLoop(c.Optimizer, m.h), m.noise(c), make([]float64, packedLen(len(m.h)))
	return func(gap float64) bool {
		r, stable := l.response(gap, 1)
		if !stable {
			return false
		}
		// The t that weighs all rows alike has the image I, so its cut is the trace.
		noise.gains(e, r, gains, noise.gain, len(cuts) == 0)
		trace := 0.0
		for i := range m.h {
			trace += gains[pairIndex(i, i)]
		}
		return trace < float64(m.u.Rows) && !slices.ContainsFunc(cuts, func(squares []float64) bool { return !(kernel.Dot(gains, squares) < 1) })
	}
}

func (m *Model) locateRelaxed(ctx context.Context, e *kernel.Engine, c model.Case, o model.Options) (model.Estimate, error) {
	gap, err := search.GapAbove(ctx, o.Floor, o.Tol, m.relaxation(e, c, o))
	return model.Estimate{Gap: gap}, err
}
