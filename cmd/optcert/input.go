package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/dataset"
)

// addReaderFlags adds the flags of every command that reads a table.
func addReaderFlags(flags *pflag.FlagSet, o *dataset.Options) {
	flags.StringSliceVar(&o.Columns, "columns", nil, "read only this `LIST` of columns: names, numbers from 1, or ranges such as 2-5")
	flags.StringSliceVar(&o.Drop, "drop", nil, "leave out this `LIST` of columns")
	flags.IntVar(&o.First, "first", 0, "read only the first `N` rows")
	flags.StringVar((*string)(&o.Header), "header", "", "whether the first row holds names, `yes|no` (default: from the content)")
	flags.StringVar((*string)(&o.Decimal), "decimal", "", "the decimal mark, `point|comma` (default: from the content)")
}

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

// checkOutput refuses, before any long work, a path that cannot take a result
// or that is one of the inputs. An empty path is no output.
func checkOutput(path string, inputs ...string) error {
	if path == "" {
		return nil
	}
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return fault.Input("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	existing, _ := os.Stat(path) // A new file is the usual case.
	if existing != nil && existing.IsDir() {
		return fault.Input("cannot write %s: it is a folder", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && info.Mode().IsRegular() && os.SameFile(info, existing) {
			return fault.Input("%s is also an input; write the result to another file", path)
		}
	}
	return nil
}
