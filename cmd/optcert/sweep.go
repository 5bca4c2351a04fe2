package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
)

func newSweepCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Prove rates over a grid of settings",
		Long: `Answer as rate does, or with --tune as tune does, for every combination of values,
on all cores. The answer is a CSV table in which the last flag changes fastest.

Each of --lr, --momentum, --nu, --lookahead, --weight-decay, --batch, --delta1,
--delta2 and --label-noise takes a list such as 0,0.9,0.99, a log range from:to:count such as
1e-4:1:20, or both, such as 0,1e-3:0.5:8.`,
		Example: `  optcert sweep --optimizer hb --momentum 0.9,0.99 --lr 1e-3:1:10 --batch 100
  optcert sweep --optimizer nag --momentum 0.99 --batch 1:2000:8 --tune --out batch.csv`,
		Args: cobra.NoArgs,
	}
	q := addQuestionFlags(cmd, "out", "write the table to this `FILE`: JSON if it ends in .json, and otherwise CSV")
	q.swept = true
	cmd.Flags().BoolVar(&q.tuned, "tune", false, "use the best learning rate at each point")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		axes := q.axes()
		if len(axes) == 0 {
			return fault.Input("nothing is swept; give a parameter several values, such as --batch 8,64,512 or --lr 1e-4:1:20")
		}
		grid, err := ask(cmd, a, q, func(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Grid, error) {
			if q.tuned {
				return certify.SweepTuned(ctx, p, s, axes...)
			}
			return certify.Sweep(ctx, p, s, axes...)
		})
		if err != nil {
			return err
		}
		return a.answerTable(grid, q.output)
	}
	return cmd
}
