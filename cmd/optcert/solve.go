package main

import (
	"io"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/sdp"
)

func newSolve(a *app) *cobra.Command {
	var (
		settings sdp.Settings
		log      bool
		solution string
		choice   *backendFlags
	)
	cmd := &cobra.Command{
		Use:   "solve FILE.dat-s",
		Short: "Solve a semidefinite program in SDPA's sparse format",
		Long: `Solve minimises c'x subject to x1 F1 + ... + xm Fm - F0 being positive
semidefinite. The file may be gzipped, and - is standard input.

The status is optimal, inaccurate, primal-infeasible, dual-infeasible or undecided.`,
		Example: "  optcert solve examples/lyapunov.dat-s --log",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			solver, err := choice.open()
			if err != nil {
				return err
			}
			defer release(solver)
			problem, err := readProgram(cmd.InOrStdin(), args[0])
			if err != nil {
				return err
			}
			if size := solutionSize(problem); solution != "" && size > maxSolutionSize {
				return fault.Input("--solution would hold %.3g numbers; the limit is %.3g, so use the Go API for a problem this large", size, maxSolutionSize)
			}
			bar := a.progress("iterations")
			if log {
				settings.Log = a.stderr
			} else {
				settings.Progress = bar.update
			}
			r, err := solver.Solve(cmd.Context(), problem, settings)
			bar.clear()
			if err != nil {
				return err
			}
			// The answer comes first, so that a failed write does not lose it.
			if err := a.answer(r); err != nil || solution == "" {
				return err
			}
			return safefile.Write(solution, solutionFile(problem, r).WriteJSON)
		},
	}
	flags := cmd.Flags()
	choice = addBackendFlags(flags)
	flags.Float64Var(&settings.Tol, "tol", settings.Tolerance(), "largest relative error of an optimal result")
	flags.IntVar(&settings.MaxIterations, "max-iterations", 0, "stop after this many iterations (default 200; MOSEK has its own)")
	flags.DurationVar(&settings.TimeLimit, "time-limit", 0, "stop after this long, such as 30s")
	flags.IntVar(&settings.Threads, "threads", 0, "threads to use (default all cores)")
	flags.BoolVar(&log, "log", false, "print each iteration on standard error")
	flags.StringVar(&solution, "solution", "", "write the answer with x, Y and the slack to this JSON `file`")
	writes(flags, anyOutput, "solution")
	return cmd
}

func readProgram(stdin io.Reader, path string) (*sdp.Problem, error) {
	if path == "-" {
		return sdp.Read(stdin)
	}
	return sdp.ReadFile(path)
}

// maxSolutionSize bounds a solution file, which lists every element of every block.
const maxSolutionSize = 2e7

func solutionSize(p *sdp.Problem) (numbers float64) {
	for _, b := range p.Blocks {
		numbers += 2 * b.Elements()
	}
	return numbers
}

// solutionFile is the answer with the point or the ray. A diagonal block is a list of its diagonal.
func solutionFile(p *sdp.Problem, r *sdp.Result) result.Values {
	f := r.Describe().Values
	f["version"] = 1
	if r.Status != sdp.PrimalInfeasible {
		f["x"] = r.X
	}
	for key, blocks := range map[string][]mat.Symmetric{"Y": r.Y, "slack": r.Slack} {
		if blocks == nil {
			continue
		}
		list := make([]any, len(blocks))
		for k, block := range blocks {
			if !p.Blocks[k].Diagonal {
				list[k] = block
				continue
			}
			diagonal := make([]float64, p.Blocks[k].Size)
			for i := range diagonal {
				diagonal[i] = block.At(i, i)
			}
			list[k] = diagonal
		}
		f[key] = list
	}
	return f
}
