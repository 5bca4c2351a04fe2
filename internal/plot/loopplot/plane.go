package loopplot

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
)

// planePicture lays out square panels of the complex plane.
func planePicture(panels []chart.Panel) chart.Picture {
	size := 165.0
	if len(panels) == 1 {
		size = 280
	}
	for i := range panels {
		p := &panels[i]
		if p.X.Label, p.Equal = "real part", true; i%3 == 0 {
			p.Y.Label = "imaginary part"
		}
	}
	return chart.Picture{Panels: panels, Columns: min(3, len(panels)), PanelWidth: size, PanelHeight: size}
}

// NyquistPlot is described in pkg/figures.
func NyquistPlot(loops ...Loop) (*plot.Figure, error) {
	list, err := measureLoops(loops)
	if err != nil {
		return nil, err
	}
	f := &plot.Figure{
		Name: "nyquist", Title: "Nyquist plot", Table: plot.Table{Columns: []string{"loop", "frequency", "real", "imaginary"}},
		Caption: loopCaption(list, "The response L of each loop, with an arrow toward higher frequencies. The closer it passes to −1, the less the loop can take. "+
			"The phase margin is the angle from −1 at which it crosses the unit circle. A large response is cut off at the frame."),
	}
	var panels []chart.Panel
	for i, l := range list {
		frequencies, err := l.System.Frequencies(1000)
		if err != nil {
			return nil, err
		}
		values, err := l.System.Response(frequencies)
		if err != nil {
			return nil, err
		}
		var largest float64
		mirror := make([]complex128, len(values))
		for j, z := range values {
			f.Table.Add(l.Label, frequencies[j], real(z), imag(z))
			mirror[j], largest = cmplx.Conj(z), max(largest, cmplx.Abs(z))
		}
		p, reach := chart.Panel{Title: plot.Letter(i, l.Label) + "\n" + strings.ReplaceAll(l.marginText(), ", ", "\n")}, largest
		if !(largest < 20) {
			reach = 2
			if l.Gain < 1 {
				reach = min(20, max(reach, 1.5/l.Gain))
			}
			p.X, p.Y = chart.Axis{Min: -1.2 * reach, Max: 0.6 * reach}, chart.Axis{Min: -0.9 * reach, Max: 0.9 * reach}
			for j := range values { // A line through infinity must break, not cross the frame.
				if cmplx.Abs(values[j]) > 10*reach {
					values[j], mirror[j] = cmplx.NaN(), cmplx.NaN()
				}
			}
		}
		p.Lines = []chart.Line{
			plot.PlaneLine("positive frequencies", chart.Blue, chart.Solid, values...), plot.PlaneLine("negative frequencies", chart.Sky, chart.Dashed, mirror...),
			plot.Ellipse("unit circle", chart.Dotted, 1, 1), plot.Dots("−1", chart.Vermilion, chart.Plus, -1),
		}
		if l.Phase < math.Inf(1) {
			at := -cmplx.Rect(1, l.Phase*math.Pi/180)
			p.Lines = append(p.Lines, plot.Dots("phase margin", chart.Black, chart.Circle, at))
		}
		if l.Gain < math.Inf(1) {
			p.Lines = append(p.Lines, plot.Dots("gain margin", chart.Green, chart.Diamond, complex(-1/l.Gain, 0)))
		}
		if j := slices.IndexFunc(values, func(z complex128) bool { return cmplx.Abs(z) < 0.85*reach }); j >= 0 {
			if k := slices.IndexFunc(values[j:], func(z complex128) bool { return cmplx.Abs(z-values[j]) > reach/7 }); k > 0 {
				p.Arrows = []chart.Arrow{plot.PlaneArrow(chart.Blue, values[j], values[j+k])}
			}
		}
		panels = append(panels, p)
	}
	f.Picture = planePicture(panels)
	return f, nil
}

// RootLocusPlot is described in pkg/figures.
func RootLocusPlot(ctx context.Context, loops ...Loop) (*plot.Figure, error) {
	list, err := measureLoops(loops)
	if err != nil {
		return nil, err
	}
	f := &plot.Figure{
		Name: "root-locus", Title: "Root locus", Table: plot.Table{Columns: []string{"loop", "branch", "gain", "real", "imaginary"}},
		Caption: loopCaption(list, "The closed-loop poles as the gain grows from 0. They start at the loop's poles and end at its zeros or at infinity. "+
			"For an optimizer the gain multiplies the learning rate, and the largest modulus of the poles is the rate ρ."),
	}
	var panels []chart.Panel
	var onBoundary []bool
	var evidence []string
	for i, l := range list {
		p, err := l.locusPanel(ctx, &f.Table)
		if err != nil {
			return nil, err
		}
		p.Title = plot.Letter(i, l.Label)
		panels = append(panels, p)
		if l.Stable && l.Gain < math.Inf(1) && l.System.SamplingTime() > 0 {
			poles, err := l.polesAt(ctx, l.Gain)
			if err != nil {
				return nil, err
			}
			rho := cmplxs.Norm(poles, math.Inf(1))
			onBoundary = append(onBoundary, math.Abs(rho-1) < 1e-6)
			evidence = append(evidence, fmt.Sprintf("%s, %.6f at gain %.6g", l.Label, rho, l.Gain))
		}
	}
	if len(onBoundary) > 0 {
		f.Claims = []plot.Claim{plot.Project.Claim("The locus reaches the unit circle at the gain margin that the frequency response gives.", plot.Judge(onBoundary...),
			"Largest modulus of the poles: %s.", strings.Join(evidence, "; "))}
	}
	f.Picture = planePicture(panels)
	return f, nil
}

func (l measuredLoop) polesAt(ctx context.Context, gain float64) ([]complex128, error) {
	locus, err := l.System.RootLocus(ctx, gain)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(locus.Branches...), cmplx.IsInf), nil
}

func (l measuredLoop) locusPanel(ctx context.Context, table *plot.Table) (p chart.Panel, err error) {
	locus, err := l.System.RootLocus(ctx)
	if err != nil {
		return p, err
	}
	closed, err := l.polesAt(ctx, 1)
	if err != nil {
		return p, err
	}
	poles, _ := l.System.Poles() // The locus needed both.
	zeros, _ := l.System.Zeros()
	reach := cmplxs.Norm(slices.Concat(poles, zeros, closed), math.Inf(1))
	if l.System.SamplingTime() > 0 {
		reach = 1.25 * max(1, reach)
		p.X, p.Lines = chart.Axis{Min: -reach, Max: reach}, []chart.Line{plot.Ellipse("boundary of stability", chart.Dotted, 1, 1)}
	} else {
		if reach *= 1.3; reach == 0 {
			reach = 1
		}
		p.X = chart.Axis{Min: -1.3 * reach, Max: 0.7 * reach}
		for _, z := range slices.Concat(poles, zeros, closed) {
			p.X.Max = max(p.X.Max, 1.1*real(z))
		}
		p.Rules = []chart.Rule{{Label: "boundary of stability", Vertical: true, Dash: chart.Dotted}}
	}
	p.Y = chart.Axis{Min: -reach, Max: reach}
	for b, branch := range locus.Branches {
		for j, z := range branch {
			if table.Add(l.Label, b+1, locus.Gains[j], real(z), imag(z)); cmplx.Abs(z) > 4*reach {
				branch[j] = cmplx.NaN() // It may come back from the other side.
			}
		}
		p.Lines = append(p.Lines, plot.PlaneLine("locus", chart.Blue, chart.Solid, branch...))
	}
	p.Lines = append(p.Lines, plot.Dots("poles of the loop", chart.Black, chart.Cross, poles...),
		plot.Dots("zeros", chart.Black, chart.Ring, zeros...), plot.Dots("closed-loop poles at gain 1", chart.Vermilion, chart.Square, closed...))
	return p, nil
}
