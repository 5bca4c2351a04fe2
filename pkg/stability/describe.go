package stability

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/optcert/optcert/pkg/result"

	"github.com/optcert/optcert/internal/numeric/round"
)

// String describes the dynamics in a few words.
func (d Dynamics) String() string {
	text := fmt.Sprintf("overdamped, η = %v", d.rate())
	switch {
	case d.Tuned:
		text = "underdamped, with tuned η and c"
	case d.Underdamped():
		text = fmt.Sprintf("underdamped, η = %v, c = %.6g", d.rate(), d.Damping)
	}
	if d.NoiseGain != nil {
		text += fmt.Sprintf(", ‖G‖² ≤ %v", d.NoiseGain)
	}
	return text
}

// Bounds are printed rounded toward safety.
func atMost(x float64) string  { return round.Up(x, 3) }
func atLeast(x float64) string { return round.Down(x, 3) }

// short cuts x to three digits, so that a default prints exactly.
func short(x float64) float64 {
	cut, _ := strconv.ParseFloat(atLeast(x*(1+1e-12)), 64) // The nudge keeps 0.03 from becoming 0.0299.
	return cut
}

// String returns the text of [Verdict.Describe].
func (v *Verdict) String() string { return v.Describe().String() }

// Describe gives the tolerance, the steps, the class and the bounds, in that order.
func (v *Verdict) Describe() result.Description {
	if v == nil || v.Variables == 0 {
		return result.Description{Headline: "No system was analyzed."}
	}
	d := result.Description{Values: result.Values{"objective": v.Objective, "dynamics": v.Dynamics, "variables": v.Variables, "minimum": v.Minimum}}
	v.describeTolerance(&d)
	v.describeSteps(&d)
	v.describeClass(&d)
	v.describeAssumptions(&d)
	variables := "1 variable"
	if v.Variables != 1 {
		variables = fmt.Sprint(v.Variables, " variables")
	}
	d.Say("objective", "%s, %s, J* = %.6g", v.Objective, variables, v.Minimum)
	d.Say("dynamics", "%s; s is the largest eigenvalue of the noise covariance", v.Dynamics)
	d.About(v.Source)
	v.describeBounds(&d)
	return d
}

func (v *Verdict) describeTolerance(d *result.Description) {
	t, goal := v.Tolerance, fmt.Sprintf("the long-run mean of h = J − J* within %.6g", v.Settings.Target)
	d.Headline, d.Tone = fmt.Sprintf("Noise up to s = %s keeps %s.", atLeast(t.Covariance), goal), result.Proved
	proved := "proved"
	if v.Assumed != nil {
		proved, d.Tone = "as assumed", result.Plain
	}
	switch {
	case t.Reason == Convexity:
		d.Say(proved, "s ≤ %s, for noise that may vary in time and direction", atLeast(t.Covariance))
	case t.Reason == StationaryLaw:
		d.Say(proved, "s ≤ %s, for the constant covariance s·I", atLeast(t.Covariance))
	case t.Measured > 0 || t.Estimate > 0:
		d.Headline, d.Tone = fmt.Sprintf("Noise up to about s = %.3g keeps %s. That is not proved.", cmp.Or(t.Measured, t.Estimate), goal), result.Unproved
	default:
		d.Headline, d.Tone = fmt.Sprintf("No size of noise is known to keep %s.", goal), result.Unproved
	}
	if t.Measured > 0 {
		d.Say("measured", "s = %.4g ± %.2g, from samples of the stationary law", t.Measured, t.StdErr)
		d.Set("measured_covariance", t.Measured)
		d.Set("measured_covariance_stderr", t.StdErr)
	}
	if t.Estimate > 0 {
		d.Say("estimated", "s ≈ %.3g, from the quadratic model at the optimum", t.Estimate)
	}
	if t.Reason != "" {
		d.Say("more noise", "raises the mean. No amount makes the diffusion diverge, but that is not true of finite steps")
	}
	d.Set("target", v.Settings.Target)
	d.Set("tolerated_covariance", t.Covariance)
	d.Set("tolerated_reason", t.Reason)
	d.Set("estimated_covariance", t.Estimate)
}

func (v *Verdict) describeSteps(d *result.Description) {
	steps, s := v.Steps, v.Settings
	d.Set("max_step", cmp.Or(steps.Max, math.NaN()))
	d.Set("safe_step", cmp.Or(steps.Safe, math.NaN()))
	if s.Step > 0 {
		d.Set("step", s.Step)
		d.Set("mean_h_at_step", cmp.Or(steps.Mean, math.NaN()))
	}
	if steps.Max == 0 {
		d.Say("max step", "unknown, as the drift has no linear part at the optimum")
		return
	}
	d.Say("max step", "%s for faint noise. Beyond it the iteration leaves the optimum, and more noise throws paths out sooner", atLeast(steps.Max))
	if steps.Safe > 0 {
		d.Say("safe step", "about %s at s = %g, which keeps the target with a margin from that edge", atLeast(steps.Safe), s.Covariance)
	}
	switch {
	case s.Step >= steps.Max:
		d.Headline += fmt.Sprintf(" That is for the diffusion: the step %g is too long.", s.Step)
		d.Tone = result.Failed
	case steps.Mean > 0:
		d.Say("at the step", "the mean of h is about %.3g, for the step %g and s = %g, by the quadratic model", steps.Mean, s.Step, s.Covariance)
		if steps.Mean > s.Target {
			d.Headline += fmt.Sprintf(" With the step %g, s = %g misses that target.", s.Step, s.Covariance)
			d.Tone = result.Unproved
		} else if s.Step > steps.Safe {
			d.Say("caution", "that step is above the safe one, so simulate it to see whether paths are lost")
		}
	}
}

// describeClass claims Lyapunov functions only. The errata doubt the proofs of
// Theorems 3.1 and 3.2, which would make the system itself NSS or scNSS.
func (v *Verdict) describeClass(d *result.Description) {
	has := func(class any) {
		d.Say("class", "has an %s Lyapunov function, V = %s, by %s", class, v.Lyapunov, v.Theorem)
	}
	switch v.Class {
	case NoCertificate:
		d.Say("class", "no certificate from %s: %s. That does not mean unstable", v.Theorem, v.Obstacle)
	case NSS:
		has(NSS)
		d.Say("covers", "every s")
	case INSS:
		has(INSS)
		d.Say("covers", "noise whose s(t) has a finite integral")
	case ScNSS:
		class, margin := "scNSS", ""
		if v.Integral {
			class += " and iNSS"
		}
		if v.D1 < v.Limit {
			margin = fmt.Sprintf(" (margin c = %g)", v.Settings.Margin)
		}
		has(class)
		d.Say("covers", "s below d₁ = %s%s, which is no threshold of instability", atLeast(v.D1), margin)
	}
	if v.Tolerance.Reason == Convexity && v.Class != NSS {
		d.Say("convexity", "gives it an NSS Lyapunov function too")
	}
	alternatives := []result.Values{}
	for _, a := range v.Alternatives {
		reach := ""
		if a.Class == ScNSS {
			reach = ", for s < " + atLeast(a.Limit)
		}
		d.Say("instead", "%v has an %s Lyapunov function%s", a.Dynamics, a.Class, reach)
		alternatives = append(alternatives, result.Values{"dynamics": a.Dynamics.String(), "class": a.Class, "limit": a.Limit})
	}
	maps.Copy(d.Values, result.Values{
		"class": v.Class, "theorem": v.Theorem, "lyapunov": v.Lyapunov, "obstacle": v.Obstacle, "inss": v.Integral,
		"d1": v.D1, "limit": v.Limit, "alternatives": alternatives,
	})
}

func (v *Verdict) describeAssumptions(d *result.Description) {
	if v.Assumed != nil {
		d.Say("assumed", "%s", strings.Join(v.Assumed, "; "))
		d.Set("assumed", v.Assumed)
	}
	e := v.Evidence
	if e == nil {
		return
	}
	d.Say("evidence", "not proof: %d sampled points, up to h = %.3g, contradict none of that", e.Points, e.LargestGap)
	d.Say("they show", "curvature up to %.3g, and a gradient as small as %.3g on the outermost shell", e.Curvature, e.FarGradient)
	if e.Suggests != NoCertificate {
		d.Say("that trend", "would give overdamped dynamics with a constant η an %s Lyapunov function", e.Suggests)
	}
}

// vacuous is the multiple of the h to be expected from which a bound says nothing.
// With the default target, such a bound lets the cost double.
const vacuous = 100

func (v *Verdict) describeBounds(d *result.Description) {
	b, s := v.Bounds, v.Settings
	expected := max(s.Target, b.StartGap)
	if estimate := v.Tolerance.Estimate; estimate > 0 {
		expected = max(expected, s.Target*s.Covariance/estimate)
	}
	loose, failing := vacuous*expected, fmt.Sprintf(", except with probability %g", s.Risk)
	region := "h ≤ %s"
	if b.Level != b.LevelGap {
		region = "V ≤ " + atMost(b.Level) + ", where h ≤ %s"
	}
	values, empty := result.Values{
		"covariance": s.Covariance, "time": s.Time, "margin": s.Margin, "risk": s.Risk, "start_h": b.StartGap, "gamma": b.Gamma, "level_of_d": b.Level,
	}, []string{}
	var text strings.Builder
	for _, row := range []struct {
		key, name, format string
		value             float64
		shown, vacuous    bool
	}{
		{"long_run_h", "long-run mean of h", "≤ %s", b.LongRunGap, true, b.LongRunGap > loose},
		{"average_h", "mean of h over the run", "≤ %s", b.AverageGap, true, b.AverageGap > loose},
		{"final_h", "h at the end", "≤ %s" + failing, b.FinalGap, b.FinalGap < b.PeakGap, b.FinalGap > loose},
		{"peak_h", "largest h of the run", "≤ %s" + failing, b.PeakGap, true, b.PeakGap > loose},
		{"h_in_d", "the set D", region, b.LevelGap, true, b.LevelGap > loose},
		{"share_outside_d", "mean share of time outside D", "≤ %s", b.Outside, b.Outside < 1, b.LevelGap > loose},
		{"entry_time", "mean time to reach D", "≤ %s", b.EntryTime, b.EntryTime > 0, b.EntryTime > vacuous*s.Time},
	} {
		if values[row.key] = row.value; math.IsInf(row.value, 1) {
			continue
		}
		words := fmt.Sprintf(row.format, atMost(row.value))
		if row.vacuous {
			words, empty = "says nothing ("+words+")", append(empty, row.key)
		}
		if row.shown {
			fmt.Fprintf(&text, "\n  %-29s %s", row.name, words)
		}
	}
	if v.Class == ScNSS && math.IsInf(b.Level, 1) {
		fmt.Fprintf(&text, "\n  %-29s none, since s is not below d₁", "the set D")
	}
	if text.Len() > 0 {
		d.Details = fmt.Sprintf("Bounds on the diffusion at s = %g, for a run of time %g from h = %.4g:%s", s.Covariance, s.Time, b.StartGap, &text)
	}
	values["says_nothing"] = empty
	d.Set("bounds", values)
}
