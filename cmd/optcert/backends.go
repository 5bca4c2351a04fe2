package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/backend"
	"github.com/optcert/optcert/pkg/mosekbackend"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
	"github.com/optcert/optcert/pkg/sdp/sdptest"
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
	f.mosek.Parameters = map[string]string{}
	for _, parameter := range f.parameters {
		name, value, ok := strings.Cut(parameter, "=")
		if !ok {
			return nil, fault.Input("--mosek-param is %q; it must be NAME=VALUE, such as MSK_IPAR_NUM_THREADS=2", parameter)
		}
		if _, repeated := f.mosek.Parameters[name]; repeated {
			return nil, fault.Input("--mosek-param sets %s twice; give it once", name)
		}
		f.mosek.Parameters[name] = value
	}
	return backend.Open(f.name, f.mosek)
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
		choice.name = "mosek"
		mosek, err := choice.open()
		if errors.Is(err, fault.ErrInput) {
			return err
		}
		defer release(mosek)
		r := backendReport{ctx: cmd.Context(), check: *check}
		r.available(nativesdp.Backend{}, "built in, and the default")
		auto := "native"
		if err == nil {
			auto = mosek.Name()
			r.available(mosek, fmt.Sprint(mosek))
		} else {
			r.unavailable("mosek", err)
		}
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if err := a.print(r.words.String()+"auto    chooses "+auto, fields{"backends": r.list, "auto": auto}); err != nil || !r.failed {
			return err
		}
		return errAnsweredNo
	}
	return cmd
}

// backendReport collects the answer of the backends command.
type backendReport struct {
	ctx           context.Context
	check, failed bool
	words         strings.Builder
	list          []fields
}

func (r *backendReport) available(b sdp.Backend, detail string) {
	entry := fields{"name": b.Name(), "available": true, "detail": detail}
	r.list = append(r.list, entry)
	fmt.Fprintf(&r.words, "%-7s available: %s\n", b.Name(), detail)
	if !r.check {
		return
	}
	err := sdptest.Check(r.ctx, b)
	if entry["conforms"] = err == nil; err == nil {
		r.words.WriteString("        passes the conformance suite\n")
		return
	}
	failures := strings.Split(err.Error(), "\n")
	r.failed, entry["failures"] = true, failures
	for _, failure := range failures {
		fmt.Fprintln(&r.words, "        fails", failure)
	}
}

func (r *backendReport) unavailable(name string, err error) {
	cause := "other"
	for known, word := range map[error]string{
		mosekbackend.ErrNoLibrary: "no-library", mosekbackend.ErrVersion: "wrong-version", mosekbackend.ErrNoLicense: "no-license",
		mosekbackend.ErrLicenseExpired: "license-expired", mosekbackend.ErrLicenseRefused: "license-refused",
	} {
		if errors.Is(err, known) {
			cause = word
		}
	}
	r.list = append(r.list, fields{"name": name, "available": false, "cause": cause, "detail": err.Error()})
	fmt.Fprintf(&r.words, "%-7s unavailable: %v\n", name, err)
}
