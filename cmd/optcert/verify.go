package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/optcert/optcert/internal/card"
	"github.com/optcert/optcert/internal/numeric/round"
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
			var r *certify.Result
			c, err := readFile(args[0], certificate.Read)
			if err == nil {
				bar := a.progress("verify")
				bar.keepAlive()
				r, err = certify.Verify(cmd.Context(), c)
				bar.clear()
			}
			switch {
			case err == nil:
				return a.printClaim(r)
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
func (a *app) printClaim(r *certify.Result) error {
	claim := "in mean square"
	if r.Model.Smooth {
		claim = "from every start"
	}
	values := resultFields(r)
	delete(values, "status")
	delete(values, "gap_ceiling")
	values["valid"] = true

	facts := r.Facts()
	if o := r.Certificate.Problem.Optimizer; r.Model.Optimizer.Kind == control.KindCustom {
		facts = append(facts, certify.Fact{Name: "system", Text: fmt.Sprintf("A = %v, B = %v, C = %v", o.A, o.B, o.C)})
		values["system"] = o
	}
	headline := fmt.Sprintf("valid: proves convergence %s with ρ ≤ %s (gap ≥ %s)", claim, round.Rho(r.Gap), round.Down(r.Gap, 6))
	return a.print(card.Text(headline, facts), values)
}
