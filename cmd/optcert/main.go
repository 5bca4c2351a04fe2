// Optcert proves how fast an optimizer converges under minibatch noise and
// Jacobian uncertainty. Run "optcert help" for its commands.
//
// It exits with 0 when it has answered, 2 on bad input or usage, and 1 otherwise.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/pkg/result"
)

const (
	exitAnswered = 0
	exitFailed   = 1
	exitBadInput = 2
)

// interruptGrace is how long interrupted work may take to save what it has.
const interruptGrace = 5 * time.Second

func main() {
	memory.LimitHeap()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // A second interrupt ends the process at once.
		// One large factorisation, or a read from a silent pipe, cannot be cancelled.
		// Files are replaced in one step, so leaving loses nothing.
		time.Sleep(interruptGrace)
		fmt.Fprintln(os.Stderr, "optcert: interrupted")
		os.Exit(exitFailed)
	})
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// app is what the commands of one run share.
type app struct {
	stdout, stderr io.Writer
	json           bool // --json was given.
	started        bool // The command line was accepted.
	answered       bool // A result was printed.
}

// newRoot lists the commands. Each lives in a file of its own, does its work
// in RunE under cmd.Context(), and answers through [app.answer].
func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "optcert",
		Short:         "Prove how fast an optimizer converges under noise and uncertainty",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the answer as JSON")

	// One line per command.
	root.AddCommand(newSolve(a))
	root.AddCommand(newBackendsCommand(a))
	root.AddCommand(newRateCommand(a))
	root.AddCommand(newTuneCommand(a))
	root.AddCommand(newSweepCommand(a))
	root.AddCommand(newRiskCommand(a))
	root.AddCommand(newCriticalBatchCommand(a))
	root.AddCommand(newDesignCommand(a))
	root.AddCommand(newVerifyCommand(a))
	root.AddCommand(newReplayCommand(a))
	root.AddCommand(newSimulateCommand(a))
	root.AddCommand(newFiguresCommand(a))
	root.AddCommand(newPlotCommand(a))
	root.AddCommand(newMarginsCommand(a))
	root.AddCommand(newTrainCommand(a))
	root.AddCommand(newLQRCommand(a))
	root.AddCommand(newStabilityCommand(a))

	a.watch(root)
	return root
}

// watch records when a command starts, since any error before then is one of
// usage, and checks its outputs before it does any work.
func (a *app) watch(cmd *cobra.Command) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.started = true
			if err := checkOutputs(cmd, args); err != nil {
				return err
			}
			return work(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		a.watch(sub)
	}
}

// run executes one command line and returns its exit code.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := newRoot(a)
	root.SetArgs(append([]string{}, args...)) // Cobra reads os.Args when given nil.
	if cmd, _, err := root.Find(args); err == nil {
		explainNumbers(cmd.Flags())
	}
	cmd, err := root.ExecuteContextC(ctx)
	code := exitFailed
	switch {
	case err == nil:
		return exitAnswered
	case errors.Is(err, errAnsweredNo):
		return exitFailed
	case !a.started:
		a.json = a.json || slices.Contains(args, "--json") // Parsing may have stopped before it.
		code, err = exitBadInput, fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	case errors.Is(err, fault.ErrInput):
		code = exitBadInput
	}
	fmt.Fprintln(stderr, "optcert:", err)
	if a.json && !a.answered {
		_ = a.answer(result.Description{Values: result.Values{"error": err.Error()}}) // The error has been reported already.
	}
	return code
}

// errAnsweredNo ends a command that has printed its answer with exit code 1 and no further message.
var errAnsweredNo = errors.New("the answer is no")
