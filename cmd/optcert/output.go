package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/result"
)

// answer prints a result: its values under --json, and otherwise its text.
func (a *app) answer(r result.Describer) error {
	d := r.Describe()
	a.answered = true
	if a.json {
		return d.Values.WriteJSON(a.stdout)
	}
	_, err := fmt.Fprintln(a.stdout, d)
	return err
}

// answerTable answers with a result's table as CSV, and its facts on standard error.
// Given a path it saves the table there, as JSON if the name says so, and answers with the rest.
func (a *app) answerTable(r result.Describer, path string) error {
	d := r.Describe()
	var table strings.Builder
	if err := d.Table.WriteCSV(&table); err != nil {
		return err
	}
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, table.String())
		return err
	}
	if strings.EqualFold(filepath.Ext(path), ".json") {
		write = d.Values.WriteJSON
	}
	d.Table = result.Table{}
	var err error
	if path != "" {
		if err = safefile.Write(path, write); err == nil {
			d.Headline = fmt.Sprintf("wrote %s: %s", path, d.Headline)
			return a.answer(d)
		}
	}
	if !a.json {
		fmt.Fprintln(a.stderr, d)
	}
	// The work is not lost with the file.
	return cmp.Or(err, a.answer(result.Description{Details: table.String(), Values: d.Values}))
}

// The annotations of a flag that names files to write.
const (
	anyOutput     = "output"
	pictureOutput = "picture"
)

// writes marks a flag as naming output files of the given kind, for [checkOutputs].
func writes(flags *pflag.FlagSet, kind, name string) {
	flags.Lookup(name).Annotations = map[string][]string{anyOutput: {kind}}
}

// checkOutputs runs before every command. It refuses an output that cannot be
// written, or that would replace an input or another output. Every argument
// counts as an input, and so does every other flag that takes a FILE or a PATH.
func checkOutputs(cmd *cobra.Command, args []string) error {
	var outputs []safefile.Output
	var pictures []string
	inputs := append([]string{os.Stdin.Name()}, args...)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		paths := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			paths = list.GetSlice()
		} else if paths[0] == "" && !f.Changed {
			return
		}
		takes, _ := pflag.UnquoteUsage(f)
		if kind := f.Annotations[anyOutput]; kind != nil {
			for _, path := range paths {
				outputs = append(outputs, safefile.Output{Path: path, For: "--" + f.Name})
			}
			if kind[0] == pictureOutput {
				pictures = append(pictures, paths...)
			}
		} else if takes == "FILE" || takes == "PATH" {
			inputs = append(inputs, paths...)
		}
	})
	for _, path := range pictures {
		if _, err := plot.FormatOf(path); err != nil {
			return err
		}
	}
	return safefile.Check(outputs, inputs)
}
