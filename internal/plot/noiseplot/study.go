package noiseplot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/optcert/optcert/pkg/result"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// NoiseStudy is one panel of a figure of noisy gradient dynamics. Only Objective is required.
type NoiseStudy struct {
	Objective objective.Objective
	Dynamics  stability.Dynamics
	// Title heads the panel. Empty means the dynamics.
	Title string
	// Covariance is the s of the noise s·I. Zero means the default of [stability.Settings].
	Covariance float64
	// Schedule, if set, multiplies the covariance at time t by a share from 0 to 1.
	Schedule func(t float64) float64
	// Covariances is the axis of [GainCurves]. None means seven, up to 1000 times Covariance.
	Covariances []float64
	// Start is z(0), and nil means the optimum.
	Start []float64
	// Settings go to the simulator. A Time of zero means about as long as the
	// dynamics take to settle, up to 1000. Quantiles, Level and Keep are not read.
	Settings simulate.Settings
}

// The band of a figure runs from the quantile bandRisk to 1 − bandRisk.
const (
	BandRisk  = 0.05
	BandLabel = "5–95% of paths"
	// Agreement is how many standard errors a sample may lie from an exact value.
	Agreement = 4
)

// BandQuantiles returns the probabilities of a band's edges and its middle.
func BandQuantiles() []float64 { return []float64{BandRisk, 0.5, 1 - BandRisk} }

// Run is a study with its verdict and its ensemble.
type Run struct {
	NoiseStudy
	*simulate.Ensemble
	Verdict *stability.Verdict
}

// analyze returns the study's verdict, and fills in its covariance and time.
func (s *NoiseStudy) analyze(ctx context.Context) (*stability.Verdict, error) {
	settings := stability.Settings{Covariance: s.Covariance, Start: s.Start, Time: s.Settings.Time, Risk: BandRisk}
	v, err := stability.Analyze(ctx, s.Objective, s.Dynamics, settings)
	if err != nil {
		return nil, err
	}
	s.Covariance, s.Title = v.Settings.Covariance, cmp.Or(s.Title, DynamicsLabel(s.Dynamics))
	if s.Schedule != nil && v.Tolerance.Reason == stability.StationaryLaw {
		v.Bounds.LongRunGap = math.Inf(1) // That bound is for constant noise.
	}
	if s.Settings.Time != 0 {
		return v, nil
	}
	s.Settings.Time = settlingTime(s.Objective, s.Dynamics, s.Covariance)
	return s.analyze(ctx)
}

// run simulates the study with the settings as they are.
func (s NoiseStudy) run(ctx context.Context) (Run, error) {
	v, err := s.analyze(ctx)
	if err != nil {
		return Run{}, err
	}
	system, err := s.Dynamics.Langevin(s.Objective, s.Covariance)
	if err != nil {
		return Run{}, err
	}
	var strayed atomic.Bool // The bounds are for a covariance of at most s.
	if system.Start = s.Start; s.Schedule != nil {
		system.Noise.Covariance, system.Noise.Schedule = 0, func(t float64) float64 {
			share := s.Schedule(t)
			if !(share >= 0 && share <= 1) {
				strayed.Store(true)
				return 0
			}
			return s.Covariance * share
		}
	}
	s.Settings.Quantiles = BandQuantiles()
	e, err := simulate.Run(ctx, system, s.Settings)
	if strayed.Load() {
		err = fault.Input("the schedule must give a share from 0 to 1 at all times; set Covariance to the noise's peak")
	}
	return Run{s, e, v}, err
}

// RunStudies simulates each study in turn, under one count of progress.
func RunStudies(ctx context.Context, studies []NoiseStudy) ([]Run, error) {
	if len(studies) == 0 {
		return nil, fault.Input("there is no study to draw")
	}
	runs := make([]Run, len(studies))
	for i, s := range studies {
		if report := s.Settings.Progress; report != nil {
			const parts = 100
			s.Settings.Progress = func(done, total int) { report(i*parts+done*parts/max(total, 1), len(studies)*parts) }
		}
		s.Settings.Level, s.Settings.Keep = 0, 0
		var err error
		if runs[i], err = s.run(ctx); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// DynamicsLabel sets the learning rate's powers of one digit as superscripts.
func DynamicsLabel(d stability.Dynamics) string {
	return strings.NewReplacer("*", "·", "e+", "e+", "+", " + ").Replace(regexp.MustCompile(`\^[\d.]+`).ReplaceAllStringFunc(d.String(), func(power string) string {
		if len(power) > 2 {
			return power
		}
		return string([]rune("⁰¹²³⁴⁵⁶⁷⁸⁹")[power[1]-'0'])
	}))
}

// Sampled gives the paths and the losses of runs, for a caption.
func Sampled(runs []Run) string {
	lost, all := 0, 0
	for _, r := range runs {
		_, gone := r.Last()
		lost, all = lost+gone, all+r.Paths
	}
	return fmt.Sprintf("Of %d simulated paths, %d were lost.", all, lost)
}

// means returns the mean of h at each time.
func (r Run) means() []float64 {
	means := make([]float64, len(r.H))
	for k, h := range r.H {
		means[k] = h.Mean
	}
	return means
}

// MeanScore is how many standard errors the last mean lies from an exact one.
func (r Run) MeanScore(exact float64) float64 {
	h, _ := r.Last()
	return math.Abs(h.Mean-exact) / h.StdErr
}

// shareScore is how many standard errors the share of paths that end at or below
// level lies from p. Unlike a mean's, this test survives heavy tails.
func (r Run) shareScore(level, p float64) float64 {
	n := float64(r.Paths)
	below := floats.Count(func(h float64) bool { return h <= level }, r.FinalH)
	return math.Abs(float64(below)/n-p) / math.Sqrt(p*(1-p)/n)
}

// LawScores compares the end of a run with a stationary law's three quantiles.
func (r Run) LawScores(law ExactLaw) (scores []float64) {
	for _, p := range BandQuantiles() {
		scores = append(scores, r.shareScore(law.Quantile(p), p))
	}
	return scores
}

// Final returns a quantile at the end of the run.
func (r Run) Final(p float64) float64 { return r.Quantile(p)[len(r.Times)-1] }

// AgreementClaim holds if every one of one or more scores is within the allowed standard errors.
func AgreementClaim(statement, compared string, scores []float64) plot.Claim {
	checks := make([]bool, len(scores))
	for i, score := range scores {
		checks[i] = score <= Agreement
	}
	return plot.Project.Claim(statement, plot.Judge(checks...),
		"The test is whether %s, within %d standard errors. That holds in %d of %d comparisons, and the largest distance is %.1f.",
		compared, Agreement, plot.Count(checks), len(checks), slices.Max(scores))
}

// boundTally collects measured values beside their bounds.
type boundTally struct {
	holds   []bool
	slack   []float64
	excused bool // Some value is above its bound, but within its error.
}

// add records a measurement, unless its bound is infinite.
func (b *boundTally) add(measured simulate.Estimate, bound float64) {
	if valid.Finite(bound) && measured.Mean > 0 {
		holds := measured.Mean-Agreement*measured.StdErr <= bound
		b.holds, b.slack, b.excused = append(b.holds, holds), append(b.slack, bound/measured.Mean), b.excused || holds && measured.Mean > bound
	}
}

// source explains a bound on the long-run mean, if one was drawn.
func (b *boundTally) source() string {
	if len(b.holds) == 0 {
		return ""
	}
	return "The bound on the mean comes from convexity or the stationary law, so it needs no certificate and does not end at d₁. "
}

// claims returns the claim that the bounds hold, or nothing if there were none.
func (b *boundTally) claims(statement string) []plot.Claim {
	if len(b.holds) == 0 {
		return nil
	}
	allowance := ""
	if b.excused {
		allowance = fmt.Sprintf(" A sample mean may lie above it by chance, so %d standard errors are allowed.", Agreement)
	}
	return []plot.Claim{plot.Project.Claim(statement, plot.Judge(b.holds...),
		"It holds in %d of %d comparisons. The bound is %s to %s times the measured value.%s",
		plot.Count(b.holds), len(b.holds), chart.Number(slices.Min(b.slack)), chart.Number(slices.Max(b.slack)), allowance)}
}

// settlingTime estimates how long an ensemble from the optimum takes to reach
// its stationary law: a few times the time to diffuse across it, along the
// flattest direction at the optimum.
func settlingTime(o objective.Objective, d stability.Dynamics, s float64) float64 {
	const longest = 1000
	optimum, _ := o.Optimum()
	hessian := o.Hessian(optimum)
	if hessian == nil {
		return longest
	}
	axes := mat.DenseCopyOf(hessian)
	if !kernel.New(1).SymEigen(axes.RawMatrix(), make([]float64, o.Dim()), true) {
		return longest
	}
	rate, c, inertia := d.Rate, 1.0, 0.0
	if rate == nil {
		rate = comparison.Constant(1)
	}
	if tuning, err := stability.Tune(o); d.Tuned && err == nil {
		var eta float64
		eta, d.Damping = tuning.At(0, objective.HessianNorm(o, optimum))
		rate = comparison.Constant(eta)
	}
	if d.Damping > 0 {
		c, inertia = d.Damping, 8/d.Damping
	}
	z := make([]float64, o.Dim())
	_, width := search.Boundary(0, func(t float64) bool {
		h := min(o.Gap(floats.AddScaledTo(z, optimum, t, axes.RawRowView(0)), nil), o.Gap(floats.AddScaledTo(z, optimum, -t, axes.RawRowView(0)), nil))
		return t*t*c*c > longest*s || !(c*rate.Integral(h) < 2*s)
	})
	return min(math.Ceil(1.5*width*width*c*c/s+inertia), longest)
}

// sharedSource returns the source of the runs' data, unless they have several.
func sharedSource(runs []Run) result.Source {
	if len(runs) == 0 || slices.ContainsFunc(runs, func(r Run) bool { return !reflect.DeepEqual(r.Verdict.Source, runs[0].Verdict.Source) }) {
		return result.Source{}
	}
	return runs[0].Verdict.Source
}
