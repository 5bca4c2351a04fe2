package main

import (
	"github.com/spf13/cobra"

	"github.com/optcert/optcert/pkg/certify"
)

func newTuneCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune",
		Short: "Find the best learning rate, and the largest stable one",
		Long: `Search all learning rates for the best rate of convergence, and prove that rate.
Of several learning rates that tie, the smallest is taken.`,
		Example: `  optcert tune --optimizer nag --momentum 0.99 --batch 100
  optcert tune --optimizer hb --momentum 0.9 --batch 8 --data examples/regression.csv --drop y`,
		Args: cobra.NoArgs,
	}
	q := addQuestionFlags(cmd, "certificate", "write the proof for the best learning rate to this JSON `FILE`")
	q.tuned = true
	cmd.Flags().Lookup("lr").Hidden, cmd.Flags().Lookup("standard").Hidden = true, true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tuning, err := ask(cmd, a, q, certify.Tune)
		if err != nil {
			return err
		}
		if err := a.saveCertificate(q.output, tuning.Result); err != nil {
			return err
		}
		values := resultFields(tuning.Result)
		values["lr"], values["max_lr"] = tuning.LR, tuning.MaxLR
		return a.print(tuning.String()+tuningAdvice(tuning, q.system != ""), values)
	}
	return cmd
}

// tuningAdvice warns of what a reader would otherwise find out in training.
func tuningAdvice(t *certify.Tuning, custom bool) string {
	switch {
	case custom && t.Gap <= 0 && t.Model.Delta1 == 0 && t.Model.Delta2 == 0:
		return "\nCheck the sign of B. The update is ξ⁺ = Aξ + lr·B∇f(Cξ), so gradient descent has B = −1."
	case t.Gap > 0 && t.LR > 0.95*t.MaxLR:
		return "\nThe best lr is within 5% of the largest, so do not round it up. To reach a given loss soonest, see 'optcert risk --target LOSS --best-lr'."
	}
	return ""
}
