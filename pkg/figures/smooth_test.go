package figures_test

import (
	"math"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/figures"
)

func TestConditionPlot(t *testing.T) {
	f, err := figures.ConditionPlot(t.Context(), []float64{4, 25}, 1, certify.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	lines := f.Picture.Panels[0].Lines
	if heavy, triple := lines[3], lines[7]; heavy.Masks[1] != "unstable" || math.Abs(triple.Y[1]-0.2) > 1e-6 || f.Claims[0].Verdict != figures.Supported {
		t.Errorf("heavy ball %+v, triple momentum %+v\n%s", heavy, triple, f)
	}
	if _, err := figures.ConditionPlot(t.Context(), []float64{0.5}, 1, certify.Settings{}); err == nil {
		t.Error("a condition number below 1 was plotted")
	}
}
