package figures

import (
	"context"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/risk"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/train"
)

// Of returns the usual picture of an answer, or nil if it has none.
func Of(ctx context.Context, answer any) (*Figure, error) {
	switch v := answer.(type) {
	case *certify.Loss:
		return SpectrumPlot(v), nil
	case *certify.Grid:
		if v == nil || len(v.Axes) <= 2 {
			return SweepPlot(v)
		}
	case *certify.Front:
		return FrontPlot(v)
	case *risk.Curve:
		return RiskPlot(v)
	case *risk.Plan:
		if v == nil || v.MaxLR > 0 {
			return PlanPlot(v)
		}
	case *risk.Scaling:
		return CriticalBatchPlot(v)
	case *simulate.Ensemble:
		return Ensemble("Simulated paths", v), nil
	case *train.Table:
		return TrainingMap(ctx, v, nil, certify.Settings{})
	}
	return nil, nil
}
