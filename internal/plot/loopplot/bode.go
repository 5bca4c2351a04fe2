package loopplot

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
)

// BodePlot is described in pkg/figures.
func BodePlot(loops ...Loop) (*plot.Figure, error) {
	list, err := measureLoops(loops)
	if err != nil {
		return nil, err
	}
	x := chart.Axis{Label: "frequency (rad per unit of time)", Log: true}
	if !slices.ContainsFunc(list, func(l measuredLoop) bool { return l.System.SamplingTime() != 1 }) {
		x.Label = "frequency (rad per step)"
	}
	gain := chart.Panel{X: x, Y: chart.Axis{Label: "gain (dB)"}, Rules: []chart.Rule{{At: 0}}}
	phase := chart.Panel{X: x, Y: chart.Axis{Label: "phase (degrees)"}}
	gain.X.Label = ""
	f := &plot.Figure{
		Name: "bode", Title: "Bode plot", Claims: bodeClaims(list),
		Table:   plot.Table{Columns: []string{"loop", "frequency", "gain_db", "phase_deg"}},
		Caption: loopCaption(list, "Gain and phase of each loop. A marker is the crossover, where the gain is 1, and the bar at it is the phase margin, measured from −180°."),
	}
	var all []float64
	for _, l := range list {
		frequencies, err := l.System.Frequencies(400 / min(2, len(list)))
		if err != nil {
			return nil, err
		}
		all = append(all, frequencies...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	lowest, highest := -180.0, -180.0
	for i, l := range list {
		nyquist := math.Pi / l.System.SamplingTime()
		frequencies := slices.DeleteFunc(slices.Clone(all), func(w float64) bool { return w > nyquist })
		decibels, degrees, err := l.System.Bode(frequencies)
		if err != nil {
			return nil, err
		}
		for j, w := range frequencies {
			if decibels[j] = 20 * math.Log10(decibels[j]); w == nyquist && decibels[j] < -250 {
				decibels[j] = math.Inf(-1) // A zero at −1, but for rounding.
			}
			f.Table.Add(l.Label, w, decibels[j], degrees[j])
		}
		lowest, highest = min(lowest, slices.Min(degrees)), max(highest, slices.Max(degrees))
		color, dash := chart.Series(i), chart.Dash(i%4)
		gain.Lines = append(gain.Lines, chart.Line{Label: l.Label + ": " + l.marginText(), X: frequencies, Y: decibels, Color: color, Dash: dash})
		phase.Lines = append(phase.Lines, chart.Line{X: frequencies, Y: degrees, Color: color, Dash: dash})
		if w := l.PhaseFrequency; w < math.Inf(1) {
			_, at, _ := l.System.Bode([]float64{w}) // A crossover is within range.
			gain.Lines = append(gain.Lines, plot.Dots("", color, chart.SeriesMarker(i), complex(w, 0)))
			phase.Lines = append(phase.Lines, plot.Dots("", color, chart.SeriesMarker(i), complex(w, at[0])),
				chart.Line{X: []float64{w, w}, Y: []float64{at[0] - l.Phase, at[0]}, Color: color.Alpha(0.55), Width: 3})
			phase.Rules = addRule(phase.Rules, chart.Rule{At: math.Round(at[0] - l.Phase)})
		}
		if nyquist < math.Inf(1) {
			rule := chart.Rule{Label: "Nyquist frequency", At: nyquist, Vertical: true, Color: chart.Black, Dash: chart.Dashed}
			gain.Rules, phase.Rules = addRule(gain.Rules, rule), addRule(phase.Rules, rule)
		}
	}
	phase.Rules = addRule(phase.Rules, chart.Rule{At: -180})
	step := 30.0
	for _, wider := range []float64{45, 90, 180, 360 * math.Ceil((highest-lowest)/2880)} {
		if highest-lowest > 6*step {
			step = wider
		}
	}
	for at := step * math.Floor(lowest/step); at <= highest+step; at += step {
		phase.Y.Ticks = append(phase.Y.Ticks, chart.Tick{At: at, Label: chart.Digits(at, 6)})
	}
	gain.X.Min, gain.X.Max = all[0], 1.15*all[len(all)-1]
	phase.X.Min, phase.X.Max = gain.X.Min, gain.X.Max
	f.Picture = chart.Picture{Panels: []chart.Panel{gain, phase}, Columns: 1, ShareX: true, PanelWidth: 420, PanelHeight: 140}
	return f, nil
}

func addRule(rules []chart.Rule, r chart.Rule) []chart.Rule {
	if slices.Contains(rules, r) {
		return rules
	}
	return append(rules, r)
}

// bodeClaims compares each optimizer with gradient descent, and each Nesterov with its heavy ball.
func bodeClaims(loops []measuredLoop) (claims []plot.Claim) {
	var boosted, wider, flatter []bool
	var boosts, margins, slopes []string
	for _, l := range loops {
		o := l.Optimizer
		if o.Kind != control.KindHeavyBall && o.Kind != control.KindNesterov || !(0 < o.Momentum && o.Momentum < 1) {
			continue
		}
		plain, err := control.GD(o.LR).Loop(l.Curvature)
		if err != nil {
			continue
		}
		w := 1e-4 * (1 - o.Momentum)
		got, want := decibelsAt(l.System, w)-decibelsAt(plain, w), -20*math.Log10(1-o.Momentum)
		boosted = append(boosted, math.Abs(got-want) < 0.01)
		boosts = append(boosts, fmt.Sprintf("%s is %.3f dB above it at frequency %s, against %.3f dB", l.Label, got, chart.Number(w), want))
		for _, hb := range loops {
			if rival := hb.Optimizer; o.Kind != control.KindNesterov || rival.Kind != control.KindHeavyBall || rival.LR != o.LR || rival.Momentum != o.Momentum || hb.Curvature != l.Curvature {
				continue
			}
			wider = append(wider, l.Stable && (!hb.Stable || l.Phase > hb.Phase))
			margins = append(margins, fmt.Sprintf("%s: %s. %s: %s.", l.Label, l.marginText(), hb.Label, hb.marginText()))
			if mine, theirs := l.crossoverSlope(), hb.crossoverSlope(); !math.IsNaN(mine + theirs) {
				flatter = append(flatter, math.Abs(mine) < math.Abs(theirs))
				slopes = append(slopes, fmt.Sprintf("%s falls %.1f dB a decade at %.5g rad per step, and %s %.1f at %.5g.", l.Label, -mine, l.PhaseFrequency, hb.Label, -theirs, hb.PhaseFrequency))
			}
		}
	}
	for _, c := range []plot.Claim{
		plot.PaperA.Claim("Momentum raises the low-frequency gain by 1/(1 − β).", plot.Judge(boosted...),
			"Compared with gradient descent at the same learning rate, %s.", strings.Join(boosts, "; ")),
		plot.PaperA.Claim("Nesterov has a larger phase margin than heavy ball.", plot.Judge(wider...),
			"%s", strings.Join(margins, " ")),
		plot.PaperA.Claim("Nesterov's gain is flatter than heavy ball's at the crossover.", plot.Judge(flatter...),
			"%s", strings.Join(slopes, " ")),
	} {
		if c.Verdict != plot.Untested {
			claims = append(claims, c)
		}
	}
	return claims
}

// decibelsAt is NaN at a frequency that is not finite.
func decibelsAt(s *control.System, w float64) float64 {
	values, err := s.Response([]float64{w})
	if err != nil {
		return math.NaN()
	}
	return 20 * math.Log10(cmplx.Abs(values[0]))
}

// crossoverSlope is in decibels per decade.
func (l measuredLoop) crossoverSlope() float64 {
	const step = 1.0001
	return (decibelsAt(l.System, l.PhaseFrequency*step) - decibelsAt(l.System, l.PhaseFrequency/step)) / (2 * math.Log10(step))
}
