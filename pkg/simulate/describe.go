package simulate

import (
	"fmt"
	"math"
	"strings"

	"github.com/optcert/optcert/pkg/result"
)

// String gives the mean, with its standard error if it has one.
func (e Estimate) String() string {
	if math.IsNaN(e.StdErr) {
		return fmt.Sprintf("%.5g", e.Mean)
	}
	return fmt.Sprintf("%.5g ± %.2g", e.Mean, e.StdErr)
}

func (e Estimate) addTo(d *result.Description, key string) {
	d.Set(key, e.Mean)
	d.Set(key+"_stderr", e.StdErr)
}

// String returns the text of [Ensemble.Describe].
func (e *Ensemble) String() string { return e.Describe().String() }

// Describe gives the state of the paths at the horizon, and how they were run.
func (e *Ensemble) Describe() result.Description {
	if e == nil || len(e.H) == 0 {
		return result.Description{Headline: "No paths were simulated."}
	}
	h, lost := e.Last()
	last := len(e.Times) - 1
	d := result.Description{Values: result.Values{
		"paths": e.Paths, "paths_lost": lost, "time": e.Times[last], "seed": int64(e.Seed),
		"dynamics": e.System.Dynamics, "covariance": e.System.Covariance, "minimum": e.System.Minimum,
	}}
	h.addTo(&d, "mean_h")
	switch time := e.Times[last]; lost {
	case 0:
		d.Headline = fmt.Sprintf("At time %.6g the mean of h = J − J* is %v, over %d paths. None was lost.", time, h, e.Paths)
	case e.Paths:
		d.Headline, d.Tone = fmt.Sprintf("By time %.6g all %d paths had left the domain or overflowed.", time, lost), result.Failed
	default:
		d.Headline = fmt.Sprintf("By time %.6g, %d of %d paths had left the domain or overflowed. Over the rest, the mean of h = J − J* is %v.", time, lost, e.Paths, h)
		d.Tone = result.Failed
	}
	words, quantiles := []string{}, result.Values{}
	for i, p := range e.Probabilities {
		words, quantiles[fmt.Sprint(p)] = append(words, fmt.Sprintf("%.6g%% %.4g", 100*p, e.Quantiles[i][last])), e.Quantiles[i][last]
	}
	if d.Set("quantiles_h", quantiles); lost < e.Paths && len(words) > 0 {
		d.Say("quantiles", "%s", strings.Join(words, ", "))
	}
	if e.V2 != nil {
		if e.V2[last].addTo(&d, "mean_v2"); lost < e.Paths {
			d.Say("velocity", "the mean of |v|² is %v", e.V2[last])
		}
	}
	e.describeEntry(&d)
	e.describeMethod(&d, lost)
	d.About(e.System.Source)
	return d
}

func (e *Ensemble) describeEntry(d *result.Description) {
	entry, bound := e.Entry, ""
	if entry == nil {
		return
	}
	if entry.Entered < e.Paths {
		bound = "at least "
	}
	d.Say("level", "%d paths reached h ≤ %g, in a mean time of %s%v; the share of time above it is %v", entry.Entered, entry.Level, bound, entry.Time, entry.TimeOutside)
	d.Set("paths_entered", entry.Entered)
	entry.Time.addTo(d, "entry_time")
	entry.TimeOutside.addTo(d, "share_outside")
}

func (e *Ensemble) describeMethod(d *result.Description, lost int) {
	dynamics, method := e.System.Dynamics, fmt.Sprintf("%s, step %.3g", e.Integrator, e.Step)
	if s := e.System.Covariance; !math.IsNaN(s) {
		dynamics += fmt.Sprintf(", covariance %g", s)
	}
	d.Say("dynamics", "%s", dynamics)
	d.Set("integrator", e.Integrator)
	d.Set("step", e.Step)
	if e.SlowedTo > 0 {
		method += fmt.Sprintf(", fast modes slowed to the rate %.3g", e.SlowedTo)
		d.Set("slowed_to", e.SlowedTo)
	}
	if e.Bias != nil {
		e.Bias.addTo(d, "bias")
	}
	if e.Bias == nil || math.IsNaN(e.Bias.Mean) {
		d.Say("integrator", "%s, whose bias was not checked", method)
	} else {
		d.Say("integrator", "%s, with an estimated bias of %.2g ± %.2g", method, e.Bias.Mean, e.Bias.StdErr)
	}
	if lost > 0 && e.Integrator == EulerMaruyama {
		d.Say("note", "finite steps can lose paths that the diffusion keeps; the default integrator follows the diffusion")
	}
}
