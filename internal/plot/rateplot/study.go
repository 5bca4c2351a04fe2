package rateplot

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// Study is the optimizers, the loss and the grids of a figure of certified
// rates. A figure reads the grids that it has axes for. The zero value works.
type Study struct {
	// Optimizers are compared side by side. Their learning rates are ignored.
	// None means heavy ball and Nesterov with momentum 0.99.
	Optimizers []control.Optimizer
	// Loss, if set, replaces that of Problem.
	Loss *certify.Loss
	// Problem holds whatever the figure does not vary. Its Optimizer is not read.
	Problem certify.Problem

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

// Tol is the default accuracy of a plotted gap.
const Tol = 1e-4

// MomentumPair is heavy ball and Nesterov, with the learning rate left to the figure.
func MomentumPair(beta float64) []control.Optimizer {
	return []control.Optimizer{control.HeavyBall(1, beta), control.Nesterov(1, beta)}
}

func (s Study) withDefaults() Study {
	if len(s.Optimizers) == 0 {
		s.Optimizers = MomentumPair(0.99)
	}
	if s.Loss = cmp.Or(s.Loss, s.Problem.Loss); s.Loss == nil {
		s.Loss = certify.PaperSpectrum()
	}
	s.Settings.Tol = cmp.Or(s.Settings.Tol, Tol)
	return s
}

func (s Study) problem(o control.Optimizer) certify.Problem {
	o.LR = 1
	s.Problem.Optimizer, s.Problem.Loss = o, s.Loss
	return s.Problem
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
	_, largest := s.Loss.Curvature()
	return 1 / cmp.Or(largest, 1) // A sweep will refuse an empty loss.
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
