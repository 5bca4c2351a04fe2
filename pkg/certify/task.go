package certify

import (
	"cmp"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
)

// task is a validated problem with its settings.
type task struct {
	optimizer control.Optimizer
	setting   model.Case
	loss      model.Loss
	summary   *model.Summary
	search    model.Model
	options   model.Options
	method    Method
}

func newTask(p Problem, s Settings) (*task, error) {
	if p.Loss == nil {
		p.Loss = PaperSpectrum()
	}
	t := &task{loss: p.Loss.kind(), summary: new(p.Loss.summary()), method: s.Method, setting: p.conditions()}
	if t.loss == nil {
		return nil, fault.Input("the loss is empty; make one with Spectrum, Data or Smooth")
	}
	if err := cmp.Or(p.validate(), s.validate(), t.setOptimizer(p.Optimizer)); err != nil {
		return nil, err
	}
	if err := t.loss.Admit(&t.setting); err != nil {
		return nil, err
	}
	search, leastTol := t.loss.Search(t.setting)
	t.search = search
	t.options = model.Options{Tol: max(cmp.Or(s.Tol, 1e-6), leastTol), Backend: s.Backend, ForceSDP: s.Method == MethodSDP, Threads: s.Threads}
	t.options.Prove = s.Method == MethodProve || s.Method == MethodSDP
	if s.Backend == nil {
		t.options.Backend = nativesdp.Backend{}
	}
	return t, nil
}

func (t *task) setOptimizer(o control.Optimizer) error {
	plain, err := o.Realize()
	if err != nil {
		return err
	}
	t.optimizer, t.setting = o, t.setting.With(plain)
	return nil
}

// with is the task for another optimizer, or nil if that one is invalid.
func (t *task) with(o control.Optimizer) *task {
	other := *t
	if other.setOptimizer(o) != nil {
		return nil
	}
	return &other
}

// settingAt is the case at another learning rate. One so extreme that B overflows leaves the case as it is.
func (t *task) settingAt(lr float64) model.Case {
	o := t.optimizer
	o.LR = lr
	if plain, err := o.Realize(); err == nil {
		return t.setting.With(plain)
	}
	return t.setting
}

func (t *task) model() Model {
	m := Model{Optimizer: t.optimizer, Case: t.setting, Statement: t.loss.Word(t.setting)}
	if m.Samples == 0 {
		m.Batch = 0
	}
	return m
}
