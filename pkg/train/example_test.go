package train_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/train"
)

func xor() *train.Data {
	data, err := train.NewData(mat.NewDense(4, 2, []float64{0, 0, 0, 1, 1, 0, 1, 1}), mat.NewDense(4, 1, []float64{0, 1, 1, 0}))
	if err != nil {
		log.Fatal(err)
	}
	return data
}

func ExampleRun() {
	ctx, data := context.Background(), xor()
	result, err := train.Run(ctx, data, train.Config{
		Model: train.Model{Hidden: []int{32}}, Optimizer: control.Nesterov(0.02, 0.9), Batch: 2,
	}, train.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("loss %.4f after %d steps\n", result.Loss, result.Steps)
	// Output: loss 0.0000 after 3000 steps
}

func ExampleSweep() {
	ctx, data := context.Background(), xor()
	table, err := train.Sweep(ctx, data, train.Grid{
		Config:  train.Config{Optimizer: control.HeavyBall(1, 0.9)},
		Batches: []int{1, 4}, LRs: []float64{0.01, 1},
	}, train.SweepSettings{})
	if err != nil {
		log.Fatal(err)
	}
	for _, cell := range table.Cells {
		fmt.Printf("batch %d, lr %g: diverged %v\n", cell.Config.Batch, cell.Config.Optimizer.LR, cell.Diverged)
	}
	// Output:
	// batch 1, lr 0.01: diverged false
	// batch 1, lr 1: diverged true
	// batch 4, lr 0.01: diverged false
	// batch 4, lr 1: diverged false
}

func ExampleNetwork_Jacobian() {
	ctx, data := context.Background(), xor()
	network, err := train.NewNetwork(train.Model{}, 2, 1, 0)
	if err != nil {
		log.Fatal(err)
	}
	jacobian, err := network.Jacobian(ctx, data, train.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	loss, err := certify.Jacobian(ctx, jacobian, 1)
	if err != nil {
		log.Fatal(err)
	}
	edge, err := certify.MaxLR(ctx, certify.Problem{Optimizer: control.GD(1), Loss: loss}, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("stable up to lr %.3f\n", edge) // The largest eigenvalue of XᵀX/4 is 3/4.
	// Output: stable up to lr 2.667
}
