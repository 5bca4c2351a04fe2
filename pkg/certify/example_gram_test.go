package certify_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func ExampleGram() {
	ctx, outputs := context.Background(), 1
	gram := mat.NewSymDense(2, []float64{3, 1, 1, 3}) // Over 2 samples, its eigenvalues are 2 and 1.
	part, err := certify.Gram(ctx, gram, outputs)
	if err != nil {
		log.Fatal(err)
	}
	loss, err := part.PartOf(50_000)
	if err != nil {
		log.Fatal(err)
	}
	problem := certify.Problem{Optimizer: control.HeavyBall(1, 0.9), Loss: loss, Batch: 32}
	edge, err := certify.MaxLR(ctx, problem, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", edge)
	// Output: 1.07
}
