package main

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/mnist"
)

// trainingSetFlags are the flags that name the inputs and labels of training.
type trainingSetFlags struct {
	*dataFlags
	path  string
	mnist mnist.Options
}

func addTrainingSetFlags(flags *pflag.FlagSet) *trainingSetFlags {
	f := &trainingSetFlags{}
	flags.StringVar(&f.path, "data", "", "`FILE` with one sample a row (default: MNIST)")
	f.dataFlags = addDataFlags(flags, "intercept") // The model has its own.
	flags.StringVar(&f.mnist.Dir, "mnist", "", "`FOLDER` of the MNIST files (default: the user's cache)")
	flags.IntVar(&f.mnist.Side, "side", mnist.Side, "shrink MNIST's images to `N`×N pixels: 28, 14, 7, 4, 2 or 1")
	return f
}

// load returns the samples with their labels.
func (f *trainingSetFlags) load(ctx context.Context) (*dataset.Matrix, error) {
	if !f.flags.Changed("data") {
		return f.loadMNIST(ctx)
	}
	if err := refuse(f.flags, "applies to MNIST, so it cannot be given with --data", "mnist", "side"); err != nil {
		return nil, err
	}
	m, err := f.read(ctx, f.path)
	switch {
	case err != nil:
		return nil, orLarge(err)
	case m.Outputs > 1:
		return nil, fault.Input("%s has three axes; training takes a table with one sample a row", f.path)
	case m.Y == nil:
		return nil, fault.Input("training needs something to predict; name its columns with --label, or a file of it with --labels")
	}
	return m, nil
}

func (f *trainingSetFlags) loadMNIST(ctx context.Context) (*dataset.Matrix, error) {
	unused := slices.DeleteFunc(append(tableFlags(), sampleFlags()...), func(name string) bool { return name == "first" || name == "intercept" })
	if err := refuse(f.flags, "applies to --data only", unused...); err != nil {
		return nil, err
	}
	f.mnist.First = f.First
	set, err := mnist.Load(ctx, f.mnist)
	if err != nil {
		return nil, err
	}
	return &dataset.Matrix{X: set.X, Y: set.Y}, nil
}
