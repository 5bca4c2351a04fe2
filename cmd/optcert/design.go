package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/figures"
)

func newDesignCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "design",
		Short: "Find the best learning rate, momentum and look-ahead together",
		Long: `Search the methods v ← βv − lr·∇f(θ + γv), θ ← θ + v. Heavy ball (γ = 0) and Nesterov
(γ = β) are tuned beside the winner. On data the winner has the least expected training
loss after --steps. With --steps inf, on a spectrum and with δ > 0, it has the best
long-run rate, which is proved.

With --label-noise, --max-risk caps the steady-state risk, and --front or --plot
traces the best rate under a series of caps.`,
		Example: `  optcert design --spectrum examples/spectrum.csv --samples 2000 --batch 20
  optcert design --bins 10 --batch 8 --label-noise 1 --plot front.png`,
		Args: cobra.NoArgs,
	}
	q := addQuestionFlags(cmd, "certificate", "write the winner's proof to this JSON `FILE`")
	q.addEmbedFlag(cmd)
	q.tuned = true
	flags := cmd.Flags()
	budget := addBudgetFlags(flags, "lr", "momentum")
	budget.method = true
	maxRisk := flags.Float64("max-risk", 0, "keep the steady-state risk at or below `X`")
	traced := flags.Bool("front", false, "list the best rate under a series of caps on the risk")
	plots := addPlotFlag(flags, "the front, or the final loss against the learning rate,")
	chosen := strings.Fields("optimizer lr momentum nu lookahead system standard")
	for _, name := range chosen {
		flags.Lookup(name).Hidden = true
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuse(flags, "cannot be given, because the optimizer is being designed", chosen...); err != nil {
			return err
		}
		longRun := *traced || flags.Changed("max-risk") || len(*plots) > 0 && flags.Changed("label-noise")
		finite := budget.finite(q.problemFlags) && (!longRun || flags.Changed("steps") || flags.Changed("search"))
		if err := budget.prepare(q, finite); err != nil {
			return err
		}
		if finite {
			if err := refuse(flags, "is about the long run, so it cannot be given with a budget of steps", "max-risk", "front"); err != nil {
				return err
			}
			return budget.answerPlan(cmd, a, q, *plots)
		}
		if *traced || len(*plots) > 0 {
			return a.traceFront(cmd, q, *plots)
		}
		if flags.Changed("max-risk") && *maxRisk == 0 {
			return fault.Input("--max-risk is 0; it must be positive")
		}
		choice, err := ask(cmd, a, q, func(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Choice, error) {
			return certify.Design(ctx, p, *maxRisk, withOwnTol(cmd, s))
		})
		if err != nil {
			return err
		}
		return cmp.Or(a.answer(choice), q.saveCertificate(a, choice.Result))
	}
	return cmd
}

func (a *app) traceFront(cmd *cobra.Command, q *question, plots plotFiles) error {
	if err := refuse(cmd.Flags(), "belongs to one design, not to a front", "max-risk", "certificate"); err != nil {
		return err
	}
	front, err := ask(cmd, a, q, func(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Front, error) {
		return certify.Tradeoff(ctx, p, withOwnTol(cmd, s))
	})
	if err != nil {
		return err
	}
	return cmp.Or(a.answer(front), plots.write(func() (*figures.Figure, error) { return figures.FrontPlot(front) }))
}

// withOwnTol leaves the default tolerance to the package, which loosens it for long searches.
func withOwnTol(cmd *cobra.Command, s certify.Settings) certify.Settings {
	if !cmd.Flags().Changed("tol") {
		s.Tol = 0
	}
	return s
}
