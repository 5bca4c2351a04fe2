package figures

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/risk"
)

func TestPlanPlotShowsTheChoiceTheRangeAndTheEdge(t *testing.T) {
	plan, err := risk.Tune(t.Context(), certify.Problem{Batch: 32, LabelNoise: 1}, risk.Budget{Steps: 100}, certify.Settings{Method: certify.MethodEstimate})
	if err != nil {
		t.Fatal(err)
	}
	f, err := Of(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	final, curve := f.Picture.Panels[0], f.Picture.Panels[1].Lines[0]
	if final.Rules[0].At != plan.MaxLR || !slices.Equal(final.Bands[0].X, plan.Range[:]) || slices.Min(final.Lines[0].Y) != plan.Loss || final.Lines[1].X[0] != plan.Optimizer.LR {
		t.Errorf("the panel %+v does not show %v", final, plan)
	}
	if last := len(curve.X) - 1; math.Abs(curve.Y[0]/plan.Start-1) > 1e-12 || curve.X[last] != 100 || curve.Y[last] != plan.Loss {
		t.Errorf("the curve %+v does not show %v", curve, plan)
	}
	if _, err := f.Render(chart.SVG); err != nil {
		t.Error(err)
	}
	for _, empty := range []*risk.Plan{nil, {}} {
		if _, err := PlanPlot(empty); !errors.Is(err, result.ErrInput) {
			t.Errorf("got %v", err)
		}
	}
}

func TestPlanPlotNamesItsColumnsAndRoundsTheEdgeDown(t *testing.T) {
	file := must(dataset.DecodeMatrix(t.Context(), strings.NewReader("x_{1,y\n0.8,1\n1.3,2\n0.5,4\n"), dataset.Options{Label: []string{"y"}}))
	plan := must(risk.Tune(t.Context(), certify.Problem{Loss: must(certify.Data(t.Context(), file))}, risk.Budget{Steps: 10}, certify.Settings{}))
	f := must(PlanPlot(plan))
	if !slices.Equal(f.Source.Columns, []string{"x_{1"}) || strings.Contains(f.Picture.Footnote, "_{") {
		t.Errorf("the columns are %q, and the footnote is %q", f.Source.Columns, f.Picture.Footnote)
	}
	// The edge is 2/0.86 = 2.3256.
	if label := f.Picture.Panels[0].Rules[0].Label; label != "largest stable lr 2.325" {
		t.Errorf("the edge is labelled %q", label)
	}
}
