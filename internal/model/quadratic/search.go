package quadratic

import (
	"cmp"
	"context"
	"errors"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/certificate"
)

// search is a noise model, held to what else is known of the loss. Its gap is
// never above that of the loss before binning, so no tuning diverges there.
type search struct {
	model.Model
	loss *Loss
}

func (s search) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	if s.loss.couplesZeroModes(c) {
		return false, nil
	}
	ok, err := s.Model.Reaches(ctx, c, gap, o)
	if ok && err == nil && s.loss.unbinned != nil {
		return s.loss.unbinned.noise.Reaches(ctx, stiffest(c), gap, o)
	}
	return ok, err
}

func (s search) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	at, err := s.Model.Locate(ctx, c, o)
	if err != nil || s.loss.unbinned == nil || at.Gap <= 0 {
		return at, err
	}
	own := s.loss.unbinned.noise
	if ok, err := own.Reaches(ctx, stiffest(c), at.Gap, o); ok || err != nil {
		return at, err
	}
	return own.Locate(ctx, stiffest(c), o)
}

// subspaceRounding is the share by which a basis in float64 can change a curvature.
const subspaceRounding = 0x1p-50

// Propose refuses a gap that the data may not share with its rounded subspace.
// That matters at critical damping and at the edge of stability.
func (s search) Propose(ctx context.Context, c model.Case, at model.Estimate, gap float64, o model.Options) (certificate.Proof, error) {
	proof, err := s.Model.Propose(ctx, c, at, gap, o)
	if err != nil || s.loss.Rows == nil || len(s.State().Subspace) == 0 {
		return proof, err
	}
	for _, factor := range []float64{1 - subspaceRounding, 1 + subspaceRounding} {
		if ok, err := s.Model.Reaches(ctx, c.Nominal().Scaled(factor), gap, o.Locating()); !ok || err != nil {
			return proof, cmp.Or(err, errors.New("it depends on the last digit of the data's subspace"))
		}
	}
	return proof, nil
}

// MaxLR implements [model.EdgeFinder]. A noise model scales B alone, which leaves out weight decay.
func (s search) MaxLR(ctx context.Context, c model.Case, o model.Options) (float64, error) {
	if finder, ok := s.Model.(model.EdgeFinder); ok && !c.Uncertain() && c.WeightDecay == 0 {
		return finder.MaxLR(ctx, c, o)
	}
	return 0, nil
}

// RiskBelow implements [model.RiskJudge].
func (s search) RiskBelow(ctx context.Context, c model.Case, bound float64, o model.Options) bool {
	if judge, ok := s.Model.(model.RiskJudge); ok {
		return judge.RiskBelow(ctx, c, bound, o)
	}
	risk, err := s.Risk(ctx, c, o, func(float64, certificate.Proof) bool { return true })
	return err == nil && risk < bound
}

// stiffest is the case under the constant perturbation that raises every curvature most.
func stiffest(c model.Case) model.Case {
	if c.FirstOrder {
		return c.Nominal().Scaled(1 + c.Delta1 + 2*c.Delta2)
	}
	stretch := (1 + c.Delta1/2) * (1 + c.Delta2)
	return c.Nominal().Scaled(stretch * stretch)
}
