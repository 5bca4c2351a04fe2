package main

import (
	"github.com/spf13/cobra"

	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/stability"
)

func newStabilityCommand(a *app) *cobra.Command {
	return newObjectiveCommand("stability", "Say how much gradient noise a plant or a data set tolerates", &cobra.Command{
		Short: "Give the verdict for policy gradient on a linear plant",
		Example: `  optcert stability lqr examples/plant-double-integrator.json --measure
  optcert stability lqr examples/sampled-cart-pole.json --discrete --step 0.001
  optcert stability lqr examples/plant-scalar.json --eta 1+h^4 --covariance 0.01 --start 3`,
	}, &cobra.Command{
		Short:   "Give the verdict for logistic regression on labelled data",
		Example: "  optcert stability logistic examples/breast-cancer.csv --columns 1-10,malignant --standardize",
	}, a.addVerdict)
}

// addVerdict makes cmd answer with the verdict for the objective that read returns.
func (a *app) addVerdict(cmd *cobra.Command, read readObjective) {
	cmd.Long = cmd.Short + `.

The dynamics are dz = −η∇J dt + Σ dB or, with --damping or --tuned, their
underdamped form. h is J − J*, and s is the largest eigenvalue of ΣΣᵀ. The answer
gives the s that keeps the mean of h within --target, the largest finite step, the
class of Lyapunov function (NSS, scNSS or iNSS) with its theorem, and bounds on h.
'optcert simulate' runs the same dynamics.`
	var s stability.Settings
	flags := cmd.Flags()
	d := addDynamicsFlags(flags)
	flags.Float64Var(&s.Target, "target", 0, "the long-run mean `H` of J − J* that you accept (default: 1% of J*)")
	flags.BoolVar(&s.Measure, "measure", false, "also measure the tolerated noise, by sampling the stationary law")
	flags.Float64Var(&s.Step, "step", 0, "also give the mean of h for the iteration z − DT·η∇J + √(s·DT)·ξ with this step `DT`")
	flags.Float64Var(&s.Covariance, "covariance", 0, "give the bounds at this size `S` of noise (default: the lesser of d₁/2 and the tolerated one)")
	flags.Float64Var(&s.Time, "time", 100, "the length `T` of the run")
	flags.Float64Var(&s.Margin, "margin", 2, "the factor `C` > 1 that widens the set D and lowers d₁")
	flags.Float64Var(&s.Risk, "risk", 0.05, "the probability `P` with which a bound on h may fail")
	plots := addPlotFlag(flags, "the bounds against the size of the noise")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, bar := cmd.Context(), a.progress("stability")
		bar.keepAlive()
		defer bar.clear()
		o, start, err := d.load(ctx, read, args[0], "target", "covariance", "margin", "risk")
		if err != nil {
			return err
		}
		s.Start, s.Seed = start, uint64(d.seed)
		v, err := stability.Analyze(ctx, o, d.Dynamics, s)
		if err != nil {
			return err
		}
		bar.clear()
		if err := a.answer(v); err != nil {
			return err
		}
		return plots.write(func() (*figures.Figure, error) { return figures.TolerancePlot(ctx, o, d.Dynamics, s) })
	}
}
