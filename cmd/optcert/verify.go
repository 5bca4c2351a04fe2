package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/round"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

func newVerifyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a certificate in exact arithmetic",
		Long: `Check a certificate in exact arithmetic, and say what it proves. Read that
statement: a valid certificate may be about another problem than yours.

The exit code is 0 if it is valid, 1 if it is rejected, and 2 if it cannot be read.`,
		Example: "  optcert verify proof.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := readFile(args[0], certificate.Read)
			if err == nil {
				bar := a.progress("verify")
				bar.keepAlive()
				err = certificate.Check(cmd.Context(), c)
				bar.clear()
			}
			switch {
			case err == nil:
				return a.printClaim(c)
			case cmd.Context().Err() != nil:
				return err
			case errors.Is(err, certificate.ErrRejected):
				return cmp.Or(a.print(err.Error(), fields{"valid": false, "reason": err.Error()}), errAnsweredNo)
			case a.json:
				_ = a.print("", fields{"valid": false, "error": err.Error()}) // The error is reported next.
			}
			return asInput(err)
		},
	}
}

// printClaim states what an accepted certificate proves.
func (a *app) printClaim(c *certificate.Certificate) error {
	p := c.Problem
	system := control.Realization{A: slices.Concat(p.Optimizer.A...), B: p.Optimizer.B, C: p.Optimizer.C}
	r := &certify.Result{Status: certify.Certified, Gap: c.Gap, Model: certify.Model{
		Optimizer: system.Optimizer(), Loss: describeLoss(p), Batch: int(p.Batch), Samples: int(p.Samples),
		ZeroModes: int(p.ZeroModes), Delta1: p.Delta1, Delta2: p.Delta2, RangeOnly: p.RangeOnly,
	}}
	if c.Risk != nil {
		r.Risk, r.Model.LabelNoise = &certify.Risk{Value: c.Risk.Bound}, c.Risk.LabelNoise
	}
	claim := "in mean square"
	if p.Class != nil {
		claim, r.Model.Smooth, r.Model.Offset = "from every start", true, p.Class.Offset
	}
	if c.Sensitivity != nil {
		r.Sensitivity = c.Sensitivity.Bound
	}
	values := resultFields(r)
	delete(values, "status")
	delete(values, "gap_ceiling")
	values["valid"] = true

	facts := r.Facts()
	if r.Model.Optimizer.Kind == control.KindCustom {
		facts = append(facts, certify.Fact{Name: "system", Text: fmt.Sprintf("A = %v, B = %v, C = %v", p.Optimizer.A, p.Optimizer.B, p.Optimizer.C)})
		values["system"] = p.Optimizer
	}
	var words strings.Builder
	fmt.Fprintf(&words, "valid: proves convergence %s with ρ ≤ %s (gap ≥ %s)\n", claim, round.Rho(c.Gap), round.Down(c.Gap, 6))
	for _, fact := range facts {
		fmt.Fprintf(&words, "  %-11s %s\n", fact.Name, fact.Text)
	}
	return a.print(words.String(), values)
}

func describeLoss(p certificate.Problem) string {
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
