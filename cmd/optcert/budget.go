package main

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/risk"
)

// budgetFlags say for how many steps to tune, and what.
type budgetFlags struct {
	flags  *pflag.FlagSet
	steps  float64
	search []string
	// method is set by a command that chooses the method too.
	method bool
}

func addBudgetFlags(flags *pflag.FlagSet, searched ...string) *budgetFlags {
	b := &budgetFlags{flags: flags}
	flags.Float64Var(&b.steps, "steps", 0, "minimise the expected loss after `T` steps, or with inf the long-run rate (default: 1000 on data with δ = 0, else inf)")
	flags.StringSliceVar(&b.search, "search", searched, "the `LIST` of what to choose for those steps: lr, momentum, schedule")
	return b
}

// finite reports whether the question is about a budget of steps, and not the long-run rate.
func (b *budgetFlags) finite(f *problemFlags) bool {
	if b.flags.Changed("steps") {
		return !math.IsInf(b.steps, 1)
	}
	return b.flags.Changed("search") || f.hasRows() && f.first(certify.Delta1) == 0 && f.first(certify.Delta2) == 0
}

// hasRows reports whether the loss has samples of its own.
func (f *problemFlags) hasRows() bool {
	return (f.data != "" || f.gram.path != "") && !f.flags.Changed("bins")
}

// plainData reports whether the loss is --data, without the flags that change its decomposition.
func (f *problemFlags) plainData() bool {
	return f.hasRows() && f.data != "" && !f.flags.Changed("zero-below") && !f.flags.Changed("samples")
}

// prepare checks the flags before the data is read.
func (b *budgetFlags) prepare(q *question, finite bool) error {
	if !finite {
		return refuse(b.flags, "needs a budget of steps; for the long-run rate, the command design chooses the momentum", "search")
	}
	q.leaveData = q.plainData() && q.output == "" // A proof needs the decomposition.
	_, err := b.budget()
	return err
}

func (b *budgetFlags) budget() (budget risk.Budget, err error) {
	if b.flags.Changed("steps") && (!(b.steps >= 1 && b.steps <= risk.MaxSteps) || b.steps != math.Trunc(b.steps)) {
		return budget, fault.Input("--steps is %v; the budget must be a positive whole number of steps, at most %d, or inf", b.steps, risk.MaxSteps)
	}
	if budget.Steps, budget.Method = int(b.steps), b.method; len(b.search) == 0 {
		return budget, fault.Input("--search is empty; list some of lr, momentum and schedule")
	}
	for _, name := range b.search {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "lr":
		case "momentum":
			budget.Momentum = true
		case "schedule":
			budget.Schedule = true
		default:
			return budget, fault.Input("--search has %q; list some of lr, momentum and schedule", name)
		}
	}
	return budget, nil
}

// plan tunes the question's problem for the budget.
func (b *budgetFlags) plan(ctx context.Context, q *question, p certify.Problem, s certify.Settings) (*risk.Plan, error) {
	budget, _ := b.budget() // It was checked.
	if !q.leaveData {
		return risk.Tune(ctx, p, budget, s)
	}
	return readWith(ctx, q.reader, q.data, func(ctx context.Context, path string, o dataset.Options) (*risk.Plan, error) {
		return risk.TuneFile(ctx, path, o, p, budget, s)
	})
}

// answerPlan answers with the plan, its picture and its proof.
func (b *budgetFlags) answerPlan(cmd *cobra.Command, a *app, q *question, plots plotFiles) error {
	plan, err := ask(cmd, a, q, func(ctx context.Context, p certify.Problem, s certify.Settings) (*risk.Plan, error) {
		return b.plan(ctx, q, p, s)
	})
	if err != nil {
		return err
	}
	return cmp.Or(q.saveCertificate(a, plan.Rate), plots.write(func() (*figures.Figure, error) { return figures.PlanPlot(plan) }), a.answer(plan))
}
