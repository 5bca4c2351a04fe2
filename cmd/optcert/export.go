package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/sdp"
)

// exporter is the flag --export, and what it has to write.
type exporter struct {
	app      *app
	question *question
	path     string
	programs *certify.Programs
}

func addExportFlag(cmd *cobra.Command, a *app, q *question) *exporter {
	e := &exporter{app: a, question: q}
	cmd.Flags().StringVar(&e.path, "export", "", "write the semidefinite program of the proof to this SDPA `FILE`; implies --method sdp")
	return e
}

// rate is certify.Rate, which also keeps its program if the flag was given.
func (e *exporter) rate(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Result, error) {
	if e.path == "" {
		return certify.Rate(ctx, p, s)
	}
	path, _ := filepath.Abs(e.path)
	for _, flag := range []string{"certificate", "witness"} {
		named, _ := e.question.settingsFlags.flags.GetString(flag)
		if other, _ := filepath.Abs(named); path == other {
			return nil, fault.Input("--export and --%s both name %s; give each its own file", flag, e.path)
		}
	}
	err := checkOutput(e.path, e.question.inputs()...)
	if err == nil {
		e.programs, err = certify.Export(ctx, p, s)
	}
	if err != nil {
		return nil, err
	}
	return e.programs.Result, nil
}

func (e *exporter) save() error {
	switch {
	case e.programs == nil:
		return nil
	case e.programs.RateProgram == nil:
		e.app.note(e.path, "not written, because no semidefinite program was solved; the status is "+string(e.programs.Status))
		return nil
	}
	return sdp.WriteFile(e.path, e.programs.RateProgram)
}
