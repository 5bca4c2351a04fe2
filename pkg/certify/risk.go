package certify

import (
	"context"
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certificate"
)

// addRisk adds the steady-state risk. With δ > 0 it is a bound with a proof of
// its own, because the P of the tightest rate bounds the risk uselessly.
func (t *task) addRisk(ctx context.Context, r *Result) {
	noise := t.setting.LabelNoise
	r.Risk = &Risk{Value: math.Inf(1), Exact: !t.setting.Uncertain()}
	if !r.Risk.Exact && r.Certificate == nil {
		return
	}
	unit, err := t.search.Risk(ctx, t.setting, t.options, func(unit float64, proof certificate.Proof) bool {
		c := *r.Certificate
		c.Risk = &certificate.Risk{LabelNoise: noise, Bound: math.Nextafter(unit*noise, math.Inf(1)), Proof: proof}
		if t.check(ctx, &c) != nil {
			return false
		}
		r.Certificate, r.Risk.Value = &c, c.Risk.Bound
		return true
	})
	if err == nil && r.Risk.Exact {
		r.Risk.Value = unit * noise
	}
}

// addSensitivity bounds the effect of gradient noise, with a proof of its own.
func (t *task) addSensitivity(ctx context.Context, r *Result) {
	r.Sensitivity = math.Inf(1)
	_, err := t.search.Risk(ctx, t.setting, t.options, func(bound float64, proof certificate.Proof) bool {
		if r.Certificate != nil {
			c := *r.Certificate
			c.Sensitivity = &certificate.Sensitivity{Bound: bound, Proof: proof}
			if t.check(ctx, &c) != nil {
				return false
			}
			r.Certificate = &c
		}
		r.Sensitivity, r.Backend = bound, t.options.Backend.Name()
		return true
	})
	if err != nil && r.Reason == "" {
		r.Reason = err.Error()
	}
}

// SteadyRisk is the exact [Result.Risk] alone, which takes far less work than [Rate].
// It is +Inf if the optimizer does not converge. It needs δ = 0.
func SteadyRisk(ctx context.Context, p Problem, s Settings) (float64, error) {
	t, err := newTask(p, s)
	if err != nil {
		return 0, err
	}
	if t.summary.Eigenvalues == nil {
		return 0, fault.Input("the exact risk needs the constant Hessian of a spectrum or data; otherwise ask Rate for the sensitivity")
	}
	if t.setting.Uncertain() {
		return 0, fault.Input("delta1 is %v and delta2 is %v; the risk is exact only if both are 0, and Rate bounds it otherwise", p.Delta1, p.Delta2)
	}
	converges, err := t.search.Reaches(ctx, t.setting, 0, t.options)
	if err != nil || !converges {
		return math.Inf(1), err
	}
	if p.LabelNoise == 0 {
		return 0, nil
	}
	unit, err := t.search.Risk(ctx, t.setting, t.options, nil)
	return unit * p.LabelNoise, err
}
