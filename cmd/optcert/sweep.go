package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/figures"
)

func newSweepCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Prove rates over a grid of settings",
		Long: `Answer as rate does, or with --tune as tune does, for every combination of values,
on all cores. The answer is a CSV table in which the last flag changes fastest.

Each of --lr, --momentum, --nu, --lookahead, --batch, --delta1, --delta2 and
--label-noise takes a list such as 0,0.9,0.99, a log range from:to:count such as
1e-4:1:20, or both, such as 0,1e-3:0.5:8.`,
		Example: `  optcert sweep --optimizer hb --momentum 0.9,0.99 --lr 1e-3:1:10 --batch 100
  optcert sweep --optimizer nag --momentum 0.99 --batch 1:2000:8 --tune --out batch.csv`,
		Args: cobra.NoArgs,
	}
	q := addQuestionFlags(cmd, "out", "write the table to this `FILE`: JSON if it ends in .json, and otherwise CSV")
	q.swept = true
	cmd.Flags().BoolVar(&q.tuned, "tune", false, "use the best learning rate at each point")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		axes := q.axes()
		if len(axes) == 0 {
			return fault.Input("nothing is swept; give a parameter several values, such as --batch 8,64,512 or --lr 1e-4:1:20")
		}
		grid, err := ask(cmd, a, q, func(ctx context.Context, p certify.Problem, s certify.Settings) (*certify.Grid, error) {
			if q.tuned {
				return certify.SweepTuned(ctx, p, s, axes...)
			}
			return certify.Sweep(ctx, p, s, axes...)
		})
		if err != nil {
			return err
		}
		return a.printGrid(grid, q.output)
	}
	return cmd
}

// printGrid answers with the table, or saves it and answers with a summary.
func (a *app) printGrid(g *certify.Grid, path string) error {
	columns, points := tabulate(g)
	model := resultFields(g.Points[0].Result)["model"].(fields)
	for _, column := range columns {
		delete(model, column)
	}
	if slices.Contains(columns, "batch") {
		model["sampling"] = "Bernoulli batches"
	}
	values := fields{"format": "optcert-sweep", "version": 1, "model": model, "points": points}
	var table strings.Builder
	if err := csvTable(columns, points).WriteCSV(&table); err != nil {
		return err
	}
	if path == "" {
		return a.print(table.String(), values)
	}
	var err error
	if strings.EqualFold(filepath.Ext(path), ".json") {
		err = safefile.Write(path, func(w io.Writer) error { return writeJSON(w, values) })
	} else {
		err = safefile.WriteFile(path, []byte(table.String()))
	}
	if err != nil {
		_ = a.print(table.String(), values) // The work is not lost with the file.
		return err
	}
	return a.print(fmt.Sprintf("wrote %d points to %s: %s", len(points), path, figures.CountStatuses(g)), values)
}

// tabulate returns each point's fields, and the keys that make the columns of a table.
func tabulate(g *certify.Grid) (columns []string, points []fields) {
	for _, axis := range g.Axes {
		columns = append(columns, strings.ReplaceAll(string(axis.Parameter), "-", "_"))
	}
	hasRisk, hasSensitivity, hasOtherBackend := false, false, false
	for _, point := range g.Points {
		values := outcomeFields(point.Result)
		for i, value := range point.Values {
			values[columns[i]] = value
		}
		if g.Tuned {
			values["lr"], values["max_lr"] = point.LR, point.MaxLR
		}
		points, hasRisk = append(points, values), hasRisk || point.Model.LabelNoise > 0
		hasSensitivity = hasSensitivity || point.Sensitivity > 0
		hasOtherBackend = hasOtherBackend || point.Backend != "" && point.Backend != "native"
	}
	if g.Tuned {
		columns = append(columns, "lr", "max_lr")
	}
	columns = append(columns, "status", "gap", "rho", "steps_per_decade")
	if hasRisk {
		columns = append(columns, "steady_risk")
	}
	if hasSensitivity {
		columns = append(columns, "sensitivity")
	}
	if hasOtherBackend {
		columns = append(columns, "backend")
	}
	return columns, points
}

// csvTable leaves empty what JSON has as null.
func csvTable(columns []string, points []fields) figures.Table {
	table := figures.Table{Columns: columns}
	for _, point := range points {
		row := make([]any, len(columns))
		for j, column := range columns {
			row[j] = point[column]
			if x, ok := row[j].(float64); ok && math.IsInf(x, 0) {
				row[j] = nil
			}
			if v, ok := row[j].(float64); ok && v >= 1e6 {
				row[j] = strconv.FormatFloat(v, 'g', -1, 64) // With an exponent, even if it is whole.
			} else if row[j] == nil {
				row[j] = math.NaN()
			}
		}
		table.Add(row...)
	}
	return table
}
