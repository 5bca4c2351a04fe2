package quadratic

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/pkg/certificate"
)

// An edgeModel is a model of rows: that of independent batches, or of shuffled epochs.
type edgeModel interface {
	model.Model
	model.EdgeFinder
}

// forgoProofs gives l models of its rows that refuse to propose a proof.
func (l *Loss) forgoProofs(why model.OutOfReach) {
	var noise edgeModel = l.Rows
	if l.leading != nil {
		noise = shortcut{l.Rows, l.leading}
	}
	l.noise, l.epochs = unprovable{noise, why}, unprovable{l.newEpochs(), why}
}

// unprovable is a model of which no certificate can be true, with the reason.
type unprovable struct {
	edgeModel
	why model.OutOfReach
}

func (u unprovable) Propose(context.Context, model.Case, model.Estimate, float64, model.Options) (certificate.Proof, error) {
	return certificate.Proof{}, u.why
}

// leadingShare is the share of the trace that a shortcut keeps. A faint mode passes on noise in
// proportion to its eigenvalue, so leaving out the rest raises the edge by about as much as that is.
const leadingShare = 0.995

// leadingModes returns data without its faint modes, or nil if that would save little time.
func leadingModes(data *rows.Model, threads int) *rows.Model {
	const quick = 1e9 // Rows × rank², for which a pass takes a twentieth of a second.
	rank, leading := float64(len(data.Modes())), data.Leading(leadingShare, threads)
	if float64(data.Samples()*data.Outputs())*rank*rank < quick || float64(len(leading.Modes())) > 0.8*rank {
		return nil
	}
	return leading
}

// otherEdge takes the edge from one model, and all else from another.
type otherEdge struct {
	edgeModel
	finder model.EdgeFinder
}

func (e otherEdge) MaxLR(ctx context.Context, c model.Case, o model.Options) (float64, error) {
	return e.finder.MaxLR(ctx, c, o)
}

// faintGap is the model of shuffled epochs, with the full batch's gap where runs cannot tell
// theirs from 0. So slow a mode averages over many epochs, and feels no order of the samples.
type faintGap struct {
	edgeModel
	data *rows.Model
}

func (f faintGap) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	const resolution = 1e-14 // A step rounds the state by about a hundredth of this.
	whole := c
	whole.Batch = f.data.Population()
	if o.Floor > 0 { // A search loses little by taking it that noise does not speed a run up, and saves most of its runs.
		if ok, err := f.data.Reaches(ctx, whole, o.Floor, model.Options{Threads: 1}); !ok || err != nil {
			return model.Estimate{}, err
		}
	}
	at, err := f.edgeModel.Locate(ctx, c, o)
	blur := resolution + 3*at.StdErr
	if err != nil || !(math.Abs(at.Gap) < blur) {
		return at, err
	}
	full, err := f.data.Locate(ctx, whole, o)
	if full.Gap > 0 && full.Gap < resolution {
		return model.Estimate{Gap: full.Gap}, err
	}
	return at, err
}

func (f faintGap) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	at, err := f.Locate(ctx, c, o)
	return at.Gap > gap, err
}

// shortcut has the lesser of two gaps: that of every mode without noise, and that of
// the leading modes with it. Under uncertainty it is the whole model.
type shortcut struct {
	*rows.Model
	leading *rows.Model
}

func (s shortcut) noiseless(c model.Case) model.Case {
	c.Batch = s.Population()
	return c
}

func (s shortcut) MaxLR(ctx context.Context, c model.Case, o model.Options) (float64, error) {
	return s.leading.MaxLR(ctx, c, o)
}

func (s shortcut) Reaches(ctx context.Context, c model.Case, gap float64, o model.Options) (bool, error) {
	if c.Uncertain() {
		return s.Model.Reaches(ctx, c, gap, o)
	}
	if ok, err := s.Model.Reaches(ctx, s.noiseless(c), gap, o); !ok || err != nil {
		return false, err
	}
	return s.leading.Reaches(ctx, c, gap, o)
}

func (s shortcut) Locate(ctx context.Context, c model.Case, o model.Options) (model.Estimate, error) {
	if c.Uncertain() {
		return s.Model.Locate(ctx, c, o)
	}
	at, err := s.Model.Locate(ctx, s.noiseless(c), o)
	if err != nil {
		return at, err
	}
	if ok, err := s.leading.Reaches(ctx, c, max(at.Gap, 0), o); ok || err != nil {
		return at, err
	}
	return s.leading.Locate(ctx, c, o)
}
