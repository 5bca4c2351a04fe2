package train

import (
	"fmt"
	"math"

	"github.com/optcert/optcert/pkg/result"
)

// The format of a table's JSON. Version 2 adds weight_decay and drop_last to each cell.
const (
	tableFormat  = "optcert-training"
	tableVersion = 2
)

// Describe has a row for each finished cell.
func (t *Table) Describe() result.Description {
	if t == nil {
		t = &Table{}
	}
	var d result.Description
	d.Table.Columns = []string{
		"model", "optimizer", "momentum", "nu", "lookahead", "batch", "lr", "sampling", "seed", "steps",
		"steps_taken", "diverged", "initial_loss", "loss", "weight_decay", "drop_last",
	}
	cells, reused, diverged := []result.Values{}, 0, 0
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
		row := []any{
			c.Model.String(), o.Kind, o.Momentum, o.Nu, o.Lookahead, c.Batch, o.LR, c.Sampling, c.Seed, c.Steps,
			cell.Steps, cell.Diverged, cell.InitialLoss, loss, c.WeightDecay, c.DropLast,
		}
		values := result.Values{}
		for i, column := range d.Table.Columns {
			values[column] = row[i]
		}
		d.Table.Add(row...)
		cells = append(cells, values)
	}
	d.Headline = fmt.Sprintf("%d of %d cells: %d diverged, %d were saved already", len(cells), len(t.Cells), diverged, reused)
	if len(t.Cells) == 1 && len(cells) == 1 {
		t.Cells[0].tell(&d)
	}
	d.Values = result.Values{"format": tableFormat, "version": tableVersion, "cells": cells, "total": len(t.Cells), "reused": reused}
	d.About(t.Source)
	return d
}

func (t *Table) String() string { return t.Describe().String() }

// tell puts the outcome and the settings of one run into words.
func (cell Cell) tell(d *result.Description) {
	c := cell.Config
	d.Headline = fmt.Sprintf("loss %.6g after %d steps, from %.6g", cell.Loss, cell.Steps, cell.InitialLoss)
	if cell.Diverged {
		d.Headline, d.Tone = fmt.Sprintf("diverged after %d of %d steps, from loss %.6g", cell.Steps, c.Steps, cell.InitialLoss), result.Failed
	}
	d.Say("model", "%s", c.Model)
	d.Say("optimizer", "%s", c.Optimizer)
	if c.WeightDecay > 0 {
		d.Say("decay", "weight decay %g", c.WeightDecay)
	}
	sampling := string(c.Sampling)
	if c.DropLast {
		sampling += ", without a short last batch"
	}
	d.Say("batch", "%d (%s), seed %d", c.Batch, sampling, c.Seed)
}

// Describe gives the outcome and the settings.
func (r *Result) Describe() result.Description {
	if r == nil {
		return result.Description{Headline: "no run"}
	}
	d := (&Table{Cells: []Cell{{Config: r.Config, Outcome: r.Outcome, Done: true}}, Source: r.Source}).Describe()
	d.Table = result.Table{}
	return d
}

func (r *Result) String() string { return r.Describe().String() }
