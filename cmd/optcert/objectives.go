package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/objective"
)

// readLQR reads a plant as the objective of policy optimization.
func readLQR(ctx context.Context, path string) (*objective.LQR, error) {
	p, err := dataset.ReadPlant(path)
	if err != nil {
		return nil, err
	}
	o, err := objective.NewLQR(ctx, p.A, p.F, p.Q, p.R)
	return o, inFile(path, err)
}

// logisticFlags say how a labelled table becomes a logistic loss.
type logisticFlags struct {
	reader                   dataset.Options
	noIntercept, standardize bool
}

func addLogisticFlags(flags *pflag.FlagSet) *logisticFlags {
	l := &logisticFlags{}
	addReaderFlags(flags, &l.reader)
	flags.BoolVar(&l.noIntercept, "no-intercept", false, "add no column of ones")
	flags.BoolVar(&l.standardize, "standardize", false, "give each feature mean 0 and variance 1")
	return l
}

func (l *logisticFlags) read(ctx context.Context, a *app, path string) (*objective.Logistic, error) {
	data, err := dataset.ReadLabelled(ctx, path, l.reader)
	if err != nil {
		return nil, err
	}
	a.note(path, data.Notes...)
	x := data.X
	if l.standardize {
		x = objective.Standardize(x)
	}
	if !l.noIntercept {
		x = objective.WithIntercept(x)
	}
	o, err := objective.NewLogistic(ctx, x, data.Y)
	if _, columns := x.Dims(); errors.Is(err, objective.ErrRankDeficient) && !l.noIntercept {
		err = fmt.Errorf("%w (columns count the features read; column %d is the intercept, which --no-intercept leaves out)", err, columns)
	}
	return o, inFile(path, err)
}

// parseStart reads the numbers of --start, or returns nil if there are none. For
// a plant they are a gain, row by row, which must stabilize it.
func parseStart(ctx context.Context, text string, o objective.Objective) ([]float64, error) {
	var start []float64
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",; \t[]", r) }) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return nil, fault.Input("--start has %q; it takes numbers with commas between them", field)
		}
		start = append(start, x)
	}
	if text != "" && len(start) != o.Dim() {
		return nil, fault.Input("--start has %d numbers; it needs %d: a gain row by row, or the coefficients with the intercept last", len(start), o.Dim())
	}
	if lqr, ok := o.(*objective.LQR); ok && start != nil {
		inputs, states := lqr.Cost().Optimum().K.Dims()
		if _, err := lqr.Point(ctx, mat.NewDense(inputs, states, start)); err != nil {
			return nil, fmt.Errorf("--start: %w", err)
		}
	}
	return start, nil
}
