package certify

import (
	"fmt"
	"math"

	"github.com/optcert/optcert/internal/card"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/witness"
)

// Status says what is known about a rate.
type Status string

// The statuses.
const (
	// Certified means that the exact checker accepted a proof of the gap.
	Certified Status = "certified"
	// Estimated means that the gap was computed, but not proved.
	Estimated Status = "estimated"
	// Unstable means that the optimizer does not converge in mean square,
	// with a fixed Jacobian or under the witness's perturbation.
	Unstable Status = "unstable"
	// NoCertificate means that the sufficient condition has no ρ < 1, and that no
	// diverging run was found. The optimizer may still converge.
	NoCertificate Status = "no-certificate"
	// Undecided means that no attempt at a proof succeeded.
	Undecided Status = "undecided"
)

// Result is the answer for one problem. It is plain data.
type Result struct {
	Status Status
	// Gap is 1 − ρ. If Certified, it is never above the true gap. If Unstable it
	// is 0 or negative. If NoCertificate or Undecided it is 0.
	Gap float64
	// Ceiling is the other side of the answer: the true gap, under the worst
	// perturbation, is at most this. It is computed, not proved.
	Ceiling float64
	// Witness is the slowest run found, which can be replayed. It leaves the
	// noise out, so with small batches its gap can be above Ceiling.
	Witness *witness.Witness
	// Reason explains a status other than Certified, or a gap short of the tolerance.
	Reason string
	// Limit is the eigenvalue of the mode that limits the rate.
	Limit float64
	// Risk is the steady-state loss under the problem's label noise, or nil
	// without label noise or convergence.
	Risk *Risk
	// Sensitivity bounds the long-run RMS distance to the minimiser, per unit of RMS
	// gradient noise. It is proved if the rate is. It is 0 unless it was asked for
	// and there is a rate, and +Inf if no bound was found.
	Sensitivity float64
	// UndecidedProbes are the gaps that were tried and neither proved nor refuted.
	UndecidedProbes []float64
	// Backend names the SDP solver that found the proof. It is empty if none was needed.
	Backend string
	// Certificate is the accepted proof, if Certified.
	Certificate *certificate.Certificate
	// Model is what was assumed.
	Model Model
}

// Risk is the expected loss that label noise leaves for good.
type Risk struct {
	// Value is +Inf if no bound was found.
	Value float64
	// Exact is true with δ = 0. Otherwise Value is an upper bound on the long-run
	// average, with a proof of its own in the certificate.
	Exact bool
}

// Model records the problem that a result is about.
type Model struct {
	Optimizer control.Optimizer
	// Loss describes the loss and its noise model in words.
	Loss string
	// Batch and Samples are 0 for a full batch of unstated size.
	Batch, Samples int
	// ZeroModes counts the directions of zero curvature, which are left out.
	ZeroModes      int
	Delta1, Delta2 float64
	RangeOnly      bool
	LabelNoise     float64
	// Smooth is true for a loss from [Smooth].
	Smooth bool
	// Offset bounds the distance from the optimizer's point of rest to the
	// minimiser θ*, as a share of |θ*|. It is 0 if A has the eigenvalue 1 exactly.
	Offset float64
}

// Converges reports whether Gap is a rate of convergence, proved or estimated.
func (r *Result) Converges() bool { return r.Status == Certified || r.Status == Estimated }

// Rho is 1 − Gap, rounded up.
func (r *Result) Rho() float64 {
	rho := 1 - r.Gap
	if r.Gap > 0 && 1-rho > r.Gap {
		rho = math.Nextafter(rho, 2)
	}
	return rho
}

// StepsPerDecade is the number of steps in which the expected loss falls
// tenfold in the long run. It is +Inf without convergence.
func (r *Result) StepsPerDecade() float64 {
	if !(r.Gap > 0) {
		return math.Inf(1)
	}
	return math.Ln10 / (-2 * math.Log1p(-r.Gap))
}

// String is the answer in a few lines, with every bound rounded toward safety.
func (r *Result) String() string { return card.Text(r.Headline(), r.Facts()) }

// Headline is the status and the rate in one line.
func (r *Result) Headline() string {
	switch r.Status {
	case Certified:
		return fmt.Sprintf("certified: ρ ≤ %s (gap ≥ %s)", round.Rho(r.Gap), round.Down(r.Gap, 6))
	case Estimated:
		return fmt.Sprintf("estimated: ρ ≈ %s (gap ≈ %s), not proved", round.Rho(r.Gap), round.Down(r.Gap, 6))
	case Unstable:
		return fmt.Sprintf("unstable: gap ≈ %.6g", r.Gap)
	}
	return string(r.Status)
}

// Fact is one labelled line of an answer.
type Fact = result.Fact

// Facts are the lines below the headline.
func (r *Result) Facts() []Fact {
	var facts []Fact
	if r.Reason != "" {
		facts = append(facts, Fact{Name: "why", Text: r.Reason})
	}
	if r.Converges() {
		facts = append(facts, Fact{Name: "speed", Text: "in the long run the expected loss falls tenfold every " + round.Up(r.StepsPerDecade(), 5) + " steps"})
	}
	if r.Limit > 0 {
		facts = append(facts, Fact{Name: "limited by", Text: fmt.Sprintf("the mode with eigenvalue %.4g", r.Limit)})
	}
	facts = append(facts, r.ceilingFacts()...)
	if r.Risk != nil {
		facts = append(facts, Fact{Name: "risk", Text: fmt.Sprintf("%s under label noise %g", r.Risk, r.Model.LabelNoise)})
	}
	facts = append(facts, r.smoothFacts()...)
	facts = append(facts, r.Model.facts()...)
	if r.Backend != "" {
		facts = append(facts, Fact{Name: "backend", Text: r.Backend})
	}
	return facts
}

// ceilingFacts says how much better than Gap the truth can be.
func (r *Result) ceilingFacts() []Fact {
	w := r.Witness
	switch {
	case w == nil:
		return nil
	case r.Status == Unstable:
		return []Fact{{Name: "witness", Text: w.String()}}
	case w.Gap <= r.Ceiling*(1+1e-5):
		return []Fact{{Name: "at best", Text: fmt.Sprintf("gap %s, witnessed by %s", round.Up(r.Ceiling, 6), w)}}
	}
	return []Fact{{Name: "at best", Text: fmt.Sprintf("gap %s, the exact rate with a fixed Jacobian", round.Up(r.Ceiling, 6))}}
}

// String gives the risk in words.
func (r *Risk) String() string {
	switch {
	case math.IsInf(r.Value, 1):
		return "no bound was found"
	case r.Exact:
		return fmt.Sprintf("the expected loss settles at %.6g", r.Value)
	}
	return "the expected loss averages at most " + round.Up(r.Value, 4)
}

// Sampling names the batches that the result assumes.
func (m Model) Sampling() string {
	if m.Smooth {
		return "exact gradients"
	}
	if m.Batch == m.Samples {
		return "full batch"
	}
	return fmt.Sprintf("Bernoulli batches of %d from %d samples", m.Batch, m.Samples)
}

func (m Model) facts() []Fact {
	facts := []Fact{{Name: "optimizer", Text: m.Optimizer.String()}, {Name: "loss", Text: m.Loss}, {Name: "sampling", Text: m.Sampling()}}
	if m.ZeroModes > 0 {
		facts = append(facts, Fact{Name: "zero modes", Text: fmt.Sprintf("%d, left out", m.ZeroModes)})
	}
	if m.Delta1 > 0 || m.Delta2 > 0 {
		text := fmt.Sprintf("δ₁ = %g, δ₂ = %g, to first order, with the noise unperturbed", m.Delta1, m.Delta2)
		if m.RangeOnly {
			text += ", within the range of J only"
		}
		facts = append(facts, Fact{Name: "Jacobian", Text: text})
	}
	return facts
}
