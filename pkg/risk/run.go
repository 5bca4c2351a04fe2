package risk

import (
	"cmp"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// MaxSteps is the longest run accepted.
const MaxSteps = 1_000_000_000

// maxRank limits the exact loss of data under minibatches, where every pair of modes has a state.
const maxRank = 2000

// Above highRank, the exact recursion gives up digits beyond the eighth for speed.
const highRank = 200

// Settings say how a problem is trained. The zero value works.
type Settings struct {
	Start Start
	// LR multiplies the optimizer's learning rate. Nil means 1.
	LR Schedule
	// Momentum replaces the optimizer's momentum. Nil keeps it.
	Momentum Schedule
	Average  Average
	// Threads limits the threads used, and does not change the result. Zero means all cores.
	Threads  int
	Progress result.Progress
}

// A run is a checked problem with its settings. It is a plain value, whose batch
// size, optimizer and schedules may be changed in a copy.
type run struct {
	certify.Problem
	Settings
	*modes
	// closed replaces the noise of data by its closure, and held is that of [moments.System].
	closed bool
	held   float64
	// others is about the number of further runs on these modes.
	others int
}

func newRun(p certify.Problem, s Settings) (*run, error) {
	if p.Loss == nil {
		p.Loss = certify.PaperSpectrum()
	}
	_, err := p.Model()
	if err != nil {
		return nil, err
	}
	loss := quadratic.Of((*model.Handle)(p.Loss))
	if loss == nil {
		return nil, fault.Input("the exact expected loss needs a quadratic loss, from a spectrum or data; for smooth strongly convex functions, ask for the rate and the sensitivity")
	}
	if err := s.check(p, loss.Labels != nil); err != nil {
		return nil, err
	}
	r := &run{Problem: p, Settings: s}
	r.modes, err = newModes(loss, s.Start, p.WeightDecay)
	return r, err
}

// check refuses settings that are invalid, or that do not suit the problem.
func (s *Settings) check(p certify.Problem, labelled bool) error {
	if err := cmp.Or(s.LR.validate("learning-rate"), s.Momentum.validate("momentum"), s.Average.validate()); err != nil {
		return err
	}
	rule, err := steprule.Any(p.Optimizer, false)
	switch kind := p.Optimizer.Kind; {
	case err != nil:
		return err
	case p.Delta1 > 0 || p.Delta2 > 0:
		return fault.Input("delta1 is %v and delta2 is %v, but an uncertain Jacobian has no exact expected loss; set both to 0, or ask for the rate, which bounds the loss", p.Delta1, p.Delta2)
	case s.Momentum != nil && !hasMomentum(kind):
		return fault.Input("there is a momentum schedule, but optimizer %s takes no momentum; use hb or nag", kind)
	case s.Threads < 0:
		return fault.Input("the thread count is %d; it must be positive, or 0 for all cores", s.Threads)
	case labelled && !rule.Rests:
		return fault.Input("with labels the optimizer needs a state of rest, so A needs the eigenvalue 1; give a weight decay apart from A")
	}
	return nil
}

func hasMomentum(kind control.Kind) bool { return kind != control.KindGD && kind != control.KindCustom }

// checkSize refuses so many exact recursions at once, if they would be too large. With none, it is for the closure alone.
func (r *run) checkSize(recursions int) error {
	if r.data == nil || !r.sampled() || r.measured() {
		return nil
	}
	rank := float64(len(r.H))
	if recursions > 0 && rank > maxRank {
		return fault.Input("the data has rank %d; with minibatches at most %d is allowed, so use fewer samples or columns, its spectrum, or shuffled epochs", len(r.H), maxRank)
	}
	// Each row has its squares in the closure's groups, and a few values in each product with the noise.
	const groups, vectors = 100, 6
	perRow := min(rank, groups) + vectors*float64(max(1, recursions)*r.data.Outputs())
	if r.Labels != nil { // The rows are copied, with the misfit.
		perRow += rank + float64(len(r.Labels.Least))/rank
	}
	return memory.Budget(0).Afford(float64(r.data.Samples()*r.data.Outputs())*perRow+float64(recursions)*r.recursionSize(), "the expected loss")
}

// recursionSize is about the float64 values of an exact recursion on data.
func (r *run) recursionSize() float64 { return 25 * float64(len(r.H)) * float64(len(r.H)) }

// batch is b, or 0 for a full batch of unstated size.
func (r *run) batch() int { return cmp.Or(r.Batch, r.Loss.Samples()) }

// sampled reports whether batches leave samples out.
func (r *run) sampled() bool { return r.batch() < r.Loss.Samples() }

// measured reports whether the loss has no recursion, and comes from runs.
func (r *run) measured() bool { return r.Sampling.Measured(r.batch(), r.Loss.Samples()) }

// settled is the step from which the schedules are constant.
func (s *Settings) settled() int { return max(s.LR.end(), s.Momentum.end()) }

// at returns an optimizer's learning rate and momentum at a step.
func (s *Settings) at(o *control.Optimizer, step int) (lr, momentum float64) {
	lr, momentum = o.LR, o.Momentum
	if s.LR != nil {
		lr *= s.LR.At(step)
	}
	if s.Momentum != nil {
		momentum = s.Momentum.At(step)
	}
	return lr, momentum
}

// final is the problem once the schedules have ended.
func (s *Settings) final(p certify.Problem) certify.Problem {
	p.Optimizer.LR, p.Optimizer.Momentum = s.at(&p.Optimizer, s.settled())
	return p
}
