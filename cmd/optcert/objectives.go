package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/stability"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/objective"
)

// A readObjective makes an objective of the file at path.
type readObjective func(ctx context.Context, path string) (objective.Objective, error)

// newObjectiveCommand returns a command with the subcommands lqr and logistic,
// whose Short and Example are given. Each is completed by add.
func newObjectiveCommand(use, short string, lqr, logistic *cobra.Command, add func(*cobra.Command, readObjective)) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.Input("say what is optimized: lqr PLANT.json or logistic DATA.csv")
		},
	}
	lqr.Use, logistic.Use = "lqr PLANT.json", "logistic DATA.csv"
	lqr.Args, logistic.Args = cobra.ExactArgs(1), cobra.ExactArgs(1)
	add(lqr, addPlantFlags(lqr.Flags()))
	add(logistic, addLogisticFlags(logistic.Flags()))
	cmd.AddCommand(lqr, logistic)
	return cmd
}

func addPlantFlags(flags *pflag.FlagSet) readObjective {
	discrete := flags.Bool("discrete", false, "the plant is x⁺ = Ax + Fu, and the cost is a sum")
	return func(ctx context.Context, path string) (objective.Objective, error) {
		p, err := dataset.ReadPlant(path)
		if err != nil {
			return nil, err
		}
		o, err := objective.NewPlantLQR(ctx, control.Plant{A: p.A, F: p.F, Q: p.Q, R: p.R, Sigma0: p.Sigma0, Discrete: *discrete})
		return o, inFile(path, err)
	}
}

func addLogisticFlags(flags *pflag.FlagSet) readObjective {
	table := addDataFlags(flags, "intercept", "classes")
	flags.Lookup("label").Usage = "the `COLUMN` with the two classes (default: the one named label, class, target or outcome, or else the last)"
	noIntercept := flags.Bool("no-intercept", false, "add no column of ones")
	return func(ctx context.Context, path string) (objective.Objective, error) {
		table.Intercept = !*noIntercept
		data, err := readWith(ctx, table, path, dataset.ReadLabelled)
		if err != nil {
			return nil, err
		}
		o, err := objective.NewLogistic(ctx, data, data.Y)
		if _, columns := data.X.Dims(); errors.Is(err, objective.ErrRankDeficient) && table.Intercept {
			err = fmt.Errorf("%w (columns count the features read; column %d is the intercept, which --no-intercept leaves out)", err, columns)
		}
		return o, inFile(path, err)
	}
}

// dynamicsFlags say how an objective is descended, and from where.
type dynamicsFlags struct {
	stability.Dynamics
	flags      *pflag.FlagSet
	eta, start string
	seed       int64
}

func addDynamicsFlags(flags *pflag.FlagSet) *dynamicsFlags {
	d := &dynamicsFlags{flags: flags}
	flags.StringVar(&d.eta, "eta", "1", "the learning rate, a `FORMULA` in h such as 2, 1+h^3 or 1/(1+h)")
	flags.Float64Var(&d.Damping, "damping", 0, "make the dynamics underdamped, with this damping `C`")
	flags.BoolVar(&d.Tuned, "tuned", false, "make the dynamics underdamped, with the η and c of Theorems 4.4 and 5.2")
	flags.StringVar(&d.start, "start", "", "start at this `LIST` of numbers: a gain row by row, or coefficients with the intercept last (default: the optimum)")
	flags.Int64Var(&d.seed, "seed", 0, "the seed `N` of the noise")
	return d
}

// load completes the dynamics, and returns the objective with the start. The named
// flags may not be 0, which the library takes for a setting that was left out.
func (d *dynamicsFlags) load(ctx context.Context, read readObjective, path string, positive ...string) (o objective.Objective, start []float64, err error) {
	for _, name := range append(positive, "damping", "time", "step") {
		if flag := d.flags.Lookup(name); flag.Changed && strings.TrimPrefix(flag.Value.String(), "-") == "0" {
			return nil, nil, fault.Input("--%s is 0; it must be positive, or left out", name)
		}
	}
	if d.flags.Changed("eta") {
		if d.Rate, err = comparison.ParsePowers(d.eta); err != nil {
			return nil, nil, fmt.Errorf("--eta: %w", err)
		}
	}
	if o, err = read(ctx, path); err == nil {
		start, err = parseStart(ctx, d.start, o)
	}
	return o, start, err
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
