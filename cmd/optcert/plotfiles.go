package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/optcert/optcert/pkg/figures"
)

// plotFiles are the files that --plot names.
type plotFiles []string

func addPlotFlag(flags *pflag.FlagSet, what string) *plotFiles {
	var p plotFiles
	flags.StringArrayVar((*[]string)(&p), "plot", nil, "draw "+what+" to this `FILE` (.png, .svg, .pdf, or .csv for the numbers); may be repeated")
	writes(flags, pictureOutput, "plot")
	return &p
}

// write saves the figure, and computes it only if a file was named.
func (p plotFiles) write(draw func() (*figures.Figure, error)) error {
	if len(p) == 0 {
		return nil
	}
	f, err := draw()
	if err != nil {
		return err
	}
	var failures []error
	for _, path := range p {
		failures = append(failures, f.Save(path))
	}
	return errors.Join(failures...)
}
