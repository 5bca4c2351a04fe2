package rateplot

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
)

// sweepTable has a row for each point. The columns that only some sweeps need come last.
func sweepTable(grids []*certify.Grid) plot.Table {
	type column struct {
		name  string
		value func(*certify.Point) any
	}
	some := func(has func(*certify.Grid) bool) bool { return slices.ContainsFunc(grids, has) }
	somePoint := func(has func(certify.Point) bool) bool {
		return some(func(g *certify.Grid) bool { return slices.ContainsFunc(g.Points, has) })
	}
	quantity := func(q Quantity) func(*certify.Point) any {
		return func(p *certify.Point) any { v, _ := ValueAt(q, p); return v }
	}
	columns := []column{
		{"optimizer", func(p *certify.Point) any { return p.Model.Optimizer.Kind }},
		{"momentum", func(p *certify.Point) any { return p.Model.Optimizer.Momentum }},
		{"lr", func(p *certify.Point) any { return cmp.Or(p.LR, math.NaN()) }},
		{"batch", func(p *certify.Point) any { return cmp.Or(float64(p.Model.Batch), math.NaN()) }},
		{"delta1", func(p *certify.Point) any { return p.Model.Delta1 }},
		{"delta2", func(p *certify.Point) any { return p.Model.Delta2 }},
		{"status", func(p *certify.Point) any { return p.Status }},
		{"gap", quantity(Gap)},
	}
	if some(MaxLR.inGrid) {
		columns = append(columns, column{"max_lr", func(p *certify.Point) any { return cmp.Or(p.MaxLR, math.NaN()) }})
	}
	if some(SteadyRisk.inGrid) {
		columns = append(columns, column{"label_noise", func(p *certify.Point) any { return p.Model.LabelNoise }}, column{"risk", quantity(SteadyRisk)})
	}
	if somePoint(func(p certify.Point) bool { return p.Model.Optimizer.Lookahead != 0 || p.Model.Optimizer.Nu != 0 }) {
		columns = append(columns,
			column{"lookahead", func(p *certify.Point) any { return p.Model.Optimizer.Lookahead }},
			column{"nu", func(p *certify.Point) any { return p.Model.Optimizer.Nu }})
	}
	if somePoint(func(p certify.Point) bool { return p.Model.WeightDecay > 0 }) {
		columns = append(columns, column{"weight_decay", func(p *certify.Point) any { return p.Model.WeightDecay }})
	}
	if somePoint(func(p certify.Point) bool { return p.StdErr > 0 }) {
		columns = append(columns, column{"gap_stderr", func(p *certify.Point) any { return p.StdErr }})
	}
	t := plot.Table{Columns: []string{"sweep"}}
	for _, c := range columns {
		t.Columns = append(t.Columns, c.name)
	}
	for n, g := range grids {
		for i := range g.Points {
			row := []any{n + 1}
			for _, c := range columns {
				row = append(row, c.value(&g.Points[i]))
			}
			t.Add(row...)
		}
	}
	return t
}
