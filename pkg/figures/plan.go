package figures

import (
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/risk"
)

// PlanPlot draws the final loss against the learning rate, with the choice, the range
// within 5% of it and the edge of divergence, beside the loss curve at the choice.
func PlanPlot(p *risk.Plan) (*Figure, error) {
	if p == nil || len(p.Trials) == 0 || p.Curve == nil || len(p.Curve.Steps) != len(p.Curve.Risk) {
		return nil, fault.Input("there is no learning rate to draw; risk.Tune makes a plan if one converges")
	}
	_, caption := contrast([][]result.Fact{p.Setup.Describe().Facts})
	f := &Figure{
		Source: p.Setup.Model.Source, Name: "tune", Title: fmt.Sprintf("The best learning rate for a budget of %d steps", p.Steps),
		Caption: caption + " " + engineWords(p), Table: Table{Columns: []string{"panel", "lr", "steps", "loss"}},
	}
	for _, t := range p.Trials {
		f.Table.Add("final loss", t.LR, p.Steps, t.Loss)
	}
	for i, step := range p.Curve.Steps {
		f.Table.Add("curve", p.Optimizer.LR, step, p.Curve.Risk[i])
	}
	curve := chart.Panel{Title: "(b) The loss on the way, at the best learning rate", X: chart.Axis{Label: "steps"}, Y: chart.Axis{Label: "expected loss", Log: true}}
	curve.Lines = []chart.Line{riskLine(p.Curve)}
	panels := []chart.Panel{finalLosses(p), curve}
	for i := range panels {
		if p.Least > p.Loss/100 {
			panels[i].Rules = append(panels[i].Rules, chart.Rule{Label: "least loss of any θ", At: p.Least, Dash: chart.Dotted})
		}
	}
	f.Picture = chart.Picture{Title: f.Title, Footnote: literal(f.Caption), Panels: panels}
	return f, nil
}

func engineWords(p *risk.Plan) string {
	switch p.Engine {
	case risk.Measured:
		return fmt.Sprintf("The losses are measured: the runs number up to %d in (a), and %d in (b).", p.Runs, p.Curve.Runs)
	case risk.Closure:
		return "The losses come from a closure of the second moments."
	case risk.Quadrature:
		return "The losses come from a few modes that stand in for the data."
	case risk.Exact:
		return "The loss curve is exact. Away from the best learning rate, (a) may come from a closure of the second moments."
	}
	return "The losses are estimated, not exact."
}

func finalLosses(p *risk.Plan) chart.Panel {
	// A loss that has blown up would flatten the rest.
	top := 2 * max(p.Start, p.Loss)
	line := chart.Line{Color: chart.Blue}
	for _, t := range p.Trials {
		if len(line.Y) > 0 && t.LR > p.Optimizer.LR && line.Y[len(line.Y)-1] > top {
			break
		}
		line.X, line.Y = append(line.X, t.LR), append(line.Y, min(t.Loss, 1e3*top))
	}
	panel := chart.Panel{
		Title: "(a) The loss at the end", X: chart.Axis{Label: "learning rate", Log: true}, Y: chart.Axis{Label: "expected loss", Log: true, Max: top},
		Rules: []chart.Rule{{Label: "largest stable lr " + plot.Numbers(p.MaxLR), At: p.MaxLR, Vertical: true, Color: chart.Vermilion, Dash: chart.Dashed}},
		Lines: []chart.Line{line, {
			Label: "best lr " + plot.Numbers(p.Optimizer.LR), X: []float64{p.Optimizer.LR}, Y: []float64{p.Loss},
			Color: chart.Black, Dash: chart.NoLine, Marker: chart.Star, MarkerSize: 5,
		}},
		Bands: []chart.Band{{
			Label: "within 5% of the best", X: []float64{max(p.Range[0], line.X[0]), p.Range[1]},
			Low: []float64{math.Inf(-1), math.Inf(-1)}, High: []float64{math.Inf(1), math.Inf(1)}, Color: chart.Green,
		}},
	}
	if p.Schedule != nil {
		panel.X.Label = "peak learning rate"
	}
	return panel
}
