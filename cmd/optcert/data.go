package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
)

// dataFlags say what to read from a file of data, in the same way in every command.
type dataFlags struct {
	dataset.Options
	flags *pflag.FlagSet
}

// tableFlags are the names of the data flags that apply to a spectrum too.
func tableFlags() []string {
	return []string{"array", "columns", "drop", "first", "header", "decimal", "skip-missing"}
}

// sampleFlags are the names of the others, which apply to samples only.
func sampleFlags() []string {
	return []string{"label", "labels", "classes", "divide-by", "standardize", "intercept"}
}

// addDataFlags adds all those flags, except the named ones.
func addDataFlags(flags *pflag.FlagSet, except ...string) *dataFlags {
	d := &dataFlags{flags: flags}
	all := pflag.NewFlagSet("data", pflag.ContinueOnError)
	all.SortFlags = false
	all.StringSliceVar(&d.Label, "label", nil, "the `COLUMNS` to predict, which are no features")
	all.StringVar(&d.Labels, "labels", "", "`FILE` with what to predict, one sample a row")
	all.BoolVar(&d.Classes, "classes", false, "the label is a class, a number or a word: fit one output for each")
	all.StringVar(&d.Array, "array", "", "the `NAME` of the array to read from a .npz file")
	all.StringSliceVar(&d.Columns, "columns", nil, "read only this `LIST` of columns: names, numbers from 1, or ranges such as 2-5")
	all.StringSliceVar(&d.Drop, "drop", nil, "leave out this `LIST` of columns")
	all.IntVar(&d.First, "first", 0, "read only the first `N` rows")
	all.BoolVar(&d.SkipMissing, "skip-missing", false, "leave out the rows that lack a value")
	all.StringVar((*string)(&d.Header), "header", "", "whether the first row holds names, `yes|no` (default: from the content)")
	all.StringVar((*string)(&d.Decimal), "decimal", "", "the decimal mark, `point|comma` (default: from the content)")
	all.Float64Var(&d.DivideBy, "divide-by", 1, "divide the features by `X`, such as 255 for pixels")
	all.BoolVar(&d.Standardize, "standardize", false, "give each feature mean 0 and variance 1")
	all.BoolVar(&d.Intercept, "intercept", false, "add a last column of ones")
	all.VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(except, f.Name) {
			flags.AddFlag(f)
		}
	})
	return d
}

// read returns the file's samples, prepared as the flags say, for work that copies them.
func (d *dataFlags) read(ctx context.Context, path string) (*dataset.Matrix, error) {
	roomy := *d
	roomy.RoomForCopy = true
	return readWith(ctx, &roomy, path, dataset.ReadMatrix)
}

// orLarge adds to a refusal of data as too large the commands that need no dense copy of it.
func orLarge(err error) error {
	if !errors.Is(err, fault.ErrSize) {
		return err
	}
	return fmt.Errorf("%w. Large data stays sparse or in float32 only in tune and design, with a budget of steps and no proof, and in risk --steps, with no --start or --average", err)
}

// readWith calls one of the package's readers. It first refuses the values that
// the reader would take for a flag that was not given.
func readWith[T any](ctx context.Context, d *dataFlags, path string, read func(context.Context, string, dataset.Options) (*T, error)) (*T, error) {
	switch {
	case d.DivideBy == 0:
		return nil, fault.Input("--divide-by is 0; it must be positive and finite")
	case d.flags.Changed("first") && d.First == 0:
		return nil, fault.Input("--first is 0; it must be positive")
	case d.flags.Changed("labels") && d.Labels == "", d.flags.Changed("label") && len(d.Label) == 0:
		return nil, fault.Input("the label is empty; give --label or --labels a value, or leave it out")
	}
	return read(ctx, path, d.Options)
}
