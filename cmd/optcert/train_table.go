package main

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/train"
)

// printTraining answers with the finished cells, or saves them and answers with a summary.
func (a *app) printTraining(t *train.Table, path string) error {
	table := figures.Table{Columns: []string{
		"model", "optimizer", "momentum", "nu", "lookahead", "batch", "lr", "sampling", "seed", "steps", "steps_taken", "diverged", "initial_loss", "loss",
	}}
	cells, reused, diverged := []fields{}, 0, 0
	for _, cell := range t.Cells {
		if !cell.Done {
			continue
		}
		c, o, loss := cell.Config, cell.Config.Optimizer, cell.Loss
		if cell.Diverged {
			loss, diverged = math.NaN(), diverged+1
		}
		if cell.Reused {
			reused++
		}
		row := []any{c.Model.String(), o.Kind, o.Momentum, o.Nu, o.Lookahead, c.Batch, o.LR, c.Sampling, c.Seed, c.Steps, cell.Steps, cell.Diverged, cell.InitialLoss, loss}
		values := fields{}
		for i, column := range table.Columns {
			values[column] = row[i]
		}
		table.Add(row...)
		cells = append(cells, values)
	}
	values := fields{"format": "optcert-training", "version": 1, "cells": cells, "total": len(t.Cells), "reused": reused}
	var text strings.Builder
	if err := table.WriteCSV(&text); err != nil {
		return err
	}
	switch {
	case path == "" && len(t.Cells) == 1 && len(cells) == 1:
		return a.print(describeRun(t.Cells[0]), values)
	case path == "":
		return a.print(text.String(), values)
	}
	write := table.WriteCSV
	if strings.EqualFold(filepath.Ext(path), ".json") {
		write = func(w io.Writer) error { return writeJSON(w, values) }
	}
	if err := safefile.Write(path, write); err != nil {
		_ = a.print(text.String(), values) // The work is not lost with the file.
		return err
	}
	return a.print(fmt.Sprintf("wrote %d of %d cells to %s: %d diverged, %d were saved already", len(cells), len(t.Cells), path, diverged, reused), values)
}

func describeRun(cell train.Cell) string {
	c := cell.Config
	outcome := fmt.Sprintf("loss %.6g after %d steps, from %.6g", cell.Loss, cell.Steps, cell.InitialLoss)
	if cell.Diverged {
		outcome = fmt.Sprintf("diverged after %d of %d steps, from loss %.6g", cell.Steps, c.Steps, cell.InitialLoss)
	}
	return fmt.Sprintf("%s\n%s; %s; batch %d (%s), seed %d", outcome, c.Model, c.Optimizer, c.Batch, c.Sampling, c.Seed)
}
