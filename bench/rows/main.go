// Command rows is this project's side of bench/rows/run.
//
//	rows edge|tune FILE IMAGES OPTIMIZER BATCH
//	rows rate|best ROWS COLUMNS DELTA1 DELTA2
//
// The first form reads MNIST images. It prints the seconds taken, set-up
// included, the learning rate found, and the megabytes that the process took
// from the system. The second proves a rate on random data, at one learning
// rate or at the best.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 5 && (args[0] == "rate" || args[0] == "best") {
		return prove(ctx, args[0], args[1:])
	}
	if len(args) != 5 {
		return errors.New("usage: rows edge|tune FILE IMAGES OPTIMIZER BATCH, or rows rate|best ROWS COLUMNS DELTA1 DELTA2")
	}
	images, errImages := strconv.Atoi(args[2])
	batch, errBatch := strconv.Atoi(args[4])
	if err := errors.Join(errImages, errBatch); err != nil {
		return err
	}
	data, err := dataset.ReadMatrix(ctx, args[1], dataset.Options{First: images})
	if err != nil {
		return err
	}
	data.X.Scale(1.0/255, data.X)

	start := time.Now()
	loss, err := certify.Data(ctx, data.X)
	if err != nil {
		return err
	}
	p := certify.Problem{Loss: loss, Optimizer: control.Optimizer{Kind: control.Kind(args[3]), LR: 1, Momentum: 0.999}, Batch: batch}
	lr, err := answer(ctx, args[0], p)
	if err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	_, err = fmt.Println(seconds, lr, memory.Sys/1e6)
	return err
}

func answer(ctx context.Context, question string, p certify.Problem) (float64, error) {
	if question == "edge" {
		return certify.MaxLR(ctx, p, certify.Settings{})
	}
	tuning, err := certify.Tune(ctx, p, certify.Settings{})
	if err != nil {
		return 0, err
	}
	return tuning.LR, nil
}
