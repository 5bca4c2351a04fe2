package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/figures"
)

func newTuneCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune",
		Short: "Find the best learning rate, and the largest stable one",
		Long: `On data, find the learning rate with the least expected training loss after --steps.
--search adds the momentum, and a warm-up followed by cosine or linear decay. The answer
has the range within 5% of that loss, the edge of divergence and the PyTorch code.

With --steps inf, find the best long-run rate of convergence, and prove it. That is the
default for a spectrum and with δ > 0. It usually lies at the edge of divergence.`,
		Example: `  optcert tune --data examples/regression.csv --label y --optimizer hb --momentum 0.9 --batch 8 --sampling shuffled
  optcert tune --data examples/regression.csv --label y --batch 8 --steps 500 --search lr,momentum,schedule --plot tune.png
  optcert tune --optimizer nag --momentum 0.99 --batch 100`,
		Args: cobra.NoArgs,
	}
	q := addQuestionFlags(cmd, "certificate", "write the proof for the best learning rate to this JSON `FILE`")
	q.addEmbedFlag(cmd)
	q.tuned = true
	budget := addBudgetFlags(cmd.Flags(), "lr")
	plots := addPlotFlag(cmd.Flags(), "the final loss, or the rate, against the learning rate")
	cmd.Flags().Lookup("lr").Hidden, cmd.Flags().Lookup("standard").Hidden = true, true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		finite := budget.finite(q.problemFlags)
		if err := budget.prepare(q, finite); err != nil {
			return err
		}
		if finite {
			return budget.answerPlan(cmd, a, q, *plots)
		}
		var failure error
		tuning, err := ask(cmd, a, q, func(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Tuning, error) {
			tuning, err := certify.Tune(ctx, p, s)
			if err == nil {
				failure = plots.write(func() (*figures.Figure, error) { return figures.TuningPlot(ctx, p, tuning, s) })
			}
			return tuning, err
		})
		if err != nil {
			return err
		}
		return cmp.Or(q.saveCertificate(a, tuning.Result), failure, a.answer(tuning))
	}
	return cmd
}
