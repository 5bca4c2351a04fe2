package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/risk"
)

// riskFlags are the flags that state a problem, and how it is trained.
type riskFlags struct {
	*problemFlags
	name                         string
	start, lr, momentum, average string
	averageFrom, maxSteps        float64
	threads                      int
	goal                         risk.Goal
}

func addRiskFlags(cmd *cobra.Command) *riskFlags {
	f := &riskFlags{problemFlags: addProblemFlags(cmd), name: cmd.Name()}
	for _, name := range []string{"delta1", "delta2", "range-only", "mu", "lipschitz", "history", "sensitivity"} {
		f.flags.Lookup(name).Hidden = true // They are kept to explain why they are refused.
	}
	f.flags.StringVar(&f.start, "start", "", "`FILE` with the first θ: a value for each column of the data, or each row of the spectrum (default: 0 with labels, else all ones)")
	f.flags.StringVar(&f.lr, "lr-schedule", "", "`KNOTS` STEP:FACTOR[:SHAPE],… that multiply the learning rate")
	f.flags.StringVar(&f.momentum, "momentum-schedule", "", "`KNOTS` STEP:MOMENTUM[:SHAPE],… in place of --momentum")
	f.flags.StringVar(&f.average, "average", "", "measure the loss at an average of this `KIND`: uniform, or ema:DECAY")
	f.flags.Float64Var(&f.averageFrom, "average-from", 0, "start the average at this `STEP`, for a tail average")
	f.flags.Float64Var(&f.goal.Target, "target", 0, "find the steps to this expected `LOSS`")
	f.flags.BoolVar(&f.goal.BestLR, "best-lr", false, "use the learning rate that reaches the target in the fewest steps")
	f.flags.Float64Var(&f.maxSteps, "max-steps", 1e6, "give up on the target after `N` steps")
	f.flags.IntVar(&f.threads, "threads", 0, "use at most `N` threads (default: all cores)")
	return f
}

// askRisk reads the problem and the settings, and calls find while it shows progress.
func askRisk[T any](ctx context.Context, a *app, f *riskFlags, find func(certify.Problem, risk.Settings) (*T, error)) (*T, error) {
	s, err := f.settings()
	if err != nil {
		return nil, err
	}
	f.loss.Threads = s.Threads
	p, err := f.problem(ctx, a)
	if err != nil {
		return nil, err
	}
	if s.Start, err = f.readStart(ctx, a, p.Loss); err != nil {
		return nil, err
	}
	bar := a.progress(f.name)
	defer bar.clear()
	bar.keepAlive()
	s.Progress = bar.update
	return find(p, s)
}

func (f *riskFlags) settings() (s risk.Settings, err error) {
	s.Threads, f.tuned = f.threads, f.goal.BestLR
	if f.flags.Changed("target") && !f.tuned && !f.flags.Changed("lr") && !f.standard && f.system == "" {
		return s, fault.Input("--lr is missing; give a learning rate, or add --best-lr")
	}
	f.goal.MaxSteps, err = wholeNumber("max-steps", f.maxSteps)
	if err == nil && f.flags.Changed("lr-schedule") {
		s.LR, err = parseSchedule("lr-schedule", f.lr)
	}
	if err == nil && f.flags.Changed("momentum-schedule") {
		s.Momentum, err = parseSchedule("momentum-schedule", f.momentum)
		err = cmp.Or(err, refuse(f.flags, "cannot be given with --momentum-schedule, which sets the momentum", "momentum", "standard"))
	}
	if err != nil {
		return s, err
	}
	if !f.flags.Changed("average") {
		return s, refuse(f.flags, "needs --average", "average-from")
	}
	if s.Average, err = parseAverage(f.average); err == nil {
		s.Average.From, err = wholeStep("average-from", f.averageFrom)
	}
	return s, err
}

// takeBatches takes the list of batch sizes out of the problem's flags, and leaves a valid one.
func (f *riskFlags) takeBatches() (batches []int, err error) {
	i := slices.IndexFunc(f.given, func(a certify.Axis) bool { return a.Parameter == certify.Batch })
	if i < 0 {
		return nil, nil
	}
	values := f.given[i].Values
	f.given[i].Values = []float64{1}
	return batchSizes(values)
}

func (f *riskFlags) readStart(ctx context.Context, a *app, loss *certify.Loss) (start risk.Start, err error) {
	if f.flags.Changed("start") {
		if start.Theta, err = readTheta(ctx, a, f.start); err != nil {
			return start, err
		}
	}
	// A loss does not keep the order of a spectrum's file.
	switch binned := f.flags.Changed("bins"); {
	case f.data != "" && binned && start.Theta != nil:
		return start, fault.Input("--start cannot be given with --data and --bins, which forgets the data's coordinates")
	case f.data != "" || start.Theta == nil:
	case f.spectrum != "":
		s, err := dataset.ReadSpectrum(ctx, f.spectrum, f.reader.Options)
		if err != nil {
			return start, err
		}
		start.Eigenvalues, start.Counts = s.Eigenvalues, s.Counts
	case f.paperModel:
		start.Eigenvalues, start.Counts = loss.Eigenvalues()
	default:
		start.Eigenvalues, start.Counts = certify.PaperSpectrum().Eigenvalues()
	}
	return start, nil
}

func readTheta(ctx context.Context, a *app, path string) ([]float64, error) {
	if path == "" {
		return nil, fault.Input("--start is empty; give it a value or leave it out")
	}
	m, err := dataset.ReadTargets(ctx, path, dataset.Options{})
	if err != nil {
		return nil, err
	}
	a.note(path, m.Notes...)
	rows, cols := m.X.Dims()
	if min(rows, cols) > 1 {
		return nil, fault.Input("%s has %d rows of %d values; a start is one row or one column", path, rows, cols)
	}
	theta := make([]float64, rows*cols)
	for i := range theta {
		theta[i] = m.X.At(i/cols, i%cols)
	}
	return theta, nil
}

func wholeStep(flag string, value float64) (int, error) {
	if !(value >= 0 && value <= risk.MaxSteps) || value != math.Trunc(value) {
		return 0, fault.Input("--%s has the step %v; steps are whole numbers, not negative, and at most %d", flag, value, risk.MaxSteps)
	}
	return int(value), nil
}

func parseSteps(text string) (steps []int, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, fault.Input("--steps is empty; give a list such as 0,1,10")
	}
	for item := range strings.SplitSeq(text, ",") {
		// Ranges of batch sizes are rounded to whole numbers too.
		values, err := parameterFlag{name: certify.Batch}.parse(item)
		if err != nil {
			return nil, fault.Input("--steps: %w", err)
		}
		for _, value := range values {
			step, err := wholeStep("steps", value)
			if err != nil {
				return nil, err
			}
			steps = append(steps, step)
		}
		if len(steps) > certify.MaxSweepPoints {
			return nil, fault.Input("--steps lists more than the limit of %d values", certify.MaxSweepPoints)
		}
	}
	return steps, nil
}

func parseSchedule(flag, text string) (s risk.Schedule, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, fault.Input("--%s is empty; give knots such as 0:0.1,100:0.9, or leave it out", flag)
	}
	for item := range strings.SplitSeq(text, ",") {
		first, rest, _ := strings.Cut(item, ":")
		second, shape, _ := strings.Cut(rest, ":")
		step, badStep := strconv.ParseFloat(strings.TrimSpace(first), 64)
		value, badValue := strconv.ParseFloat(strings.TrimSpace(second), 64)
		if badStep != nil || badValue != nil {
			return nil, fault.Input("--%s has the knot %q; a knot is STEP:VALUE or STEP:VALUE:SHAPE, such as 1000:0:cosine", flag, item)
		}
		knot := risk.Knot{Value: value, Shape: risk.Shape(strings.ToLower(strings.TrimSpace(shape)))}
		if knot.Step, err = wholeStep(flag, step); err != nil {
			return nil, err
		}
		s = append(s, knot)
	}
	return s, nil
}

func parseAverage(text string) (risk.Average, error) {
	kind, rest, _ := strings.Cut(strings.ToLower(text), ":")
	switch decay, err := strconv.ParseFloat(rest, 64); {
	case strings.EqualFold(text, string(risk.Uniform)):
		return risk.Average{Kind: risk.Uniform}, nil
	case kind == string(risk.Moving) && err == nil:
		return risk.Average{Kind: risk.Moving, Decay: decay}, nil
	}
	return risk.Average{}, fault.Input("--average is %q; give uniform, or ema:DECAY such as ema:0.999, and add --average-from for a tail", text)
}
