package notebook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
)

// Context returns a context that ends when the kernel, or outside a notebook the
// program, is interrupted. Declare it once for all cells:
//
//	var ctx = notebook.Context()
func Context() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process at once.
	return ctx
}

// Must returns v. If err is not nil, it prints the error and ends the cell, or
// outside a notebook the program, with exit code 1.
func Must[T any](v T, err error) T {
	if err != nil {
		fail(err)
	}
	return v
}

func fail(err error) {
	currentScreen().flush()
	report(err)
	os.Exit(1)
}

func report(err error) {
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "optcert:", err)
}
