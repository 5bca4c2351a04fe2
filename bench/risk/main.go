// Command risk times one finite-step loss, and prints the seconds and the loss.
//
// usage: risk STEPS constant|scheduled|averaged [DATA_FILE]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/risk"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: risk STEPS constant|scheduled|averaged [DATA_FILE]")
	}
	ctx, steps := context.Background(), must(strconv.Atoi(os.Args[1]))
	p := certify.Problem{Optimizer: control.Nesterov(1e-3, 0.9), Batch: 32, LabelNoise: 0.1}
	var s risk.Settings
	switch os.Args[2] {
	case "scheduled":
		s.LR = risk.Schedule{{Value: 1}, {Step: steps, Shape: risk.Cosine}}
		s.Momentum = risk.Schedule{{Value: 0.5}, {Step: steps, Value: 0.9}}
	case "averaged":
		s.Average.Kind = risk.Uniform
	}
	var data *mat.Dense
	if len(os.Args) > 3 {
		data = must(dataset.ReadMatrix(ctx, os.Args[3], dataset.Options{})).X
	}
	start := time.Now()
	if data != nil {
		p.Loss = must(certify.Data(ctx, data))
	}
	curve := must(risk.Losses(ctx, p, []int{steps}, s))
	fmt.Println(time.Since(start).Seconds(), curve.Risk[0])
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
