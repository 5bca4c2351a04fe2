package certify

import (
	"fmt"
	"math"
	"strings"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// Fact is one labelled line of an answer.
type Fact = result.Fact

// String is the answer in a few lines.
func (r *Result) String() string { return r.Describe().String() }

// Describe gives the answer and what it assumes, with every bound rounded toward safety.
func (r *Result) Describe() result.Description {
	if r == nil {
		return result.Description{}
	}
	d := r.outcome()
	r.Model.AddTo(&d)
	if r.Backend != "" {
		d.Say("backend", "%s", r.Backend)
	}
	if r.Status == Certified {
		d.Formula = strings.ReplaceAll(r.Model.Inequality, model.Rho, round.Rho(r.Gap))
	}
	if r.Verified {
		r.describeClaim(&d)
	}
	return d
}

// outcome is the description without the assumptions.
func (r *Result) outcome() result.Description {
	d := result.Description{Headline: string(r.Status), Tone: result.Unproved, Values: result.Values{
		"status": r.Status, "gap": r.Gap, "rho": r.Rho(), "gap_ceiling": r.Ceiling, "steps_per_decade": r.StepsPerDecade(),
	}}
	switch r.Status {
	case Certified:
		d.Headline, d.Tone = "certified: "+r.bound(), result.Proved
	case Estimated:
		d.Headline = fmt.Sprintf("estimated: ρ ≈ %s (gap ≈ %s), not proved", round.Rho(r.Gap), round.Down(r.Gap, 6))
	case Unstable:
		d.Headline, d.Tone = fmt.Sprintf("unstable: gap ≈ %.6g", r.Gap), result.Failed
	}
	if r.Reason != "" {
		d.Say("why", "%s", r.Reason)
		d.Set("reason", r.Reason)
	}
	if r.Note != "" {
		d.Say("search", "%s", r.Note)
		d.Set("search", r.Note)
	}
	if r.StdErr > 0 {
		d.Say("measured", "the gap is that of a typical run, with standard error %.2g", r.StdErr)
		d.Set("gap_stderr", r.StdErr)
	}
	if r.Converges() {
		d.Say("speed", "in the long run %s falls tenfold every %s steps%s", r.Model.Falls, round.Up(r.StepsPerDecade(), 5), r.Model.Lag)
	}
	if r.Limit > 0 {
		d.Say("limited by", "the mode with eigenvalue %.4g", r.Limit)
		d.Set("limiting_eigenvalue", r.Limit)
	}
	r.describeCeiling(&d)
	r.describeNoise(&d)
	if offset := r.Model.Offset; offset > 0 {
		d.Set("offset", offset)
		if text := "within " + round.Up(offset, 2) + "·|θ*| of the minimiser θ*, because A misses the eigenvalue 1"; r.Converges() {
			if offset > certificate.MaxOffset {
				text += "; this answer is for θ* = 0"
			}
			d.Say("rests", "%s", text)
		}
	}
	if r.Backend != "" {
		d.Set("backend", r.Backend)
	}
	if len(r.UndecidedProbes) > 0 {
		d.Set("undecided_probes", r.UndecidedProbes)
	}
	return d
}

func (r *Result) bound() string {
	return fmt.Sprintf("ρ ≤ %s (gap ≥ %s)", round.Rho(r.Gap), round.Down(r.Gap, 6))
}

// describeCeiling says how much better than Gap the truth can be.
func (r *Result) describeCeiling(d *result.Description) {
	w := r.Witness
	switch {
	case w == nil:
		return
	case r.Status == Unstable:
		d.Say("witness", "%s", w)
	case w.Gap <= r.Ceiling*(1+1e-5):
		d.Say("at best", "gap %s, witnessed by %s", round.Up(r.Ceiling, 6), w)
	default:
		d.Say("at best", "gap %s, the exact rate with a fixed Jacobian", round.Up(r.Ceiling, 6))
	}
	values := result.Values{"gap": w.Gap, "eigenvalues": w.Eigenvalues, "period": w.Period(), "description": w.String()}
	if w.Noise != nil {
		values["eigenvalues"] = []float64{} // All of them move.
	}
	d.Set("witness", values)
}

// describeNoise adds what noise leaves for good.
func (r *Result) describeNoise(d *result.Description) {
	if r.Risk != nil {
		d.Say("risk", "%s under label noise %g", r.Risk, r.Model.LabelNoise)
		d.Set("steady_risk", r.Risk.Value)
		d.Set("steady_risk_exact", r.Risk.Exact)
	}
	if r.Sensitivity == 0 {
		return
	}
	d.Set("sensitivity", r.Sensitivity)
	if math.IsInf(r.Sensitivity, 1) {
		d.Say("sensitivity", "no bound was found")
	} else {
		d.Say("sensitivity", "gradient noise of RMS size σ leaves an RMS distance of at most %s·σ in the long run", round.Up(r.Sensitivity, 6))
	}
}

// describeClaim turns the description into that of a certificate which was checked, and not searched for.
func (r *Result) describeClaim(d *result.Description) {
	d.Headline = fmt.Sprintf("valid: proves convergence %s with %s", r.Model.Sense, r.bound())
	delete(d.Values, "status")
	delete(d.Values, "gap_ceiling")
	d.Set("valid", true)
	if r.Model.Optimizer.Kind == control.KindCustom {
		o := r.Model.Stated()
		d.Say("system", "A = %v, B = %v, C = %v", o.A, o.B, o.C)
		d.Set("system", o)
	}
}

// String gives the risk in words.
func (r *Risk) String() string {
	switch {
	case r == nil || math.IsInf(r.Value, 1):
		return "no bound was found"
	case r.Exact:
		return fmt.Sprintf("the expected loss settles at %.6g", r.Value)
	}
	return "the expected loss averages at most " + round.Up(r.Value, 4)
}

// AddTo adds the assumptions to a description of an answer about the model.
func (m Model) AddTo(d *result.Description) {
	o := m.Optimizer
	d.Say("optimizer", "%s", o)
	d.Say("loss", "%s", m.Loss)
	d.About(m.Source)
	d.Say("sampling", "%s", m.Batches)
	d.Facts = append(d.Facts, m.Caveats...)
	values := result.Values{
		"optimizer": o.Kind, "lr": o.LR, "momentum": o.Momentum, "nu": o.Nu, "lookahead": o.Lookahead, "weight_decay": m.WeightDecay,
		"loss": m.Loss, "sampling": m.Batches, "batch": m.Batch, "samples": m.Samples, "zero_modes": m.ZeroModes,
		"delta1": m.Delta1, "delta2": m.Delta2, "uncertainty": "set", "range_only": m.RangeOnly, "label_noise": m.LabelNoise,
	}
	if m.FirstOrder {
		values["uncertainty"] = "first-order"
	}
	d.Set("model", values)
}
