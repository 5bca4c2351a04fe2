package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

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
trace of P, which is the mean over standard normal initial states.`,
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
		if err := a.printRegulator(best); err != nil {
			return err
		}
		return plots.write(func() (*figures.Figure, error) {
			return figures.RegulatorPlot(cmd.Context(), p.A, p.F, best, *discrete)
		})
	}
	return cmd
}

func (a *app) printRegulator(r *control.Regulator) error {
	const shown = 12 // Larger matrices are cut to their corners in words.
	var poles [][]float64
	var names []string
	for _, pole := range r.Poles {
		poles = append(poles, []float64{real(pole), imag(pole)})
		if imag(pole) == 0 {
			names = append(names, fmt.Sprintf("%.6g", real(pole)))
		} else if imag(pole) > 0 {
			names = append(names, fmt.Sprintf("%.6g ± %.6gi", real(pole), imag(pole)))
		}
	}
	if len(names) > shown {
		names = append(names[:shown], "…")
	}
	matrix := func(m mat.Matrix) fmt.Formatter {
		return mat.Formatted(m, mat.Prefix("    "), mat.Squeeze(), mat.Excerpt(shown/2))
	}
	cost := mat.Trace(r.P)
	words := fmt.Sprintf("The optimal feedback is u = −Kx, with cost tr P = %.8g.\n\nK = %.6g\n\nP = %.6g\n\nClosed-loop poles: %s",
		cost, matrix(r.K), matrix(r.P), strings.Join(names, ", "))
	if r.Marginal {
		words += "\nA pole cannot be told from the boundary of stability, so P may have only half its digits."
	}
	return a.print(words, fields{"K": r.K, "P": r.P, "cost": cost, "poles": poles, "residual": r.Residual, "marginal": r.Marginal})
}
