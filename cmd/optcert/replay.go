package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/witness"
)

func newReplayCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Check a witness and run it step by step",
		Long: `Check that a witness from "rate --witness" stays within its bounds and is as slow
as it claims, and then run the optimizer on it.

The exit code is 0 if it is valid, 1 if it is rejected, and 2 if it cannot be read.`,
		Example: "  optcert replay witness.json --plot run.png",
		Args:    cobra.ExactArgs(1),
	}
	steps := cmd.Flags().Int("steps", 0, "run `N` steps (default: enough for a thousandfold change)")
	plots := addPlotFlag(cmd.Flags(), "the run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := readFile(args[0], witness.Read)
		if err != nil {
			return asInput(err)
		}
		if err := w.Check(); err != nil {
			return cmp.Or(a.print("witness rejected: "+err.Error(), fields{"valid": false, "reason": err.Error()}), errAnsweredNo)
		}
		if !cmd.Flags().Changed("steps") {
			*steps = w.Steps()
		}
		bar := a.progress("replay")
		bar.keepAlive()
		run, err := w.Replay(cmd.Context(), *steps)
		if bar.clear(); err != nil {
			return err
		}
		change := run.LogDistance[len(run.LogDistance)-1]
		words := fmt.Sprintf("valid: gap %.6g for %s\n  optimizer   %s\n  replay      in %d steps the distance changed by a factor 10^%.3g, which is gap %.4g",
			w.Gap, w, w.Optimizer.Optimizer(), *steps, change, run.Gap)
		return cmp.Or(
			a.print(words, fields{"valid": true, "gap": w.Gap, "steps": *steps, "replayed_gap": run.Gap, "log10_change": change}),
			plots.write(func() (*figures.Figure, error) { return figures.WitnessPlot(w, run) }))
	}
	return cmd
}

// readFile decodes a file, and names it in any error.
func readFile[T any](path string, read func(io.Reader) (*T, error)) (*T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	value, err := read(f)
	return value, inFile(path, err)
}

// saveWitness writes the result's witness, if a path was given and there is one.
func (a *app) saveWitness(path string, r *certify.Result) error {
	switch {
	case path == "":
		return nil
	case r.Witness == nil:
		a.note(path, "not written, because no run without noise shows this result; the command risk replays the noise")
		return nil
	}
	return safefile.Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(r.Witness) })
}
