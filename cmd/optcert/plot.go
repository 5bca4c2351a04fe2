package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
)

func newPlotCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot",
		Short: "Draw a sweep, a tuning, a spectrum or a stable region of your own problem",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.Input("say what to plot: sweep, bounds, tune, spectrum or region")
		},
	}
	cmd.AddCommand(newPlotSweep(a), newPlotBounds(a), newPlotTune(a), newPlotSpectrum(a), newPlotRegion(a))
	return cmd
}

// plotter is a subcommand of plot: a question whose answer is a figure.
type plotter struct {
	*question
	paths plotFiles
	// rivals are the optimizers after the first of a list such as --optimizer hb,nag.
	rivals []string
}

// newPlotter gives cmd the flags of a problem, less the unused ones, and makes it save what draw returns.
func newPlotter(a *app, cmd *cobra.Command, unused []string, draw func(context.Context, *plotter, certify.Problem, certify.Settings) (*figures.Figure, error)) *plotter {
	p := &plotter{question: &question{problemFlags: addProblemFlags(cmd), settingsFlags: addSettingsFlags(cmd)}}
	flags := cmd.Flags()
	if slices.Contains(unused, "backend") {
		unused = append(unused, "mosek-library", "mosek-license", "mosek-preset", "mosek-param")
	}
	flags.StringArrayVar((*[]string)(&p.paths), "out", []string{cmd.Name() + ".png"}, "write the picture (.png, .svg, .pdf) or its table (.csv) to this `FILE`; may be repeated")
	writes(flags, pictureOutput, "out")
	for _, name := range unused {
		flags.Lookup(name).Hidden = true
	}
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuse(flags, "has no use in "+cmd.CommandPath(), unused...); err != nil {
			return err
		}
		if !flags.Changed("out") {
			if err := checkDefaultPicture(p.paths[0]); err != nil {
				return err
			}
		}
		if p.swept {
			names := strings.Split(p.optimizer, ",")
			p.optimizer, p.rivals = names[0], names[1:]
		}
		f, err := ask(cmd, a, p.question, func(ctx context.Context, problem certify.Problem, s certify.Settings) (*figures.Figure, error) {
			return draw(ctx, p, problem, s)
		})
		if err != nil {
			return err
		}
		if err := p.paths.write(func() (*figures.Figure, error) { return f, nil }); err != nil {
			return err
		}
		d := f.Describe()
		d.Say("wrote", "%s", strings.Join(p.paths, ", "))
		d.Set("files", p.paths)
		return a.answer(d)
	}
	return p
}

// checkDefaultPicture refuses to replace, under a name that the user never typed, a file that is not our picture.
func checkDefaultPicture(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // There is nothing to lose.
	}
	if content, err := os.ReadFile(path); err != nil || !chart.Drew(content) {
		return fault.Input("the picture would replace %s, which does not bear optcert's mark; name another file with --out, or that one to replace it", path)
	}
	return nil
}

// optimizers returns the problem's optimizer and its rivals.
func (p *plotter) optimizers(problem certify.Problem) ([]control.Optimizer, error) {
	if p.standard && len(p.rivals) > 0 {
		return nil, fault.Input("--standard takes one optimizer; plot each on its own")
	}
	list := []control.Optimizer{problem.Optimizer}
	for _, p.optimizer = range p.rivals {
		o, err := p.readOptimizer()
		if err != nil {
			return nil, err
		}
		list = append(list, o)
	}
	return list, nil
}

func newPlotSweep(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Draw rates over one or two parameters",
		Long: `Take the flags of the command sweep, with one or two parameters that have several values.
Two that have more than six values each give a heatmap. --optimizer takes a list, such as hb,nag.`,
		Example: `  optcert plot sweep --optimizer hb,nag --momentum 0.99 --lr 1e-4:4:60 --batch 20,200,2000
  optcert plot sweep --optimizer nag --momentum 0.9 --batch 1:2000:12 --tune --out best.pdf --out best.csv`,
	}
	var show figures.Quantity
	p := newPlotter(a, cmd, nil, func(ctx context.Context, p *plotter, problem certify.Problem, s certify.Settings) (*figures.Figure, error) {
		axes := p.axes()
		if len(axes) != 1 && len(axes) != 2 {
			return nil, fault.Input("%d parameters have several values; a plot needs 1 or 2, such as --lr 1e-4:1:20 --batch 8,64", len(axes))
		}
		sweep, shown := certify.Sweep, []figures.Quantity{"", figures.Gap}
		if p.tuned {
			sweep, shown = certify.SweepTuned, append(shown, figures.BestLR, figures.MaxLR)
		}
		if cmd.Flags().Changed("label-noise") {
			shown = append(shown, figures.SteadyRisk)
		}
		if !slices.Contains(shown, show) {
			return nil, fault.Input("--show is %q; choose gap, lr or max_lr with --tune, or risk with --label-noise", show)
		}
		optimizers, err := p.optimizers(problem)
		if err != nil {
			return nil, err
		}
		grids := make([]*certify.Grid, len(optimizers))
		progress := s.Progress
		for i, o := range optimizers {
			problem.Optimizer = o
			s.Progress = func(done, total int) { progress(i*total+done, len(optimizers)*total) }
			if grids[i], err = sweep(ctx, problem, s, axes...); err != nil {
				return nil, err
			}
		}
		if show != "" {
			return figures.SweepPlotOf(show, grids...)
		}
		return figures.SweepPlot(grids...)
	})
	p.swept = true
	cmd.Flags().BoolVar(&p.tuned, "tune", false, "use the best learning rate at each point")
	cmd.Flags().StringVar((*string)(&show), "show", "", "draw only this `gap|lr|max_lr|risk`")
	return cmd
}

func newPlotBounds(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bounds",
		Short:   "Draw the proved gap beside the ceiling that a witness puts on it",
		Long:    "Take the flags of the command sweep, with one or two parameters that have several values.",
		Example: "  optcert plot bounds --optimizer nag --lr 0.03 --momentum 0.99 --bins 10 --delta1 1e-3:0.5:12 --delta2 1e-5:0.03:12",
	}
	newPlotter(a, cmd, nil, func(ctx context.Context, p *plotter, problem certify.Problem, s certify.Settings) (*figures.Figure, error) {
		if n := len(p.axes()); n != 1 && n != 2 || len(p.rivals) > 0 {
			return nil, fault.Input("give one optimizer, and 1 or 2 parameters with several values, such as --delta1 1e-3:0.5:12")
		}
		grid, err := certify.Sweep(ctx, problem, s, p.axes()...)
		if err != nil {
			return nil, err
		}
		return figures.BoundsPlot(grid)
	}).swept = true
	return cmd
}

func newPlotTune(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tune",
		Short:   "Draw the final loss or the rate against the learning rate, with the best one and the edge",
		Example: "  optcert plot tune --optimizer nag --momentum 0.99 --batch 100",
	}
	var budget *budgetFlags
	p := newPlotter(a, cmd, []string{"lr", "standard"}, func(ctx context.Context, p *plotter, problem certify.Problem, s certify.Settings) (*figures.Figure, error) {
		if budget.finite(p.problemFlags) {
			plan, err := budget.plan(ctx, p.question, problem, s)
			if err != nil {
				return nil, err
			}
			return figures.PlanPlot(plan)
		}
		if err := refuse(cmd.Flags(), "has no use in a plot of the long-run rate", "label-noise"); err != nil {
			return nil, err
		}
		tuning, err := certify.Tune(ctx, problem, s)
		if err != nil {
			return nil, err
		}
		return figures.TuningPlot(ctx, problem, tuning, s)
	})
	p.tuned, budget = true, addBudgetFlags(cmd.Flags(), "lr")
	cmd.PreRunE = func(*cobra.Command, []string) error { return budget.prepare(p.question, budget.finite(p.problemFlags)) }
	return cmd
}

func newPlotSpectrum(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "spectrum",
		Short:   "Draw the eigenvalues of the loss's Hessian",
		Example: "  optcert plot spectrum --data examples/regression.csv --drop y",
	}
	unused := strings.Fields("optimizer lr momentum nu lookahead system standard weight-decay batch sampling drop-last delta1 delta2 first-order range-only label-noise mu lipschitz history sensitivity tol method backend threads")
	newPlotter(a, cmd, unused, func(_ context.Context, _ *plotter, problem certify.Problem, _ certify.Settings) (*figures.Figure, error) {
		return figures.SpectrumPlot(problem.Loss), nil
	}).tuned = true
	return cmd
}

func newPlotRegion(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "region",
		Short: "Draw the learning rates that converge at each batch size",
		Long: `--optimizer and --momentum take lists, and get one curve for each combination.
--batch takes a list or a range from:to:count, and by default spans 1 to the full batch.`,
		Example: "  optcert plot region --optimizer hb,nag --momentum 0.99 --data examples/regression.csv --drop y",
	}
	p := newPlotter(a, cmd, []string{"lr", "standard", "label-noise", "mu", "lipschitz", "history", "sensitivity", "method", "backend"}, func(ctx context.Context, p *plotter, problem certify.Problem, s certify.Settings) (*figures.Figure, error) {
		optimizers, err := p.optimizers(problem)
		if err != nil {
			return nil, err
		}
		if problem.Loss.Samples() == 0 {
			return nil, fault.Input("a plot over batch sizes needs --samples, the size of the training set behind the spectrum")
		}
		study := figures.Study{Problem: problem, Settings: s}
		momenta := []float64{0}
		for _, axis := range p.given {
			switch {
			case axis.Parameter == certify.Momentum:
				momenta = axis.Values
			case axis.Parameter == certify.Batch:
				if study.Batches, err = batchSizes(axis.Values); err != nil {
					return nil, err
				}
			case len(axis.Values) > 1:
				return nil, fault.Input("--%s has %d values; give one", axis.Parameter, len(axis.Values))
			}
		}
		for _, o := range optimizers {
			for _, o.Momentum = range momenta {
				study.Optimizers = append(study.Optimizers, o)
			}
		}
		return figures.StableRegion(ctx, study)
	})
	p.swept, p.tuned, p.ownBatches = true, true, true
	return cmd
}
