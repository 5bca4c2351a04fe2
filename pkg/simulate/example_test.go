package simulate_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

func ExampleRun() {
	ctx := context.Background()
	one := mat.NewDense(1, 1, []float64{1})
	cost, err := objective.NewLQR(ctx, mat.NewDense(1, 1, nil), one, one, one)
	if err != nil {
		log.Fatal(err)
	}
	ensemble, err := simulate.Run(ctx, simulate.Langevin{
		Objective: cost,
		Rate:      func(h float64) float64 { return 1 + h*h*h },
		Noise:     simulate.Noise{Covariance: 1},
	}, simulate.Settings{Time: 10, Paths: 4000})
	if err != nil {
		log.Fatal(err)
	}
	h, lost := ensemble.Last()
	fmt.Printf("mean h %.1f, paths lost %d\n", h.Mean, lost)
	fmt.Println("agrees with the stationary 0.2282:", math.Abs(h.Mean-0.2282) < 4*h.StdErr)
	// Output:
	// mean h 0.2, paths lost 0
	// agrees with the stationary 0.2282: true
}

func ExamplePath() {
	// Without noise, dx = −x dt from 1 reaches exp(−1) at time 1.
	path, err := simulate.Path(context.Background(), simulate.SDE{
		Drift: func(f, x []float64, _ float64) { f[0] = -x[0] },
		Start: []float64{1},
	}, simulate.Settings{Time: 1, Records: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.5f\n", path.Times, mat.Col(nil, 0, path.States))
	// Output: [0 0.5 1] [1.00000 0.60653 0.36788]
}

func ExampleMinibatch() {
	x, err := simulate.IsotropicData([]float64{1, 0.5, 0.1}, 200, 1)
	if err != nil {
		log.Fatal(err)
	}
	settings := simulate.MinibatchSettings{Batch: 20, Steps: 400, Paths: 50}
	curves, err := simulate.Minibatch(context.Background(), x, settings, control.GD(0.1), control.GD(3))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("gap %.3f; the second diverges: %v\n", curves[0].Gap(), curves[1].Gap() < 0)
	// Output: gap 0.010; the second diverges: true
}
