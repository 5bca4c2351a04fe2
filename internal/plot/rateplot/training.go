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
	"github.com/optcert/optcert/pkg/train"
)

// A LossMap is the part of a training sweep that has one model and one optimizer.
type LossMap struct {
	Model     train.Model
	optimizer control.Optimizer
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
		name := fmt.Sprintf("%s %#v", c.Config.Model, o)
		if byName[name] == nil {
			byName[name] = &LossMap{Model: c.Config.Model, optimizer: o}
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
		edges, err := Study{Optimizers: []control.Optimizer{m.optimizer}, Loss: loss, Settings: s}.edges(ctx, m.Batches)
		if err != nil {
			return nil, err
		}
		m.Edges = edges[0]
	}
	return maps, nil
}

// LossCap is where the colour scale ends: the power of ten nearest to 200 times
// the starting loss. On MNIST that is the paper's 100.
func LossCap(maps []*LossMap) float64 {
	initial := 0.0
	for _, m := range maps {
		for _, c := range m.Cells {
			initial = max(initial, c.InitialLoss)
		}
	}
	return math.Pow10(int(math.Round(math.Log10(200 * cmp.Or(initial, 1)))))
}

func DrawLossMaps(maps []*LossMap) *plot.Figure {
	limit, run := LossCap(maps), maps[0].Cells[0].Config
	settings := fmt.Sprintf("%d steps, %s batches, seed %d", run.Steps, samplingName(run.Sampling), run.Seed)
	f := &plot.Figure{
		Name: "training", Title: "Training loss over batch size and learning rate",
		Caption: fmt.Sprintf("Each cell is one run (%s), coloured by its final mean of ½‖f(x) − y‖² over all samples, capped at %s. A cross marks a run that blew up and was stopped.", settings, chart.Number(limit)),
		Table:   plot.Table{Columns: []string{"model", "optimizer", "momentum", "batch", "lr", "steps_taken", "initial_loss", "loss", "capped_loss"}},
		Picture: chart.Picture{Footnote: settings, ShareX: true, ShareY: true},
	}
	if maps[0].Edges != nil {
		f.Caption += " The line is the largest learning rate that is stable in mean square under Bernoulli batches, computed from the data without training, and not proved."
		f.Table.Columns = append(f.Table.Columns, "predicted_max_lr")
	}
	lowest := limit / 100
	for i, m := range maps {
		panel := m.panel(limit)
		if panel.Title = optimizerTitle(m.optimizer, certify.LR); len(m.Model.Hidden) > 0 || m.Model.Intercept {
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
			row := []any{m.Model, m.optimizer.Kind, m.optimizer.Momentum, c.Config.Batch, c.Config.Optimizer.LR, c.Steps, c.InitialLoss, loss, min(c.Loss, limit), m.Edge(c)}
			f.Table.Add(row[:len(f.Table.Columns)]...)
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
