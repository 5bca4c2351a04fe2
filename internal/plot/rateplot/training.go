package rateplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/train"
)

// A LossMap is the part of a training sweep that has one model, one optimizer and one weight decay.
type LossMap struct {
	Model     train.Model
	optimizer control.Optimizer
	source    result.Source
	Cells     []train.Cell
	// Batches are distinct and increasing, and Edges has the predicted largest stable lr of each, or is nil.
	Batches, Edges []float64
}

// Edge is the predicted largest stable learning rate at a cell's batch size, or NaN.
func (m *LossMap) Edge(c train.Cell) float64 {
	if m.Edges == nil {
		return math.NaN()
	}
	return m.Edges[slices.Index(m.Batches, float64(c.Config.Batch))]
}

// LossMaps splits a sweep into its panels, and predicts their edges if loss is not nil.
func LossMaps(ctx context.Context, t *train.Table, loss *certify.Loss, s certify.Settings) ([]*LossMap, error) {
	if t == nil || !slices.ContainsFunc(t.Cells, func(c train.Cell) bool { return c.Done }) {
		return nil, fault.Input("the sweep has no finished cell to plot")
	}
	var maps []*LossMap
	byName := map[string]*LossMap{}
	for _, c := range t.Cells {
		o := c.Config.Optimizer
		o.LR = 1
		name := fmt.Sprintf("%s %#v %v", c.Config.Model, o, c.Config.WeightDecay)
		if byName[name] == nil {
			byName[name] = &LossMap{Model: c.Config.Model, optimizer: o, source: t.Source}
			maps = append(maps, byName[name])
		}
		m := byName[name]
		m.Cells, m.Batches = append(m.Cells, c), append(m.Batches, float64(c.Config.Batch))
	}
	for _, m := range maps {
		m.Batches = slices.Compact(slices.Sorted(slices.Values(m.Batches)))
		if loss == nil {
			continue
		}
		run := m.Cells[0].Config
		p := certify.Problem{WeightDecay: run.WeightDecay, Sampling: run.Sampling, DropLast: run.DropLast}
		edges, err := Study{Optimizers: []control.Optimizer{m.optimizer}, Loss: loss, Problem: p, Settings: s}.edges(ctx, m.Batches)
		if err != nil {
			return nil, err
		}
		m.Edges = edges[0]
	}
	return maps, nil
}

// LossCap is where the colour scale ends: the power of ten nearest to 200 times
// the smallest starting loss. On MNIST that is the paper's 100.
func LossCap(maps []*LossMap) float64 {
	initial := 0.0
	for _, m := range maps {
		for _, c := range m.Cells {
			if c.InitialLoss > 0 {
				initial = min(cmp.Or(initial, c.InitialLoss), c.InitialLoss)
			}
		}
	}
	return math.Pow10(int(math.Round(math.Log10(200 * cmp.Or(initial, 1)))))
}

// DrawLossMaps gives each map a panel, on one colour scale.
func DrawLossMaps(maps []*LossMap) *plot.Figure {
	limit, run := LossCap(maps), maps[0].Cells[0].Config
	settings := fmt.Sprintf("%d steps, %s batches, seed %d", run.Steps, samplingName(run.Sampling), run.Seed)
	if run.DropLast {
		settings += ", no short last batch"
	}
	f := &plot.Figure{
		Source: maps[0].source, Name: "training", Title: "Training loss over batch size and learning rate",
		Caption: fmt.Sprintf("Each cell is one run (%s), coloured by its final mean of ½‖f(x) − y‖² over all samples, capped at %s. A cross marks a run that blew up and was stopped.", settings, chart.Number(limit)),
		Table:   plot.Table{Columns: []string{"model", "optimizer", "momentum", "batch", "lr", "steps_taken", "initial_loss", "loss", "capped_loss"}},
		Picture: chart.Picture{Footnote: settings, ShareX: true, ShareY: true},
	}
	if maps[0].Edges != nil {
		f.Caption += " The line is the largest learning rate that converges " + edgeWords(run.Sampling) + " from the data. The line itself is computed, not proved."
		f.Table.Columns = append(f.Table.Columns, "predicted_max_lr")
	}
	decays := slices.ContainsFunc(maps, func(m *LossMap) bool { return m.Cells[0].Config.WeightDecay > 0 })
	if decays {
		f.Table.Columns = append(f.Table.Columns, "weight_decay")
	}
	lowest := limit / 100
	for i, m := range maps {
		panel := m.panel(limit)
		if panel.Title = optimizerTitle(m.optimizer, certify.LR); decays {
			panel.Title += ", " + setting(certify.WeightDecay, m.Cells[0].Config.WeightDecay)
		}
		if len(m.Model.Hidden) > 0 || m.Model.Intercept {
			panel.Title += "\n" + m.Model.String()
		}
		if len(maps) > 1 {
			panel.Title = plot.Letter(i, panel.Title)
		}
		f.Picture.Panels = append(f.Picture.Panels, panel)
		for _, c := range m.Cells {
			if !c.Done {
				continue
			}
			loss := c.Loss
			if lowest = min(lowest, loss); c.Diverged {
				loss = math.NaN()
			}
			f.Table.AddValues(result.Values{
				"model": m.Model, "optimizer": m.optimizer.Kind, "momentum": m.optimizer.Momentum, "batch": c.Config.Batch, "lr": c.Config.Optimizer.LR,
				"steps_taken": c.Steps, "initial_loss": c.InitialLoss, "loss": loss, "capped_loss": min(c.Loss, limit),
				"predicted_max_lr": m.Edge(c), "weight_decay": c.Config.WeightDecay,
			})
		}
	}
	f.Picture.ColorBar = chart.Axis{Label: "training loss, capped at " + chart.Number(limit), Log: true, Min: max(lowest, limit*lossRange), Max: limit}
	return f
}

// lossRange is the smallest loss that has a colour of its own, as a share of the cap.
const lossRange = 1e-9

func (m *LossMap) panel(limit float64) chart.Panel {
	var lrs []float64
	for _, c := range m.Cells {
		lrs = append(lrs, c.Config.Optimizer.LR)
	}
	x, y := logRuler(certify.Batch, m.Batches), logRuler(certify.LR, lrs)
	heat := &chart.Heatmap{X: x.values, Y: y.values}
	for range y.values {
		heat.Z = append(heat.Z, make([]float64, len(x.values)))
		heat.Masks = append(heat.Masks, slices.Repeat([]string{"not run"}, len(x.values)))
	}
	stopped := chart.Line{Label: "blew up, stopped early", Color: chart.Black, Dash: chart.NoLine, Marker: chart.Cross}
	for _, c := range m.Cells {
		batch, lr := float64(c.Config.Batch), c.Config.Optimizer.LR
		i, _ := slices.BinarySearch(x.values, batch)
		j, _ := slices.BinarySearch(y.values, lr)
		if c.Done {
			heat.Z[j][i], heat.Masks[j][i] = max(min(c.Loss, limit), limit*lossRange), ""
		}
		if c.Diverged {
			stopped.X, stopped.Y = append(stopped.X, batch), append(stopped.Y, lr)
		}
	}
	panel := chart.Panel{X: x.Axis, Y: y.Axis, Heatmap: heat}
	if len(stopped.X) > 0 {
		panel.Lines = append(panel.Lines, stopped)
	}
	if m.Edges != nil {
		// An edge that misses the grid altogether would not be seen.
		const margin = 1.5
		if low, high := slices.Min(m.Edges), slices.Max(m.Edges); low > slices.Max(lrs) {
			panel.Y.Max, panel.Y.Ticks = high*margin, nil
		} else if low > 0 && high < slices.Min(lrs) {
			panel.Y.Min, panel.Y.Ticks = low/margin, nil
		}
		panel.Lines = append(panel.Lines, chart.Line{Label: "predicted edge", X: m.Batches, Y: m.Edges, Color: chart.Vermilion, Width: 2, Marker: chart.Circle})
	}
	return panel
}

// logRuler is always logarithmic, so that a predicted edge has a place between the cells.
func logRuler(p certify.Parameter, values []float64) ruler {
	r := newRuler(certify.Axis{Parameter: p, Values: values})
	r.Log, r.Ticks, r.places = true, nil, r.values
	if len(r.values) <= 12 {
		for _, v := range r.values {
			r.Ticks = append(r.Ticks, chart.Tick{At: v, Label: chart.Number(v)})
		}
	}
	return r
}
