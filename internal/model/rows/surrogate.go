package rows

import (
	"cmp"
	"context"
	"fmt"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
)

// errSurrogate explains an estimate that is not the theorem's own value.
var errSurrogate = fmt.Errorf("%w, and for the rows' own noise under uncertainty; "+
	"the gap is that of isotropic noise with the same margin to divergence", model.ErrOutOfReach)

// needsSurrogate reports that Theorem 3 with a dense P is out of reach.
func (m *Model) needsSurrogate(c model.Case) bool {
	return c.Uncertain() && !m.separates(c) && len(m.h) > maxPencilRank(c.Optimizer.Order())
}

// surrogate returns the spectrum under isotropic noise that is as far from making
// c diverge as the rows' noise is. The case must converge with a fixed Jacobian.
func (m *Model) surrogate(ctx context.Context, e *kernel.Engine, c model.Case, o model.Options) (*modal.Model, error) {
	v, err := m.seeded(ctx, e, c)
	if err != nil {
		return nil, err
	}
	r, _ := newLoop(c.Optimizer, m.h).response(0, 1)
	margin, _, stopped := search.Bisect(ctx, 1, 1e12, max(o.Tol, 1e-4), func(factor float64) (contracts bool) {
		if err == nil {
			err = v.setGain(r, batchNoise{factor * m.noise(c).gain, factor * m.noise(c).own})
		}
		if err == nil {
			contracts, err = v.contracts(ctx)
		}
		return contracts
	})
	if err != nil || stopped != nil {
		return nil, cmp.Or(stopped, err)
	}
	return m.spectrum().WithMargin(ctx, c, margin, o)
}

func (m *Model) locateBySurrogate(ctx context.Context, e *kernel.Engine, c model.Case, o model.Options) (model.Estimate, error) {
	nominal, err := m.locateNominal(ctx, e, c, o.Tol)
	if err != nil || nominal.Gap <= 0 {
		return model.Estimate{Limit: nominal.Limit}, err
	}
	s, err := m.surrogate(ctx, e, c, o)
	if err != nil {
		return model.Estimate{}, err
	}
	at, err := s.Locate(ctx, c, o)
	if nominal.Gap < at.Gap {
		return nominal, err
	}
	if at.Gap > 0 || err != nil {
		return at, err
	}
	// The theorem surely has no rate only if it has none without the noise.
	c.Batch = m.samples
	if possible, err := m.spectrum().Reaches(ctx, c, 0, o); !possible {
		return at, err
	}
	return at, fmt.Errorf("%w, and an estimate with isotropic noise has no rate below 1", model.ErrOutOfReach)
}
