package figures

import (
	"fmt"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/result"
)

// SpectrumPlot draws the Hessian's eigenvalues by rank, and the share of the
// trace that they add up to. A nil loss means [certify.PaperSpectrum].
func SpectrumPlot(loss *certify.Loss) *Figure {
	if loss == nil {
		loss = certify.PaperSpectrum()
	}
	values, counts := loss.Eigenvalues()
	f := &Figure{Source: result.SourceOf(loss), Name: "spectrum", Title: "Spectrum of the Hessian", Table: Table{Columns: []string{"eigenvalue", "count", "last_rank", "share_of_trace"}}}
	if smallest, largest := loss.Curvature(); len(values) == 0 && largest > 0 {
		f.Caption = fmt.Sprintf("Loss: %s. It has no one spectrum: the curvature may be anywhere in the band, and change from place to place.", loss)
		band := chart.Band{X: []float64{smallest, largest}, Low: []float64{0, 0}, High: []float64{1, 1}}
		f.Picture = chart.Picture{PanelHeight: 30, Panels: []chart.Panel{{
			X: chart.Axis{Label: "curvature", Log: true, Min: smallest / 2, Max: 2 * largest}, Y: chart.Axis{Max: 1, Ticks: []chart.Tick{{}}}, Bands: []chart.Band{band},
		}}}
		return f
	}
	var trace float64
	for i, h := range values {
		trace += counts[i] * h
	}
	var spectrum, share chart.Line
	var rank, sum float64
	for i, h := range values {
		if counts[i] > 1 { // A repeated eigenvalue is a flat stretch.
			spectrum.X, spectrum.Y = append(spectrum.X, rank+1), append(spectrum.Y, h)
			share.Y = append(share.Y, (sum+h)/trace)
		}
		rank, sum = rank+counts[i], sum+counts[i]*h
		spectrum.X, spectrum.Y = append(spectrum.X, rank), append(spectrum.Y, h)
		share.Y = append(share.Y, sum/trace)
		f.Table.Add(h, counts[i], rank, sum/trace)
	}
	if share.X = spectrum.X; len(spectrum.X) <= 40 {
		spectrum.Marker, share.Marker = chart.Circle, chart.Circle
	}
	x := chart.Axis{Label: "rank i", Log: rank > 40}
	for i := 1.0; rank <= 8 && i <= rank; i++ { // Automatic ticks would fall between the ranks.
		x.Ticks = append(x.Ticks, chart.Tick{At: i, Label: chart.Number(i)})
	}
	f.Picture.Panels = []chart.Panel{
		{X: x, Y: chart.Axis{Label: "eigenvalue h_{i}", Log: true}, Lines: []chart.Line{spectrum}},
		{X: x, Y: chart.Axis{Label: "share of the trace up to i", Max: 1.04}, Lines: []chart.Line{share}},
	}
	if len(values) > 0 {
		top, bottom := values[0], values[len(values)-1]
		f.Caption = fmt.Sprintf("Loss: %s. The largest eigenvalue is %s, the condition number %s and the trace %s.", loss, chart.Number(top), chart.Number(top/bottom), chart.Number(trace))
	}
	if zeros := loss.ZeroModes(); zeros > 0 {
		f.Picture.Footnote = fmt.Sprintf("Eigenvalues that are zero, and not shown: %d.", zeros)
	}
	return f
}
