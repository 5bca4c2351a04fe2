package certify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func ExampleRate() {
	problem := certify.Problem{Optimizer: control.Nesterov(0.05, 0.999), Batch: 100}
	result, err := certify.Rate(context.Background(), problem, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Describe().Headline)
	// Output: certified: ρ ≤ 0.9998086 (gap ≥ 0.000191494)
}

func ExampleTune() {
	loss, err := certify.Spectrum([]float64{1, 10}, nil, 0)
	if err != nil {
		log.Fatal(err)
	}
	problem := certify.Problem{Optimizer: control.GD(0), Loss: loss}
	best, err := certify.Tune(context.Background(), problem, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("lr %.4f, up to %.4f; %s\n", best.LR, best.MaxLR, best.Describe().Headline)
	// Output: lr 0.1818, up to 0.2000; certified: ρ ≤ 0.8182 (gap ≥ 0.181818)
}

func ExampleSweep() {
	problem := certify.Problem{Optimizer: control.HeavyBall(0.01, 0.999)}
	grid, err := certify.Sweep(context.Background(), problem, certify.Settings{}, certify.LogAxis(certify.Batch, 10, 1000, 3))
	if err != nil {
		log.Fatal(err)
	}
	for _, point := range grid.Points {
		fmt.Println(point.Values, point.Status)
	}
	// Output:
	// [10] unstable
	// [100] certified
	// [1000] certified
}
