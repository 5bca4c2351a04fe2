package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/result"
)

func newVerifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a certificate rigorously",
		Long: `Check a certificate rigorously, and say what it proves. Read that
statement: a valid certificate may be about another problem than yours.

A certificate about data names it by a hash, unless it was made with --embed-data.
Give that data with --data, and with the flags that read it for the proof.

The exit code is 0 if it is valid, 1 if it is rejected, and 2 if it cannot be
read, or if its data is missing or different.`,
		Example: "  optcert verify proof.json",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().SortFlags = false
	data := cmd.Flags().String("data", "", "`FILE` with the data that the certificate is about")
	reader := addDataFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		bar := a.progress("verify")
		bar.keepAlive()
		r, err := verify(cmd.Context(), args[0], *data, reader)
		bar.clear()
		verdict, err := certify.Verdict(r, err)
		switch {
		case err == nil && r == nil:
			return cmp.Or(a.answer(verdict), errAnsweredNo)
		case err == nil:
			return a.answer(verdict)
		case cmd.Context().Err() != nil:
			return err
		case a.json:
			_ = a.answer(result.Description{Values: result.Values{"valid": false, "error": err.Error()}}) // The error is reported next.
		}
		return asInput(err)
	}
	return cmd
}

// verify checks the certificate in a file, against the data in another if that is named.
func verify(ctx context.Context, path, data string, reader *dataFlags) (*certify.Result, error) {
	c, err := readFile(path, certificate.Read)
	if err != nil {
		return nil, err
	}
	var source result.Source
	if reader.flags.Changed("data") {
		source, err = supplyData(ctx, c, data, reader)
	} else {
		err = refuse(reader.flags, "says how to read data, so it needs --data", append(tableFlags(), sampleFlags()...)...)
	}
	if err != nil {
		return nil, err
	}
	r, err := certify.Verify(ctx, c)
	if errors.Is(err, certificate.ErrData) && data == "" {
		return nil, fmt.Errorf("%w; give --data, with the flags that read it for the proof", err)
	}
	if err != nil {
		return nil, err
	}
	r.Model.Source = source
	return r, nil
}

// supplyData gives a certificate the data in a file, if that is the data which it names.
func supplyData(ctx context.Context, c *certificate.Certificate, path string, reader *dataFlags) (result.Source, error) {
	m, err := reader.read(ctx, path)
	if err != nil {
		return result.Source{}, err
	}
	if c.Problem.Noise != certificate.Rows {
		return m.Source, fault.Input("the certificate is not about the rows of any data, so it says nothing about %s; verify it without --data", path)
	}
	if err := c.SetData(m); err != nil {
		return m.Source, fault.Input("%s: %w; give the file, and the flags that read it, as they were given for the proof", path, err)
	}
	if outputs := c.Problem.Outputs; float64(m.Outputs) != outputs {
		return m.Source, fault.Input("%s has %d rows to a sample, and the certificate is about data with %v", path, m.Outputs, outputs)
	}
	return m.Source, nil
}
