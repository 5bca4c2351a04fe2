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
	*dataFlags
	noIntercept bool
}

func addLogisticFlags(flags *pflag.FlagSet) *logisticFlags {
	l := &logisticFlags{dataFlags: addDataFlags(flags, "intercept", "classes")}
	flags.Lookup("label").Usage = "the `COLUMN` with the two classes (default: the one named label, class, target or outcome, or else the last)"
	flags.BoolVar(&l.noIntercept, "no-intercept", false, "add no column of ones")
	return l
}

func (l *logisticFlags) read(ctx context.Context, a *app, path string) (*objective.Logistic, error) {
	l.Intercept = !l.noIntercept
	data, err := readWith(ctx, l.dataFlags, path, dataset.ReadLabelled)
	if err != nil {
		return nil, err
	}
	a.note(path, data.Notes...)
	x := &dataset.Matrix{X: data.X, Outputs: 1, Source: data.Source}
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
