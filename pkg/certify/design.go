package certify

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/optcert/optcert/internal/card"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/control"
)

// Choice is the best momentum method found for a problem. It is plain data.
type Choice struct {
	// Result is that of the winner, which is its Model.Optimizer. The winner is
	// never slower than HeavyBall or Nesterov, and may be one of them.
	*Result
	// HeavyBall and Nesterov have their learning rate and momentum tuned under the same cap.
	HeavyBall, Nesterov *Result
	// MaxRisk is the cap on the steady-state risk, or 0 for none.
	MaxRisk float64
}

// Facts are the update rule, the winner's own facts, and its rivals.
func (c *Choice) Facts() []Fact {
	if !c.Converges() {
		return c.Result.Facts()
	}
	facts := append([]Fact{{Name: "rule", Text: c.Model.Optimizer.Rule()}}, c.Result.Facts()...)
	for _, rival := range []*Result{c.HeavyBall, c.Nesterov} {
		text := fmt.Sprintf("%s: %s", rival.Model.Optimizer.Name(), rival.Status)
		if rival.Converges() {
			text = fmt.Sprintf("%s: gap %s", rival.Model.Optimizer, round.Down(rival.Gap, 6))
		}
		facts = append(facts, Fact{Name: "against", Text: text})
	}
	return facts
}

// String is the answer in a few lines.
func (c *Choice) String() string { return card.Text(c.Headline(), c.Facts()) }

// Design searches the learning rate, the momentum and the look-ahead of
// [control.Lookahead] together for the best rate, and proves that rate. It ignores
// p's optimizer. The search is global and seeded; it does not prove that no
// better setting exists.
//
// If maxRisk is positive, the steady-state risk under p's label noise must not exceed it.
func Design(ctx context.Context, p Problem, maxRisk float64, s Settings) (*Choice, error) {
	if err := nonnegative("the cap on the risk", maxRisk); err != nil {
		return nil, err
	}
	d, err := newDesigner(ctx, p, s, maxRisk > 0, 1)
	if err != nil {
		return nil, err
	}
	return d.choose(maxRisk)
}

// Front is the trade-off between rate and steady-state risk. It is plain data.
type Front struct {
	// Choices start with the fastest, which has no cap. Each further one has a lower cap.
	Choices []*Choice
}

// The caps of a front fall from the fastest choice's risk by frontRatio at a time.
const (
	frontPoints = 7
	frontRatio  = 2.5
)

// Tradeoff calls [Design] without a cap, and then under falling caps on the
// risk. The problem needs label noise. A Tol of zero means 1e-3 here.
func Tradeoff(ctx context.Context, p Problem, s Settings) (*Front, error) {
	if s.Tol == 0 {
		s.Tol = 1e-3
	}
	d, err := newDesigner(ctx, p, s, true, frontPoints)
	if err != nil {
		return nil, err
	}
	front := &Front{}
	for maxRisk := 0.0; len(front.Choices) < frontPoints; {
		choice, err := d.choose(maxRisk)
		if err != nil {
			return nil, err
		}
		front.Choices = append(front.Choices, choice)
		if choice.Risk == nil || math.IsInf(choice.Risk.Value, 1) {
			break
		}
		maxRisk = round.Nearest(choice.Risk.Value/frontRatio, 2)
	}
	return front, nil
}

// String lists each choice's risk, gap and settings.
func (f *Front) String() string {
	lines := []string{fmt.Sprintf("%-11s %-11s %s", "risk", "gap", "optimizer")}
	for _, c := range f.Choices {
		if c.Risk == nil {
			return c.String()
		}
		lines = append(lines, fmt.Sprintf("%-11s %-11s %s (%s)", round.Up(c.Risk.Value, 4), round.Down(c.Gap, 4), c.Model.Optimizer, c.Status))
	}
	return strings.Join(lines, "\n")
}

func newDesigner(ctx context.Context, p Problem, s Settings, capped bool, choices int) (*designer, error) {
	if capped && p.Loss != nil && p.Loss.IsSmooth() {
		return nil, fault.Input("a cap on the risk needs a quadratic loss, from a spectrum or data, with label noise")
	}
	if capped && p.LabelNoise == 0 {
		return nil, fault.Input("the steady-state risk is 0 without label noise; give the label noise to trade it against the rate")
	}
	p.Optimizer = control.GD(1)
	t, err := newTask(p, s)
	return &designer{ctx: ctx, task: t, progress: s.Progress, searches: 3 * choices}, err
}

// choose tunes heavy ball and Nesterov, and starts the full search from their winners.
func (d *designer) choose(maxRisk float64) (*Choice, error) {
	c := &Choice{MaxRisk: maxRisk}
	var err error
	if c.HeavyBall, err = d.search(control.KindHeavyBall, maxRisk); err != nil {
		return nil, err
	}
	if c.Nesterov, err = d.search(control.KindNesterov, maxRisk); err != nil {
		return nil, err
	}
	if c.Result, err = d.search(control.KindLookahead, maxRisk, c.HeavyBall, c.Nesterov); err != nil {
		return nil, err
	}
	for _, rival := range []*Result{c.Nesterov, c.HeavyBall} {
		if rival.Converges() && rival.Gap >= c.Gap {
			c.Result = rival
		}
	}
	return c, nil
}
