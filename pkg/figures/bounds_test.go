package figures

import (
	"fmt"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// For gradient descent on one mode both bounds are lr·(1 − δ₁ − 2δ₂).
func TestBoundsMeetWhereTheTheoremIsTight(t *testing.T) {
	problem := certify.Problem{Optimizer: control.GD(0.1), Loss: must(certify.Spectrum([]float64{1}, nil, 0)), FirstOrder: true}
	axes := []certify.Axis{certify.LogAxis(certify.Delta1, 0.01, 0.5, 7), certify.LogAxis(certify.Delta2, 0.01, 0.2, 7)}
	for n := 1; n <= 2; n++ {
		grid := must(certify.Sweep(t.Context(), problem, certify.Settings{}, axes[:n]...))
		f := must(BoundsPlot(grid))
		must(f.Render(chart.SVG))
		gaps, ceilings := must(f.Table.Numbers("gap")), must(f.Table.Numbers("ceiling"))
		for i, p := range grid.Points {
			if want := 0.1 * (1 - p.Model.Delta1 - 2*p.Model.Delta2); !near(gaps[i], want) || !near(ceilings[i], want) {
				t.Errorf("at %v the bounds are %v and %v, want %v", p.Values, gaps[i], ceilings[i], want)
			}
		}
		grid.Points[0].Ceiling = 0
		if before, after := f.Claims[0].Verdict, must(BoundsPlot(grid)).Claims[0].Verdict; before != Supported || after == Supported {
			t.Errorf("the verdict is %q, and %q once the bounds cross", before, after)
		}
	}
}

func TestFrontPlotShowsEveryFamily(t *testing.T) {
	problem := certify.Problem{Loss: certify.PaperModel(), Batch: 1, LabelNoise: 1}
	front := must(certify.Tradeoff(t.Context(), problem, certify.Settings{Tol: 0.01}))
	f := must(FrontPlot(front))
	must(f.Render(chart.SVG))
	lines, last := f.Picture.Panels[0].Lines, len(front.Choices)-1
	if c := front.Choices[last]; lines[0].Y[last] != c.HeavyBall.Gap || lines[1].X[last] != c.Nesterov.Risk.Value || lines[2].Y[last] != c.Gap {
		t.Errorf("the lines %v do not end at %s", lines, c)
	}
}

func TestAnEstimateIsNeverDrawnAsAProof(t *testing.T) {
	estimate := certify.Settings{Method: certify.MethodEstimate}
	problem := certify.Problem{Optimizer: control.GD(0.1), Loss: must(certify.Spectrum([]float64{1}, nil, 0))}
	axes := []certify.Axis{certify.LogAxis(certify.Delta1, 0.01, 0.5, 7), certify.LogAxis(certify.Delta2, 0.01, 0.2, 7)}
	for _, f := range []*Figure{
		must(BoundsPlot(must(certify.Sweep(t.Context(), problem, estimate, axes[0])))),
		must(BoundsPlot(must(certify.Sweep(t.Context(), problem, estimate, axes...)))),
		must(ConditionPlot(t.Context(), []float64{2, 4}, 1, estimate)),
	} {
		words := strings.ReplaceAll(fmt.Sprint(f, f.Picture), "not proved", "")
		if strings.Contains(words, "proved") || !strings.Contains(words, "estimated") || f.Claims[0].Verdict != Untested {
			t.Errorf("the figure says: %s", words)
		}
	}
}
