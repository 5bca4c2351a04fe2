package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/risk"
)

func newRiskCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "risk",
		Short: "Give the expected loss after some steps, or the steps to a target",
		Long: `Give the expected loss after each of --steps, or the steps until it reaches --target.
With labels that is the training loss from θ = 0. Without, a run starts at θ = all ones.
It is exact for Bernoulli and fixed-size batches, and measured for shuffled epochs
and on the largest data.

A schedule is a list of knots STEP:VALUE[:SHAPE] from step 0, and keeps its last
value. The shape leads to its knot: linear (the default), cosine, exponential,
power or jump. A new learning rate acts at once, as in PyTorch's SGD.`,
		Example: `  optcert risk --optimizer nag --lr 0.01 --momentum 0.9 --batch 32 --steps 0,1,10,1e5
  optcert risk --lr 0.5 --batch 32 --label-noise 0.1 --steps 1e4 \
      --lr-schedule 0:0,100:1,1e4:0:cosine --plot risk.png
  optcert risk --batch 32 --label-noise 0.1 --target 0.05 --best-lr`,
		Args: cobra.NoArgs,
	}
	f := addRiskFlags(cmd)
	steps := cmd.Flags().String("steps", "0,1,10,100,1000,10000", "`LIST` of step counts, each a number or a log range from:to:count")
	plots := addPlotFlag(cmd.Flags(), "the loss against the steps")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.flags.Changed("target") {
			return a.stepsToTarget(cmd.Context(), f, *plots)
		}
		return a.losses(cmd.Context(), f, *steps, *plots)
	}
	return cmd
}

func (a *app) losses(ctx context.Context, f *riskFlags, list string, plots plotFiles) error {
	steps, err := parseSteps(list)
	if err := cmp.Or(refuse(f.flags, "needs --target, the loss to reach", "best-lr", "max-steps"), err); err != nil {
		return err
	}
	asked := len(steps)
	if len(plots) > 0 {
		steps = append(steps, risk.Spread(slices.Max(steps), plotted)...)
	}
	f.leaveData = f.plainData() && !f.flags.Changed("start") && !f.flags.Changed("average") && !f.standard
	curve, err := askRisk(ctx, a, f, func(p certify.Problem, s risk.Settings) (*risk.Curve, error) {
		if !f.leaveData {
			return risk.Losses(ctx, p, steps, s)
		}
		return readWith(ctx, f.reader, f.data, func(ctx context.Context, path string, o dataset.Options) (*risk.Curve, error) {
			return risk.LossesFile(ctx, path, o, p, steps, s)
		})
	})
	if err != nil {
		return err
	}
	failure := plots.write(func() (*figures.Figure, error) { return figures.RiskPlot(curve) })
	curve.Steps, curve.Risk, curve.StdErr = curve.Steps[:asked], curve.Risk[:asked], curve.StdErr[:min(asked, len(curve.StdErr))]
	return cmp.Or(a.answer(curve), failure)
}

// plotted is the number of steps that [risk.Spread] spreads for a picture.
const plotted = 300

func (a *app) stepsToTarget(ctx context.Context, f *riskFlags, plots plotFiles) error {
	if err := refuse(f.flags, "cannot be given with --target, which finds the number of steps", "steps"); err != nil {
		return err
	}
	var curve *risk.Curve
	arrival, err := askRisk(ctx, a, f, func(p certify.Problem, s risk.Settings) (*risk.Arrival, error) {
		arrival, err := risk.StepsTo(ctx, p, f.goal, s)
		if err == nil && len(plots) > 0 && arrival.Outcome == risk.Reached {
			p.Optimizer.LR = arrival.LR
			curve, err = risk.Losses(ctx, p, risk.Spread(arrival.Steps, plotted), s)
		}
		return arrival, err
	})
	if err != nil {
		return err
	}
	if curve == nil {
		for _, path := range plots {
			a.note(path, "not written, because the target is not reached")
		}
		plots = nil
	}
	failure := plots.write(func() (*figures.Figure, error) { return figures.RiskPlot(curve) })
	return cmp.Or(a.answer(arrival), failure)
}

func newCriticalBatchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "critical-batch",
		Short: "Give the steps to a target loss against the batch size",
		Long: `Find the steps to an expected loss at each batch size of --batch, which takes a
list, and by default is the powers of two. The full batch is always included.

The critical batch size is the smallest that needs at most twice the fewest steps.
The other flags are those of the command risk.`,
		Example: `  optcert critical-batch --target 0.05 --best-lr --plot batch.png
  optcert critical-batch --optimizer hb --lr 0.05 --momentum 0.9 --label-noise 0.1 \
      --target 0.05 --batch 1:2000:12`,
		Args: cobra.NoArgs,
	}
	f := addRiskFlags(cmd)
	f.ownBatches = true
	plots := addPlotFlag(cmd.Flags(), "the steps against the batch size")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !f.flags.Changed("target") {
			return fault.Input("--target is missing; give the expected loss to reach")
		}
		batches, err := f.takeBatches()
		if err != nil {
			return err
		}
		scaling, err := askRisk(cmd.Context(), a, f, func(p certify.Problem, s risk.Settings) (*risk.Scaling, error) {
			return risk.CriticalBatch(cmd.Context(), p, batches, f.goal, s)
		})
		if err != nil {
			return err
		}
		failure := plots.write(func() (*figures.Figure, error) { return figures.CriticalBatchPlot(scaling) })
		return cmp.Or(a.answer(scaling), failure)
	}
	return cmd
}
