package figures

import (
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/risk"
)

func TestRiskPlotLabelsWhatDiffers(t *testing.T) {
	var curves []*risk.Curve
	for _, lr := range []float64{0.5, 5} {
		c, err := risk.Losses(t.Context(), certify.Problem{Optimizer: control.GD(lr), Batch: 32, LabelNoise: 1}, []int{1000, 0, 1, 1}, risk.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		curves = append(curves, c)
	}
	f, err := RiskPlot(curves...)
	if err != nil {
		t.Fatal(err)
	}
	panel := f.Picture.Panels[0]
	stable, unstable := panel.Lines[0], panel.Lines[1]
	if stable.Label != "gradient descent, lr 0.5" || !strings.Contains(f.Caption, "batches of 32") || strings.Contains(f.Caption, "lr") {
		t.Errorf("label %q, caption %q", stable.Label, f.Caption)
	}
	if !slices.Equal(stable.X, []float64{0, 1, 1000}) || stable.Y[2] != curves[0].Risk[0] || unstable.Masks[2] != "overflow" || len(panel.Rules) != 1 {
		t.Errorf("got %+v", panel)
	}
	if _, err := f.Render(chart.SVG); err != nil {
		t.Error(err)
	}
}

func TestCriticalBatchPlotMarksIt(t *testing.T) {
	s, err := risk.CriticalBatch(t.Context(), certify.Problem{Optimizer: control.GD(0.5), LabelNoise: 1}, []int{1, 8, 64}, risk.Goal{Target: 0.1}, risk.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := CriticalBatchPlot(s)
	if err != nil {
		t.Fatal(err)
	}
	panel := f.Picture.Panels[0]
	if !slices.Equal(panel.Lines[0].Masks, []string{"diverges", "noise floor", "", ""}) || panel.Rules[0].At != float64(s.Critical.Batch) {
		t.Errorf("got %+v for\n%v", panel, s)
	}
	if _, err := CriticalBatchPlot(nil); err == nil {
		t.Error("a nil scaling was drawn")
	}
}

func TestRiskPlotSaysWhenItEstimates(t *testing.T) {
	exact := must(risk.Losses(t.Context(), certify.Problem{Optimizer: control.GD(0.5)}, []int{1, 10}, risk.Settings{}))
	measured := *exact
	measured.Runs = 8
	if one, both := must(RiskPlot(exact)), must(RiskPlot(exact, &measured)); strings.Contains(one.Caption, "estimated") || !strings.Contains(both.Picture.Footnote, "estimated") {
		t.Errorf("the captions are %q and %q", one.Caption, both.Caption)
	}
}
