package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

func newStabilityCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stability",
		Short: "Say how much gradient noise a plant or a data set tolerates",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.Input("say what is optimized: lqr PLANT.json or logistic DATA.csv")
		},
	}
	lqr := &cobra.Command{
		Use:   "lqr PLANT.json",
		Short: "Give the verdict for policy gradient on a linear plant",
		Example: `  optcert stability lqr examples/plant-double-integrator.json
  optcert stability lqr examples/plant-scalar.json --eta 1+h^4 --covariance 0.01 --start 3`,
	}
	addVerdict(a, lqr, func(ctx context.Context, path string) (objective.Objective, error) { return readLQR(ctx, path) })
	logistic := &cobra.Command{
		Use:     "logistic DATA.csv",
		Short:   "Give the verdict for logistic regression on labelled data",
		Example: "  optcert stability logistic examples/breast-cancer.csv --columns 1-10,malignant --standardize",
	}
	data := addLogisticFlags(logistic.Flags())
	addVerdict(a, logistic, func(ctx context.Context, path string) (objective.Objective, error) { return data.read(ctx, a, path) })
	cmd.AddCommand(lqr, logistic)
	return cmd
}

// addVerdict makes cmd answer with the verdict for the objective that read returns.
func addVerdict(a *app, cmd *cobra.Command, read func(context.Context, string) (objective.Objective, error)) {
	cmd.Long = cmd.Short + `.

The dynamics are dz = −η∇J dt + Σ dB or, with --damping or --tuned, their
underdamped form. h is J − J*, and s is the largest eigenvalue of ΣΣᵀ. The answer
gives the s that keeps the mean of h within --target, the class (NSS, scNSS or
iNSS) with its theorem, the s at which that certificate ends, and bounds on h.`
	cmd.Args = cobra.ExactArgs(1)
	var (
		d          stability.Dynamics
		s          stability.Settings
		eta, start string
	)
	flags := cmd.Flags()
	flags.StringVar(&eta, "eta", "1", "the learning rate, a `FORMULA` in h such as 2, 1+h^3 or 1/(1+h)")
	flags.Float64Var(&d.Damping, "damping", 0, "make the dynamics underdamped, with this damping `C`")
	flags.BoolVar(&d.Tuned, "tuned", false, "make the dynamics underdamped, with the η and c of Theorems 4.4 and 5.2")
	flags.Float64Var(&s.Target, "target", 0, "the long-run mean `H` of J − J* that you accept (default: 1% of J*)")
	flags.Float64Var(&s.Covariance, "covariance", 0, "give the bounds at this size `S` of noise (default: the lesser of d₁/2 and the tolerated one)")
	flags.StringVar(&start, "start", "", "start at this `LIST` of numbers: a gain row by row, or coefficients with the intercept last (default: the optimum)")
	flags.Float64Var(&s.Time, "time", 100, "the length `T` of the run")
	flags.Float64Var(&s.Margin, "margin", 2, "the factor `C` > 1 that widens the set D and lowers d₁")
	flags.Float64Var(&s.Risk, "risk", 0.05, "the probability `P` with which a bound on h may fail")
	plots := addPlotFlag(flags, "the bounds against the size of the noise")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		// The library takes 0 for a setting that was left out.
		for _, name := range []string{"damping", "target", "covariance", "time", "margin", "risk"} {
			if value, _ := flags.GetFloat64(name); value == 0 && flags.Changed(name) {
				return fault.Input("--%s is 0; it must be positive, or left out", name)
			}
		}
		if flags.Changed("eta") {
			if d.Rate, err = comparison.ParsePowers(eta); err != nil {
				return fmt.Errorf("--eta: %w", err)
			}
		}
		bar := a.progress("stability")
		bar.keepAlive()
		defer bar.clear()
		o, err := read(ctx, args[0])
		if err != nil {
			return err
		}
		if s.Start, err = parseStart(ctx, start, o); err != nil {
			return err
		}
		v, err := stability.Analyze(ctx, o, d, s)
		if err != nil {
			return err
		}
		bar.clear()
		words := strings.TrimRight(v.String(), "\n") + "\n\nTo measure the mean of h at any s, run 'optcert simulate " + cmd.Name() + "' with --covariance."
		if err := a.print(words, verdictFields(v)); err != nil {
			return err
		}
		return plots.write(func() (*figures.Figure, error) { return figures.TolerancePlot(ctx, o, d, s) })
	}
}

// verdictFields has null for a bound that is not available, and for a d₁ without end.
func verdictFields(v *stability.Verdict) fields {
	alternatives := []fields{}
	for _, other := range v.Alternatives {
		alternatives = append(alternatives, fields{"dynamics": other.Dynamics.String(), "class": other.Class, "limit": other.Limit})
	}
	s, b := v.Settings, v.Bounds
	return fields{
		"objective": v.Objective, "dynamics": v.Dynamics, "variables": v.Variables, "minimum": v.Minimum,
		"class": v.Class, "theorem": v.Theorem, "lyapunov": v.Lyapunov, "obstacle": v.Obstacle, "inss": v.Integral,
		"d1": v.D1, "limit": v.Limit, "alternatives": alternatives,
		"target": s.Target, "tolerated_covariance": v.Tolerance.Covariance, "tolerated_reason": v.Tolerance.Reason,
		"estimated_covariance": v.Tolerance.Estimate,
		"bounds": fields{
			"covariance": s.Covariance, "time": s.Time, "margin": s.Margin, "risk": s.Risk, "start_h": b.StartGap,
			"gamma": b.Gamma, "level_of_d": b.Level, "h_in_d": b.LevelGap, "share_outside_d": b.Outside, "entry_time": b.EntryTime,
			"peak_h": b.PeakGap, "final_h": b.FinalGap, "average_h": b.AverageGap, "long_run_h": b.LongRunGap,
		},
	}
}
