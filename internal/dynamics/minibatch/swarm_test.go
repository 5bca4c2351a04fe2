package minibatch

import (
	"math"
	"slices"
	"testing"

	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/pkg/control"
)

// With one column, an epoch multiplies the loss by a number that depends only on where the outlier falls.
func TestSwarmsCountWhatIndependentRunsMiss(t *testing.T) {
	const n, batch, epochs, square, lr = 129, 8, 12, 100.0, 0.1
	x := slices.Repeat([]float64{1}, n)
	x[0] = math.Sqrt(square)
	factor := func(h float64) float64 { return (1 - lr*h) * (1 - lr*h) }
	last := math.Pow(factor(1), n/batch) * factor(square)
	earlier := math.Pow(factor(1), n/batch) * factor((square+batch-1)/batch)
	want := (square + n - 1) / (2 * n) * math.Pow((last+(n-1)*earlier)/n, epochs)

	task := Task{X: Dense(dense.Of(n, 1, x)), Outputs: 1, Start: []float64{1}, Batch: batch, Sampling: sampling.Shuffled}
	measure := func(swarm int) *LossCurve {
		runs := Runs{Lanes: []Lane{{Optimizer: control.GD(lr)}}, Records: []int{epochs * task.Epoch()}, Swarm: swarm}
		curves := runs.NewCurves()
		if err := task.Measure(t.Context(), runs, curves, 8192/swarm); err != nil {
			t.Fatal(err)
		}
		return curves[0]
	}
	if plain, swarms := measure(1), measure(2048); plain.Loss[0] > want/100 || !(math.Abs(math.Log(swarms.Loss[0]/want)) < math.Log(3)) {
		t.Errorf("independent runs give %v and swarms %v ± %v; want %v", plain.Loss, swarms.Loss, swarms.StdErr, want)
	}
}
