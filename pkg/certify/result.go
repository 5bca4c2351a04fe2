package certify

import (
	"math"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

// Status says what is known about a rate.
type Status string

// The statuses.
const (
	// Certified means that the checker accepted a proof of the gap.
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
	// StdErr is the standard error of a gap that was measured on shuffled epochs.
	StdErr float64
	// Ceiling is the other side of the answer: the true gap, under the worst
	// perturbation, is at most this. It is computed, not proved.
	Ceiling float64
	// Witness is the slowest run found, which can be replayed. With a fixed
	// Jacobian that converges it leaves the noise out, so its gap can be above Ceiling.
	Witness *witness.Witness
	// Reason explains a status other than Certified, or a gap short of the tolerance.
	Reason string
	// Note says what a search on large data gave up, if anything.
	Note string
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
	// Verified is true for a result of [Verify], which knows only what its certificate states.
	Verified bool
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
	// Case has the other fields of the [Problem], with their defaults filled in.
	// Its Batch is 0 for a full batch of unstated size.
	model.Case
	// Statement has the Loss and the Batches in words, the Samples, the ZeroModes
	// that were left out, and the Source of the data.
	model.Statement
}

// Converges reports whether Gap is a rate of convergence, proved or estimated.
func (r *Result) Converges() bool {
	return r != nil && (r.Status == Certified || r.Status == Estimated)
}

// Rho is 1 − Gap, rounded up.
func (r *Result) Rho() float64 {
	if r == nil {
		return 1
	}
	rho := 1 - r.Gap
	if r.Gap > 0 && 1-rho > r.Gap {
		rho = math.Nextafter(rho, 2)
	}
	return rho
}

// StepsPerDecade is the number of steps in which ρ²ᵗ falls tenfold, or +Inf without convergence.
// So does the expected loss, less any floor. With labels or weight decay it can take twice as long.
func (r *Result) StepsPerDecade() float64 {
	if r == nil || !(r.Gap > 0) {
		return math.Inf(1)
	}
	return math.Ln10 / (-2 * math.Log1p(-r.Gap))
}
