package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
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
	features      featureFlags
	reader        dataset.Options
	mnist         mnist.Options
}

func addTrainingSetFlags(flags *pflag.FlagSet) *trainingSetFlags {
	f := &trainingSetFlags{flags: flags}
	flags.StringVar(&f.data, "data", "", "`FILE` with one sample a row (default: MNIST)")
	flags.StringSliceVar(&f.target, "target", nil, "the `LIST` of its columns that are the targets")
	flags.StringVar(&f.targets, "targets", "", "`FILE` with the targets, one sample a row")
	flags.BoolVar(&f.classes, "classes", false, "fit one output for each class: the target is a class number or, if none is named, one of two labels in the last column")
	f.features.addTo(flags)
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
	if err := refuse(f.flags, "applies to --data only", "target", "targets", "classes", "divide-by", "standardize", "columns", "drop", "header", "decimal"); err != nil {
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
	if err := f.features.validate(); err != nil {
		return nil, nil, err
	}
	switch named := len(f.target) > 0; {
	case named != (f.targets != ""):
		x, y, err = f.readNumbers(ctx, a)
	case f.classes && !named:
		x, y, err = f.readLabelled(ctx, a)
	default:
		err = fault.Input("--data needs either --target, to name its target columns, or --targets, to name a file of them, or --classes alone, for two classes in its last column")
	}
	if err != nil {
		return nil, nil, err
	}
	x = f.features.rescale(x)
	if !f.classes {
		return x, y, nil
	}
	if _, columns := y.Dims(); columns != 1 {
		return nil, nil, fault.Input("--classes takes one column of labels, but there are %d", columns)
	}
	y, err = train.OneHot(mat.Col(nil, 0, y))
	return x, y, inFile(cmp.Or(f.targets, f.data), err)
}

func (f *trainingSetFlags) readLabelled(ctx context.Context, a *app) (x, y *mat.Dense, err error) {
	l, err := dataset.ReadLabelled(ctx, f.data, f.reader)
	if err != nil {
		return nil, nil, err
	}
	a.note(f.data, l.Notes...)
	return l.X, mat.NewDense(len(l.Y), 1, l.Y), nil
}

func (f *trainingSetFlags) readNumbers(ctx context.Context, a *app) (x, y *mat.Dense, err error) {
	if info, err := os.Stat(f.data); err == nil && f.targets == "" && info.Mode()&os.ModeNamedPipe != 0 {
		return nil, nil, fault.Input("%s is a pipe, but --target reads the data twice; save it to a file", f.data)
	}
	var noted []string
	read := func(as func(context.Context, string, dataset.Options) (*dataset.Matrix, error), path string, o dataset.Options) (*mat.Dense, error) {
		m, err := as(ctx, path, o)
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
	inputs, targets := f.reader, f.reader
	inputs.Drop = slices.Concat(inputs.Drop, f.target)
	targets.Columns, targets.Drop = f.target, nil
	if x, err = read(dataset.ReadMatrix, f.data, inputs); err != nil {
		return nil, nil, err
	}
	if y, err = read(dataset.ReadTargets, cmp.Or(f.targets, f.data), targets); err != nil && f.classes {
		err = fmt.Errorf("%w. For two classes named by words, give --classes without --target", err)
	}
	return x, y, err
}
