package certify

import (
	"context"
	"errors"
	"strings"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/quadratic"
	"github.com/optcert/optcert/internal/model/smooth"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/result"
)

// Verify checks a certificate from any source, and returns what it proves. The
// error is that of [certificate.Check], or a refusal if the check would not fit in memory.
func Verify(ctx context.Context, c *certificate.Certificate) (*Result, error) {
	if err := (certificate.Checker{Afford: memory.Budget(0).Afford}).Check(ctx, c); err != nil {
		return nil, err
	}
	r := &Result{Status: Certified, Gap: c.Gap, Ceiling: 1, Certificate: c, Verified: true}
	m := &r.Model
	m.Case = model.CaseOf(c)
	m.Optimizer = m.Plain.Optimizer()
	for _, stated := range []func(certificate.Problem, model.Case) (model.Statement, bool){quadratic.Stated, smooth.Stated} {
		if s, ok := stated(c.Problem, m.Case); ok {
			m.Statement = s
		}
	}
	if c.Risk != nil {
		r.Risk = &Risk{Value: c.Risk.Bound}
	}
	if c.Sensitivity != nil {
		r.Sensitivity = c.Sensitivity.Bound
	}
	return r, nil
}

// Verdict describes what [Verify] returned: the claim, or its rejection. Any other error is returned as it is.
func Verdict(r *Result, err error) (result.Describer, error) {
	if !errors.Is(err, certificate.ErrRejected) {
		return r, err
	}
	d := result.Description{Headline: "rejected: the certificate does not prove its claim", Tone: result.Failed}
	d.Say("why", "%s", strings.TrimPrefix(err.Error(), certificate.ErrRejected.Error()+": "))
	d.Values = result.Values{"valid": false, "reason": err.Error()}
	return d, nil
}
