// Optcert-lab installs JupyterLab and the GoNB kernel into a private folder,
// and opens optcert's notebooks. Run it from a checkout:
//
//	go run ./cmd/optcert-lab
//
// It exits with 0 on success, 2 on bad input or usage, and 1 otherwise.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
)

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // A closed terminal stops the lab too, except under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot(&lab{stdout: stdout, stderr: stderr})
	root.SetArgs(append([]string{}, args...)) // Cobra reads os.Args when given nil.
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		err = fault.Input("%w\nRun with --help for usage", err)
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "optcert-lab:", err)
	if errors.Is(err, fault.ErrInput) {
		return 2
	}
	return 1
}

func newRoot(l *lab) *cobra.Command {
	var s server
	root := &cobra.Command{
		Use:               "optcert-lab",
		Short:             "Install JupyterLab and the Go kernel into a private folder, and open the notebooks",
		Args:              cobra.NoArgs,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE:              func(cmd *cobra.Command, _ []string) error { return l.serve(cmd.Context(), s) },
	}
	root.PersistentFlags().StringVar(&l.dir, "dir", os.Getenv("OPTCERT_LAB"), "the private `folder` (default $OPTCERT_LAB, or optcert/lab in the user's cache)")
	root.Flags().StringVar(&s.notebooks, "notebooks", "", "the `folder` to open (default the checkout's notebooks)")
	root.Flags().IntVar(&s.port, "port", 8888, "the port to listen on")
	root.Flags().StringVar(&s.ip, "ip", "127.0.0.1", "the `address` to listen on")
	root.Flags().BoolVar(&s.noBrowser, "no-browser", false, "print the link, and open no browser")

	root.AddCommand(&cobra.Command{
		Use:   "install",
		Short: "Install, and open nothing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := l.install(cmd.Context()); err != nil {
				return err
			}
			fmt.Fprintln(l.stdout, "JupyterLab and GoNB are in", l.dir)
			return nil
		},
	})

	var save bool
	check := &cobra.Command{
		Use:   "check [NOTEBOOK|PAGE.md...]",
		Short: "Run notebooks and the cells of Markdown pages, and fail on an error, on standard error or on a missing picture",
		RunE:  func(cmd *cobra.Command, paths []string) error { return l.check(cmd.Context(), paths, save) },
	}
	check.Flags().BoolVar(&save, "save", false, "replace the saved outputs of each notebook that passes")
	root.AddCommand(check)
	return root
}
