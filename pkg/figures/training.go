package figures

import (
	"context"

	"github.com/optcert/optcert/internal/plot/rateplot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/train"
)

// TrainingMap draws the final losses of a training sweep over batch size and
// learning rate, with a panel for each model and optimizer. If loss is not nil,
// the edge that [certify.MaxLR] predicts for it is drawn over each panel.
func TrainingMap(ctx context.Context, t *train.Table, loss *certify.Loss, s certify.Settings) (*Figure, error) {
	maps, err := rateplot.LossMaps(ctx, t, loss, s)
	if err != nil {
		return nil, err
	}
	return rateplot.DrawLossMaps(maps), nil
}

// DecayStudy names the Optimizers, LRs, Batch, Samplings and Steps of real runs on
// some Data, or on random data with the spectrum of a Loss. The zero value works.
type DecayStudy = rateplot.DecayStudy

// MeasuredDecay trains on real least squares over a range of learning rates, and
// draws the measured gap and loss beside those that are certified.
func MeasuredDecay(ctx context.Context, s DecayStudy) (*Figure, error) {
	return rateplot.MeasuredDecay(ctx, s)
}
