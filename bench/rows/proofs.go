package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// prove prints the status and the gap of a rate or a tuning on random data, and the slowest run's gap.
func prove(ctx context.Context, task string, args []string) error {
	rows, errRows := strconv.Atoi(args[0])
	cols, errCols := strconv.Atoi(args[1])
	delta1, errDelta1 := strconv.ParseFloat(args[2], 64)
	delta2, errDelta2 := strconv.ParseFloat(args[3], 64)
	if err := errors.Join(errRows, errCols, errDelta1, errDelta2); err != nil {
		return err
	}
	rng := rand.New(rand.NewPCG(1, 1))
	x := mat.NewDense(rows, cols, nil)
	x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / math.Sqrt(float64(j+1)) }, x)
	loss, err := certify.Data(ctx, x)
	if err != nil {
		return err
	}
	p := certify.Problem{Loss: loss, Optimizer: control.Nesterov(0.05, 0.9), Batch: 8, Delta1: delta1, Delta2: delta2}
	var result *certify.Result
	if task == "best" {
		var tuning *certify.Tuning
		if tuning, err = certify.Tune(ctx, p, certify.Settings{}); err == nil {
			result = tuning.Result
		}
	} else {
		result, err = certify.Rate(ctx, p, certify.Settings{})
	}
	if err == nil {
		fmt.Printf("%v, gap %.4g, ceiling %.4g\n", result.Status, result.Gap, result.Ceiling)
	}
	return err
}
