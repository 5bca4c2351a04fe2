package sdp

import (
	"fmt"

	"github.com/optcert/optcert/pkg/result"
)

// Describe gives the status, with the objectives and errors or what a ray shows.
// It leaves out the point.
func (r *Result) Describe() result.Description {
	if r == nil {
		return result.Description{Headline: "no result"}
	}
	d := result.Description{
		Headline: fmt.Sprintf("%s after %d iterations (%s backend)", r.Status, r.Iterations, r.Backend),
		Values: result.Values{
			"status": r.Status, "backend": r.Backend, "iterations": r.Iterations,
			"primal_objective": r.PrimalObjective, "dual_objective": r.DualObjective,
		},
	}
	if r.Reason != "" {
		d.Headline, d.Tone = d.Headline+": "+r.Reason, result.Unproved
		d.Set("reason", r.Reason)
	}
	switch e := r.Errors; r.Status {
	case PrimalInfeasible:
		d.Details = fmt.Sprintf("No x satisfies the inequality: a ray Y shows it, with relative error %.1e.", r.RayError)
		d.Set("ray_error", r.RayError)
	case DualInfeasible:
		d.Details = fmt.Sprintf("If any x is feasible, c'x is unbounded below: a ray x shows it, with relative error %.1e.", r.RayError)
		d.Set("ray_error", r.RayError)
	default:
		errors := []float64{e.DualResidual, e.DualCone, e.PrimalResidual, e.PrimalCone, e.Gap, e.Complementarity}
		d.Say("primal", "objective %.9g", r.PrimalObjective)
		d.Say("dual", "objective %.9g", r.DualObjective)
		d.Say("errors", "DIMACS %.1e", errors)
		d.Set("dimacs_errors", errors)
	}
	return d
}

// String is the description as text.
func (r *Result) String() string { return r.Describe().String() }
