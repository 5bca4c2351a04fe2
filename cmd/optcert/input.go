package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
)

// note tells the user what the reader left out of a file, or assumed about it.
func (a *app) note(path string, notes ...string) {
	for _, note := range notes {
		fmt.Fprintf(a.stderr, "note: %s: %s\n", path, note)
	}
}

// asInput marks an error, if there is one, as bad input.
func asInput(err error) error {
	if err == nil {
		return nil
	}
	return fault.Input("%w", err)
}

// inFile adds to an error, if there is one, the file that it is about.
func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// refuse returns an error if one of the named flags was given, since it would be ignored.
func refuse(flags *pflag.FlagSet, why string, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) {
			return fault.Input("--%s %s", name, why)
		}
	}
	return nil
}

// refuser returns [refuse] for rules that hold only under a condition.
func refuser(flags *pflag.FlagSet) func(condition bool, why string, names ...string) error {
	return func(condition bool, why string, names ...string) error {
		if !condition {
			return nil
		}
		return refuse(flags, why, names...)
	}
}
