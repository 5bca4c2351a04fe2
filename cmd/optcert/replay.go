package main

import (
	"cmp"
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/result"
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
	data := cmd.Flags().String("data", "", "the `FILE` of the data, for a witness with its noise; give the same flags as to rate")
	gram, reader := addGramFlags(cmd.Flags()), addDataFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := readFile(args[0], witness.Read)
		if err := cmp.Or(gram.check(cmd.Flags()), err); err != nil {
			return asInput(err)
		}
		if gram.path != "" {
			if err := gram.attach(cmd.Context(), reader, w); err != nil {
				return err
			}
		} else if *data != "" {
			m, err := reader.read(cmd.Context(), *data)
			if err != nil {
				return err
			}
			if err := w.Attach(cmd.Context(), m.X); err != nil {
				return inFile(*data, err)
			}
		} else if w.NeedsData() {
			return fault.Input("%s leaves out the data that it is about; give it with --data or --gram, and the same flags as to rate", args[0])
		} else if err := refuse(cmd.Flags(), "applies to --data only", append(tableFlags(), sampleFlags()...)...); err != nil {
			return err
		}
		if err := w.Check(); err != nil {
			rejection := result.Description{Headline: "witness rejected: " + err.Error(), Values: result.Values{"valid": false, "reason": err.Error()}}
			return cmp.Or(a.answer(rejection), errAnsweredNo)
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
		d := run.Describe()
		d.Headline = "valid: " + d.Headline
		d.Set("valid", true)
		return cmp.Or(a.answer(d), plots.write(func() (*figures.Figure, error) { return figures.WitnessPlot(w, run) }))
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
	// A decoder's buffer doubles as it grows, and the two bytes of "0," become eight: about a number for each byte.
	if info, err := f.Stat(); err == nil {
		if err := memory.Budget(0).Afford(float64(info.Size()), "its contents"); err != nil {
			return nil, inFile(path, err)
		}
	}
	value, err := read(f)
	return value, inFile(path, err)
}

// saveWitness writes the result's witness, if a path was given and there is one.
func (a *app) saveWitness(path string, r *certify.Result) error {
	switch {
	case path == "":
		return nil
	case r.Witness == nil:
		a.note(path, "not written, because no run was found that shows this result")
		return nil
	}
	return safefile.Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(r.Witness) })
}
