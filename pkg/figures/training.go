package figures

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/train"
)

// A lossMap is the part of a training sweep that has one model and one optimizer.
type lossMap struct {
	model     train.Model
	optimizer control.Optimizer
	cells     []train.Cell
	// batches are distinct and increasing, and edges has the predicted largest stable lr of each, or is nil.
	batches, edges []float64
}

func (m *lossMap) title() string {
	own, _ := fixedSettings(certify.Model{Optimizer: m.optimizer}, func(p certify.Parameter) bool { return p == certify.LR })
	return strings.Join(append([]string{m.optimizer.Name()}, own...), ", ")
}

// edge is the predicted largest stable learning rate at a cell's batch size, or NaN.
func (m *lossMap) edge(c train.Cell) float64 {
	if m.edges == nil {
		return math.NaN()
	}
	return m.edges[slices.Index(m.batches, float64(c.Config.Batch))]
}

// lossMaps splits a sweep into its panels, and predicts their edges if loss is not nil.
func lossMaps(ctx context.Context, t *train.Table, loss *certify.Loss, s certify.Settings) ([]*lossMap, error) {
	if t == nil || !slices.ContainsFunc(t.Cells, func(c train.Cell) bool { return c.Done }) {
		return nil, fault.Input("the sweep has no finished cell to plot")
	}
	var maps []*lossMap
	byName := map[string]*lossMap{}
	for _, c := range t.Cells {
		o := c.Config.Optimizer
		o.LR = 1
		name := fmt.Sprintf("%s %#v", c.Config.Model, o)
		if byName[name] == nil {
			byName[name] = &lossMap{model: c.Config.Model, optimizer: o}
			maps = append(maps, byName[name])
		}
		m := byName[name]
		m.cells, m.batches = append(m.cells, c), append(m.batches, float64(c.Config.Batch))
	}
	for _, m := range maps {
		m.batches = slices.Compact(slices.Sorted(slices.Values(m.batches)))
		if loss == nil {
			continue
		}
		edges, err := Study{Optimizers: []control.Optimizer{m.optimizer}, Loss: loss, Settings: s}.edges(ctx, m.batches)
		if err != nil {
			return nil, err
		}
		m.edges = edges[0]
	}
	return maps, nil
}

// TrainingMap draws the final losses of a training sweep over batch size and
// learning rate, with a panel for each model and optimizer. If loss is not nil,
// the edge that [certify.MaxLR] predicts for it is drawn over each panel.
func TrainingMap(ctx context.Context, t *train.Table, loss *certify.Loss, s certify.Settings) (*Figure, error) {
	maps, err := lossMaps(ctx, t, loss, s)
	if err != nil {
		return nil, err
	}
	return drawLossMaps(maps), nil
}

// lossCap is where the colour scale ends: the power of ten nearest to 200 times
// the starting loss. On MNIST that is the paper's 100.
func lossCap(maps []*lossMap) float64 {
	initial := 0.0
	for _, m := range maps {
		for _, c := range m.cells {
			initial = max(initial, c.InitialLoss)
		}
	}
	return math.Pow10(int(math.Round(math.Log10(200 * cmp.Or(initial, 1)))))
}

func drawLossMaps(maps []*lossMap) *Figure {
	limit, run := lossCap(maps), maps[0].cells[0].Config
	settings := fmt.Sprintf("%d steps, %s batches, seed %d", run.Steps, samplingName(run.Sampling), run.Seed)
	f := &Figure{
		Name: "training", Title: "Training loss over batch size and learning rate",
		Caption: fmt.Sprintf("Each cell is one run (%s), coloured by its final mean of ½‖f(x) − y‖² over all samples, capped at %s. A cross marks a run that blew up and was stopped.", settings, chart.Number(limit)),
		Table:   Table{Columns: []string{"model", "optimizer", "momentum", "batch", "lr", "steps_taken", "initial_loss", "loss", "capped_loss"}},
		Picture: chart.Picture{Footnote: settings, ShareX: true, ShareY: true},
	}
	if maps[0].edges != nil {
		f.Caption += " The line is the largest learning rate that is stable in mean square under Bernoulli batches, computed from the data without training, and not proved."
		f.Table.Columns = append(f.Table.Columns, "predicted_max_lr")
	}
	lowest := limit / 100
	for i, m := range maps {
		panel := m.panel(limit)
		if panel.Title = m.title(); len(m.model.Hidden) > 0 || m.model.Intercept {
			panel.Title += "\n" + m.model.String()
		}
		if len(maps) > 1 {
			panel.Title = letter(i, panel.Title)
		}
		f.Picture.Panels = append(f.Picture.Panels, panel)
		for _, c := range m.cells {
			if !c.Done {
				continue
			}
			loss := c.Loss
			if lowest = min(lowest, loss); c.Diverged {
				loss = math.NaN()
			}
			row := []any{m.model, m.optimizer.Kind, m.optimizer.Momentum, c.Config.Batch, c.Config.Optimizer.LR, c.Steps, c.InitialLoss, loss, min(c.Loss, limit), m.edge(c)}
			f.Table.Add(row[:len(f.Table.Columns)]...)
		}
	}
	f.Picture.ColorBar = chart.Axis{Label: "training loss, capped at " + chart.Number(limit), Log: true, Min: max(lowest, limit*lossRange), Max: limit}
	return f
}

// lossRange is the smallest loss that has a colour of its own, as a share of the cap.
const lossRange = 1e-9

func samplingName(s simulate.Sampling) string {
	switch s {
	case simulate.FixedSize:
		return "fixed-size"
	case simulate.Shuffled:
		return "shuffled"
	}
	return "Bernoulli"
}

func (m *lossMap) panel(limit float64) chart.Panel {
	var lrs []float64
	for _, c := range m.cells {
		lrs = append(lrs, c.Config.Optimizer.LR)
	}
	x, y := logRuler(certify.Batch, m.batches), logRuler(certify.LR, lrs)
	heat := &chart.Heatmap{X: x.values, Y: y.values}
	for range y.values {
		heat.Z = append(heat.Z, make([]float64, len(x.values)))
		heat.Masks = append(heat.Masks, slices.Repeat([]string{"not run"}, len(x.values)))
	}
	stopped := chart.Line{Label: "blew up, stopped early", Color: chart.Black, Dash: chart.NoLine, Marker: chart.Cross}
	for _, c := range m.cells {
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
	if m.edges != nil {
		// An edge that misses the grid altogether would not be seen.
		const margin = 1.5
		if low, high := slices.Min(m.edges), slices.Max(m.edges); low > slices.Max(lrs) {
			panel.Y.Max, panel.Y.Ticks = high*margin, nil
		} else if low > 0 && high < slices.Min(lrs) {
			panel.Y.Min, panel.Y.Ticks = low/margin, nil
		}
		panel.Lines = append(panel.Lines, chart.Line{Label: "predicted edge", X: m.batches, Y: m.edges, Color: chart.Vermilion, Width: 2, Marker: chart.Circle})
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
