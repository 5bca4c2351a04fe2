package certify

import (
	"context"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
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

// Describe gives the update rule, the winner's own description, and its rivals.
func (c *Choice) Describe() result.Description {
	if c == nil || c.Result == nil {
		return result.Description{}
	}
	d := withSettings(c.Result, c.Result.Describe())
	if c.MaxRisk > 0 {
		d.Set("max_risk", c.MaxRisk)
	}
	if c.Converges() {
		rule := c.Model.Optimizer.Rule()
		d.Facts = slices.Insert(d.Facts, 0, Fact{Name: "rule", Text: rule})
		d.Set("rule", rule)
	}
	for _, rival := range []*Result{c.HeavyBall, c.Nesterov} {
		if rival == nil {
			continue
		}
		o := rival.Model.Optimizer
		d.Set(string(o.Kind), withSettings(rival, rival.outcome()).Values)
		if rival.Converges() {
			d.Say("against", "%s: gap %s", o, round.Down(rival.Gap, 6))
		} else if c.Converges() {
			d.Say("against", "%s: %s", o.Name(), rival.Status)
		}
	}
	return d
}

// withSettings adds the settings of r's optimizer, as those of [control.Lookahead].
func withSettings(r *Result, d result.Description) result.Description {
	o := r.Model.Optimizer
	d.Set("lr", o.LR)
	d.Set("momentum", o.Momentum)
	d.Set("lookahead", lookahead(o))
	return d
}

// String is the answer in a few lines.
func (c *Choice) String() string { return c.Describe().String() }

// Design searches the learning rate, the momentum and the look-ahead of
// [control.Lookahead] together for the best rate, and proves that rate. It ignores
// p's optimizer. The search is global and seeded; it does not prove that no
// better setting exists. On large data a Tol of zero means 1e-3.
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

// roughTol is the default tolerance of a front, and of a design on large data. The last digits take most of the search.
const roughTol = 1e-3

// The caps of a front fall from the fastest choice's risk by frontRatio at a time.
const (
	frontPoints = 7
	frontRatio  = 2.5
)

// Tradeoff calls [Design] without a cap, and then under falling caps on the
// risk. The problem needs label noise. A Tol of zero means 1e-3 here.
func Tradeoff(ctx context.Context, p Problem, s Settings) (*Front, error) {
	if s.Tol == 0 {
		s.Tol = roughTol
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

// Describe lists each choice's risk, gap and settings.
func (f *Front) Describe() result.Description {
	if f == nil || len(f.Choices) == 0 {
		return result.Description{}
	}
	d := result.Description{Headline: "the best rate under each cap on the steady-state risk"}
	d.Table.Columns = []string{"risk", "gap", "optimizer", "status"}
	var choices []result.Values
	for _, c := range f.Choices {
		own := c.Describe()
		choices = append(choices, own.Values)
		if own.Values != nil && c.Risk != nil {
			d.Table.Add(c.Risk.Value, c.Gap, c.Model.Optimizer, c.Status)
		} else if len(choices) == 1 {
			d = own
		}
	}
	if d.Values = nil; d.Facts == nil && len(d.Table.Rows) > 0 {
		d.About(f.Choices[0].Model.Source)
	}
	d.Set("front", choices)
	return d
}

// String is the answer in a few lines.
func (f *Front) String() string { return f.Describe().String() }

func newDesigner(ctx context.Context, p Problem, s Settings, capped bool, choices int) (*designer, error) {
	if capped && p.LabelNoise == 0 {
		return nil, fault.Input("the steady-state risk is 0 without label noise; to cap it or trade it against the rate, give a spectrum or data with label noise")
	}
	p.Optimizer = control.HeavyBall(1, 0.5) // It has as many states as every candidate.
	t, err := newTask(p, s)
	if err != nil {
		return nil, err
	}
	if costed, ok := t.search.(model.Costed); ok && s.Tol == 0 && costed.Costly(t.setting) {
		t.options.Tol = roughTol
	}
	return &designer{ctx: ctx, task: t, progress: s.Progress, searches: 3 * choices}, nil
}

// choose tunes heavy ball and Nesterov, and starts the full search from their winners.
func (d *designer) choose(maxRisk float64) (*Choice, error) {
	c := &Choice{MaxRisk: maxRisk}
	d.maxRisk, d.cutCount = maxRisk, 0
	var err error
	if c.HeavyBall, err = d.search(control.KindHeavyBall); err != nil {
		return nil, err
	}
	if c.Nesterov, err = d.search(control.KindNesterov); err != nil {
		return nil, err
	}
	if c.Result, err = d.search(control.KindLookahead, c.HeavyBall, c.Nesterov); err != nil {
		return nil, err
	}
	for _, rival := range []*Result{c.Nesterov, c.HeavyBall} {
		if rival.Converges() && rival.Gap >= c.Gap {
			c.Result = rival
		}
	}
	return c, nil
}
