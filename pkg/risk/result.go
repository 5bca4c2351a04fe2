package risk

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/result"
)

// Setup records what a result assumes.
type Setup struct {
	// Model has the learning rate 0 if that was to be tuned, and has no single answer.
	Model        certify.Model
	LR, Momentum Schedule
	Average      Average
	// Start describes the first θ.
	Start string
	// Large says that the data was not decomposed, so that its losses and stability are estimates.
	Large bool
}

func (r *run) setup() Setup {
	model, _ := r.Model() // It was checked.
	return r.setupOf(model, r.Labels != nil)
}

func (s *Settings) setupOf(m certify.Model, labelled bool) Setup {
	_, m.Optimizer.Momentum = s.at(&m.Optimizer, 0)
	return Setup{Model: m, LR: slices.Clone(s.LR), Momentum: slices.Clone(s.Momentum), Average: s.Average, Start: s.Start.words(labelled, m.Gram)}
}

// Describe gives the assumptions, as facts and as the value "model".
func (s Setup) Describe() (d result.Description) {
	s.addTo(&d)
	return d
}

func (s Setup) addTo(d *result.Description) {
	first := len(d.Facts)
	s.Model.AddTo(d)
	model, _ := d.Values["model"].(result.Values)
	if s.Model.Optimizer.LR == 0 {
		d.Facts[first].Text = strings.Replace(d.Facts[first].Text, ", lr 0", ", best lr", 1)
	}
	if s.LR != nil {
		d.Say("lr factor", "%s", s.LR)
		model["lr_schedule"] = s.LR.values()
	}
	if s.Momentum != nil {
		d.Say("momentum", "%s", s.Momentum)
		model["momentum_schedule"] = s.Momentum.values()
	}
	if model["measured_at"] = s.Average.String(); s.Average.Kind != "" {
		d.Say("measured at", "%s", s.Average)
	}
	d.Say("start", "%s, at rest", s.Start)
}

func (s Schedule) values() (knots []result.Values) {
	for _, knot := range s {
		knots = append(knots, result.Values{"step": knot.Step, "value": knot.Value, "shape": cmp.Or(knot.Shape, Linear)})
	}
	return knots
}

// sayLongRun explains a steady loss.
func (s Setup) sayLongRun(d *result.Description, steady float64) {
	switch {
	case math.IsNaN(steady) && s.LR.At(s.LR.end()) == 0:
		d.Say("long run", "training stops, because the learning rate ends at 0")
	case s.Large && math.IsNaN(steady):
		d.Say("long run", "stable, going by an estimate of the largest lr; where the loss settles is not computed for data of this size")
	case s.Large:
		d.Say("long run", "unstable, going by an estimate of the largest lr: the expected loss does not converge")
	case math.IsNaN(steady):
		d.Say("long run", "a typical run is stable; the loss at which shuffled epochs settle has no formula")
	case math.IsInf(steady, 1):
		d.Say("long run", "unstable: the expected loss does not converge")
	case steady == 0:
		d.Say("long run", "the expected loss falls to 0")
	default:
		d.Say("long run", "the expected loss settles at %.6g", steady)
	}
}

func countSteps(n int) string {
	if n == 1 {
		return "1 step"
	}
	return fmt.Sprint(n, " steps")
}

// Curve is the expected loss against the number of steps. It is plain data.
type Curve struct {
	// Risk[i] is the expected loss after Steps[i] steps. It is +Inf after an overflow.
	Steps []int
	Risk  []float64
	// Runs is 0 unless Risk is the mean of so many runs, with the standard errors StdErr.
	Runs   int
	StdErr []float64
	// Steady is the limit of the expected loss, under the schedules' last values. It is +Inf if
	// those do not converge, and NaN if the learning rate ends at 0 or the limit is not known.
	Steady float64
	Setup  Setup
}

// Diverges reports whether the loss has overflowed, or fails to converge under the final settings.
func (c *Curve) Diverges() bool {
	return c != nil && (math.IsInf(c.Steady, 1) || slices.Contains(c.Risk, math.Inf(1)))
}

// String is the answer in words, with its table.
func (c *Curve) String() string { return c.Describe().String() }

// Describe gives the loss after the most steps, and a row for each number of steps.
func (c *Curve) Describe() (d result.Description) {
	if c == nil || len(c.Steps) == 0 || len(c.Steps) != len(c.Risk) {
		return result.Description{Headline: "no expected loss"}
	}
	last := slices.Index(c.Steps, slices.Max(c.Steps))
	d.Headline = fmt.Sprintf("expected loss %.6g after %s", c.Risk[last], countSteps(c.Steps[last]))
	if math.IsInf(c.Risk[last], 1) {
		d.Headline = "the expected loss overflows within " + countSteps(c.Steps[last])
	}
	if c.Diverges() {
		d.Headline, d.Tone = "diverges: "+d.Headline, result.Failed
	}
	d.Values = result.Values{"steps": c.Steps, "risk": c.Risk, "steady_risk": c.Steady, "diverges": c.Diverges()}
	d.Table.Columns = []string{"steps", "risk"}
	for i, step := range c.Steps {
		d.Table.Add(step, c.Risk[i])
	}
	if len(c.StdErr) == len(c.Steps) {
		d.Say("measured", "the mean of %d runs, with standard error %.2g", c.Runs, c.StdErr[last])
		d.Values["risk_stderr"], d.Values["runs"], d.Values["status"] = c.StdErr, c.Runs, certify.Estimated
		d.Table.Columns = append(d.Table.Columns, "stderr")
		for i, v := range c.StdErr {
			d.Table.Rows[i] = append(d.Table.Rows[i], result.Cell{Number: v})
		}
	} else if c.Setup.Large {
		d.Say("estimated", "from %s", quadratureWords)
		d.Values["status"] = certify.Estimated
	}
	if c.Diverges() && !math.IsInf(c.Steady, 1) {
		d.Say("long run", "the loss overflowed, so the final settings cannot bring it back")
	} else {
		c.Setup.sayLongRun(&d, c.Steady)
	}
	c.Setup.addTo(&d)
	return d
}

// Outcome says whether a run reaches its target, or why not.
type Outcome string

// The outcomes.
const (
	Reached Outcome = "reached"
	// Floor means that the loss settles above the target.
	Floor Outcome = "noise-floor"
	// Diverges means that the run overflows or does not converge.
	Diverges Outcome = "diverges"
	// Stopped means that the learning rate fell to 0 first.
	Stopped Outcome = "stopped"
	// TooSlow means that the goal's MaxSteps came first.
	TooSlow Outcome = "too-slow"
)

// Point is the answer to a goal at one batch size.
type Point struct {
	// Batch is 0 for a full batch of unstated size.
	Batch int
	// LR is 0 if it was to be tuned, and none reaches the target.
	LR      float64
	Outcome Outcome
	// Steps is 0 unless the target was Reached.
	Steps int
	// Steady is as in a [Curve], and NaN if there is no LR.
	Steady float64
}

// known returns the learning rate and the steps, with NaN for what the point lacks.
func (p Point) known() (lr, steps float64) {
	return cmp.Or(p.LR, math.NaN()), cmp.Or(float64(p.Steps), math.NaN())
}

func (p Point) values() result.Values {
	lr, steps := p.known()
	return result.Values{"batch": p.Batch, "outcome": p.Outcome, "steady_risk": p.Steady, "lr": lr, "steps": steps}
}

// sayRaced says how steps on shuffled epochs were found.
func (s Setup) sayRaced(d *result.Description) {
	if s.Model.Sampling == certify.Shuffled {
		d.Say("measured", "a target is reached when the mean of %d runs is two standard errors below it", racers)
		d.Set("status", certify.Estimated)
	}
}

// Arrival is the number of steps to a target loss. It is plain data.
type Arrival struct {
	Goal Goal
	Point
	Setup Setup
}

// String is the answer in a few lines.
func (a *Arrival) String() string { return a.Describe().String() }

// Describe gives the steps, or why the target is not reached.
func (a *Arrival) Describe() (d result.Description) {
	if a == nil || a.Outcome == "" {
		return result.Description{Headline: "no target"}
	}
	d.Values = a.values()
	d.Set("target", a.Goal.Target)
	switch target := a.Goal.Target; a.Outcome {
	case Reached:
		d.Headline = fmt.Sprintf("the expected loss reaches %g after %s", target, countSteps(a.Steps))
	case Diverges:
		d.Headline, d.Tone = fmt.Sprintf("diverges: the expected loss does not settle below %g", target), result.Failed
	case Stopped:
		d.Headline = fmt.Sprintf("stopped: the learning rate falls to 0 before the expected loss reaches %g", target)
	default:
		d.Headline = fmt.Sprintf("%s: the expected loss does not reach %g within %s", a.Outcome, target, countSteps(a.Goal.MaxSteps))
		d.Say("to go on", "raise the most steps allowed (max-steps)")
	}
	if a.Goal.BestLR && a.LR > 0 {
		d.Say("best lr", "%v", a.LR)
	}
	if a.Setup.sayRaced(&d); a.LR > 0 {
		a.Setup.sayLongRun(&d, a.Steady)
	}
	a.Setup.addTo(&d)
	return d
}

// Scaling is the number of steps to a target loss against the batch size. It is plain data.
type Scaling struct {
	Goal Goal
	// Points rise in batch size, and end with the full batch.
	Points []Point
	// Critical is the smallest batch size, to 1%, that needs at most twice the fewest
	// steps. It is the zero Point if none reaches the target.
	Critical Point
	Setup    Setup
}

// fewest is the fewest steps of any point, or 0 if none reaches the target.
func (s *Scaling) fewest() (steps int) {
	for _, p := range s.Points {
		if p.Outcome == Reached && (steps == 0 || p.Steps < steps) {
			steps = p.Steps
		}
	}
	return steps
}

// String is the answer in words, with its table.
func (s *Scaling) String() string { return s.Describe().String() }

// Describe gives the critical batch size, and a row for each batch size.
func (s *Scaling) Describe() (d result.Description) {
	if s == nil || len(s.Points) == 0 {
		return result.Description{Headline: "no batch sizes"}
	}
	d.Values = result.Values{"target": s.Goal.Target, "critical_batch": nil, "critical_steps": nil, "fewest_steps": nil}
	switch c := s.Critical; {
	case c.Outcome == Reached:
		d.Headline = fmt.Sprintf("critical batch size %d: %s to the expected loss %g, where the fewest are %d", c.Batch, countSteps(c.Steps), s.Goal.Target, s.fewest())
		d.Values["critical_batch"], d.Values["critical_steps"], d.Values["fewest_steps"] = c.Batch, c.Steps, s.fewest()
	case slices.ContainsFunc(s.Points, func(p Point) bool { return p.Outcome != Diverges }):
		d.Headline = fmt.Sprintf("no batch size reaches the expected loss %g within %s", s.Goal.Target, countSteps(s.Goal.MaxSteps))
	default:
		d.Headline, d.Tone = "diverges: the expected loss does not converge at any batch size", result.Failed
	}
	s.Setup.sayRaced(&d)
	s.Setup.addTo(&d)
	model, _ := d.Values["model"].(result.Values)
	if delete(model, "batch"); s.Goal.BestLR {
		delete(model, "lr")
	}
	var points []result.Values
	d.Table.Columns = []string{"batch", "lr", "steps", "examples", "steady_risk", "outcome"}
	for _, p := range s.Points {
		lr, steps := p.known()
		d.Table.Add(p.Batch, lr, steps, steps*float64(p.Batch), p.Steady, p.Outcome)
		points = append(points, p.values())
	}
	d.Set("points", points)
	return d
}
