package risk

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/optcert/optcert/internal/card"
	"github.com/optcert/optcert/pkg/certify"
)

// Setup records what a result assumes.
type Setup struct {
	Model        certify.Model
	LR, Momentum Schedule
	Average      Average
	// OwnStart is false if θ starts at all ones.
	OwnStart bool
}

func (r *run) setup() Setup {
	model, _ := r.Model() // It was checked.
	_, model.Optimizer.Momentum = r.at(0)
	return Setup{Model: model, LR: slices.Clone(r.LR), Momentum: slices.Clone(r.Momentum), Average: r.Average, OwnStart: r.Start.Theta != nil}
}

// Facts gives the setup as labelled lines.
func (s Setup) Facts() []certify.Fact {
	facts := s.Model.Facts()
	add := func(when bool, name string, value any) {
		if when {
			facts = append(facts, certify.Fact{Name: name, Text: fmt.Sprint(value)})
		}
	}
	if s.Model.Optimizer.LR == 0 { // It was to be tuned.
		facts[0].Text = strings.Replace(facts[0].Text, ", lr 0", ", best lr", 1)
	}
	add(s.Model.LabelNoise > 0, "label noise", s.Model.LabelNoise)
	add(s.LR != nil, "lr factor", s.LR)
	add(s.Momentum != nil, "momentum", s.Momentum)
	add(s.Average.Kind != "", "measured at", s.Average)
	add(s.OwnStart, "start", "the given θ, at rest")
	add(!s.OwnStart, "start", "θ = all ones, at rest")
	return facts
}

// Curve is the expected loss against the number of steps. It is plain data.
type Curve struct {
	// Risk[i] is the expected loss after Steps[i] steps. It is +Inf after an overflow.
	Steps []int
	Risk  []float64
	// Steady is the limit of the expected loss, under the schedules' last values. It is
	// +Inf if those do not converge, and NaN if the learning rate ends at 0.
	Steady float64
	Setup  Setup
}

// Diverges reports whether the loss has overflowed, or fails to converge under the final settings.
func (c *Curve) Diverges() bool {
	return math.IsInf(c.Steady, 1) || slices.Contains(c.Risk, math.Inf(1))
}

// Headline is the loss after the most steps.
func (c *Curve) Headline() string {
	if len(c.Steps) == 0 || len(c.Steps) != len(c.Risk) {
		return "no expected loss"
	}
	last := slices.Index(c.Steps, slices.Max(c.Steps))
	switch after := countSteps(c.Steps[last]); {
	case math.IsInf(c.Risk[last], 1):
		return "diverges: the expected loss overflows within " + after
	case c.Diverges():
		return fmt.Sprintf("diverges: expected loss %.6g after %s", c.Risk[last], after)
	default:
		return fmt.Sprintf("expected loss %.6g after %s", c.Risk[last], after)
	}
}

func countSteps(n int) string {
	if n == 1 {
		return "1 step"
	}
	return fmt.Sprint(n, " steps")
}

// Facts are the lines below the headline.
func (c *Curve) Facts() []certify.Fact {
	if c.Diverges() && !math.IsInf(c.Steady, 1) {
		return append([]certify.Fact{{Name: "long run", Text: "the loss overflowed, so the final settings cannot bring it back"}}, c.Setup.Facts()...)
	}
	return append([]certify.Fact{longRun(c.Steady)}, c.Setup.Facts()...)
}

func longRun(steady float64) certify.Fact {
	text := fmt.Sprintf("the expected loss settles at %.6g", steady)
	switch {
	case math.IsNaN(steady):
		text = "training stops, because the learning rate ends at 0"
	case math.IsInf(steady, 1):
		text = "unstable: the expected loss does not converge"
	case steady == 0:
		text = "the expected loss falls to 0"
	}
	return certify.Fact{Name: "long run", Text: text}
}

// Table has a row for each number of steps.
func (c *Curve) Table() (columns []string, rows [][]any) {
	for i := range min(len(c.Steps), len(c.Risk)) {
		rows = append(rows, []any{c.Steps[i], c.Risk[i]})
	}
	return []string{"steps", "risk"}, rows
}

// String is the answer in words, with its table.
func (c *Curve) String() string { return card.Text(c.Headline(), c.Facts()) + grid(c.Table()) }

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

// Arrival is the number of steps to a target loss. It is plain data.
type Arrival struct {
	Goal Goal
	Point
	Setup Setup
}

// Headline is the answer in one line.
func (a *Arrival) Headline() string {
	switch target := a.Goal.Target; a.Outcome {
	case Reached:
		return fmt.Sprintf("the expected loss reaches %g after %s", target, countSteps(a.Steps))
	case Diverges:
		return fmt.Sprintf("diverges: the expected loss does not settle below %g", target)
	case Stopped:
		return fmt.Sprintf("stopped: the learning rate falls to 0 before the expected loss reaches %g", target)
	default:
		return fmt.Sprintf("%s: the expected loss does not reach %g within %s", a.Outcome, target, countSteps(a.Goal.MaxSteps))
	}
}

// Facts are the lines below the headline.
func (a *Arrival) Facts() (facts []certify.Fact) {
	if a.Goal.BestLR && a.LR > 0 {
		facts = append(facts, certify.Fact{Name: "best lr", Text: fmt.Sprint(a.LR)})
	}
	if a.Outcome == TooSlow {
		facts = append(facts, certify.Fact{Name: "to go on", Text: "raise the most steps allowed (max-steps)"})
	}
	if a.LR > 0 {
		facts = append(facts, longRun(a.Steady))
	}
	return append(facts, a.Setup.Facts()...)
}

// String is the answer in a few lines.
func (a *Arrival) String() string { return card.Text(a.Headline(), a.Facts()) }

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

// Fewest is the fewest steps of any point, or 0 if none reaches the target.
func (s *Scaling) Fewest() (steps int) {
	for _, p := range s.Points {
		if p.Outcome == Reached && (steps == 0 || p.Steps < steps) {
			steps = p.Steps
		}
	}
	return steps
}

// Headline is the answer in one line.
func (s *Scaling) Headline() string {
	if !slices.ContainsFunc(s.Points, func(p Point) bool { return p.Outcome != Diverges }) {
		return "diverges: the expected loss does not converge at any batch size"
	}
	if s.Critical.Outcome != Reached {
		return fmt.Sprintf("no batch size reaches the expected loss %g within %s", s.Goal.Target, countSteps(s.Goal.MaxSteps))
	}
	return fmt.Sprintf("critical batch size %d: %s to the expected loss %g, where the fewest are %d",
		s.Critical.Batch, countSteps(s.Critical.Steps), s.Goal.Target, s.Fewest())
}

// Facts are the lines below the headline.
func (s *Scaling) Facts() []certify.Fact {
	setup := s.Setup
	if s.Goal.BestLR {
		setup.Model.Optimizer.LR = 0
	}
	facts := setup.Facts()
	for i := range facts {
		if facts[i].Text == setup.Model.Sampling() {
			facts[i].Text = fmt.Sprintf("Bernoulli batches from %d samples", setup.Model.Samples)
		}
	}
	return facts
}

// Table has a row for each batch size. What a point lacks is NaN.
func (s *Scaling) Table() (columns []string, rows [][]any) {
	for _, p := range s.Points {
		row := []any{p.Batch, p.LR, p.Steps, float64(p.Steps) * float64(p.Batch), p.Steady, string(p.Outcome)}
		if p.Outcome != Reached {
			row[2], row[3] = math.NaN(), math.NaN()
		}
		if p.LR == 0 {
			row[1] = math.NaN()
		}
		rows = append(rows, row)
	}
	return []string{"batch", "lr", "steps", "examples", "steady_risk", "outcome"}, rows
}

// String is the answer in words, with its table.
func (s *Scaling) String() string { return card.Text(s.Headline(), s.Facts()) + grid(s.Table()) }

// grid sets a table in columns, after an empty line.
func grid(columns []string, rows [][]any) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "\n\n", strings.Join(columns, "\t"))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = fmt.Sprint(cell)
			if v, ok := cell.(float64); ok && math.IsNaN(v) {
				cells[i] = "-"
			} else if ok {
				cells[i] = fmt.Sprintf("%.8g", v)
			}
		}
		fmt.Fprint(w, "\n", strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A Builder cannot fail.
	return text.String()
}
