package certify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optcert/optcert/pkg/result"
)

// String is the sweep's table.
func (g *Grid) String() string { return g.Describe().String() }

// Describe gives a row for each point. Its values are the format optcert-sweep.
func (g *Grid) Describe() result.Description {
	if g == nil || len(g.Points) == 0 || slices.ContainsFunc(g.Points, func(p Point) bool { return p.Result == nil || len(p.Values) != len(g.Axes) }) {
		return result.Description{}
	}
	columns := g.columns()
	d := result.Description{Headline: fmt.Sprintf("%d points: %s", len(g.Points), g.countStatuses()), Table: result.Table{Columns: columns}}
	points := make([]result.Values, len(g.Points))
	for i, point := range g.Points {
		values := point.outcome().Values
		for a, value := range point.Values {
			values[columns[a]] = value
		}
		if g.Tuned {
			values["lr"], values["max_lr"] = point.LR, point.MaxLR
		}
		points[i] = values
		d.Table.AddValues(values)
	}

	m := g.Points[0].Model
	if slices.Contains(columns, "batch") {
		m.Batches = m.Sampling.Words(0, m.Samples, m.DropLast)
	}
	var shared result.Description
	m.AddTo(&shared)
	assumed := shared.Values["model"].(result.Values)
	for _, column := range columns {
		delete(assumed, column)
	}
	d.Values = shared.Values
	fixed := []string{m.Optimizer.Name()}
	for _, key := range []string{"lr", "momentum", "nu", "lookahead", "weight_decay", "delta1", "delta2", "label_noise"} {
		if x, _ := assumed[key].(float64); x != 0 {
			fixed = append(fixed, fmt.Sprintf("%s %g", key, x))
		}
	}
	d.Say("fixed", "%s", strings.Join(fixed, ", "))
	d.Say("loss", "%s", m.Loss)
	d.About(m.Source)
	d.Say("sampling", "%s", m.Batches)
	if slices.ContainsFunc(g.Points, func(p Point) bool { return p.Model.Uncertain() }) {
		d.Say("Jacobian", "%s", m.Uncertainty)
	}
	d.Set("format", "optcert-sweep")
	d.Set("version", 1)
	d.Set("points", points)
	return d
}

// columns are the swept parameters, and then the keys of a point's values that say something.
func (g *Grid) columns() (columns []string) {
	for _, axis := range g.Axes {
		columns = append(columns, strings.ReplaceAll(string(axis.Parameter), "-", "_"))
	}
	if g.Tuned {
		columns = append(columns, "lr", "max_lr")
	}
	columns = append(columns, "status", "gap", "rho", "steps_per_decade")
	addIfAny := func(column string, has func(Point) bool) {
		if slices.ContainsFunc(g.Points, has) {
			columns = append(columns, column)
		}
	}
	addIfAny("gap_stderr", func(p Point) bool { return p.StdErr > 0 })
	addIfAny("steady_risk", func(p Point) bool { return p.Model.LabelNoise > 0 })
	addIfAny("sensitivity", func(p Point) bool { return p.Sensitivity > 0 })
	addIfAny("backend", func(p Point) bool { return p.Backend != "" && p.Backend != "native" })
	return columns
}

func (g *Grid) countStatuses() string {
	counts := map[Status]int{}
	for _, p := range g.Points {
		counts[p.Status]++
	}
	var parts []string
	for _, status := range []Status{Certified, Estimated, Unstable, NoCertificate, Undecided} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}
