package certify

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/model/smooth"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

// Verify checks a certificate from any source, and returns what it proves. The
// error is that of [certificate.Check].
func Verify(ctx context.Context, c *certificate.Certificate) (*Result, error) {
	if err := certificate.Check(ctx, c); err != nil {
		return nil, err
	}
	p := c.Problem
	system := control.Realization{A: slices.Concat(p.Optimizer.A...), B: p.Optimizer.B, C: p.Optimizer.C}
	r := &Result{Status: Certified, Gap: c.Gap, Ceiling: 1, Certificate: c, Model: Model{
		Optimizer: system.Optimizer(), Loss: statedLoss(p), Batch: int(p.Batch), Samples: int(p.Samples),
		ZeroModes: int(p.ZeroModes), Delta1: p.Delta1, Delta2: p.Delta2, RangeOnly: p.RangeOnly,
	}}
	if c.Risk != nil {
		r.Risk, r.Model.LabelNoise = &Risk{Value: c.Risk.Bound}, c.Risk.LabelNoise
	}
	if p.Class != nil {
		r.Model.Smooth, r.Model.Offset = true, p.Class.Offset
	} else if len(p.Eigenvalues) > 0 {
		r.Model.Offset = smooth.New(slices.Min(p.Eigenvalues), slices.Max(p.Eigenvalues), 0).Offset(system)
	}
	if c.Sensitivity != nil {
		r.Sensitivity = c.Sensitivity.Bound
	}
	return r, nil
}

func statedLoss(p certificate.Problem) string {
	if c := p.Class; c != nil {
		return fmt.Sprintf("every %g-strongly convex, %g-smooth function, with history %d", c.Mu, c.Lipschitz, c.History)
	}
	if p.Noise == certificate.Isotropic {
		return fmt.Sprintf("dimension %.0f, eigenvalues from %.4g to %.4g, isotropic noise", floats.Sum(p.Counts), slices.Min(p.Eigenvalues), slices.Max(p.Eigenvalues))
	}
	text := fmt.Sprintf("least squares on the certificate's %d×%d data, with the noise of its rows", len(p.Data), len(p.Data[0]))
	if p.Outputs > 1 {
		text += fmt.Sprintf(", %g to a sample", p.Outputs)
	}
	if len(p.Subspace) > 0 {
		text += fmt.Sprintf(", within a subspace of dimension %d", len(p.Subspace[0]))
	}
	return text
}
