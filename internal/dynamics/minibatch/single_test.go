package minibatch

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/pkg/control"
)

func TestHalvedTaskHasTheSameLoss(t *testing.T) {
	x, y, rng := dense.New(2048, 1024), dense.New(2048, 1), rand.New(rand.NewPCG(1, 1))
	for i := range x.Data {
		x.Data[i], y.Data[i%len(y.Data)] = rng.Float64()-0.5, rng.Float64()
	}
	whole := Task{X: Dense(x), Y: y, Outputs: 2, Batch: 8}
	var losses []float64
	for _, task := range []Task{whole, whole.Halved()} {
		runs := Runs{Lanes: []Lane{{Optimizer: control.HeavyBall(0.01, 0.5)}}, Records: []int{20}, Threads: 1}
		curves := runs.NewCurves()
		if err := task.Measure(t.Context(), runs, curves, 1); err != nil {
			t.Fatal(err)
		}
		losses = append(losses, curves[0].Loss[0])
	}
	if whole.Halved().X.Single == nil || !(math.Abs(losses[1]/losses[0]-1) < 1e-5) {
		t.Errorf("the losses are %v", losses)
	}
	if x.Data[0] = 1e30; whole.Halved().X.Single != nil {
		t.Error("data out of float32's range was converted")
	}
}
