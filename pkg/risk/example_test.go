package risk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/risk"
)

func ExampleLosses() {
	ctx := context.Background()
	problem := certify.Problem{Optimizer: control.Nesterov(0.05, 0.9), Batch: 32, LabelNoise: 1}
	cosine := risk.Schedule{{Step: 0, Value: 1}, {Step: 5000, Value: 0, Shape: risk.Cosine}}
	curve, err := risk.Losses(ctx, problem, []int{0, 100, 5000}, risk.Settings{LR: cosine})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", curve.Risk)
	// Output: [3.7427 0.9979 0.0172]
}

func ExampleCriticalBatch() {
	ctx := context.Background()
	problem := certify.Problem{Optimizer: control.Nesterov(0.05, 0.9), LabelNoise: 1}
	scaling, err := risk.CriticalBatch(ctx, problem, nil, risk.Goal{Target: 0.1, BestLR: true}, risk.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scaling.Describe().Headline)
	// Output: critical batch size 249: 94 steps to the expected loss 0.1, where the fewest are 47
}

func ExampleTuneFile() {
	ctx := context.Background()
	sgd := certify.Problem{Optimizer: control.Optimizer{Momentum: 0.9}, Batch: 8, Sampling: certify.Shuffled}
	plan, err := risk.TuneFile(ctx, "../../examples/regression.csv", dataset.Options{Label: []string{"y"}}, sgd, risk.Budget{Steps: 500}, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("lr %.1g, loss %.2g, %s\n", plan.Optimizer.LR, plan.Loss, plan.Status)
	// Output: lr 0.04, loss 0.005, estimated
}
