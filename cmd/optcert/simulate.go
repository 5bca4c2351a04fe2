package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

func newSimulateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Run noisy gradient dynamics on a plant or a data set",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.Input("say what is optimized: lqr PLANT.json or logistic DATA.csv")
		},
	}
	lqr := &cobra.Command{
		Use:   "lqr PLANT.json",
		Short: "Simulate noisy policy gradient on a linear plant",
		Example: `  optcert simulate lqr examples/plant-double-integrator.json --covariance 0.1 --time 20
  optcert simulate lqr examples/plant-scalar.json --covariance 1 --eta 1+h^3 --start 5 --plot h.png`,
	}
	addSimulation(a, lqr, func(ctx context.Context, path string) (objective.Objective, error) { return readLQR(ctx, path) })
	logistic := &cobra.Command{
		Use:     "logistic DATA.csv",
		Short:   "Simulate noisy gradient descent on logistic regression",
		Example: "  optcert simulate logistic examples/breast-cancer.csv --columns 1-10,malignant --standardize --covariance 0.01",
	}
	data := addLogisticFlags(logistic.Flags())
	addSimulation(a, logistic, func(ctx context.Context, path string) (objective.Objective, error) { return data.read(ctx, a, path) })
	cmd.AddCommand(lqr, logistic)
	return cmd
}

// simulation holds the flags of a simulate command.
type simulation struct {
	dynamics        stability.Dynamics
	settings        simulate.Settings
	covariance      float64
	seed            int64
	eta, start, csv string
}

func (s *simulation) addFlags(flags *pflag.FlagSet) {
	flags.Float64Var(&s.covariance, "covariance", 0.01, "the noise has covariance `S`·I")
	flags.Float64Var(&s.settings.Time, "time", 10, "the length `T` of the run")
	flags.IntVar(&s.settings.Paths, "paths", 1000, "the number `P` of paths")
	flags.Int64Var(&s.seed, "seed", 0, "the seed `N` of the noise")
	flags.Float64Var(&s.dynamics.Damping, "damping", 0, "make the dynamics underdamped, with this damping `C`")
	flags.BoolVar(&s.dynamics.Tuned, "tuned", false, "make the dynamics underdamped, with the η and c of Theorems 4.4 and 5.2")
	flags.StringVar(&s.eta, "eta", "1", "the learning rate, a `FORMULA` in h such as 2, 1+h^3 or 1/(1+h)")
	flags.StringVar(&s.start, "start", "", "start at this `LIST` of numbers: a gain row by row, or coefficients with the intercept last (default: the optimum)")
	flags.StringVar((*string)(&s.settings.Integrator), "integrator", "auto", "the `NAME` of the scheme: auto, euler, heun, exponential, metropolis or baoab")
	flags.Float64Var(&s.settings.Step, "step", 0, "the longest step `DT` (default: one whose bias is below the standard error)")
	flags.IntVar(&s.settings.Records, "records", 100, "record `N` times after the start, for --csv and --plot")
	flags.Float64SliceVar(&s.settings.Quantiles, "quantiles", nil, "report the quantiles of h at this `LIST` of probabilities (default 0.01,0.1,0.5,0.9,0.99)")
	flags.Lookup("quantiles").DefValue = ""
	flags.Float64Var(&s.settings.Level, "level", 0, "report when paths first reach h ≤ `H`, and the time that they spend above it")
	flags.StringVar(&s.csv, "csv", "", "write the time series to this `FILE`")
	writes(flags, anyOutput, "csv")
}

// check completes the settings, and refuses what can be refused before reading.
func (s *simulation) check(flags *pflag.FlagSet) (err error) {
	// The library takes 0 for a setting that was left out.
	for _, name := range []string{"time", "paths", "damping", "step", "records", "level"} {
		if flag := flags.Lookup(name); flag.Changed && strings.TrimPrefix(flag.Value.String(), "-") == "0" {
			return fault.Input("--%s is 0; it must be positive, or left out", name)
		}
	}
	if flags.Changed("eta") {
		if s.dynamics.Rate, err = comparison.ParsePowers(s.eta); err != nil {
			return fmt.Errorf("--eta: %w", err)
		}
	}
	if s.settings.Seed = uint64(s.seed); s.settings.Integrator == "auto" {
		s.settings.Integrator = simulate.Auto
	}
	return nil
}

// addSimulation makes cmd simulate the objective that read returns.
func addSimulation(a *app, cmd *cobra.Command, read func(context.Context, string) (objective.Objective, error)) {
	cmd.Long = cmd.Short + `.

The dynamics are dz = −η∇J dt + √S dB or, with --damping, dz = v dt and
dv = (−η∇J − Cv) dt + √S dB. The answer is the mean of the gap h = J − J* at time
T, with its standard error and quantiles. A path that leaves the domain is
counted as lost. The integrator and the step are chosen from the problem.`
	cmd.Args = cobra.ExactArgs(1)
	s := &simulation{}
	s.addFlags(cmd.Flags())
	plots := addPlotFlag(cmd.Flags(), "the mean of h and its quantile bands")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if err := s.check(cmd.Flags()); err != nil {
			return err
		}
		bar := a.progress("simulate")
		bar.keepAlive()
		defer bar.clear()
		o, err := read(ctx, args[0])
		if err != nil {
			return err
		}
		system, err := s.dynamics.Langevin(o, s.covariance)
		if err != nil {
			return err
		}
		if system.Start, err = parseStart(ctx, s.start, o); err != nil {
			return err
		}
		s.settings.Progress = bar.update
		e, err := simulate.Run(ctx, system, s.settings)
		if err != nil {
			return err
		}
		bar.clear()
		if err := a.print(s.words(e), s.fields(e, o)); err != nil {
			return err
		}
		f := figures.Ensemble(fmt.Sprintf("%s: %v, covariance %g", filepath.Base(args[0]), s.dynamics, s.covariance), e)
		if s.csv != "" {
			err = safefile.Write(s.csv, f.Table.WriteCSV)
		}
		return cmp.Or(err, plots.write(func() (*figures.Figure, error) { return f, nil }))
	}
}

func withError(e simulate.Estimate) string {
	if math.IsNaN(e.StdErr) {
		return fmt.Sprintf("%.5g", e.Mean)
	}
	return fmt.Sprintf("%.5g ± %.2g", e.Mean, e.StdErr)
}

func (s *simulation) words(e *simulate.Ensemble) string {
	var w strings.Builder
	h, lost := e.Last()
	last, time := len(e.Times)-1, s.settings.Time
	switch lost {
	case 0:
		fmt.Fprintf(&w, "At time %g the mean of h = J − J* is %s, over %d paths. None was lost.\n", time, withError(h), e.Paths)
	case e.Paths:
		fmt.Fprintf(&w, "By time %g all %d paths had left the domain or overflowed.\n", time, lost)
	default:
		fmt.Fprintf(&w, "By time %g, %d of %d paths had left the domain or overflowed. Over the rest, the mean of h = J − J* is %s.\n", time, lost, e.Paths, withError(h))
	}
	if lost > 0 && e.Integrator == simulate.EulerMaruyama {
		w.WriteString("Euler steps can lose paths that the diffusion keeps; leave out --integrator to tell.\n")
	}
	var quantiles []string
	for i, p := range e.Probabilities {
		quantiles = append(quantiles, fmt.Sprintf("%.6g%% %.4g", 100*p, e.Quantiles[i][last]))
	}
	if lost < e.Paths {
		fmt.Fprintf(&w, "Quantiles of h: %s.\n", strings.Join(quantiles, ", "))
		if e.V2 != nil {
			fmt.Fprintf(&w, "The mean of |v|² is %s.\n", withError(e.V2[last]))
		}
	}
	if entry := e.Entry; entry != nil {
		bound := ""
		if entry.Entered < e.Paths {
			bound = "at least "
		}
		fmt.Fprintf(&w, "%d paths reached h ≤ %g. The mean time to reach it is %s%s, and the share of time above it is %s.\n",
			entry.Entered, s.settings.Level, bound, withError(entry.Time), withError(entry.TimeOutside))
	}
	fmt.Fprintf(&w, "Dynamics: %v, covariance %g. Integrator: %s, step %.3g", s.dynamics, s.covariance, e.Integrator, e.Step)
	if e.SlowedTo > 0 {
		fmt.Fprintf(&w, ", fast modes slowed to the rate %.3g", e.SlowedTo)
	}
	if e.Bias == nil || math.IsNaN(e.Bias.Mean) {
		return w.String() + ", whose bias was not checked."
	}
	return w.String() + fmt.Sprintf(", with an estimated bias of %.2g ± %.2g.", e.Bias.Mean, e.Bias.StdErr)
}

func (s *simulation) fields(e *simulate.Ensemble, o objective.Objective) fields {
	h, lost := e.Last()
	_, minimum := o.Optimum()
	last, quantiles := len(e.Times)-1, fields{}
	for i, p := range e.Probabilities {
		quantiles[fmt.Sprint(p)] = e.Quantiles[i][last]
	}
	values := fields{
		"mean_h": h.Mean, "mean_h_stderr": h.StdErr, "paths_lost": lost, "quantiles_h": quantiles,
		"paths": e.Paths, "time": s.settings.Time, "covariance": s.covariance, "seed": s.seed, "dynamics": s.dynamics.String(),
		"minimum": minimum, "integrator": e.Integrator, "step": e.Step,
	}
	add := func(key string, value simulate.Estimate) {
		values[key], values[key+"_stderr"] = value.Mean, value.StdErr
	}
	if e.Bias != nil {
		add("bias", *e.Bias)
	}
	if e.SlowedTo > 0 {
		values["slowed_to"] = e.SlowedTo
	}
	if e.V2 != nil {
		add("mean_v2", e.V2[last])
	}
	if e.Entry != nil {
		values["paths_entered"] = e.Entry.Entered
		add("entry_time", e.Entry.Time)
		add("share_outside", e.Entry.TimeOutside)
	}
	return values
}
