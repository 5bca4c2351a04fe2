package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
)

// Costly reports whether a rate of the case takes many milliseconds.
func (m *Model) Costly(c model.Case) bool {
	_, work := m.wholeSize(c)
	return m.large() || c.Uncertain() && c.Batch < m.Population() && work > quickWork
}

// large reports whether a pass over the rows takes long enough that thousands are waited for.
func (m *Model) large() bool { return m.samples*len(m.h)*len(m.h) > 3e6 }

// A cut is one unit vector t over the rows, known by s = Φᵀt. Its Rayleigh quotient is the inner product of
// the gains with the squares of s, and no stable case of any optimizer has that above 1.
type cut struct {
	of                *Model
	squares, diagonal []float64
}

// newCut returns nil if this model is never relaxed.
func (m *Model) newCut(s []float64) any {
	if !m.large() {
		return nil
	}
	squares := make([]float64, len(s))
	kernel.Mul(s, s, squares)
	return cut{m, squares, m.diagonal(s)}
}

func (m *Model) diagonal(packed []float64) []float64 {
	values := make([]float64, len(m.h))
	for i := range values {
		values[i] = packed[pairIndex(i, i)]
	}
	return values
}

// relaxes reports whether a case with a fixed Jacobian is to be judged by cuts alone.
func (m *Model) relaxes(c model.Case, o model.Options) bool {
	return o.Relax && m.large() && c.Batch < m.Population()
}

// A relaxation judges one case by cuts, with no pass over the rows.
type relaxation struct {
	*Model
	e     *kernel.Engine
	loop  loop
	noise batchNoise
	cuts  []cut
	gains []float64
}

func (m *Model) relax(e *kernel.Engine, c model.Case, o model.Options) *relaxation {
	r := &relaxation{Model: m, e: e, loop: newLoop(c.Optimizer, m.h), noise: m.noise(c), gains: make([]float64, packedLen(len(m.h)))}
	for _, other := range slices.Backward(o.Cuts) {
		if own, ok := other.(cut); ok && own.of == m {
			r.cuts = append(r.cuts, own)
		}
	}
	return r
}

// returned is a bound below uᵀ(I − M)⁻¹u at a gap, where u = Φ·diag(gains), or +Inf if a cut shows that M
// does not contract. Each t gives the bound (u·t)²/(1 − tᵀMt). It also returns the trace of the gains.
func (r *relaxation) returned(gap float64) (bound, trace float64) {
	response, stable := r.loop.response(gap, 1)
	if !stable {
		return math.Inf(1), 0
	}
	r.noise.gains(r.e, response, r.gains, r.noise.gain, len(r.cuts) == 0)
	own := r.diagonal(r.gains)
	try := func(along, quotient float64) {
		if bound = max(bound, along*along/(1-quotient)); !(quotient < 1) {
			bound = math.Inf(1)
		}
	}
	trace = floats.Sum(own)
	rows := float64(r.u.Rows)
	try(trace/math.Sqrt(rows), trace/rows) // The t that weighs all rows alike has s = I/√rows.
	for i := 0; i < len(r.cuts) && !math.IsInf(bound, 1); i++ {
		try(kernel.Dot(own, r.cuts[i].diagonal), kernel.Dot(r.gains, r.cuts[i].squares))
	}
	return bound, trace
}

func (r *relaxation) reaches(gap float64) bool {
	bound, _ := r.returned(gap)
	return bound < math.Inf(1)
}

// RiskBelow implements [model.RiskJudge].
func (m *Model) RiskBelow(ctx context.Context, c model.Case, bound float64, o model.Options) (below bool, cut any) {
	if c.Uncertain() || !m.large() || c.Batch == m.Population() {
		risk, err := m.Risk(ctx, c, o, func(float64, certificate.Proof) bool { return true })
		return err == nil && risk < bound, nil
	}
	e := kernel.New(o.Threads)
	defer e.Close()
	// The equation of [Model.Steady] gives the risk (trace + uᵀ(I − M)⁻¹u)/(2·batch·gain).
	r := m.relax(e, c, o)
	bound *= 2 * float64(c.Batch) * r.noise.gain
	returned, trace := r.returned(0)
	if below = trace+returned < bound; !below || o.Relax {
		return below, nil
	}
	response, _ := r.loop.response(0, 1)
	r.noise.gains(e, response, r.gains, r.noise.gain, false)
	s, err := amplify(ctx, m.factor(e), 1, r.gains, packedIdentity(len(m.h)), roundedResidual)
	if err != nil {
		return false, nil
	}
	// Now s = Φᵀt for t = (I − M)⁻¹u, so that t·t = u·t + tᵀMt.
	returned = kernel.Dot(m.diagonal(r.gains), m.diagonal(s))
	kernel.Mul(r.gains, s, r.gains)
	kernel.Scale(1/math.Sqrt(returned+kernel.Dot(r.gains, s)), s, s)
	return trace+returned < bound, m.newCut(s)
}
