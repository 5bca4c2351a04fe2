package figures

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/train"
)

func TestTrainingMapSetsRunsBesideTheEdge(t *testing.T) {
	// Four equal samples: gradient descent is stable for lr < 2/E[(size/b)²], which is 8/7 at b = 1.
	x := mat.NewDense(4, 1, []float64{1, 1, 1, 1})
	g := train.Grid{Config: train.Config{Optimizer: control.GD(1), Steps: 200}, Batches: []int{4, 1}, LRs: []float64{8, 0.5}}
	data, loss := must(train.NewData(x, x)), must(certify.Data(t.Context(), x))
	f := must(TrainingMap(t.Context(), must(train.Sweep(t.Context(), data, g, train.SweepSettings{})), loss, certify.Settings{}))
	for i, want := range []float64{2, 2, 8.0 / 7, 8.0 / 7} {
		if got := must(f.Table.Numbers("predicted_max_lr"))[i]; math.Abs(got-want) > 1e-4 {
			t.Errorf("row %d: the edge is %v, want %v", i, got, want)
		}
	}
	if z := f.Picture.Panels[0].Heatmap.Z; !(max(z[0][0], z[0][1]) < 1e-6) || !slices.Equal(z[1], []float64{100, 100}) {
		t.Errorf("the cells are %v", z)
	}
	must(f.Render(chart.SVG))

	shard := must(train.Sweep(t.Context(), data, g, train.SweepSettings{Shard: train.Shard{Index: 1, Count: 4}}))
	if f = must(TrainingMap(t.Context(), shard, nil, certify.Settings{})); len(f.Table.Rows) != 1 {
		t.Errorf("one shard has %d rows", len(f.Table.Rows))
	}
	must(f.Render(chart.SVG))
	if _, err := TrainingMap(t.Context(), nil, nil, certify.Settings{}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("without a table: %v", err)
	}
}

// staircase has runs at learning rates 1 to 9, which are stable up to a limit for each batch size.
func staircase(edge float64, limits ...float64) *lossMap {
	m := &lossMap{}
	for i, limit := range limits {
		m.batches, m.edges = append(m.batches, float64(i+1)), append(m.edges, edge)
		for lr := 1.0; lr < 10; lr++ {
			c := train.Cell{Config: train.Config{Batch: i + 1, Optimizer: control.GD(lr)}, Outcome: train.Outcome{InitialLoss: 0.5, Loss: 0.1}}
			if lr > limit {
				c.Loss = math.Inf(1)
			}
			m.cells = append(m.cells, c)
		}
	}
	return m
}

func TestTrainingClaimsFollowTheCells(t *testing.T) {
	low, high := staircase(2.5, 2, 2, 2), staircase(2.5, 4, 4, 4)
	for i, c := range []struct {
		claims []Claim
		want   []Verdict
	}{
		{linearClaims([]*lossMap{low, high}), []Verdict{Supported, Supported, Supported}},
		{linearClaims([]*lossMap{high, staircase(2.5, 1, 1, 1)}), []Verdict{NotSupported, Partly, Supported}},
		{linearClaims([]*lossMap{low, staircase(1, 9, 9, 1)}), []Verdict{Partly, Supported, Partly}},
		{networkClaims([]*lossMap{high, staircase(0, 5, 5, 5), staircase(0, 1, 1, 1), high}), []Verdict{Supported, Supported, Supported, Supported}},
		{networkClaims([]*lossMap{low, low, high, low}), []Verdict{NotSupported, NotSupported, NotSupported, NotSupported}},
	} {
		for j, claim := range c.claims {
			if claim.Verdict != c.want[j] {
				t.Errorf("case %d: %q is %s, want %s", i, claim.Statement, claim.Verdict, c.want[j])
			}
		}
	}
}

func TestMissingMNISTLosesNoOtherFigure(t *testing.T) {
	report, err := WriteReport(t.Context(), t.TempDir(), ReportOptions{Options: Options{MNIST: t.TempDir()}, Names: []string{"5", "7", "9"}})
	if !errors.Is(err, fault.ErrInput) || report.Outcomes[0].Figure != nil || report.Outcomes[1].Figure != nil || len(report.Outcomes[2].Files) == 0 {
		t.Errorf("got %+v and %v", report, err)
	}
}
