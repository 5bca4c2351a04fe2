package noiseplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// NoisePath is described in pkg/figures.
func NoisePath(ctx context.Context, s NoiseStudy) (*plot.Figure, error) {
	const samples = 2048
	v, err := s.analyze(ctx)
	if err != nil {
		return nil, err
	}
	b := v.Bounds
	if !valid.Finite(b.Level) {
		return nil, fault.Input("there is no set D at the covariance %v: it needs an NSS or scNSS certificate, and a covariance below its d₁; this system has %s",
			s.Covariance, ClassText(v))
	}
	s.Settings.Paths = cmp.Or(s.Settings.Paths, 100)
	s.Settings.Keep, s.Settings.Records, s.Settings.Level = s.Settings.Paths, samples, 0
	r, err := s.run(ctx)
	if err != nil {
		return nil, err
	}
	values, err := r.lyapunovValues()
	if err != nil {
		return nil, err
	}
	visits := visitsOf(values, r.Times, b.Level)
	f := &plot.Figure{
		Name: "noise-path", Title: "A path and the set D", Source: v.Source,
		Caption: fmt.Sprintf("%s; %s; covariance %s·I. It has %s, and V = %s. D is where V ≤ α⁻¹(cγ(s)), for c = %s. %s",
			v.Objective, v.Dynamics, chart.Number(s.Covariance), ClassText(v), v.Lyapunov, chart.Number(v.Settings.Margin), Sampled([]Run{r})),
		Table:   plot.Table{Columns: []string{"time", "V", "h", "level_of_d", "share_of_paths_outside"}},
		Picture: chart.Picture{Columns: 3, PanelWidth: 165, PanelHeight: 150},
	}
	for k, t := range r.Times {
		f.Table.Add(t, values[0][k], r.Kept[0].H[k], b.Level, visits.byTime[k])
	}
	plot.AddPanel(f, "one path", pathPanel(r.Times, values[0], b.Level))
	plot.AddPanel(f, "time outside D", r.outsidePanel(visits))
	plot.AddPanel(f, "crossings of D's edge", chart.Panel{
		X: chart.Axis{Label: "samples of each path", Log: true}, Y: chart.Axis{Label: "mean number of crossings"},
		Lines: []chart.Line{{X: visits.samples, Y: visits.crossings, Color: SampleColor, Marker: chart.Circle}},
	})
	f.Claims = visits.claims(b, s.Dynamics.Underdamped())
	return f, nil
}

// lyapunovValues returns V along each kept path, with +Inf once it is lost.
func (r Run) lyapunovValues() ([][]float64, error) {
	l, err := stability.NewLyapunov(r.Objective, r.Dynamics)
	if err != nil {
		return nil, err
	}
	n, values := r.Objective.Dim(), make([][]float64, len(r.Kept))
	for i, path := range r.Kept {
		values[i] = slices.Clone(path.H)
		for k, h := range path.H {
			if math.IsNaN(h) {
				values[i][k] = math.Inf(1)
			} else if state := path.States.RawRowView(k); r.Dynamics.Underdamped() {
				if values[i][k], err = l.Value(state[:n], state[n:]); err != nil {
					return nil, err
				}
			}
		}
	}
	return values, nil
}

// visits says how sampled paths meet the set D.
type visits struct {
	// entry has the horizon for a path that never enters.
	entry, outside simulate.Estimate
	entered, left  int       // Paths that enter D, and that then leave it.
	byTime         []float64 // The share of paths outside D.
	// crossings is the mean number seen when a path is sampled that many times.
	samples, crossings []float64
}

func visitsOf(values [][]float64, times []float64, level float64) visits {
	last, share := len(times)-1, 1/float64(len(values))
	v := visits{byTime: make([]float64, len(times))}
	entries, outside := make([]float64, len(values)), make([]float64, len(values))
	for i, path := range values {
		entries[i] = times[last]
		if k := slices.IndexFunc(path, func(x float64) bool { return x <= level }); k >= 0 {
			entries[i], v.entered, v.left = times[k], v.entered+1, v.left+plot.Count([]bool{slices.Max(path[k:]) > level})
		}
		for k, x := range path {
			if x > level {
				v.byTime[k], outside[i] = v.byTime[k]+share, outside[i]+1/float64(len(times))
			}
		}
	}
	estimate := func(x []float64) simulate.Estimate {
		mean, deviation := stat.MeanStdDev(x, nil)
		return simulate.Estimate{Mean: mean, StdErr: deviation * math.Sqrt(share)}
	}
	v.entry, v.outside = estimate(entries), estimate(outside)
	for stride := 64; stride >= 1; stride /= 2 {
		crossings := 0.0
		for _, path := range values {
			for k := stride; k <= last; k += stride {
				if (path[k] > level) != (path[k-stride] > level) {
					crossings += share
				}
			}
		}
		v.samples, v.crossings = append(v.samples, float64(last/stride)), append(v.crossings, crossings)
	}
	return v
}

func (v visits) claims(b stability.Bounds, smooth bool) []plot.Claim {
	holds := func(e simulate.Estimate, bound float64) plot.Verdict {
		return plot.Judge(!(e.Mean-Agreement*e.StdErr > bound))
	}
	claims := []plot.Claim{plot.PaperB.Claim("Lemma 3.1. Paths reach D, in a mean time of at most (V₀ − level)/((c − 1)γ).", holds(v.entry, b.EntryTime),
		"%d paths reach D. The mean time is %s, and its bound is %s.", v.entered, chart.Number(v.entry.Mean), chart.Number(b.EntryTime)), plot.Project.Claim("The mean share of time outside D is at most (γ + V₀/T)/cγ.", holds(v.outside, b.Outside),
		"It is %s, and its bound is %s.", chart.Number(v.outside.Mean), chart.Number(b.Outside)), plot.PaperB.Claim("Paths enter a neighbourhood of the optimum and remain in it (Section 1), read with D as that neighbourhood.", plot.Judge(v.left == 0),
		"Of the %d paths that enter D, %d leave it again.", v.entered, v.left)}
	if v.left == 0 {
		claims[2].Verdict = plot.Untested // No finite run shows that paths stay.
	}
	if n := len(v.crossings); v.left > 0 && !smooth {
		claims = append(claims, plot.PaperB.Claim("Eq. 26. A path's entries into D and exits from it form a sequence of separate times.", plot.Judge(v.crossings[n-1] < 1.2*v.crossings[n-3]),
			"The test is whether the number of crossings settles as paths are sampled more finely. With %v samples it is %s, and with %v it is %s.",
			v.samples[n-3], chart.Number(v.crossings[n-3]), v.samples[n-1], chart.Number(v.crossings[n-1])))
	}
	return claims
}

func pathPanel(times, values []float64, level float64) chart.Panel {
	span := []float64{0, times[len(times)-1]}
	panel := chart.Panel{
		X: chart.Axis{Label: "time t", Max: span[1]}, Y: chart.Axis{Label: "Lyapunov function V"},
		Bands: []chart.Band{{Label: "the set D", X: span, Low: []float64{0, 0}, High: []float64{level, level}, Color: chart.Orange}},
		Lines: []chart.Line{{X: times, Y: values, Color: SampleColor, Width: 0.6}},
	}
	if k := slices.IndexFunc(values, func(v float64) bool { return v <= level }); k > 0 {
		panel.Lines = append(panel.Lines, chart.Line{Label: "first entry", X: times[k : k+1], Y: []float64{level}, Color: ExactColor, Marker: chart.Circle, MarkerSize: 3, Dash: chart.NoLine})
	}
	return panel
}

// outsidePanel draws the share of the run so far that paths have spent outside D.
func (r Run) outsidePanel(v visits) chart.Panel {
	b := r.Verdict.Bounds
	measured, bound, sum := make([]float64, len(r.Times)), make([]float64, len(r.Times)), 0.0
	for k, t := range r.Times {
		sum += v.byTime[k]
		measured[k], bound[k] = sum/float64(k+1), min(1, (1+b.StartValue/(t*b.Gamma))/r.Verdict.Settings.Margin)
	}
	return chart.Panel{
		X: chart.Axis{Label: "time t", Max: r.Settings.Time}, Y: chart.Axis{Label: "mean share of [0, t]", Max: 1.04},
		Lines: []chart.Line{{Label: "measured", X: r.Times, Y: measured, Color: meanColor}, {Label: "bound", X: r.Times, Y: bound, Color: BoundColor}},
	}
}
