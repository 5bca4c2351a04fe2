package notebook

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/janpfeifer/gonb/gonbui"
)

// Context returns a context that ends when the kernel, or outside a notebook the
// program, is interrupted. Declare it once for all cells:
//
//	var ctx = notebook.Context()
func Context() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process at once.
	if gonbui.IsNotebook {
		context.AfterFunc(ctx, func() {
			time.Sleep(grace)
			report(ctx.Err())
			os.Exit(1)
		})
	}
	return ctx
}

// grace is how long GoNB lets an interrupted cell run before it kills it. A kernel
// that is shutting down does not wait to do so, and the cell must then end itself.
const grace = 5 * time.Second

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

func report(err error) { fmt.Fprintln(os.Stderr, "optcert:", explain(err)) }
