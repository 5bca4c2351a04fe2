package quadratic

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/modal"
	"github.com/optcert/optcert/pkg/certificate"
)

// search is a noise model whose gap is never above that of a [rival].
type search struct {
	model.Model
	loss *Loss
	// rivals are built at first use, for the case that the search was made for.
	rivals func(context.Context) ([]rival, error)
}

// Search implements [model.Loss].
func (l *Loss) Search(c model.Case) (model.Model, float64) {
	if l.measured(c) {
		return l.epochs, 0.02 // About the error of the measurement.
	}
	var once sync.Once
	var list []rival
	var err error
	return search{l.noise, l, func(ctx context.Context) ([]rival, error) {
		once.Do(func() { list, err = l.rivals(ctx, c) })
		return list, err
	}}, 0
}

func (s search) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	if s.loss.couplesZeroModes(c) {
		return false, nil
	}
	if ok, err := s.Model.Reaches(ctx, c, gap, o); !ok || err != nil {
		return false, err
	}
	rivals, err := s.rivals(ctx)
	for _, r := range rivals {
		if ok, err := r.allows(ctx, c, gap, o); !ok || err != nil {
			return false, err
		}
	}
	return err == nil, err
}

func (s search) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	if s.loss.couplesZeroModes(c) {
		return model.Estimate{}, nil
	}
	at, err := s.Model.Locate(ctx, c, o)
	if err != nil {
		return at, err
	}
	rivals, err := s.rivals(ctx)
	for _, r := range rivals {
		if !(at.Gap > 0) || err != nil {
			break
		}
		if ok, _ := r.allows(ctx, c, at.Gap, o); !ok {
			at, err = r.Locate(ctx, r.of(c), o)
		}
	}
	return at, err
}

// subspaceRounding is the share by which a basis in float64 can change a curvature.
const subspaceRounding = 0x1p-50

// Propose refuses a gap that the data may not share with its rounded subspace.
// That matters at critical damping and at the edge of stability.
func (s search) Propose(ctx context.Context, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	proof, err := s.Model.Propose(ctx, c, at, gap, o)
	if err != nil || s.loss.Rows == nil || len(s.loss.Rows.State().Subspace) == 0 {
		return proof, err
	}
	for _, factor := range []float64{1 - subspaceRounding, 1 + subspaceRounding} {
		if ok, err := s.Model.Reaches(ctx, c.Nominal().Scaled(factor), gap, o.Locating()); !ok || err != nil {
			return proof, cmp.Or(err, errors.New("it depends on the last digit of the data's subspace"))
		}
	}
	return proof, nil
}

// MaxLR implements [model.EdgeFinder]. A noise model scales B alone, which leaves out weight decay, and knows no rival.
func (s search) MaxLR(ctx context.Context, c model.Case, o model.Options) (float64, error) {
	if finder, ok := s.Model.(model.EdgeFinder); ok && !c.Uncertain() && c.WeightDecay == 0 && s.loss.uncut == nil {
		return finder.MaxLR(ctx, c, o)
	}
	return 0, nil
}

// Costly implements [model.Costed].
func (s search) Costly(c model.Case) bool { return s.loss.Rows != nil && s.loss.Rows.Costly(c) }

// RiskBelow implements [model.RiskJudge].
func (s search) RiskBelow(ctx context.Context, c model.Case, bound float64, o model.Options) (below bool, cut any) {
	if spectrum, ok := s.Model.(*modal.Model); ok {
		return spectrum.RiskBelow(ctx, c, bound, o), nil
	}
	return s.loss.Rows.RiskBelow(ctx, c, bound, o)
}

// stiffest is the case under the constant perturbation that raises every curvature most.
func stiffest(c model.Case) model.Case {
	_, most := c.Extremes()
	return c.Nominal().Scaled(most)
}
