package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
)

// settingsFlags are the flags that say how a rate is found.
type settingsFlags struct {
	flags   *pflag.FlagSet
	values  certify.Settings
	backend *backendFlags
}

func addSettingsFlags(cmd *cobra.Command) *settingsFlags {
	f := &settingsFlags{flags: cmd.Flags()}
	f.flags.Float64Var(&f.values.Tol, "tol", 1e-6, "share `X` by which the gap may fall short of the best")
	f.flags.StringVar((*string)(&f.values.Method), "method", string(certify.MethodAuto), "the method's `NAME`: auto, prove (even if it takes minutes), sdp (every proof goes through the backend) or estimate (no proof)")
	f.backend = addBackendFlags(f.flags)
	f.flags.IntVar(&f.values.Threads, "threads", 0, "use at most `N` threads (default: all cores)")
	return f
}

func (f *settingsFlags) settings() (s certify.Settings, err error) {
	s = f.values
	if s.Tol == 0 { // The package would take it for the default.
		return s, fault.Input("--tol is 0; it must be between 1e-12 and 0.5")
	}
	if s.Method == certify.MethodEstimate {
		if err := refuse(f.flags, "cannot be given with --method estimate, which proves nothing", "backend", "certificate", "export"); err != nil {
			return s, err
		}
	}
	if s.Method == certify.MethodAuto && f.flags.Changed("certificate") {
		s.Method = certify.MethodProve
	}
	s.Backend, err = f.backend.open()
	return s, err
}
