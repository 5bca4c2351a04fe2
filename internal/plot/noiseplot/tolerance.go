package noiseplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

// The colours that every figure of noisy dynamics shares.
const (
	SampleColor = chart.Blue
	meanColor   = chart.Green
	BoundColor  = chart.Vermilion
	ExactColor  = chart.Black
)

// ExactLaw is a stationary law of h.
type ExactLaw struct {
	Mean     float64
	Quantile func(p float64) float64
}

// ExactLaws returns the law under each constant covariance s·I, or nil where
// neither a formula nor quadrature gives it.
func ExactLaws(ctx context.Context, o objective.Objective, d stability.Dynamics, covariances ...float64) ([]ExactLaw, error) {
	_, quadratic := o.(*objective.Quadratic)
	var laws []ExactLaw
	switch {
	case d.Tuned || d.NoiseGain != nil:
	case quadratic && d.Rate.IsConstant():
		shape, pull := float64(o.Dim())/2, 1.0
		if d.Rate != nil {
			pull = d.Rate.At(0)
		}
		if d.Damping > 0 {
			pull *= d.Damping
		}
		for _, s := range covariances {
			scale := s / (2 * pull)
			laws = append(laws, ExactLaw{shape * scale, func(p float64) float64 { return scale * mathext.GammaIncRegInv(shape, p) }})
		}
	case o.Dim() <= stability.MaxLawVariables:
		found, err := stability.StationaryLaws(ctx, o, d, covariances...)
		if err != nil {
			return nil, err
		}
		for _, law := range found {
			laws = append(laws, ExactLaw{law.Mean, law.Quantile})
		}
	}
	return laws, nil
}

// TolerancePlot is described in pkg/figures.
func TolerancePlot(ctx context.Context, o objective.Objective, d stability.Dynamics, settings stability.Settings) (*plot.Figure, error) {
	settings.Measure = false
	v, err := stability.Analyze(ctx, o, d, settings)
	if err != nil {
		return nil, err
	}
	settings = v.Settings
	marks := slices.DeleteFunc([]float64{settings.Covariance, v.D1, v.Tolerance.Covariance, v.Tolerance.Estimate},
		func(s float64) bool { return s == 0 || math.IsInf(s, 1) })
	covariances := floats.LogSpan(make([]float64, 80), slices.Min(marks)/30, slices.Max(marks)*30)
	laws, err := ExactLaws(ctx, o, d, covariances...)
	if err != nil {
		return nil, err
	}
	l, err := stability.NewLyapunov(o, d)
	if err != nil {
		return nil, err
	}
	f := &plot.Figure{
		Name: "tolerance", Title: "Bounds against the size of the noise", Source: v.Source,
		Caption: fmt.Sprintf("%s; %s. The run lasts %s from h = %s.", v.Objective, v.Dynamics, chart.Number(settings.Time), chart.Number(v.Bounds.StartGap)),
		Table:   plot.Table{Columns: []string{"covariance", "long_run_bound", "estimate", "exact_mean", "h_in_d", "final_bound", "peak_bound"}},
		Picture: chart.Picture{Title: v.Objective + "; " + DynamicsLabel(d), Footnote: "The certificate's end d₁ is no threshold of instability."},
	}
	for i, s := range covariances {
		settings.Covariance = s
		b, err := l.Bounds(settings)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		exact := math.NaN()
		if laws != nil {
			exact = laws[i].Mean
		}
		if b.FinalGap == b.PeakGap { // It then has no bound of its own.
			b.FinalGap = math.NaN()
		}
		f.Table.Add(s, b.LongRunGap, settings.Target*s/v.Tolerance.Estimate, exact, b.LevelGap, b.FinalGap, b.PeakGap)
	}
	lines := func(styles map[string]chart.Line) (list []chart.Line) {
		for _, column := range f.Table.Columns {
			line, wanted := styles[column]
			line.Y, _ = f.Table.Numbers(column) // The column is the table's own.
			if line.X = covariances; wanted && slices.ContainsFunc(line.Y, valid.Finite) {
				list = append(list, line)
			}
		}
		return list
	}
	x, ends := covarianceAxis(), CertificateEnd(v)
	mean := chart.Panel{X: x, Y: chart.Axis{Label: "long-run mean of h", Log: true}, Lines: lines(map[string]chart.Line{
		"long_run_bound": {Label: "bound", Color: BoundColor},
		"estimate":       {Label: "estimate for small noise", Color: meanColor, Dash: chart.Dashed},
		"exact_mean":     {Label: "exact, for covariance s·I", Color: ExactColor, Dash: chart.Dotted},
	}), Rules: append([]chart.Rule{{Label: "target", At: settings.Target}}, ends...)}
	if s := v.Tolerance.Covariance; s > 0 {
		mean.Lines = append(mean.Lines, chart.Line{X: []float64{s}, Y: []float64{settings.Target}, Color: BoundColor, Marker: chart.Circle, MarkerSize: 3.2})
		mean.Notes = []chart.Note{{Text: "s ≤ " + plot.Numbers(s) + " ", X: s, Y: settings.Target, Side: chart.AboveLeft, Color: BoundColor, Backed: true}}
	}
	plot.AddPanel(f, "the mean", mean)
	sure := chart.Number(100*(1-settings.Risk)) + "%"
	certificate := chart.Panel{X: x, Y: chart.Axis{Label: "bound on h", Log: true}, Rules: ends, Lines: lines(map[string]chart.Line{
		"h_in_d":      {Label: "within the set D", Color: SampleColor},
		"final_bound": {Label: "at the end, " + sure + " sure", Color: chart.Purple, Dash: chart.Dashed},
		"peak_bound":  {Label: "throughout, " + sure + " sure", Color: chart.Orange, Dash: chart.DashDot},
	})}
	if len(certificate.Lines) > 0 {
		plot.AddPanel(f, fmt.Sprintf("the %s certificate", v.Class), certificate)
	}
	if len(ends) == 0 {
		f.Picture.Footnote = ""
	}
	return f, nil
}

func covarianceAxis() chart.Axis { return chart.Axis{Label: "noise covariance s", Log: true} }

// CertificateEnd marks d₁, if the certificate has such an end.
func CertificateEnd(v *stability.Verdict) []chart.Rule {
	if v.Class != stability.ScNSS {
		return nil
	}
	return []chart.Rule{{Label: "certificate ends (d₁)", At: v.D1, Vertical: true, Dash: chart.Dashed}}
}
