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
		return a.answer(tuning)
	}
	return cmd
}
