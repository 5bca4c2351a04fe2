// Command train is optcert's side of compare.py.
//
//	train mnist X.npy Y.npy               writes the first 2,048 images of MNIST
//	train time X.npy Y.npy BATCH SECONDS  prints the median time of a step, in ms
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"codeberg.org/sbinet/npyio"

	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/mnist"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/train"
)

func main() {
	err := errors.New("usage: train mnist X.npy Y.npy, or train time X.npy Y.npy BATCH SECONDS")
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "mnist":
		err = writeMNIST(args[1], args[2])
	case len(args) == 5 && args[0] == "time":
		err = timeStep(args[1], args[2], args[3], args[4])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeMNIST(xFile, yFile string) error {
	set, err := mnist.Load(context.Background(), mnist.Options{Dir: os.Getenv("MNIST_DIR"), First: 2048})
	if err != nil {
		return err
	}
	return errors.Join(
		safefile.Write(xFile, func(w io.Writer) error { return npyio.Write(w, set.X) }),
		safefile.Write(yFile, func(w io.Writer) error { return npyio.Write(w, set.Y) }))
}

func timeStep(xFile, yFile, batchText, secondsText string) error {
	x, xErr := dataset.ReadMatrix(context.Background(), xFile, dataset.Options{})
	y, yErr := dataset.ReadMatrix(context.Background(), yFile, dataset.Options{})
	batch, batchErr := strconv.Atoi(batchText)
	length, lengthErr := time.ParseDuration(secondsText + "s")
	if err := errors.Join(xErr, yErr, batchErr, lengthErr); err != nil {
		return err
	}
	data, err := train.NewData(x.X, y.X)
	if err != nil {
		return err
	}
	// PyTorch's mean over ten outputs is a fifth of this loss, so the rate is a fifth of its.
	t, err := train.NewTrainer(data, train.Config{
		Model: train.Model{Hidden: []int{1000, 1000}}, Optimizer: control.Nesterov(2e-4, 0.9), Batch: batch, Sampling: simulate.FixedSize,
	}, train.Settings{})
	if err != nil {
		return err
	}
	defer t.Close()
	for range 5 {
		t.Step()
	}
	var times []time.Duration
	for first := time.Now(); len(times) < 5 || time.Since(first) < length; {
		start := time.Now()
		if loss := t.Step(); !(loss < 100) {
			return fmt.Errorf("the run diverged, to a loss of %v", loss)
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	fmt.Println(times[len(times)/2].Seconds() * 1e3)
	return nil
}
