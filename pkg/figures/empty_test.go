package figures_test

import (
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
	if table, counts := figures.SweepTable(nil), figures.CountStatuses(nil); len(table.Columns) > 0 || counts != "" {
		t.Errorf("no sweep gave %v and %q", table, counts)
	}
}
