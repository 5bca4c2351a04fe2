package figures_test

import (
	"errors"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/train"
)

func TestResultsOfFailedCallsDrawNothing(t *testing.T) {
	for _, e := range []*simulate.Ensemble{nil, {}} {
		if _, err := figures.Ensemble("", e).Render(chart.SVG); err == nil {
			t.Error("an ensemble without a record was drawn")
		}
	}
	for _, f := range []*figures.Figure{nil, {}} {
		if err := f.Save(filepath.Join(t.TempDir(), "a.png")); err == nil || len(f.Describe().Facts) > 0 {
			t.Error("a missing figure was saved")
		}
	}
	for _, r := range []*figures.Report{nil, {}} {
		if r.String() != "no report was written" {
			t.Errorf("got %q", r)
		}
	}
}

func TestZeroValuesAreRefusedOrDrawn(t *testing.T) {
	ctx, none := t.Context(), &certify.Loss{}
	failure := func(_ *figures.Figure, err error) error { return err }
	one := mat.NewDense(1, 1, []float64{1})
	_, tooLarge := (&chart.Picture{Panels: []chart.Panel{{}}, DPI: 1e5}).Render(chart.PNG)
	for i, err := range []error{
		failure(figures.FrontPlot(&certify.Front{Choices: []*certify.Choice{nil, {}}})),
		failure(figures.BoundsPlot(nil)),
		failure(figures.TuningPlot(ctx, certify.Problem{}, &certify.Tuning{}, certify.Settings{})),
		failure(figures.RateCurves(ctx, figures.Study{Loss: none})),
		failure(figures.StableRegion(ctx, figures.Study{Problem: certify.Problem{Loss: none}})),
		failure(figures.MeasuredDecay(ctx, figures.DecayStudy{Loss: none})),
		failure(figures.TrainingMap(ctx, &train.Table{}, none, certify.Settings{})),
		failure(figures.BodePlot(figures.Loop{System: &control.System{}})),
		failure(figures.LoopDiagram(control.Optimizer{})),
		failure(figures.WitnessPlot(nil, nil)),
		failure(figures.RegulatorPlot(ctx, (*mat.Dense)(nil), one, &control.Regulator{K: one}, false)),
		tooLarge,
	} {
		if !errors.Is(err, result.ErrInput) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	class, _ := certify.Smooth(1, 10)
	for _, loss := range []*certify.Loss{nil, none, class} {
		if _, err := figures.SpectrumPlot(loss).Render(chart.SVG); err != nil {
			t.Error(err)
		}
	}
}
