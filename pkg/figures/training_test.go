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

func TestThePredictedEdgeFollowsTheRunsSettings(t *testing.T) {
	// Fixed-size batches of equal samples have no noise, so with weight decay 3 the edge is 2/(1 + 3).
	x := mat.NewDense(4, 1, []float64{1, 1, 1, 1})
	g := train.Grid{Config: train.Config{Optimizer: control.GD(1), WeightDecay: 3, Batch: 1, Sampling: certify.FixedSize}, LRs: []float64{0.49, 0.51}}
	table := must(train.Sweep(t.Context(), must(train.NewData(x, x)), g, train.SweepSettings{}))
	f := must(TrainingMap(t.Context(), table, must(certify.Data(t.Context(), x)), certify.Settings{}))
	// The run rests at w = 1/4, where the loss, which leaves out the decay, is 9/32.
	if edge := must(f.Table.Numbers("predicted_max_lr"))[0]; !near(edge, 0.5) || !near(table.Cells[0].Loss, 9.0/32) || !table.Cells[1].Diverged {
		t.Errorf("the edge is %v for\n%v", edge, table)
	}
}
