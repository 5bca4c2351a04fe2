package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/train"
)

// trainFlags are the flags of the command train.
type trainFlags struct {
	flags *pflag.FlagSet
	set   *trainingSetFlags
	// problem holds the optimizer's flags and --batch.
	problem           problemFlags
	optimizers, forms []string
	config            train.Config
	settings          train.SweepSettings
	shard             string
	noCache, predict  bool
	out               string
	plots             *plotFiles
	jacobian, gram    string
	jacobianSamples   int
}

func newTrainCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train",
		Short: "Train a linear model or a ReLU network, over a grid of settings",
		Long: `Train on squared error, on MNIST or your own data, and report the final loss.

Each of --lr, --batch, --momentum, --weight-decay, --nu and --lookahead takes a list such
as 8,32,128 or a log range from:to:count. Every combination is a cell, which is saved when
it is finished: run the same command again to resume, or to merge shards.`,
		Example: `  optcert train --data table.csv --label y --optimizer hb,nag --momentum 0.99 --lr 1e-4:1:9 --batch 2,8,32 --plot loss.png --predict
  optcert train --hidden 1000,1000 --optimizer nag --momentum 0.999 --lr 1e-3:0.1:5 --batch 8,32 --shard 1/4 --cache cells`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f := &trainFlags{flags: flags, set: addTrainingSetFlags(flags), problem: problemFlags{flags: flags}}
	flags.IntSliceVar(&f.config.Model.Hidden, "hidden", nil, "`WIDTHS` of the ReLU layers, such as 1000,1000 (default: the linear model)")
	flags.StringSliceVar(&f.forms, "parameterization", []string{string(train.SP)}, "`sp|mup`, or both")
	flags.BoolVar(&f.config.Model.Intercept, "intercept", false, "give the linear model a bias")

	flags.StringSliceVar(&f.optimizers, "optimizer", nil, "a `LIST` of gd (the default), hb, nag, tm, qhm, lookahead or custom")
	f.problem.add(flags, certify.LR, "learning rate")
	f.problem.add(flags, certify.Momentum, "momentum β (default 0)")
	f.problem.add(flags, certify.Nu, "weight ν of the momentum in qhm")
	f.problem.add(flags, certify.Lookahead, "look-ahead γ of the optimizer lookahead")
	flags.StringVar(&f.problem.system, "system", "", "JSON `FILE` with the matrices A, B and C of a custom optimizer")
	f.problem.add(flags, certify.WeightDecay, "add this multiple of the parameters to each gradient, as PyTorch's SGD does (default 0)")
	f.problem.add(flags, certify.Batch, "batch size (default: the full batch)")
	flags.StringVar((*string)(&f.config.Sampling), "sampling", string(simulate.Bernoulli), "how batches are drawn, `bernoulli|fixed|shuffled`")
	flags.BoolVar(&f.config.DropLast, "drop-last", false, "leave out the short last batch of a shuffled epoch")
	flags.IntVar(&f.config.Steps, "steps", train.DefaultSteps, "`N` steps in each run")
	flags.Uint64Var(&f.config.Seed, "seed", 0, "seed `N` of the initial weights and the batches")

	flags.StringVar(&f.out, "out", "", "write the table to this `FILE`: JSON if it ends in .json, and otherwise CSV")
	f.plots = addPlotFlag(flags, "the losses")
	flags.BoolVar(&f.predict, "predict", false, "draw the linear model's predicted edge of stability too")
	flags.StringVar(&f.jacobian, "jacobian", "", "after one run, write the per-sample Jacobian to this .npy `FILE`; --steps 0 gives the initial one")
	flags.StringVar(&f.gram, "gram", "", "write that Jacobian's Gram matrix to this .npy `FILE` instead, which suits a network of any size")
	writes(flags, anyOutput, "out")
	writes(flags, anyOutput, "jacobian")
	writes(flags, anyOutput, "gram")
	flags.IntVar(&f.jacobianSamples, "jacobian-samples", 0, "take the Jacobian or its Gram matrix on the first `N` samples (default: all)")

	flags.StringVar(&f.settings.Cache, "cache", "", "`FOLDER` of saved cells (default: in the user's cache)")
	flags.BoolVar(&f.noCache, "no-cache", false, "neither save cells nor use saved ones")
	flags.StringVar(&f.shard, "shard", "", "run only part `i/n` of the cells, for i from 1 to n")
	flags.StringSliceVar(&f.settings.Merge, "merge", nil, "also take saved cells from these `FOLDERS`")
	flags.IntVar(&f.settings.Threads, "threads", 0, "use at most `N` threads (default: all cores)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), a) }
	return cmd
}

func (f *trainFlags) run(ctx context.Context, a *app) error {
	if err := f.check(); err != nil {
		return err
	}
	grid, err := f.grid()
	if err != nil {
		return err
	}
	f.set.Threads = f.settings.Threads
	m, err := f.set.load(ctx)
	if err != nil {
		return err
	}
	data, err := train.NewData(m, m.Y)
	if err != nil {
		return err
	}
	if f.exports() {
		return f.export(ctx, a, data, grid, m.Source)
	}
	var loss *certify.Loss
	if f.predict {
		if loss, err = linearLoss(ctx, m.X, f.config.Model.Intercept); err != nil {
			return err
		}
	}
	table, err := f.sweep(ctx, a, data, grid)
	if err != nil {
		return err
	}
	err = errors.Join(f.answer(a, table), f.plots.write(func() (*figures.Figure, error) {
		bar := a.progress("plot")
		bar.keepAlive()
		defer bar.clear()
		return figures.TrainingMap(ctx, table, loss, certify.Settings{Tol: 1e-3, Threads: f.settings.Threads})
	}))
	if table.SaveErr != nil && f.shard != "" { // The merge would lack these cells.
		err = errors.Join(err, fmt.Errorf("the shard's cells are not all saved: %w", table.SaveErr))
	}
	return err
}

// answer gives one run in words, and several as a table.
func (f *trainFlags) answer(a *app, table *train.Table) error {
	d := table.Describe()
	if f.out != "" || len(table.Cells) > 1 {
		return a.answerTable(d, f.out)
	}
	d.Table = result.Table{}
	return a.answer(d)
}

// check refuses flags that make no sense together.
func (f *trainFlags) check() error {
	when := refuser(f.flags)
	for _, name := range []string{"data", "mnist", "system", "cache", "shard", "jacobian", "gram", "out"} {
		if err := when(f.flags.Lookup(name).Value.String() == "", "is empty; give it a value or leave it out", name); err != nil {
			return err
		}
	}
	network := len(f.config.Model.Hidden) > 0
	err := cmp.Or(
		when(network, "applies to the linear model, so it cannot be given with --hidden", "intercept", "predict"),
		when(!network, "applies to a network, so it needs --hidden", "parameterization"),
		when(len(*f.plots) == 0, "draws on the picture, so it needs --plot", "predict"),
		when(f.noCache, "cannot be given with --no-cache", "cache", "shard"),
		when(f.jacobian != "", "cannot be given with --jacobian; write one file at a time", "gram"),
		when(!f.exports(), "needs --jacobian or --gram", "jacobian-samples"),
		when(!f.exports() && f.config.Steps == 0, "is 0; a run needs at least 1, unless it is for --jacobian or --gram", "steps"),
		when(f.exports(), "cannot be given with --jacobian or --gram, which make one run and save no cell", "out", "plot", "cache", "shard", "merge"),
		when(f.config.Steps == 0, "has no effect with --steps 0", "optimizer", "lr", "momentum", "nu", "lookahead", "system", "weight-decay", "batch", "sampling", "drop-last"),
	)
	if err == nil && f.shard != "" {
		index, count, _ := strings.Cut(f.shard, "/")
		i, _ := strconv.Atoi(index)
		n, _ := strconv.Atoi(count)
		if f.settings.Shard = (train.Shard{Index: i, Count: n}); i < 1 || i > n {
			return fault.Input("--shard is %q; it must be i/n with i from 1 to n, such as 2/8", f.shard)
		}
	}
	return err
}

func (f *trainFlags) grid() (g train.Grid, err error) {
	g.Config = f.config
	for _, form := range f.forms {
		m := f.config.Model
		m.Parameterization = train.Parameterization(strings.ToLower(form))
		g.Models = append(g.Models, m)
	}
	if f.config.Steps == 0 {
		return g, nil
	}
	if !f.flags.Changed("lr") && f.problem.system == "" {
		return g, fault.Input("--lr is missing; give a learning rate, a list of them, or a log range such as 1e-4:1:9")
	}
	if len(f.optimizers) == 0 {
		f.optimizers = []string{""}
	}
	for _, f.problem.optimizer = range f.optimizers {
		o, err := f.problem.readOptimizer()
		if err != nil {
			return g, err
		}
		g.Optimizers = append(g.Optimizers, o)
	}
	for _, axis := range f.problem.given {
		switch axis.Parameter {
		case certify.LR:
			g.LRs = axis.Values
		case certify.WeightDecay:
			g.WeightDecays = axis.Values
		case certify.Batch:
			g.Batches, err = batchSizes(axis.Values)
		default:
			g.Optimizers, err = vary(g.Optimizers, axis)
		}
		if err != nil {
			return g, err
		}
	}
	return g, nil
}

func batchSizes(values []float64) (sizes []int, err error) {
	for _, v := range values {
		size, err := wholeNumber("batch", v)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// vary returns each optimizer at each value of one of its parameters.
func vary(optimizers []control.Optimizer, axis certify.Axis) (all []control.Optimizer, err error) {
	if len(optimizers) > train.MaxCells/len(axis.Values) {
		return nil, fault.Input("the sweep has over %d cells, which is the limit", train.MaxCells)
	}
	for _, o := range optimizers {
		field := map[certify.Parameter]*float64{certify.Momentum: &o.Momentum, certify.Nu: &o.Nu, certify.Lookahead: &o.Lookahead}[axis.Parameter]
		for _, *field = range axis.Values {
			all = append(all, o)
		}
	}
	return all, nil
}

func (f *trainFlags) sweep(ctx context.Context, a *app, data *train.Data, grid train.Grid) (table *train.Table, err error) {
	s := f.settings
	if s.Cache == "" && !f.noCache {
		if s.Cache, err = train.DefaultCache(); err != nil {
			return nil, fault.Input("%w; name a folder with --cache, or add --no-cache", err)
		}
	}
	bar := a.progress("train")
	s.Progress = bar.update
	bar.keepAlive()
	table, err = train.Sweep(ctx, data, grid, s)
	bar.clear()
	if table == nil {
		return nil, err
	}
	if table.Damaged > 0 {
		a.note(cmp.Or(s.Cache, "cells"), fmt.Sprintf("saved cells that were damaged, and so not used: %d", table.Damaged))
	}
	if table.SaveErr != nil {
		a.note(s.Cache, "some cells could not be saved for a later run: "+table.SaveErr.Error())
	} else if ctx.Err() != nil && s.Cache != "" {
		a.note(s.Cache, "the finished cells are saved; run the same command to resume")
	}
	return table, err
}

// linearLoss is the linear model's loss for the predictor. Its outputs all have the same one.
func linearLoss(ctx context.Context, x *mat.Dense, intercept bool) (*certify.Loss, error) {
	if intercept {
		x = objective.WithIntercept(x)
	}
	return certify.Data(ctx, x)
}
