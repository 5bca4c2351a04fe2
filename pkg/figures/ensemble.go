package figures

import (
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/simulate"
)

// Ensemble draws the gap h of a simulation against time, and tabulates all
// that was recorded. Without a record the figure is empty.
func Ensemble(title string, e *simulate.Ensemble) *Figure {
	if e == nil || len(e.Times) == 0 {
		return &Figure{Name: "ensemble", Title: title}
	}
	_, lost := e.Last()
	caption := fmt.Sprintf("%d paths, %d lost; %s integrator, step %s.", e.Paths, lost, e.Integrator, chart.Number(e.Step))
	if lost > 0 {
		caption += " The mean is over the paths that remain; quantiles count lost paths as infinite."
	}
	return &Figure{
		Name: "ensemble", Title: title, Caption: caption, Table: ensembleTable(e),
		Picture: chart.Picture{Title: title, Footnote: caption, Columns: 1, Panels: []chart.Panel{ensemblePanel(e)}},
	}
}

// ensemblePanel draws the mean of h, its median, a band for each pair of
// quantiles p and 1 − p, and the first few kept paths. The axis of h is
// logarithmic if the median spans more than two decades.
func ensemblePanel(e *simulate.Ensemble) chart.Panel {
	panel := chart.Panel{X: chart.Axis{Label: "time t"}, Y: chart.Axis{Label: "gap h = J − J*"}}
	for _, p := range slices.Sorted(slices.Values(e.Probabilities)) {
		upper := slices.IndexFunc(e.Probabilities, func(q float64) bool { return math.Abs(p+q-1) < 1e-12 })
		if p < 0.5 && upper >= 0 {
			panel.Bands = append(panel.Bands, chart.Band{
				Label: fmt.Sprintf("%.6g–%.6g%% of paths", 100*p, 100*(1-p)), X: e.Times, Low: e.Quantile(p), High: e.Quantiles[upper],
				Color: chart.Blue.Alpha(min(0.14+0.12*float64(len(panel.Bands)), 0.4)),
			})
		}
	}
	for i, path := range e.Kept[:min(len(e.Kept), 3)] {
		line := chart.Line{X: path.Times, Y: path.H, Color: chart.Gray, Width: 0.6}
		if i == 0 {
			line.Label = "single path"
		}
		panel.Lines = append(panel.Lines, line)
	}
	mean, median := make([]float64, len(e.H)), e.Quantile(0.5)
	for k, h := range e.H {
		mean[k] = h.Mean
	}
	if median != nil {
		panel.Lines = append(panel.Lines, chart.Line{Label: "median", X: e.Times, Y: median, Color: chart.Blue})
	} else {
		median = mean
	}
	panel.Lines = append(panel.Lines, chart.Line{Label: "mean", X: e.Times, Y: mean, Color: chart.Vermilion})
	// The rise from a start at the optimum is no reason for a logarithm.
	late := slices.DeleteFunc(slices.Clone(median[len(median)/4:]), func(h float64) bool { return !(h > 0) || math.IsInf(h, 0) })
	panel.Y.Log = len(late) > 0 && 100*slices.Min(late) < max(slices.Max(late), median[0])
	return panel
}

// ensembleTable has a row for each recorded time.
func ensembleTable(e *simulate.Ensemble) Table {
	table := Table{Columns: []string{"time", "mean_h", "mean_h_stderr", "paths_lost"}}
	for _, p := range e.Probabilities {
		table.Columns = append(table.Columns, fmt.Sprint("h_quantile_", p))
	}
	if e.V2 != nil {
		table.Columns = append(table.Columns, "mean_v2", "mean_v2_stderr")
	}
	if e.Entry != nil {
		table.Columns = append(table.Columns, "fraction_outside")
	}
	for k, t := range e.Times {
		row := []any{t, e.H[k].Mean, e.H[k].StdErr, e.Lost[k]}
		for _, q := range e.Quantiles {
			row = append(row, q[k])
		}
		if e.V2 != nil {
			row = append(row, e.V2[k].Mean, e.V2[k].StdErr)
		}
		if e.Entry != nil {
			row = append(row, e.Entry.Outside[k])
		}
		table.Add(row...)
	}
	return table
}
