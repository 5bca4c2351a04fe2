package figures_test

import (
	"path/filepath"
	"testing"

	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/simulate"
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
