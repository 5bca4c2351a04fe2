package certify

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model/rows"
)

// Model checks the problem, and returns what a result about it assumes.
func (p Problem) Model() (Model, error) {
	t, err := newTask(p, Settings{})
	if err != nil {
		return Model{}, err
	}
	return t.newResult().Model, nil
}

// Facts gives the model as labelled lines.
func (m Model) Facts() []Fact { return m.facts() }

// SteadyRisk is the exact [Result.Risk] alone, which takes far less work than [Rate].
// It is +Inf if the optimizer does not converge. It needs δ = 0.
func SteadyRisk(ctx context.Context, p Problem, s Settings) (float64, error) {
	t, err := newTask(p, s)
	if err != nil {
		return 0, err
	}
	if t.Loss.IsSmooth() {
		return 0, fault.Input("the exact risk needs a quadratic loss; for smooth strongly convex functions, ask Rate for the sensitivity")
	}
	if t.setting.Uncertain() {
		return 0, fault.Input("delta1 is %v and delta2 is %v; the risk is exact only if both are 0, and Rate bounds it otherwise", p.Delta1, p.Delta2)
	}
	converges, err := t.Loss.model.Reaches(ctx, t.setting, 0, t.options)
	if err != nil || !converges {
		return math.Inf(1), err
	}
	if t.LabelNoise == 0 {
		return 0, nil
	}
	unit, err := t.Loss.model.Risk(ctx, t.setting, t.options, nil)
	return unit * t.LabelNoise, err
}

// Rows is the noise model of a loss made from data, and nil for a spectrum.
// It serves the other packages of this module.
func (l *Loss) Rows() *rows.Model {
	model, _ := l.model.(*rows.Model)
	return model
}
