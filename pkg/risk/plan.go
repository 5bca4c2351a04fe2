package risk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// Engine says where a plan's loss comes from.
type Engine string

// The engines.
const (
	// Exact is the recursion of all second moments.
	Exact Engine = "exact"
	// Closure is the recursion of the modes' variances, without their covariances.
	Closure Engine = "closure"
	// Measured is the mean of runs, with many settings side by side on the same batches.
	Measured Engine = "runs"
	// Quadrature is the recursion of full batches, on a few modes that stand in for large data.
	Quadrature Engine = "quadrature"
)

const quadratureWords = "a few modes that stand in for the data under full batches; a loss is right to about 0.1%, or to 1e-12 of the first"

// Plan is how to train for a budget of steps, and what to expect. It is plain data.
type Plan struct {
	Steps int
	// Optimizer has the chosen learning rate, which Schedule multiplies unless it is nil.
	Optimizer control.Optimizer
	Schedule  Schedule
	// Loss is the expected loss at the end. With the engine Measured it is a mean of runs, with
	// the standard error StdErr, and each learning rate had Runs of them.
	Loss, StdErr float64
	Engine       Engine
	Runs         int
	// Doubtful says that the engine is Closure, and that long rows make its loss too low.
	Doubtful bool
	// Exposed says that the longest row overshoots far if it falls in the short last batch of an epoch.
	// Loss then misses the rarest runs, which end far higher.
	Exposed bool
	// Range holds the learning rates about the choice whose loss is within 5% of Loss.
	Range [2]float64
	// MaxLR is the largest stable constant learning rate, computed but not proved.
	// It is 0 if there is none, and Rate then says why.
	MaxLR float64
	// Status is that of the long-run rate at the chosen learning rate, held constant. Rate has
	// the rest, and is nil for data that was too large to decompose.
	Status certify.Status
	Rate   *certify.Result
	// Start is the loss at the start. Least is the least that any θ has, or NaN if that is unknown.
	Start, Least float64
	// Outputs is the number of residuals of one sample.
	Outputs int
	// Trials are the learning rates that were tried, in rising order.
	Trials []Trial
	// Curve is the loss on the way. Its Steady is not computed.
	Curve *Curve
	// Rivals are the best heavy ball and Nesterov, if the method was chosen.
	Rivals []Rival
	Setup  Setup
}

// Rival is the best setting of another method.
type Rival struct {
	Optimizer   control.Optimizer
	Schedule    Schedule
	Loss, MaxLR float64
}

// String is the answer in a few lines.
func (p *Plan) String() string { return p.Describe().String() }

// Describe gives the settings, what they achieve, and the PyTorch code that trains with them.
func (p *Plan) Describe() (d result.Description) {
	switch {
	case p == nil || p.Status == "":
		return result.Description{Headline: "no plan"}
	case p.MaxLR == 0 && p.Rate != nil:
		return (&certify.Tuning{Result: p.Rate}).Describe()
	case p.MaxLR == 0:
		d = result.Description{Headline: "unstable: no learning rate converges", Tone: result.Failed, Values: result.Values{"status": p.Status, "lr": 0, "max_lr": 0}}
		p.Setup.addTo(&d)
		return d
	}
	rate, o := p.Rate.Describe(), p.Optimizer
	if p.Rate == nil {
		rate.Headline = fmt.Sprintf("%s, going by the largest lr; the gap is not computed for data of this size", p.Status)
		rate.Values = result.Values{"status": p.Status, "gap": nil}
	}
	d.Headline = fmt.Sprintf("best lr %v for %s: expected loss %.6g", o.LR, countSteps(p.Steps), p.Loss)
	d.Values = rate.Values
	for key, value := range (result.Values{"steps": p.Steps, "lr_range": p.Range[:], "start_loss": p.Start, "least_loss": p.Least, "engine": p.Engine}) {
		d.Set(key, value)
	}
	maps.Copy(d.Values, Rival{o, p.Schedule, p.Loss, p.MaxLR}.values())
	d.Say("within 5%", "lr from %v to %v", p.Range[0], p.Range[1])
	if p.Schedule != nil {
		d.Say("schedule", "%s", p.Schedule.plainWords())
	}
	p.sayLosses(&d)
	p.sayEdge(&d, rate)
	for _, r := range p.Rivals {
		d.Set(string(r.Optimizer.Kind), r.values())
		if r.Optimizer.Kind != o.Kind && r.Optimizer.Momentum > 0 {
			d.Say("against", "%s: expected loss %.6g", r.Optimizer, r.Loss)
		}
	}
	if len(p.Rivals) > 0 {
		d.Set("rule", o.Rule())
	}
	p.Setup.addTo(&d)
	d.Facts = slices.DeleteFunc(d.Facts, func(f result.Fact) bool { return f.Name == "lr factor" })
	p.sayPyTorch(&d)
	return d
}

func (r Rival) values() result.Values {
	values := result.Values{"lr": r.Optimizer.LR, "momentum": r.Optimizer.Momentum, "lookahead": 0.0, "loss": r.Loss, "max_lr": r.MaxLR}
	if system, err := r.Optimizer.Realize(); err == nil && system.Order() == 2 && hasMomentum(r.Optimizer.Kind) {
		values["lookahead"] = system.C[1]
	}
	decay, warmUp := r.Schedule.decay()
	values["schedule"], values["decay"], values["warmup"] = r.Schedule.flag(), cmp.Or(decay, "constant"), warmUp
	return values
}

func (p *Plan) sayLosses(d *result.Description) {
	if p.Least > 0 {
		d.Say("compare", "the loss starts at %.6g, and no θ has less than %.6g", p.Start, p.Least)
	} else {
		d.Say("compare", "the loss starts at %.6g", p.Start)
	}
	switch {
	case p.Engine == Exact:
		d.Say("engine", "the exact recursion of the second moments")
	case p.Engine == Quadrature:
		d.Say("engine", "%s", quadratureWords)
	case p.Doubtful:
		d.Tone = result.Unproved
		d.Say("engine", "a closure that misses the few long rows which set the largest lr, so the loss may be 30%% higher, and least at a lower lr; to count them, choose shuffled epochs")
	case p.Engine == Closure:
		d.Say("engine", "a closure that leaves out the covariances between modes; it is usually within 1%% of the exact loss")
	case p.Runs > 1:
		d.Say("engine", "the mean of %d runs at each lr, side by side on the same batches, with standard error %.2g", p.Runs, p.StdErr)
	default:
		d.Say("engine", "one run at each lr, side by side on the same batches, then the mean of %d at the best, with standard error %.2g", fewRuns, p.StdErr)
	}
	if p.Exposed {
		d.Say("rare runs", "if the longest rows fall in the short last batch, a run can end far above this loss, and the mean misses the rarest such runs; drop that batch to prevent it")
	}
	if p.Engine == Measured {
		d.Set("runs", p.Runs)
		d.Set("loss_stderr", p.StdErr)
	}
}

func (p *Plan) sayEdge(d *result.Description, rate result.Description) {
	switch m := p.Setup.Model; {
	case m.Sampling.Measured(m.Batch, m.Samples):
		d.Say("largest lr", "%.3g, where a typical run starts to grow; measured to about 3%%", p.MaxLR)
	case p.Setup.Large:
		d.Say("largest lr", "%s in mean square; estimated from a few products with the data, usually to 5%%", round.Down(p.MaxLR, 4))
	default:
		d.Say("largest lr", "%s in mean square; computed but not proved", round.Down(p.MaxLR, 5))
	}
	d.Say("rate", "%s%s", rate.Headline, when(p.Schedule != nil, "; that is for this lr held constant, and not for the schedule"))
	for _, f := range rate.Facts {
		if f.Name == "why" {
			d.Facts = append(d.Facts, f)
		}
	}
	switch {
	case !(p.Loss < (1-1e-6)*p.Start):
		d.Say("advice", "no learning rate lowers the loss; check that the labels belong to these rows")
	case p.Optimizer.LR > p.MaxLR:
		d.Tone = result.Unproved
		d.Say("advice", "this lr is best for %s only: it is above the largest stable one, so a longer run diverges", countSteps(p.Steps))
	case p.Range[1] < 1.05*p.Optimizer.LR && p.Schedule == nil:
		d.Say("advice", "the range ends just above the best lr, so do not round it up")
	}
}

// decay returns the shape and the warm-up of a schedule that [Tune] chose.
func (s Schedule) decay() (shape Shape, warmUp int) {
	if len(s) < 2 {
		return "", 0
	}
	return s[len(s)-1].Shape, s[len(s)-2].Step + 1
}

func (s Schedule) plainWords() string {
	shape, warmUp := s.decay()
	if warmUp <= 1 {
		return fmt.Sprintf("%s decay from that lr to 0", shape)
	}
	return fmt.Sprintf("a linear warm-up to that lr in %d steps, then %s decay to 0", warmUp, shape)
}

// flag spells the schedule as the shell's --lr-schedule takes it.
func (s Schedule) flag() string {
	if s == nil {
		return "0:1"
	}
	var knots []string
	for _, knot := range s {
		knots = append(knots, strings.TrimSuffix(fmt.Sprintf("%d:%v:%s", knot.Step, knot.Value, knot.Shape), ":"))
	}
	return strings.Join(knots, ",")
}
