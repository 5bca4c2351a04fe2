package stability

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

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

// String gives the verdict in words.
func (v *Verdict) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	line := func(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }
	variables := "1 variable"
	if v.Variables != 1 {
		variables = fmt.Sprint(v.Variables, " variables")
	}
	line("%s, %s, J* = %.6g; %s.", v.Objective, variables, v.Minimum, v.Dynamics)
	line("h is J − J*, and s is the largest eigenvalue of the noise covariance.")
	for _, section := range []func(printer){v.writeTolerance, v.writeCertificate, v.writeBounds, v.writeAssumptions} {
		section(line)
	}
	_ = w.Flush() // Writing to memory cannot fail.
	return strings.TrimSpace(text.String())
}

type printer func(format string, args ...any)

func (v *Verdict) writeTolerance(line printer) {
	t := v.Tolerance
	if t.Reason == "" && t.Estimate == 0 {
		return
	}
	proved := "proved"
	if v.Assumed != nil {
		proved = "on the assumptions below"
	}
	line("\nTo keep the long-run mean of h within %g:", v.Settings.Target)
	switch t.Reason {
	case Convexity:
		line("  s ≤ %s\t%s, for noise that may vary in time and direction", atLeast(t.Covariance), proved)
	case StationaryLaw:
		line("  s ≤ %s\t%s, for the constant covariance s·I", atLeast(t.Covariance), proved)
	}
	if t.Estimate > 0 {
		line("  s ≈ %.3g\testimated, from the quadratic model at the optimum", t.Estimate)
	}
	switch t.Reason {
	case Convexity:
		line("More noise raises the mean, but no amount makes it diverge: a convex objective is NSS.")
	case StationaryLaw:
		line("More of that noise raises the mean, but no amount makes it diverge.")
	}
}

func (v *Verdict) writeCertificate(line printer) {
	switch v.Class {
	case NoCertificate:
		line("\nNo certificate from %s: %s.", v.Theorem, v.Obstacle)
		line("That does not mean unstable.")
	case NSS:
		line("\nNSS by %s, with V = %s: the certificate covers every s.", v.Theorem, v.Lyapunov)
	case INSS:
		line("\niNSS by %s, with V = %s: the certificate covers noise whose s(t) has a finite integral.", v.Theorem, v.Lyapunov)
	case ScNSS:
		also := ""
		if v.Integral {
			also = " and iNSS"
		}
		line("\nscNSS%s by %s, with V = %s.", also, v.Theorem, v.Lyapunov)
		margin := ""
		if v.D1 < v.Limit {
			margin = fmt.Sprintf(" (margin c = %g)", v.Settings.Margin)
		}
		line("The certificate ends at d₁ = %s%s. That is no threshold of instability.", atLeast(v.D1), margin)
	}
	for _, a := range v.Alternatives {
		reach := ""
		if a.Class == ScNSS {
			reach = ", for s < " + atLeast(a.Limit)
		}
		line("  %v\twould be %s%s", a.Dynamics, a.Class, reach)
	}
}

func (v *Verdict) writeBounds(line printer) {
	b, s := v.Bounds, v.Settings
	known := func(x float64) bool { return !math.IsInf(x, 1) }
	var rows []string
	add := func(when bool, format string, args ...any) {
		if when {
			rows = append(rows, fmt.Sprintf(format, args...))
		}
	}
	add(known(b.LongRunGap), "long-run mean of h\t≤ %s", atMost(b.LongRunGap))
	add(known(b.AverageGap), "mean of h over the run\t≤ %s", atMost(b.AverageGap))
	add(known(b.FinalGap) && b.FinalGap < b.PeakGap, "h at the end\t≤ %s, except with probability %g", atMost(b.FinalGap), s.Risk)
	add(known(b.PeakGap), "largest h of the run\t≤ %s, except with probability %g", atMost(b.PeakGap), s.Risk)
	add(known(b.Level) && b.Level == b.LevelGap, "the set D\th ≤ %s", atMost(b.Level))
	add(known(b.Level) && b.Level != b.LevelGap, "the set D\tV ≤ %s, where h ≤ %s", atMost(b.Level), atMost(b.LevelGap))
	add(b.Outside < 1, "mean share of time outside D\t≤ %s", atMost(b.Outside))
	add(known(b.EntryTime) && b.EntryTime > 0, "mean time to reach D\t≤ %s", atMost(b.EntryTime))
	add(v.Class == ScNSS && !known(b.Level), "the set D\tnone, since s is not below d₁")
	if len(rows) > 0 {
		line("\nAt s = %g, for a run of time %g from h = %.4g:", s.Covariance, s.Time, b.StartGap)
		line("  %s", strings.Join(rows, "\n  "))
	}
}

func (v *Verdict) writeAssumptions(line printer) {
	if v.Assumed != nil {
		line("\nAssumed, not proved: %s.", strings.Join(v.Assumed, "; "))
	}
	if e := v.Evidence; e != nil {
		line("Evidence, not proof: %d sampled points, up to h = %.3g, contradict none of that.", e.Points, e.LargestGap)
		line("They show curvature up to %.3g, and a gradient as small as %.3g on the outermost shell.", e.Curvature, e.FarGradient)
		if e.Suggests != NoCertificate {
			line("That trend would make overdamped dynamics with a constant η %s.", e.Suggests)
		}
	}
}
