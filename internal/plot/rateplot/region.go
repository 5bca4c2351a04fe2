package rateplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/result"
)

// StableRegion is described in pkg/figures.
func StableRegion(ctx context.Context, s Study) (*plot.Figure, error) {
	s = s.withDefaults()
	batches, err := s.batchAxis(12)
	if err != nil {
		return nil, err
	}
	if smallest := batches.Values[0]; smallest < 1 {
		return nil, fault.Input("the batch size is %v; it must be at least 1", smallest)
	}
	edges, err := s.edges(ctx, batches.Values)
	if err != nil {
		return nil, err
	}
	p := s.Problem
	f := &plot.Figure{
		Source: result.SourceOf(s.Loss), Name: "stable-region", Title: "Stable region over batch size and learning rate",
		Caption: fmt.Sprintf("Training converges in the shaded region below each curve, and diverges above it. That holds %s at %s, and is not proved.", edgeWords(p.Sampling), span(batches)),
		Table:   plot.Table{Columns: []string{"optimizer", "momentum", "batch", "max_lr"}},
	}
	x := newRuler(batches)
	panel := chart.Panel{Title: "converges below each curve", X: x.Axis, Y: chart.Axis{Label: "learning rate η", Log: true}}
	uncertain := p.Delta1 > 0 || p.Delta2 > 0
	if uncertain {
		panel.Title = "largest η with a certificate at " + setting(certify.Delta1, p.Delta1) + ", " + setting(certify.Delta2, p.Delta2)
		f.Caption = fmt.Sprintf("Each curve is the %s, computed from below at %s. Training may converge above it too, and some smaller rates may have no certificate.", panel.Title, span(batches))
	}
	if uncertain && p.FirstOrder {
		f.Caption += " The certificates are for Theorem 3's first-order model."
	}
	if p.WeightDecay > 0 {
		panel.Title += ", " + setting(certify.WeightDecay, p.WeightDecay)
	}
	f.Caption += fmt.Sprintf(" Loss: %s. Sampling: %s.", s.Loss, p.Sampling.Words(0, s.Loss.Samples(), p.DropLast))
	lowest := math.Inf(1)
	for n, o := range s.Optimizers {
		line := chart.Line{Label: optimizerTitle(o, certify.LR), X: x.places, Marker: chart.SeriesMarker(n)}
		for i, edge := range edges[n] {
			mask := "no rate at any η"
			if edge > 0 {
				mask, lowest = "", min(lowest, edge)
			}
			line.Y, line.Masks = append(line.Y, cmp.Or(edge, math.NaN())), append(line.Masks, mask)
			f.Table.Add(o.Kind, o.Momentum, batches.Values[i], line.Y[i])
		}
		panel.Lines = append(panel.Lines, line)
		if !uncertain {
			shade := chart.Series(n).Alpha(0.18 / float64(len(s.Optimizers)))
			panel.Bands = append(panel.Bands, chart.Band{X: line.X, Low: make([]float64, len(line.X)), High: line.Y, Color: shade})
		}
	}
	panel.Y.Min = lowest / 3
	f.Picture.Panels = []chart.Panel{panel}
	return f, nil
}

// edges returns each optimizer's largest converging learning rate at each batch size.
func (s Study) edges(ctx context.Context, batches []float64) ([][]float64, error) {
	total := len(s.Optimizers) * len(batches)
	atOnce, each := jobs.Share(s.Settings.Threads, total)
	settings := s.Settings
	settings.Progress, settings.Threads = nil, min(atOnce, each) // A negative count stays, to be refused.
	edges := make([]float64, total)
	err := jobs.Run(ctx, total, atOnce, s.Settings.Progress, func(ctx context.Context, i int) (err error) {
		p := s.problem(s.Optimizers[i/len(batches)])
		p.Batch = int(batches[i%len(batches)])
		edges[i], err = certify.MaxLR(ctx, p, settings)
		return cmp.Or(err, ctx.Err())
	})
	return slices.Collect(slices.Chunk(edges, len(batches))), err
}

// TuningPlot is described in pkg/figures.
func TuningPlot(ctx context.Context, p certify.Problem, t *certify.Tuning, s certify.Settings) (*plot.Figure, error) {
	if t == nil || t.Result == nil {
		return nil, fault.Input("there is no tuning to plot")
	}
	lrs := Study{Loss: p.Loss}.withDefaults().lrAxis(48)
	if t.LR > 0 {
		// The gap can fall off a cliff just below the edge, where an even grid has no point.
		lrs = certify.LogAxis(certify.LR, t.LR/100, 2*t.MaxLR, 48)
		lrs = axisOr(append(lrs.Values, t.LR, 0.9*t.MaxLR, 0.97*t.MaxLR, 1.01*t.MaxLR), lrs)
	}
	p.Optimizer.LR, p.LabelNoise, s.Tol = 1, 0, cmp.Or(s.Tol, Tol)
	g, err := certify.Sweep(ctx, p, s, lrs)
	if err != nil {
		return nil, err
	}
	f := sweepFigure("tuning", "Convergence rate against learning rate", "The gap 1 − ρ at "+span(lrs)+".", []*certify.Grid{g})
	panel := curvePanel(g, 0, Gap)
	if t.Converges() {
		panel.Lines = append(panel.Lines, chart.Line{
			Label: "best, η ≈ " + plot.Numbers(t.LR), X: []float64{t.LR}, Y: []float64{t.Gap},
			Color: chart.Vermilion, Dash: chart.NoLine, Marker: chart.Star, MarkerSize: 3.6,
		})
		panel.Rules = []chart.Rule{{Label: "edge, η ≈ " + plot.Numbers(t.MaxLR), At: t.MaxLR, Vertical: true, Dash: chart.Dashed}}
	}
	plot.AddPanel(f, sweepTitle(g), panel)
	return f, nil
}
