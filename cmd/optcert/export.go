package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/sdp"
)

// exporter is the flag --export, and what it has to write.
type exporter struct {
	app      *app
	path     string
	programs *certify.Programs
}

func addExportFlag(cmd *cobra.Command, a *app) *exporter {
	e := &exporter{app: a}
	cmd.Flags().StringVar(&e.path, "export", "", "write the semidefinite program of the proof to this SDPA `FILE`; implies --method sdp")
	writes(cmd.Flags(), anyOutput, "export")
	return e
}

// rate is certify.Rate, which also keeps its program if the flag was given.
func (e *exporter) rate(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Result, error) {
	if e.path == "" {
		return certify.Rate(ctx, p, s)
	}
	var err error
	if e.programs, err = certify.Export(ctx, p, s); err != nil {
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
