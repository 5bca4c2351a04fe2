package control

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/result"
)

// Regulator is the solution of a Riccati equation, with its feedback u = −Kx.
type Regulator struct {
	// P solves the equation. The cost from the state x is xᵀPx.
	P *mat.SymDense
	// K is the gain, with a row for each input.
	K *mat.Dense
	// Poles are the eigenvalues of A − BK.
	Poles []complex128
	// Error estimates how far P and K are from the exact solution for the numbers
	// given, relative to their largest entries. As a rule it is at most 1e-10.
	Error float64
	// Residual is the equation's largest entry, relative to that of its terms, before P is rounded to float64.
	Residual float64
	// Marginal means that a pole is on the boundary of stability, or within about
	// 1e-7 of it. A small change in the plant may then change P much more.
	Marginal bool
	// QEigenvalue is 0, or the least eigenvalue of a Q that the rounding of its digits
	// has made indefinite. [LQR] uses such a Q as it is, unless that leaves no solution.
	QEigenvalue float64
	// QMoved means that the nearest semidefinite matrix was used instead.
	QMoved bool
}

// Describe gives the cost, its accuracy, the poles and the matrices.
func (r *Regulator) Describe() result.Description {
	const shown, exact = 12, 1e-9 // Larger matrices are cut to their corners, and a smaller error shows in no digit.
	if r == nil || !valid.Matrix(r.P) || !valid.Matrix(r.K) {
		return result.Description{Headline: "no regulator"}
	}
	cost := mat.Trace(r.P)
	matrix := func(m mat.Matrix) fmt.Formatter {
		return mat.Formatted(m, mat.Prefix("      "), mat.Squeeze(), mat.Excerpt(shown/2))
	}
	d := result.Description{
		Headline: fmt.Sprintf("The optimal feedback is u = −Kx, with cost tr P = %.8g.", cost),
		Details:  fmt.Sprintf("  K = %.6g\n\n  P = %.6g", matrix(r.K), matrix(r.P)),
		Values: result.Values{
			"K": r.K, "P": r.P, "cost": cost, "poles": pairs(r.Poles),
			"error_estimate": r.Error, "residual": r.Residual, "marginal": r.Marginal, "q_eigenvalue": r.QEigenvalue, "q_moved": r.QMoved,
		},
	}
	var names []string
	for _, pole := range r.Poles {
		if imag(pole) == 0 {
			names = append(names, formatRoot(pole))
		} else if imag(pole) > 0 {
			names = append(names, fmt.Sprintf("%.6g ± %.6gi", real(pole), imag(pole)))
		}
	}
	if len(names) > shown {
		names = append(names[:shown], "…")
	}
	d.Say("poles", "%s", strings.Join(names, ", "))
	if r.Error <= exact {
		d.Say("accuracy", "P and K are right to about %.0e of their largest entries", r.Error)
	} else {
		d.Say("warning", "P and K may be off by %.0e of their largest entries, because the equation is so ill-conditioned", r.Error)
	}
	if r.Marginal {
		d.Say("marginal", "a pole is very near the boundary of stability, so P may be sensitive to the plant's last digits")
	}
	if r.QEigenvalue < 0 {
		done := "Q was used as given"
		if r.QMoved {
			done = "that left no solution, so the nearest semidefinite matrix was used"
		}
		d.Say("rounded Q", "Q has the eigenvalue %.2g, which the rounding of its digits explains; %s", r.QEigenvalue, done)
	}
	return d
}

// String is the description as text.
func (r *Regulator) String() string { return r.Describe().String() }
