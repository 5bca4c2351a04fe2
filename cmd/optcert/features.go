package main

import (
	"context"
	"math"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/objective"
)

// featureFlags rescale the columns of --data, in the same way for proofs and for training.
type featureFlags struct {
	divideBy    float64
	standardize bool
}

func (f *featureFlags) addTo(flags *pflag.FlagSet) {
	flags.Float64Var(&f.divideBy, "divide-by", 1, "divide the data by `X`, such as 255 for pixels")
	flags.BoolVar(&f.standardize, "standardize", false, "give each feature of the data mean 0 and variance 1")
}

func (f *featureFlags) validate() error {
	switch {
	case !(f.divideBy > 0) || math.IsInf(f.divideBy, 0):
		return fault.Input("--divide-by is %v; it must be positive and finite", f.divideBy)
	case f.standardize && f.divideBy != 1:
		return fault.Input("--divide-by cannot be given with --standardize, which sets the scale")
	}
	return nil
}

// rescale returns the features, and may overwrite x.
func (f *featureFlags) rescale(x *mat.Dense) *mat.Dense {
	if f.standardize {
		return objective.Standardize(x)
	}
	if f.divideBy != 1 {
		values := x.RawMatrix().Data
		for i := range values {
			values[i] /= f.divideBy
		}
	}
	return x
}

// read returns the file's matrix, prepared as the flags say.
func (f *featureFlags) read(ctx context.Context, path string, o dataset.Options, intercept bool) (*dataset.Matrix, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	m, err := dataset.ReadMatrix(ctx, path, o)
	if err != nil {
		return nil, err
	}
	if m.Outputs > 1 && (f.standardize || intercept) {
		return nil, fault.Input("%s is a Jacobian with %d outputs; --standardize and --intercept apply to a table of features", path, m.Outputs)
	}
	if m.X = f.rescale(m.X); intercept {
		m.X, m.Columns = objective.WithIntercept(m.X), append(m.Columns, "intercept")
	}
	return m, nil
}
