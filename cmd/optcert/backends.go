package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/backend"
	"github.com/optcert/optcert/pkg/mosekbackend"
	"github.com/optcert/optcert/pkg/sdp"
)

// backendFlags are the flags that choose a solver of semidefinite programs.
type backendFlags struct {
	name       string
	mosek      mosekbackend.Options
	parameters []string
}

func addBackendFlags(flags *pflag.FlagSet) *backendFlags {
	f := addMosekFlags(flags)
	flags.StringVar(&f.name, "backend", "native", "the SDP solver's `NAME`: native, mosek, or auto for MOSEK if it is licensed")
	return f
}

func addMosekFlags(flags *pflag.FlagSet) *backendFlags {
	f := &backendFlags{}
	flags.StringVar(&f.mosek.Library, "mosek-library", "", "MOSEK's library, its folder, or its pip or conda environment, at this `PATH` (default: MOSEKBINDIR, or the usual places)")
	flags.StringVar(&f.mosek.License, "mosek-license", "", "MOSEK's licence `FILE`, or port@host (default: where MOSEK looks)")
	flags.StringVar((*string)(&f.mosek.Preset), "mosek-preset", "", "a set of MOSEK's parameters by `NAME`: paper is the paper's Table 2")
	flags.StringArrayVar(&f.parameters, "mosek-param", nil, "set one of MOSEK's parameters, as `NAME=VALUE`; may be repeated")
	return f
}

// open returns the chosen backend, which the caller must release.
func (f *backendFlags) open() (sdp.Backend, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	return backend.Open(f.name, options)
}

func (f *backendFlags) options() (mosekbackend.Options, error) {
	f.mosek.Parameters = map[string]string{}
	for _, parameter := range f.parameters {
		name, value, ok := strings.Cut(parameter, "=")
		if !ok {
			return f.mosek, fault.Input("--mosek-param is %q; it must be NAME=VALUE, such as MSK_IPAR_NUM_THREADS=2", parameter)
		}
		if _, repeated := f.mosek.Parameters[name]; repeated {
			return f.mosek, fault.Input("--mosek-param sets %s twice; give it once", name)
		}
		f.mosek.Parameters[name] = value
	}
	return f.mosek, nil
}

// release returns a backend's licence. The answer stands even if that fails.
func release(b sdp.Backend) { _ = backend.Close(b) }

func newBackendsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backends",
		Short:   "List the SDP solvers that can run, and say why another cannot",
		Example: "  optcert backends\n  optcert backends --check",
		Args:    cobra.NoArgs,
	}
	choice := addMosekFlags(cmd.Flags())
	check := cmd.Flags().Bool("check", false, "run the conformance suite on each one, and exit with 1 if any fails")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := choice.options()
		if err != nil {
			return err
		}
		list, err := backend.List(cmd.Context(), options, *check)
		if err != nil {
			return err
		}
		if err := a.answer(list); err != nil || !list.Failed() {
			return err
		}
		return errAnsweredNo
	}
	return cmd
}
