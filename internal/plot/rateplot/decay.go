package rateplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/jobs"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/simulate"
)

// DecayStudy sets real minibatch training beside what the models predict. The zero value works.
type DecayStudy struct {
	// Optimizers get a column each. Their learning rates are ignored. None means
	// heavy ball and Nesterov with momentum 0.999.
	Optimizers []control.Optimizer
	// LRs are the learning rates to run. None means eight, from an eighth to four
	// times the edge of stability that the model gives each optimizer.
	LRs []float64
	// Data has one sample a row, and is compared with the model of its own rows.
	Data mat.Matrix
	// Loss, instead of Data, is a spectrum that random data is made to have. With
	// neither, it is [certify.PaperSpectrum], and the paper's model is drawn too.
	Loss *certify.Loss
	// Batch zero means a twentieth of the samples.
	Batch int
	// Samplings get a series each. Claims are about the first. None means Bernoulli.
	Samplings []simulate.Sampling
	// Steps zero means 12,000, and Paths zero means 1.
	Steps, Paths int
	Seed         uint64
	// Progress, if set, counts the steps of the runs.
	Progress result.Progress
}

// decayColumn is one optimizer's runs and predictions.
type decayColumn struct {
	optimizer control.Optimizer
	lrs       []float64
	// runs has a list for each sampling, and predicted one for each model.
	runs      [][]*simulate.LossCurve
	predicted []*certify.Grid
}

// MeasuredDecay is described in pkg/figures.
func MeasuredDecay(ctx context.Context, s DecayStudy) (*plot.Figure, error) {
	models, err := s.complete(ctx)
	if err != nil {
		return nil, err
	}
	columns := make([]decayColumn, len(s.Optimizers))
	for i, o := range s.Optimizers {
		if columns[i], err = s.predict(ctx, o, models); err != nil {
			return nil, err
		}
	}
	if err := s.train(ctx, columns); err != nil {
		return nil, err
	}
	f := &plot.Figure{
		Source: result.SourceOf(s.Data), Name: "measured-decay", Title: "Measured decay against the predicted rate", Claims: decayClaims(columns, s.Steps),
		Table:   plot.Table{Columns: []string{"optimizer", "momentum", "lr", "source", "status", "gap"}},
		Picture: chart.Picture{Columns: len(columns), PanelHeight: 165, Panels: make([]chart.Panel, 2*len(columns))},
		Caption: fmt.Sprintf("Top: the gap 1 − ρ, which is negative where training diverges. Markers are fitted to the second half of %d steps of real training at batch size %d "+
			"(paths: %d, seed %d), and lines are the models. Bottom: the loss of one run, with the slope that each model predicts through its middle. "+
			"The default model: %v. It assumes Bernoulli batches.", s.Steps, s.Batch, s.Paths, s.Seed, s.Loss),
	}
	for i, c := range columns {
		top, bottom := c.gapPanel(s.Samplings, &f.Table), c.lossPanel(s.Samplings)
		top.Title = plot.Letter(i, top.Title)
		bottom.Title = plot.Letter(len(columns)+i, bottom.Title)
		f.Picture.Panels[i], f.Picture.Panels[len(columns)+i] = top, bottom
	}
	return f, nil
}

// complete fills in the defaults and the data, and returns the models to compare.
func (s *DecayStudy) complete(ctx context.Context) (models []*certify.Loss, err error) {
	switch {
	case s.Data != nil && s.Loss != nil:
		return nil, fault.Input("the study has both data and a loss; give one or the other")
	case s.Data != nil:
		if s.Loss, err = certify.Data(ctx, s.Data); err != nil {
			return nil, err
		}
	case s.Loss == nil:
		s.Loss, models = certify.PaperSpectrum(), []*certify.Loss{certify.PaperModel()}
	}
	if s.Data == nil {
		const mostModes = 20_000
		values, counts := s.Loss.Eigenvalues()
		if d := floats.Sum(counts); d > mostModes {
			return nil, fault.Input("the spectrum has %v modes; data can be made for at most %d", d, mostModes)
		}
		var eigenvalues []float64
		for i, h := range values {
			eigenvalues = append(eigenvalues, slices.Repeat([]float64{h}, int(counts[i]))...)
		}
		if s.Data, err = simulate.IsotropicData(eigenvalues, s.Loss.Samples(), s.Seed); err != nil {
			return nil, err
		}
	}
	if len(s.Optimizers) == 0 {
		s.Optimizers = MomentumPair(0.999)
	}
	if len(s.Samplings) == 0 {
		s.Samplings = []simulate.Sampling{simulate.Bernoulli}
	}
	s.Batch, s.Steps, s.Paths = cmp.Or(s.Batch, max(1, s.Loss.Samples()/20)), cmp.Or(s.Steps, 12_000), cmp.Or(s.Paths, 1)
	return append([]*certify.Loss{s.Loss}, models...), plot.CheckPanels(s.Optimizers)
}

func (s *DecayStudy) predict(ctx context.Context, o control.Optimizer, models []*certify.Loss) (decayColumn, error) {
	o.LR = 1
	c, p := decayColumn{optimizer: o, lrs: slices.Sorted(slices.Values(s.LRs))}, certify.Problem{Optimizer: o, Loss: s.Loss, Batch: s.Batch}
	if len(c.lrs) == 0 {
		edge, err := certify.MaxLR(ctx, p, certify.Settings{})
		if err != nil {
			return c, err
		}
		if edge == 0 {
			return c, fault.Input("%s converges at no learning rate, so the study needs LRs", o.Name())
		}
		c.lrs = floats.ScaleTo(make([]float64, 8), edge, []float64{0.125, 0.25, 0.5, 0.75, 1.4, 2, 2.8, 4})
	}
	axis := certify.Axis{Parameter: certify.LR}
	for i, lr := range c.lrs { // Run i is point 2i of the sweep.
		if i > 0 {
			axis.Values = append(axis.Values, math.Sqrt(max(0, lr*c.lrs[i-1])))
		}
		axis.Values = append(axis.Values, lr)
	}
	for _, p.Loss = range models {
		grid, err := certify.Sweep(ctx, p, certify.Settings{Tol: Tol}, axis)
		if err != nil {
			return c, err
		}
		c.predicted = append(c.predicted, grid)
	}
	return c, nil
}

// train runs all optimizers on the same batches, and the samplings side by side.
func (s *DecayStudy) train(ctx context.Context, columns []decayColumn) error {
	var optimizers []control.Optimizer
	for i, c := range columns {
		columns[i].runs = make([][]*simulate.LossCurve, len(s.Samplings))
		for _, c.optimizer.LR = range c.lrs {
			optimizers = append(optimizers, c.optimizer)
		}
	}
	_, threads := jobs.Share(0, len(s.Samplings))
	return jobs.Run(ctx, len(s.Samplings), len(s.Samplings), nil, func(ctx context.Context, k int) error {
		settings := simulate.MinibatchSettings{Batch: s.Batch, Sampling: s.Samplings[k], Steps: s.Steps, Paths: s.Paths, Seed: s.Seed, Threads: threads}
		if k == 0 { // The others keep pace with it.
			settings.Progress = s.Progress
		}
		curves, err := simulate.Minibatch(ctx, s.Data, settings, optimizers...)
		for i := 0; i < len(columns) && err == nil; i++ {
			n := len(columns[i].lrs)
			columns[i].runs[k], curves = curves[:n], curves[n:]
		}
		return err
	})
}

// prediction is what a model says of run i.
func (c decayColumn) prediction(model, i int) *certify.Point { return c.predicted[model].At(2 * i) }

func modelLine(model int) chart.Line {
	return []chart.Line{{Label: "default model", Color: chart.Blue}, {Label: "paper's model", Color: chart.Vermilion, Dash: chart.Dashed}}[model]
}

func samplingLine(k int, sampling simulate.Sampling) chart.Line {
	return chart.Line{Label: "measured, " + samplingName(sampling) + " batches", Color: []chart.Color{chart.Black, chart.Green, chart.Purple}[k%3]}
}

// signedGap is NaN where a model gives no rate of either sign.
func signedGap(p *certify.Point) float64 {
	if p.Converges() || p.Status == certify.Unstable {
		return p.Gap
	}
	return math.NaN()
}

func (c decayColumn) gapPanel(samplings []simulate.Sampling, table *plot.Table) chart.Panel {
	o := c.optimizer
	p := chart.Panel{Title: optimizerTitle(o, certify.LR), X: chart.Axis{Label: "learning rate η", Log: true}, Y: chart.Axis{Label: "gap 1 − ρ (below 0 diverges)"}, Rules: []chart.Rule{{}}}
	for m, grid := range c.predicted {
		line := modelLine(m)
		line.X = grid.Axes[0].Values
		for j, lr := range line.X {
			line.Y = append(line.Y, signedGap(grid.At(j)))
			table.Add(o.Name(), o.Momentum, lr, line.Label, grid.At(j).Status, line.Y[j])
		}
		p.Lines = append(p.Lines, line)
	}
	for k, sampling := range samplings {
		line := samplingLine(k, sampling)
		line.X, line.Dash, line.Marker = c.lrs, chart.NoLine, chart.SeriesMarker(k)
		for i, run := range c.runs[k] {
			line.Y = append(line.Y, run.Gap())
			table.Add(o.Name(), o.Momentum, c.lrs[i], line.Label, "measured", line.Y[i])
		}
		p.Lines = append(p.Lines, line)
	}
	return p
}

// lossPanel shows the last run that the last model certifies.
func (c decayColumn) lossPanel(samplings []simulate.Sampling) chart.Panel {
	shown := 0
	for i := range c.lrs {
		if c.prediction(len(c.predicted)-1, i).Converges() {
			shown = i
		}
	}
	p := chart.Panel{Title: c.optimizer.Name() + ", η = " + chart.Number(c.lrs[shown]), X: chart.Axis{Label: "step"}, Y: chart.Axis{Label: "loss", Log: true}}
	for k, sampling := range samplings {
		line, run := samplingLine(k, sampling), c.runs[k][shown]
		line.Label, line.Width = strings.Replace(line.Label, "measured", "loss", 1), 0.9
		for j, loss := range run.Loss {
			if loss > 1e-26*run.Loss[0] { // The rest is rounding.
				line.X, line.Y = append(line.X, float64(run.Steps[j])), append(line.Y, loss)
			}
		}
		p.Lines = append(p.Lines, line)
	}
	if x, y := p.Lines[0].X, p.Lines[0].Y; len(x) > 0 {
		middle, last := len(x)/2, len(x)-1
		for m := range c.predicted {
			line := modelLine(m)
			line.X, line.Y = []float64{x[middle], x[last]}, []float64{y[middle], y[middle] * math.Pow(1-signedGap(c.prediction(m, shown)), 2*(x[last]-x[middle]))}
			p.Lines = append(p.Lines, line)
		}
	}
	return p
}

func decayClaims(columns []decayColumn, steps int) []plot.Claim {
	var agrees []bool
	var largest, worst float64
	refuted, example := 0, ""
	for _, c := range columns {
		for i, run := range c.runs[0] {
			measured := run.Gap()
			if !(math.Abs(measured)*float64(steps) > 0.5) { // The loss hardly moves in so short a run.
				continue
			}
			predicted := signedGap(c.prediction(0, i))
			agrees = append(agrees, measured*predicted > 0)
			largest, worst = max(largest, math.Abs(measured)), max(worst, math.Abs(measured-predicted))
			if len(c.predicted) > 1 && c.prediction(1, i).Converges() && measured < 0 {
				refuted++
				example = fmt.Sprintf(" One is %s at η = %.3g, with a certified gap of %s and a measured one of %s.",
					c.optimizer.Name(), c.lrs[i], chart.Number(c.prediction(1, i).Gap), chart.Number(measured))
			}
		}
	}
	claims := []plot.Claim{plot.Project.Claim("The default model tells the runs that converge from those that diverge.", plot.Judge(agrees...),
		"It is right on %d of the %d runs whose loss moves by more than a factor e. Its gaps are off by at most %s, on measured gaps of up to %s in size.",
		plot.Count(agrees), len(agrees), chart.Number(worst), chart.Number(largest))}
	if len(columns[0].predicted) > 1 {
		claims = append(claims, plot.PaperA.Claim("A rate that the paper's ten-bin model certifies holds for real training on the spectrum that it stands for.", plot.Judge(refuted == 0),
			"It certifies %d runs that diverge.%s", refuted, example))
	}
	return claims
}
