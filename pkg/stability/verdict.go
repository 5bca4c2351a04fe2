package stability

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/result"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/objective"
)

// Settings say where a verdict's bounds are evaluated. The zero value works.
// Computed defaults are cut to three digits.
type Settings struct {
	// Target is the long-run mean of h that the user can accept. Zero means 1% of
	// |J*|, or 0.01 if J* is 0.
	Target float64
	// Covariance is the size s of the noise. Zero means the lesser of d₁/2 and
	// the tolerated covariance, or 1 if there is neither.
	Covariance float64
	// Start is the initial position, at rest. Nil means the optimum.
	Start []float64
	// Time is the length of the run. Zero means 100.
	Time float64
	// Margin is the c > 1 of Lemma 3.1: a larger one widens D and lowers d₁. Zero means 2.
	Margin float64
	// Risk is the probability with which a bound on h may fail. Zero means 0.05.
	Risk float64
	// Step, if positive, asks for the long-run mean of h under that finite step.
	Step float64
	// Measure asks for the tolerance from sampling the stationary law too.
	Measure bool
	// Seed selects those samples. They do not depend on Threads, whose zero means all cores.
	Seed    uint64
	Threads int
	// Progress, if set, is called on the caller's goroutine while measuring.
	Progress result.Progress
}

// Verdict says how much noise a system tolerates. It is plain data.
type Verdict struct {
	// Objective and Dynamics describe the system in words. Minimum is J*.
	Objective, Dynamics string
	Variables           int
	Minimum             float64

	// Source names the columns and the label of the objective's data, if it has any.
	Source result.Source

	Tolerance Tolerance
	Steps     Steps

	// Class is what the paper's Theorem gives, with the Lyapunov function
	// written in Lyapunov. Obstacle says why it gives nothing, if so.
	Class                       Class
	Theorem, Lyapunov, Obstacle string
	// Integral says that the same function is an iNSS-Lyapunov function.
	Integral bool
	// D1 is the covariance at which the certificate ends, for the margin c, and
	// Limit is its supremum over c. Neither is a threshold of instability. Both
	// are +Inf for NSS, and 0 below scNSS.
	D1, Limit float64
	// Alternatives are other dynamics to which a theorem gives a stronger class.
	Alternatives []Alternative

	// Settings has its defaults filled in, and Bounds holds for them.
	Settings Settings
	Bounds   Bounds

	// Assumed lists the properties of a user's objective that all of the above
	// rests on, and Evidence is what sampling it showed. Both are nil for the
	// library's objectives.
	Assumed  []string
	Evidence *Evidence
}

// Reason names the argument behind a bound on the mean of h.
type Reason string

// The reasons.
const (
	// Convexity covers every Σ(t), and gives an NSS Lyapunov function whatever the paper's theorem does.
	Convexity Reason = "convexity"
	// StationaryLaw covers the constant covariance s·I, for which a stationary law exists at every s.
	StationaryLaw Reason = "stationary law"
)

// Tolerance gives the noise that keeps the long-run mean of h within the target.
type Tolerance struct {
	// Covariance is a size of noise up to which that is proved, by Reason. Both
	// are zero if there is no such proof. If there is, the diffusion's mean is finite at every s.
	Covariance float64
	Reason     Reason
	// Estimate is the s at which the quadratic model at the optimum has that
	// mean under the covariance s·I. It is no bound, and 0 if η(0) = 0 or G is not I.
	Estimate float64
	// Measured is the s at which samples of the stationary law have that mean, and
	// StdErr is its standard error. Both are 0 unless Settings.Measure is set.
	Measured, StdErr float64
}

// Bounds hold for every Σ(t) with ‖ΣΣᵀ‖ ≤ s, unless stated. A bound that is not
// available is +Inf, or 1 for a share.
type Bounds struct {
	// StartGap and StartValue are h and V at the start, and Gamma is γ(s).
	StartGap, StartValue, Gamma float64
	// The set D is where V ≤ Level. Within it, h ≤ LevelGap.
	Level, LevelGap float64
	// Outside bounds the expected share of the run spent outside D. Paths do leave D.
	Outside float64
	// EntryTime bounds the mean time to reach D.
	EntryTime float64
	// PeakGap bounds the largest h of the run, and FinalGap the h at its end,
	// each except with probability Risk.
	PeakGap, FinalGap float64
	// AverageGap bounds the mean of h, averaged over the run.
	AverageGap float64
	// LongRunGap bounds the long-run mean of h, for the reason given in [Tolerance].
	LongRunGap float64
}

// Alternative is the class that other dynamics have on the same objective.
type Alternative struct {
	Dynamics Dynamics
	Class    Class
	// Limit is as in [Verdict].
	Limit float64
}

// Analyze returns the verdict for an objective under the given dynamics.
//
// The shape of an objective that the user wrote is tested at sampled points. A
// point that contradicts it is an error; agreement is reported as evidence.
func Analyze(ctx context.Context, o objective.Objective, d Dynamics, s Settings) (*Verdict, error) {
	l, err := newLyapunov(ctx, o, d)
	if err != nil {
		return nil, err
	}
	if s, err = s.withDefaults(o); err != nil {
		return nil, err
	}
	v := &Verdict{
		Dynamics: d.String(), Variables: o.Dim(), Source: result.SourceOf(o),
		Class: l.Class(), Theorem: l.Theorem, Lyapunov: l.Formula, Obstacle: l.Obstacle,
		D1: l.D1(s.Margin), Limit: l.D1(1), Alternatives: alternatives(o, d, l.Class()),
	}
	_, v.Minimum = o.Optimum()
	v.Integral = v.Class != NoCertificate && l.Limit == 0
	v.name(ctx, o, d)
	if shape := o.Shape(); !shape.Proved {
		v.Assumed = assumptions(shape)
		if v.Evidence, err = sample(ctx, o); err != nil {
			return nil, err
		}
	}

	v.Tolerance = l.tolerance(s)
	model := newQuadraticModel(o, d)
	v.Tolerance.Estimate = model.covariance(s.Target)
	if s.Measure {
		if v.Tolerance.Measured, v.Tolerance.StdErr, err = measure(ctx, o, d, s); err != nil {
			return nil, err
		}
	}
	if s.Covariance == 0 {
		s.Covariance = min(cmp.Or(v.D1/2, math.Inf(1)), cmp.Or(v.Tolerance.Covariance, math.Inf(1)))
		if math.IsInf(s.Covariance, 1) {
			s.Covariance = 1
		}
		s.Covariance = short(s.Covariance)
	}
	s.Progress = nil
	v.Settings, v.Steps = s, model.steps(s)
	if v.Bounds, err = l.Bounds(s); err != nil {
		return nil, err
	}
	if s.Covariance <= v.Tolerance.Covariance { // The two searches may differ in their last digit.
		v.Bounds.LongRunGap = min(v.Bounds.LongRunGap, s.Target)
	}
	return v, ctx.Err()
}

// tolerance returns the proved part of a [Tolerance].
func (l *Lyapunov) tolerance(s Settings) Tolerance {
	if convex, ok := newConvexBound(l.objective, l.dynamics, s.Start); ok {
		return Tolerance{Covariance: s.Target / convex.mean(1, math.Inf(1)), Reason: Convexity}
	}
	if b := l.volumes(); b != nil {
		if covariance := b.covariance(s.Target); covariance > 0 {
			return Tolerance{Covariance: covariance, Reason: StationaryLaw}
		}
	}
	return Tolerance{}
}

func (s Settings) withDefaults(o objective.Objective) (Settings, error) {
	optimum, minimum := o.Optimum()
	scale := math.Abs(minimum)
	if scale == 0 || scale < 1e-12 && !o.Shape().Proved { // Descent finds a user's minimum of 0 only to rounding.
		scale = 1
	}
	s.Target, s.Time = cmp.Or(s.Target, short(scale/100)), cmp.Or(s.Time, 100)
	s.Margin, s.Risk = cmp.Or(s.Margin, 2), cmp.Or(s.Risk, 0.05)
	if s.Start = slices.Clone(s.Start); s.Start == nil {
		s.Start = optimum
	}
	within := func(x, lo, hi float64) bool { return lo < x && x < hi }
	switch inf := math.Inf(1); {
	case !within(s.Target, 0, inf):
		return s, fault.Input("the target is %v; it must be positive and finite", s.Target)
	case s.Covariance != 0 && !within(s.Covariance, 0, inf):
		return s, fault.Input("the covariance is %v; it must be positive and finite", s.Covariance)
	case !within(s.Time, 0, inf):
		return s, fault.Input("the time is %v; it must be positive and finite", s.Time)
	case !within(s.Margin, 1, inf):
		return s, fault.Input("the margin is %v; it must be above 1 and finite", s.Margin)
	case !within(s.Risk, 0, 1):
		return s, fault.Input("the risk is %v; it must be between 0 and 1", s.Risk)
	case s.Step != 0 && !within(s.Step, 0, inf):
		return s, fault.Input("the step is %v; it must be positive and finite", s.Step)
	case s.Threads < 0:
		return s, fault.Input("the number of threads is %d; it must be positive, or 0 for all cores", s.Threads)
	case len(s.Start) != o.Dim():
		return s, fault.Input("the start has %d values; the objective has %d variables", len(s.Start), o.Dim())
	}
	switch h := o.Gap(s.Start, nil); {
	case !(h < math.Inf(1)):
		return s, fault.Input("the start %v is outside the objective's domain; for a plant, the gain must stabilize it", s.Start)
	case h < 0:
		return s, fault.Input("the objective is %.3g lower at the start than at its optimum; define it from a better point", -h)
	}
	return s, nil
}

// name describes the objective, and cites the theorem of Section 5 that covers it.
func (v *Verdict) name(ctx context.Context, o objective.Objective, d Dynamics) {
	applied := func(theorem string) {
		if v.Class != NoCertificate && d.NoiseGain == nil {
			v.Theorem = theorem + ", from " + v.Theorem
		}
	}
	v.Objective = "A function"
	switch o := o.(type) {
	case *objective.Quadratic:
		v.Objective = "A quadratic"
	case *objective.Logistic:
		_, labels := o.Data()
		v.Objective = fmt.Sprintf("Logistic regression on %d samples", len(labels))
		if !d.Underdamped() && d.rate().IsConstant() {
			applied("Theorem 5.3")
		}
	case *objective.LQR:
		v.Objective = "An LQR policy cost"
		if o.Cost().Loop().Discrete {
			v.Objective = "A sampled plant's LQR policy cost"
		}
		if _, outside := o.Cost().Bounds(ctx); outside != nil {
			break // Section 5 rests on those bounds.
		}
		if d.Tuned {
			applied("Theorem 5.2")
		} else {
			applied("Theorem 5.1")
		}
	}
}

// Bounds returns the bounds of a [Verdict] alone, which is cheaper for many
// settings. Here a Covariance of zero means no noise.
func (l *Lyapunov) Bounds(s Settings) (Bounds, error) {
	if l == nil || l.objective == nil {
		return Bounds{}, errNoSystem
	}
	s, err := s.withDefaults(l.objective)
	if err != nil {
		return Bounds{}, err
	}
	start, err := l.Value(s.Start, nil)
	b := Bounds{
		StartGap: l.objective.Gap(s.Start, nil), StartValue: start, Gamma: l.Supply(s.Covariance),
		Level: l.Level(s.Covariance, s.Margin), EntryTime: l.EntryTime(s.Covariance, s.Margin, start),
		Outside: 1, AverageGap: math.Inf(1), LongRunGap: math.Inf(1),
	}
	if !math.IsInf(b.Level, 1) {
		b.Outside = l.TimeAbove(b.Level, s.Covariance, start, s.Time)
	}
	b.LevelGap, b.PeakGap = l.GapAt(b.Level), l.GapAt(Peak(start, b.Gamma*s.Time, s.Risk))
	b.FinalGap = min(b.PeakGap, l.Tail(s.Covariance).Quantile(s.Risk, b.StartGap, s.Time))
	if convex, ok := newConvexBound(l.objective, l.dynamics, s.Start); ok {
		b.AverageGap, b.LongRunGap = convex.mean(s.Covariance, s.Time), convex.mean(s.Covariance, math.Inf(1))
	} else if volumes := l.volumes(); volumes != nil {
		b.LongRunGap = volumes.mean(s.Covariance)
	}
	return b, err
}

// alternatives lists dynamics of the same order that improve on the class have.
func alternatives(o objective.Objective, d Dynamics, have Class) (list []Alternative) {
	candidates := []Dynamics{{Tuned: true, NoiseGain: d.NoiseGain}}
	if !d.Underdamped() {
		candidates = nil
		for _, class := range []Class{ScNSS, NSS} {
			if rate, err := RateFor(o, class); err == nil {
				candidates = append(candidates, Dynamics{Rate: rate, NoiseGain: d.NoiseGain})
			}
		}
	}
	order := []Class{NoCertificate, INSS, ScNSS, NSS}
	for _, c := range candidates {
		if l, err := NewLyapunov(o, c); err == nil && slices.Index(order, l.Class()) > slices.Index(order, have) {
			have, list = l.Class(), append(list, Alternative{c, l.Class(), l.D1(1)})
		}
	}
	return list
}
