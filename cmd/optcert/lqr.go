package main

import (
	"github.com/spf13/cobra"

	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/figures"
)

func newLQRCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lqr PLANT.json",
		Short: "Find the optimal feedback gain of a linear plant",
		Long: `Find the feedback u = −Kx that minimises ∫ xᵀQx + uᵀRu dt for dx/dt = Ax + Fu.
The file has the keys A, F (or B), Q and R, each a list of rows. The cost is the
trace of P, which is the mean over standard normal initial states.

The answer says how many digits are right. A Q that is indefinite only because
it was printed to few digits is accepted, with a note.`,
		Example: `  optcert lqr examples/plant-double-integrator.json
  optcert lqr examples/plant-unstable-mimo.json --plot regulator.png`,
		Args: cobra.ExactArgs(1),
	}
	discrete := cmd.Flags().Bool("discrete", false, "the plant is x⁺ = Ax + Fu, and the cost is a sum")
	plots := addPlotFlag(cmd.Flags(), "the poles and the response")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := dataset.ReadPlant(args[0])
		if err != nil {
			return err
		}
		solve := control.LQR
		if *discrete {
			solve = control.DiscreteLQR
		}
		bar := a.progress("lqr")
		bar.keepAlive()
		best, err := solve(cmd.Context(), p.A, p.F, p.Q, p.R)
		bar.clear()
		if err != nil {
			return inFile(args[0], err)
		}
		if err := a.answer(best); err != nil {
			return err
		}
		return plots.write(func() (*figures.Figure, error) {
			return figures.RegulatorPlot(cmd.Context(), p.A, p.F, best, *discrete)
		})
	}
	return cmd
}
