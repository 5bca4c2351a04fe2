package main

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/mnist"
	"github.com/optcert/optcert/pkg/train"
)

// trainingSetFlags are the flags that name the inputs and targets of training.
type trainingSetFlags struct {
	flags         *pflag.FlagSet
	data, targets string
	target        []string
	classes       bool
	divideBy      float64
	reader        dataset.Options
	mnist         mnist.Options
}

func addTrainingSetFlags(flags *pflag.FlagSet) *trainingSetFlags {
	f := &trainingSetFlags{flags: flags}
	flags.StringVar(&f.data, "data", "", "`FILE` with one sample a row (default: MNIST)")
	flags.StringSliceVar(&f.target, "target", nil, "the `LIST` of its columns that are the targets")
	flags.StringVar(&f.targets, "targets", "", "`FILE` with the targets, one sample a row")
	flags.BoolVar(&f.classes, "classes", false, "the one target is a class number: fit one output for each class")
	flags.Float64Var(&f.divideBy, "divide-by", 1, "divide the inputs by `X`, such as 255 for pixels")
	addReaderFlags(flags, &f.reader)
	flags.StringVar(&f.mnist.Dir, "mnist", "", "`FOLDER` of the MNIST files (default: the user's cache)")
	flags.IntVar(&f.mnist.Side, "side", mnist.Side, "shrink MNIST's images to `N`×N pixels: 28, 14, 7, 4, 2 or 1")
	return f
}

// read returns the inputs and the targets.
func (f *trainingSetFlags) read(ctx context.Context, a *app) (x, y *mat.Dense, err error) {
	if f.flags.Changed("data") {
		return f.readFiles(ctx, a)
	}
	if err := refuse(f.flags, "applies to --data only", "target", "targets", "classes", "divide-by", "columns", "drop", "header", "decimal"); err != nil {
		return nil, nil, err
	}
	f.mnist.First = f.reader.First
	set, err := mnist.Load(ctx, f.mnist)
	if err != nil {
		return nil, nil, err
	}
	return set.X, set.Y, nil
}

func (f *trainingSetFlags) readFiles(ctx context.Context, a *app) (x, y *mat.Dense, err error) {
	if err := refuse(f.flags, "applies to MNIST, so it cannot be given with --data", "mnist", "side"); err != nil {
		return nil, nil, err
	}
	if (f.targets == "") == (len(f.target) == 0) {
		return nil, nil, fault.Input("--data needs either --target, to name its target columns, or --targets, to name a file of them")
	}
	if !(f.divideBy > 0) || math.IsInf(f.divideBy, 0) {
		return nil, nil, fault.Input("--divide-by is %v; it must be positive and finite", f.divideBy)
	}
	var noted []string
	read := func(path string, o dataset.Options) (*mat.Dense, error) {
		m, err := dataset.ReadMatrix(ctx, path, o)
		if err != nil {
			return nil, err
		}
		if m.Outputs > 1 {
			return nil, fault.Input("%s has three axes; training takes a table with one sample a row", path)
		}
		for _, note := range m.Notes {
			if !slices.Contains(noted, path+note) {
				a.note(path, note)
				noted = append(noted, path+note)
			}
		}
		return m.X, nil
	}
	inputs, targets, targetFile := f.reader, f.reader, cmp.Or(f.targets, f.data)
	inputs.Drop = slices.Concat(inputs.Drop, f.target)
	targets.Columns, targets.Drop = f.target, nil
	if x, err = read(f.data, inputs); err != nil {
		return nil, nil, err
	}
	if y, err = read(targetFile, targets); err != nil {
		return nil, nil, err
	}
	if f.divideBy != 1 {
		x.Apply(func(_, _ int, v float64) float64 { return v / f.divideBy }, x)
	}
	if !f.classes {
		return x, y, nil
	}
	if _, columns := y.Dims(); columns != 1 {
		return nil, nil, fault.Input("--classes takes one column of labels, but there are %d", columns)
	}
	y, err = train.OneHot(mat.Col(nil, 0, y))
	return x, y, inFile(targetFile, err)
}
