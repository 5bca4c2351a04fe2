package figures

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// Study is the optimizers, the loss and the grids of a figure of certified
// rates. A figure reads the grids that it has axes for. The zero value works.
type Study struct {
	// Optimizers are compared side by side. Their learning rates are ignored.
	// None means heavy ball and Nesterov with momentum 0.99.
	Optimizers []control.Optimizer
	// Loss is [certify.PaperSpectrum] if nil.
	Loss *certify.Loss

	// Batch, Delta1, Delta2 and RangeOnly are those of a [certify.Problem].
	// They hold wherever the figure does not vary them.
	Batch          int
	Delta1, Delta2 float64
	RangeOnly      bool

	// LRs and Batches are axes. By default they span 10⁻⁵ to 4 over the largest
	// eigenvalue, and 1 to the number of samples.
	LRs     []float64
	Batches []int
	// CurveLRs and CurveBatches get one curve each in [RateCurves].
	CurveLRs     []float64
	CurveBatches []int
	// Momenta get one curve each in [BestLRCurves] and [BestRateCurves]. None
	// means each optimizer's own momentum.
	Momenta []float64
	// Delta1s and Delta2s are the axes of [UncertaintyMaps]. By default they have
	// 16 values each, from 10⁻³ to 0.5, and from 10⁻⁵ to 0.03.
	Delta1s, Delta2s []float64

	// Settings go to each search. A Tol of zero means 10⁻⁴ here, which is finer
	// than a picture shows. Progress counts the points of the whole figure.
	Settings certify.Settings
}

// plotTol is the default accuracy of a plotted gap.
const plotTol = 1e-4

func momentumPair(beta float64) []control.Optimizer {
	return []control.Optimizer{control.HeavyBall(1, beta), control.Nesterov(1, beta)}
}

// paperStudy sets heavy ball and Nesterov on the model behind paper A's figures.
func paperStudy(o Options, beta float64) Study {
	return Study{
		Optimizers: momentumPair(beta), Loss: certify.PaperModel(),
		Settings: certify.Settings{Backend: o.Backend, Progress: o.progress},
	}
}

func (s Study) withDefaults() Study {
	if len(s.Optimizers) == 0 {
		s.Optimizers = momentumPair(0.99)
	}
	if s.Loss == nil {
		s.Loss = certify.PaperSpectrum()
	}
	s.Settings.Tol = cmp.Or(s.Settings.Tol, plotTol)
	return s
}

func (s Study) problem(o control.Optimizer) certify.Problem {
	o.LR = 1
	return certify.Problem{Optimizer: o, Loss: s.Loss, Batch: s.Batch, Delta1: s.Delta1, Delta2: s.Delta2, RangeOnly: s.RangeOnly}
}

// axisOr is an axis of the given values or, if there are none, the fallback.
func axisOr[T int | float64](values []T, fallback certify.Axis) certify.Axis {
	if len(values) == 0 {
		return fallback
	}
	axis := certify.Axis{Parameter: fallback.Parameter}
	for _, v := range values {
		axis.Values = append(axis.Values, float64(v))
	}
	slices.Sort(axis.Values)
	axis.Values = slices.Compact(axis.Values)
	return axis
}

// rounded keeps one digit of each value but the last, as suits a legend.
func rounded(a certify.Axis) certify.Axis {
	for i, v := range a.Values[:len(a.Values)-1] {
		a.Values[i], _ = strconv.ParseFloat(round.Down(v*(1+1e-9), 1), 64)
	}
	return axisOr(a.Values, a)
}

// unitLR is 1 over the largest eigenvalue.
func (s Study) unitLR() float64 {
	eigenvalues, _ := s.Loss.Eigenvalues()
	if len(eigenvalues) == 0 { // A sweep will refuse this loss.
		return 1
	}
	return 1 / eigenvalues[0]
}

// lrAxis is the study's learning rates, or n up to where the momentum methods diverge.
func (s Study) lrAxis(n int) certify.Axis {
	return axisOr(s.LRs, certify.LogAxis(certify.LR, 1e-5*s.unitLR(), 4*s.unitLR(), n))
}

// batchAxis is the study's batch sizes, or about n from 1 to the full batch.
func (s Study) batchAxis(n int) (certify.Axis, error) {
	if s.Loss.Samples() == 0 {
		return certify.Axis{}, fault.Input("the loss has no sample count, which a figure over batch sizes needs; give it the size of the training set")
	}
	return axisOr(s.Batches, certify.LogAxis(certify.Batch, 1, float64(s.Loss.Samples()), n)), nil
}

// job is one sweep of a figure.
type job struct {
	optimizer control.Optimizer
	axes      []certify.Axis
}

// jobs sweeps every optimizer over the same axes.
func (s Study) jobs(axes ...certify.Axis) []job {
	var jobs []job
	for _, o := range s.Optimizers {
		jobs = append(jobs, job{o, axes})
	}
	return jobs
}

func (j job) points() int {
	n := 1
	for _, axis := range j.axes {
		n *= len(axis.Values)
	}
	return n
}

// sweeper is [certify.Sweep] or [certify.SweepTuned].
type sweeper func(context.Context, certify.Problem, certify.Settings, ...certify.Axis) (*certify.Grid, error)

// run does the jobs in turn, under one count of progress.
func (s Study) run(ctx context.Context, sweep sweeper, jobs []job) ([]*certify.Grid, error) {
	before, total := 0, 0
	for _, j := range jobs {
		if _, err := s.problem(j.optimizer).Optimizer.Realize(); err != nil {
			return nil, fault.Input("%w", err)
		}
		total += j.points()
	}
	settings := s.Settings
	if settings.Progress != nil {
		settings.Progress = func(done, _ int) { s.Settings.Progress(before+done, total) }
	}
	var grids []*certify.Grid
	for _, j := range jobs {
		g, err := sweep(ctx, s.problem(j.optimizer), settings, j.axes...)
		if err != nil {
			return nil, err
		}
		grids = append(grids, g)
		before += j.points()
	}
	return grids, nil
}

// fixedSettings lists what a model holds constant, leaving out the varied parameters.
func fixedSettings(m certify.Model, varied func(certify.Parameter) bool) (optimizer, problem []string) {
	o := m.Optimizer
	add := func(list *[]string, p certify.Parameter, value float64) {
		if value != 0 && !varied(p) {
			*list = append(*list, setting(p, value))
		}
	}
	add(&optimizer, certify.LR, o.LR)
	add(&optimizer, certify.Momentum, o.Momentum)
	add(&optimizer, certify.Lookahead, o.Lookahead)
	add(&optimizer, certify.Nu, o.Nu)
	if m.Batch != m.Samples {
		add(&problem, certify.Batch, float64(m.Batch))
	} else if !varied(certify.Batch) {
		problem = append(problem, "full batch")
	}
	add(&problem, certify.Delta1, m.Delta1)
	add(&problem, certify.Delta2, m.Delta2)
	add(&problem, certify.LabelNoise, m.LabelNoise)
	return optimizer, problem
}

// describe names a sweep's optimizer with its fixed settings, and lists the other fixed settings.
func describe(g *certify.Grid) (optimizer string, problem []string) {
	m := g.Points[0].Model
	own, problem := fixedSettings(m, func(p certify.Parameter) bool {
		return g.Tuned && p == certify.LR || slices.ContainsFunc(g.Axes, func(a certify.Axis) bool { return a.Parameter == p })
	})
	return strings.Join(append([]string{m.Optimizer.Name()}, own...), ", "), problem
}

// sweepTitle is everything that a sweep holds fixed.
func sweepTitle(g *certify.Grid) string {
	optimizer, problem := describe(g)
	return strings.Join(append([]string{optimizer}, problem...), ", ")
}

// parameterNames gives a parameter's symbol and its axis label.
func parameterNames(p certify.Parameter) (symbol, label string) {
	names, ok := map[certify.Parameter][2]string{
		certify.LR:         {"η", "learning rate η"},
		certify.Momentum:   {"β", "momentum β"},
		certify.Lookahead:  {"γ", "look-ahead γ"},
		certify.Nu:         {"ν", "weight ν"},
		certify.Batch:      {"b", "batch size b"},
		certify.Delta1:     {"δ₁", "output-side uncertainty δ₁"},
		certify.Delta2:     {"δ₂", "weight-side uncertainty δ₂"},
		certify.LabelNoise: {"V", "label noise V"},
	}[p]
	if !ok {
		return string(p), string(p)
	}
	return names[0], names[1]
}

// valueText writes a parameter's value. Three digits would turn momentum 0.9999 into 1.
func valueText(p certify.Parameter, value float64) string {
	if p == certify.Momentum || p == certify.Batch || p == certify.Nu || p == certify.Lookahead {
		return chart.Digits(value, 7)
	}
	return chart.Number(value)
}

func setting(p certify.Parameter, value float64) string {
	symbol, _ := parameterNames(p)
	return symbol + " = " + valueText(p, value)
}

// span describes an axis in a caption.
func span(a certify.Axis) string {
	symbol, _ := parameterNames(a.Parameter)
	return fmt.Sprintf("%d values of %s from %s to %s", len(a.Values), symbol,
		valueText(a.Parameter, slices.Min(a.Values)), valueText(a.Parameter, slices.Max(a.Values)))
}

// assumptions ends a caption with the model and with how much was proved.
func assumptions(grids []*certify.Grid) string {
	var losses []string
	minibatch, uncertain := false, false
	for _, g := range grids {
		for _, p := range g.Points {
			if !slices.Contains(losses, p.Model.Loss) {
				losses = append(losses, p.Model.Loss)
			}
			minibatch = minibatch || p.Model.Batch != p.Model.Samples
			uncertain = uncertain || p.Model.Delta1 > 0 || p.Model.Delta2 > 0
		}
	}
	text := "Loss: " + strings.Join(losses, "; and ") + "."
	if minibatch {
		text += " Batches are Bernoulli."
	}
	if !uncertain && !grids[0].Points[0].Model.Smooth {
		text += " The Jacobian is fixed."
	}
	return text + " Points: " + CountStatuses(grids...) + "."
}
