package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/risk"
)

// RiskPlot draws the expected loss against the number of steps, with a line for
// each curve and a dashed one for its steady state. The steps are on a log axis,
// which leaves out step 0, if they span more than two decades.
func RiskPlot(curves ...*risk.Curve) (*Figure, error) {
	if len(curves) == 0 || slices.ContainsFunc(curves, func(c *risk.Curve) bool { return c == nil || len(c.Steps) == 0 || len(c.Steps) != len(c.Risk) }) {
		return nil, fault.Input("there is no loss to draw; risk.Losses makes a curve")
	}
	var setups [][]result.Fact
	for _, c := range curves {
		setups = append(setups, c.Setup.Describe().Facts)
	}
	labels, caption := contrast(setups)
	if slices.ContainsFunc(curves, func(c *risk.Curve) bool { return c.Runs > 0 || c.Setup.Large }) {
		caption += " The losses are estimated, not exact."
	}
	f := &Figure{Name: "risk", Title: "Expected loss", Caption: caption, Table: Table{Columns: []string{"curve", "steps", "risk"}}}
	panel := chart.Panel{X: chart.Axis{Label: "steps"}, Y: chart.Axis{Label: "expected loss", Log: true}}
	first, last := math.Inf(1), 0.0
	for i, c := range curves {
		line := riskLine(c)
		line.Label, line.Color = labels[i], chart.Series(i)
		for j, step := range line.X {
			if f.Table.Add(i+1, step, line.Y[j]); step > 0 {
				first, last = min(first, step), max(last, step)
			}
		}
		panel.Lines = append(panel.Lines, line)
		if c.Steady > 0 && !c.Diverges() {
			panel.Rules = append(panel.Rules, chart.Rule{Label: "steady state " + chart.Number(c.Steady), At: c.Steady, Color: line.Color, Dash: chart.Dashed})
		}
	}
	panel.X.Log = last > 100*first
	f.Picture = chart.Picture{Title: f.Title, Footnote: literal(caption), Columns: 1, Panels: []chart.Panel{panel}}
	return f, nil
}

// riskLine sorts a curve by its steps, and marks where it has overflowed.
func riskLine(c *risk.Curve) (line chart.Line) {
	points := make([][2]float64, len(c.Steps))
	for i, step := range c.Steps {
		points[i] = [2]float64{float64(step), c.Risk[i]}
	}
	slices.SortFunc(points, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	for _, p := range slices.Compact(points) {
		line.X, line.Y, line.Masks = append(line.X, p[0]), append(line.Y, p[1]), append(line.Masks, "")
	}
	if i := slices.Index(line.Y, math.Inf(1)); i >= 0 {
		line.Masks[i] = "overflow"
	}
	if len(line.X) <= 20 {
		line.Marker = chart.Circle
	}
	return line
}

// CriticalBatchPlot draws the steps to a target loss against the batch size, with
// a line for each scaling, and marks the critical batch size.
func CriticalBatchPlot(scalings ...*risk.Scaling) (*Figure, error) {
	if len(scalings) == 0 || slices.ContainsFunc(scalings, func(s *risk.Scaling) bool { return s == nil || len(s.Points) == 0 }) {
		return nil, fault.Input("there are no batch sizes to draw; risk.CriticalBatch makes a scaling")
	}
	var setups [][]result.Fact
	for _, s := range scalings {
		setups = append(setups, append(s.Setup.Describe().Facts, result.Fact{Name: "target", Text: fmt.Sprint(s.Goal.Target)}))
	}
	labels, caption := contrast(setups)
	caption += " The critical batch size is the smallest that needs at most twice the fewest steps."
	f := &Figure{Name: "critical-batch", Title: "Steps to a target loss against batch size", Caption: caption}
	panel := chart.Panel{X: chart.Axis{Label: "batch size", Log: true}, Y: chart.Axis{Label: "steps to the target", Log: true}}
	for i, s := range scalings {
		table := s.Describe().Table
		f.Table.Columns = append([]string{"curve"}, table.Columns...)
		line := chart.Line{Label: labels[i], Color: chart.Series(i), Marker: chart.SeriesMarker(i)}
		for j, p := range s.Points {
			f.Table.Rows = append(f.Table.Rows, append([]result.Cell{{Number: float64(i + 1)}}, table.Rows[j]...))
			steps, mask := float64(p.Steps), ""
			if p.Outcome != risk.Reached {
				steps, mask = math.NaN(), strings.ReplaceAll(string(p.Outcome), "-", " ")
			}
			line.X, line.Y, line.Masks = append(line.X, float64(p.Batch)), append(line.Y, steps), append(line.Masks, mask)
		}
		panel.Lines = append(panel.Lines, line)
		if c := s.Critical; c.Outcome == risk.Reached {
			x, y := float64(c.Batch), float64(c.Steps)
			panel.Rules = append(panel.Rules, chart.Rule{At: x, Vertical: true, Color: line.Color, Dash: chart.Dashed})
			panel.Lines = append(panel.Lines, chart.Line{
				Label: fmt.Sprint("critical batch size ", c.Batch), X: []float64{x}, Y: []float64{y},
				Color: line.Color, Dash: chart.NoLine, Marker: chart.Star, MarkerSize: 5,
			})
		}
	}
	f.Picture = chart.Picture{Title: f.Title, Footnote: literal(caption), Columns: 1, Panels: []chart.Panel{panel}}
	return f, nil
}

// contrast gives the facts that all setups share as a caption, and the others as each one's label.
func contrast(setups [][]result.Fact) (labels []string, caption string) {
	var shared []string
	for i, facts := range setups {
		var own []string
		for _, fact := range facts {
			switch {
			case !slices.ContainsFunc(setups, func(other []result.Fact) bool { return !slices.Contains(other, fact) }):
				if i == 0 {
					shared = append(shared, plot.Capital(fact.Name)+": "+fact.Text+".")
				}
			case slices.Contains([]string{"optimizer", "loss", "sampling", "measured at"}, fact.Name):
				own = append(own, fact.Text)
			default:
				own = append(own, fact.Name+" "+fact.Text)
			}
		}
		if len(own) == 0 && len(setups) > 1 {
			own = []string{"baseline"}
		}
		labels = append(labels, literal(strings.Join(own, "; ")))
	}
	return labels, strings.Join(shared, " ")
}

// literal keeps a chart from reading the name of a column or a file as a
// subscript or a superscript, by a space of no width before each brace.
func literal(text string) string { return strings.ReplaceAll(text, "{", "\u200b{") }
