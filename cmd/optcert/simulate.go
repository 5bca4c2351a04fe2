package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/simulate"
)

func newSimulateCommand(a *app) *cobra.Command {
	return newObjectiveCommand("simulate", "Run noisy gradient dynamics on a plant or a data set", &cobra.Command{
		Short: "Simulate noisy policy gradient on a linear plant",
		Example: `  optcert simulate lqr examples/plant-double-integrator.json --covariance 0.1 --time 20
  optcert simulate lqr examples/sampled-cart-pole.json --discrete --integrator euler --step 0.001 --time 1
  optcert simulate lqr examples/plant-scalar.json --covariance 1 --eta 1+h^3 --start 5 --plot h.png`,
	}, &cobra.Command{
		Short:   "Simulate noisy gradient descent on logistic regression",
		Example: "  optcert simulate logistic examples/breast-cancer.csv --columns 1-10,malignant --standardize --covariance 0.01",
	}, a.addSimulation)
}

// addSimulation makes cmd simulate the objective that read returns.
func (a *app) addSimulation(cmd *cobra.Command, read readObjective) {
	cmd.Long = cmd.Short + `.

The dynamics are dz = −η∇J dt + √S dB or, with --damping, dz = v dt and
dv = (−η∇J − Cv) dt + √S dB. The answer is the mean of the gap h = J − J* at time
T, with its standard error and quantiles. A path that leaves the domain is
counted as lost. The integrator and the step are chosen to follow the diffusion.
To run the iteration with a finite step instead, give --integrator euler and --step.`
	var s simulate.Settings
	flags := cmd.Flags()
	d := addDynamicsFlags(flags)
	covariance := flags.Float64("covariance", 0.01, "the noise has covariance `S`·I")
	flags.Float64Var(&s.Time, "time", 10, "the length `T` of the run")
	flags.IntVar(&s.Paths, "paths", 1000, "the number `P` of paths")
	flags.StringVar((*string)(&s.Integrator), "integrator", "auto", "the `NAME` of the scheme: auto, euler, heun, exponential, metropolis, baoab or harmonic")
	flags.Float64Var(&s.Step, "step", 0, "the longest step `DT` (default: one whose bias is below the standard error)")
	flags.IntVar(&s.Records, "records", 100, "record `N` times after the start, for --csv and --plot")
	flags.Float64SliceVar(&s.Quantiles, "quantiles", nil, "report the quantiles of h at this `LIST` of probabilities (default 0.01,0.1,0.5,0.9,0.99)")
	flags.Lookup("quantiles").DefValue = ""
	flags.Float64Var(&s.Level, "level", 0, "report when paths first reach h ≤ `H`, and the time that they spend above it")
	csv := flags.String("csv", "", "write the time series to this `FILE`")
	writes(flags, anyOutput, "csv")
	plots := addPlotFlag(flags, "the mean of h and its quantile bands")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, bar := cmd.Context(), a.progress("simulate")
		bar.keepAlive()
		defer bar.clear()
		o, start, err := d.load(ctx, read, args[0], "paths", "records", "level")
		if err != nil {
			return err
		}
		system, err := d.Langevin(o, *covariance)
		if err != nil {
			return err
		}
		if system.Start, s.Seed, s.Progress = start, uint64(d.seed), bar.update; s.Integrator == "auto" {
			s.Integrator = simulate.Auto
		}
		e, err := simulate.Run(ctx, system, s)
		if err != nil {
			return err
		}
		bar.clear()
		if err := a.answer(e); err != nil {
			return err
		}
		draw := func() (*figures.Figure, error) {
			return figures.Ensemble(fmt.Sprintf("%s: %v, covariance %g", filepath.Base(args[0]), d.Dynamics, *covariance), e), nil
		}
		if *csv != "" {
			f, _ := draw()
			err = safefile.Write(*csv, f.Table.WriteCSV)
		}
		return cmp.Or(err, plots.write(draw))
	}
}
