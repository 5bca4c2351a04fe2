package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// proofs prints how long a checked rate takes on random data, set-up included.
func proofs(ctx context.Context) error {
	fmt.Println("| Data, Nesterov at momentum 0.99 | δ₁, δ₂ | Status | Time |")
	fmt.Println("|---|---|---|--:|")
	for _, c := range []struct {
		rows, cols     int
		delta1, delta2 float64
	}{{2000, 12, 0, 0}, {2000, 50, 0, 0}, {2000, 80, 0, 0}, {100000, 12, 0, 0}, {2000, 12, 0.05, 0.001}, {2000, 20, 0.05, 0.001}} {
		rng := rand.New(rand.NewPCG(1, 1))
		x := mat.NewDense(c.rows, c.cols, nil)
		x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / math.Sqrt(float64(j+1)) }, x)

		start := time.Now()
		loss, err := certify.Data(ctx, x)
		if err != nil {
			return err
		}
		p := certify.Problem{Loss: loss, Optimizer: control.Nesterov(0.05, 0.99), Batch: 32, Delta1: c.delta1, Delta2: c.delta2}
		result, err := certify.Rate(ctx, p, certify.Settings{})
		if err != nil {
			return err
		}
		fmt.Printf("| %d x %d | %v, %v | %v | %.2f s |\n", c.rows, c.cols, c.delta1, c.delta2, result.Status, time.Since(start).Seconds())
	}
	return nil
}
