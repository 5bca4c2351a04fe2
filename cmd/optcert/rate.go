package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
)

func newRateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rate",
		Short: "Prove how fast an optimizer converges",
		Long: `Find the best rate ρ per step that can be proved for an optimizer on a loss,
and check the proof rigorously. The mean square of the error falls by ρ² per step.

The status is certified, estimated (computed, not proved), unstable,
no-certificate (too much uncertainty for the theorem) or undecided.`,
		Example: `  optcert rate --optimizer nag --lr 0.01 --momentum 0.99 --batch 100
  optcert rate --optimizer hb --lr 0.1 --momentum 0.9 --delta1 0.05 \
      --spectrum examples/spectrum.csv --certificate proof.json`,
		Args: cobra.NoArgs,
	}
	q := addQuestionFlags(cmd, "certificate", "write the proof to this JSON `FILE`")
	q.addEmbedFlag(cmd)
	witnessPath := cmd.Flags().String("witness", "", "write the slowest run found to this JSON `FILE`, for the command replay")
	writes(cmd.Flags(), anyOutput, "witness")
	export := addExportFlag(cmd, a)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := ask(cmd, a, q, export.rate)
		if err != nil {
			return err
		}
		return cmp.Or(q.saveCertificate(a, result), a.saveWitness(*witnessPath, result), export.save(), a.answer(result))
	}
	return cmd
}

// question is the flags of a command that asks package certify about a problem.
type question struct {
	*problemFlags
	*settingsFlags
	output    string
	embedData bool
}

func addQuestionFlags(cmd *cobra.Command, output, usage string) *question {
	q := &question{problemFlags: addProblemFlags(cmd), settingsFlags: addSettingsFlags(cmd)}
	cmd.Flags().StringVar(&q.output, output, "", usage)
	writes(cmd.Flags(), anyOutput, output)
	return q
}

// addEmbedFlag is for a command whose output is a certificate.
func (q *question) addEmbedFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&q.embedData, "embed-data", false, "put the rows of the data in the certificate, so that anyone can verify it, and read them")
}

// ask reads a question's problem, and calls find while it shows progress.
func ask[T any](cmd *cobra.Command, a *app, q *question, find func(context.Context, certify.Problem, certify.Settings) (*T, error)) (*T, error) {
	if q.embedData && (q.output == "" || q.data == "" || q.problemFlags.flags.Changed("bins")) {
		return nil, fault.Input("--embed-data puts the rows of --data in the --certificate, so it needs both, and no --bins")
	}
	s, err := q.settings()
	if err != nil {
		return nil, err
	}
	defer release(s.Backend)
	q.loss.Threads = s.Threads
	p, err := q.problem(cmd.Context(), a)
	if err != nil {
		return nil, err
	}
	bar := a.progress(cmd.Name())
	defer bar.clear()
	bar.keepAlive()
	s.Progress = bar.update
	return find(cmd.Context(), p, s)
}

// saveCertificate writes the result's proof, if a path was given and there is one.
func (q *question) saveCertificate(a *app, r *certify.Result) error {
	write := certificate.Write
	switch {
	case q.output == "":
		return nil
	case r.Certificate == nil:
		a.note(q.output, "not written, because the status is "+string(r.Status))
		return nil
	case q.embedData:
		write = certificate.WriteWithData
	}
	err := safefile.Write(q.output, func(w io.Writer) error { return write(w, r.Certificate) })
	if err == nil && !q.embedData && r.Certificate.Problem.Noise == certificate.Rows {
		a.note(q.output, "verify will need the same --data and flags; the file still shows the data's covariance, which can reveal few or sparse rows")
	}
	return err
}
