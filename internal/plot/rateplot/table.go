package rateplot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
)

// SweepTable is described in pkg/figures.
func SweepTable(grid *certify.Grid) plot.Table {
	if grid == nil {
		return plot.Table{}
	}
	return sweepTable([]*certify.Grid{grid})
}

// sweepTable has a row for each point. The columns that only some sweeps need come last.
func sweepTable(grids []*certify.Grid) plot.Table {
	type column struct {
		name  string
		value func(*certify.Point) any
	}
	some := func(has func(*certify.Grid) bool) bool { return slices.ContainsFunc(grids, has) }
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
	if some(func(g *certify.Grid) bool {
		return slices.ContainsFunc(g.Points, func(p certify.Point) bool { return p.Model.Optimizer.Lookahead != 0 || p.Model.Optimizer.Nu != 0 })
	}) {
		columns = append(columns,
			column{"lookahead", func(p *certify.Point) any { return p.Model.Optimizer.Lookahead }},
			column{"nu", func(p *certify.Point) any { return p.Model.Optimizer.Nu }})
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

// CountStatuses is described in pkg/figures.
func CountStatuses(grids ...*certify.Grid) string {
	counts := map[certify.Status]int{}
	for _, g := range grids {
		if g == nil {
			continue
		}
		for _, p := range g.Points {
			counts[p.Status]++
		}
	}
	var parts []string
	for _, status := range []certify.Status{certify.Certified, certify.Estimated, certify.Unstable, certify.NoCertificate, certify.Undecided} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}
