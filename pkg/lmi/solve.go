package lmi

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/sdp"
)

// Settings control a solve. The zero value works.
type Settings struct {
	// Backend solves the program. Nil means the native solver.
	Backend sdp.Backend
	// Solver holds the backend's tolerance and limits.
	Solver sdp.Settings
}

// Solution is the outcome of [Model.Solve].
type Solution struct {
	// Status is [sdp.PrimalInfeasible] if no point meets the constraints, and
	// [sdp.DualInfeasible] if the objective is unbounded over any that do.
	Status sdp.Status
	// Objective is the objective's value: infinite for those two statuses, and NaN if undecided.
	Objective float64
	// Result is the backend's answer to [Model.Problem], with its name and errors.
	Result *sdp.Result

	model *Model
}

// Solve solves the model. Infeasibility is a status, not an error.
func (m *Model) Solve(ctx context.Context, settings Settings) (*Solution, error) {
	p, err := m.Problem()
	if err != nil {
		return nil, err
	}
	if settings.Backend == nil {
		settings.Backend = nativesdp.Backend{}
	}
	r, err := settings.Backend.Solve(ctx, p, settings.Solver)
	if err != nil {
		return nil, err
	}
	s := &Solution{Status: r.Status, Objective: m.sign() * r.PrimalObjective, Result: r, model: m}
	if parts := m.objective.parts; len(parts) > 0 && parts[0].variable == constant && len(parts[0].entries) > 0 {
		s.Objective += parts[0].entries[0].Value
	}
	if r.Status == sdp.Undecided {
		s.Objective = math.NaN()
	}
	return s, nil
}

// Solved reports whether the variables have values: the status is optimal or inaccurate.
func (s *Solution) Solved() bool {
	return s.exists() == nil && (s.Status == sdp.Optimal || s.Status == sdp.Inaccurate)
}

func (s *Solution) exists() error {
	if s == nil || s.model == nil || s.Result == nil {
		return fault.Input("there is no solution; get one from Model.Solve")
	}
	return nil
}

// Describe gives the status and the model's objective.
func (s *Solution) Describe() result.Description {
	if s.exists() != nil {
		return result.Description{Headline: "no solution"}
	}
	d := s.Result.Describe()
	d.Facts = nil // They are about the program that the model became, whose sign may differ.
	if s.Solved() {
		d.Say("objective", "%.9g", s.Objective)
		d.Say("error", "%.1e", s.Result.Errors.Max())
	}
	d.Set("objective", s.Objective)
	return d
}

// String is the description as text.
func (s *Solution) String() string { return s.Describe().String() }

// Value evaluates a variable, or any expression, at the solution.
func (s *Solution) Value(e Expr) (*mat.Dense, error) {
	if err := s.exists(); err != nil {
		return nil, err
	}
	if err := s.model.owns(e); err != nil {
		return nil, err
	}
	if !s.Solved() {
		return nil, fmt.Errorf("the variables have no values, because the status is %v", s.Status)
	}
	if e.rows*e.cols > maxCoefficients {
		return nil, fault.Input("a %d×%d value has more than %d elements, which is the limit", e.rows, e.cols, maxCoefficients)
	}
	values := make([]float64, e.rows*e.cols)
	for _, p := range e.parts {
		if p.variable >= len(s.Result.X) {
			return nil, fault.Input("the expression has a variable that was added after the solve")
		}
		x := 1.0
		if p.variable != constant {
			x = s.Result.X[p.variable]
		}
		for _, entry := range p.entries {
			values[entry.Row*e.cols+entry.Col] += x * entry.Value
		}
	}
	return mat.NewDense(e.rows, e.cols, values), nil
}

// Scalar evaluates a 1×1 expression at the solution.
func (s *Solution) Scalar(e Expr) (float64, error) {
	if e.rows > 1 || e.cols > 1 {
		return 0, fault.Input("the expression is %d×%d, not a scalar; use Value", e.rows, e.cols)
	}
	v, err := s.Value(e)
	if err != nil {
		return 0, err
	}
	return v.At(0, 0), nil
}

// Dual returns the multiplier Y of a constraint, in the constraint's shape. Y is
// positive semidefinite, or for NonNegative, nonnegative. Loosening the
// constraint by Δ improves the objective by ⟨Y, Δ⟩, to first order. If the model
// is infeasible, the multipliers are the evidence for that.
func (s *Solution) Dual(c Constraint) (*mat.Dense, error) {
	switch err := s.exists(); {
	case err != nil:
		return nil, err
	case !s.Solved() && s.Status != sdp.PrimalInfeasible:
		return nil, fmt.Errorf("the constraints have no multipliers, because the status is %v", s.Status)
	case c.model != s.model || c.block >= len(s.Result.Y):
		return nil, fault.Input("the constraint is not part of the model that was solved")
	}
	y := s.Result.Y[c.block]
	if !s.model.blocks[c.block].Diagonal {
		return mat.DenseCopyOf(y), nil
	}
	values := make([]float64, c.rows*c.cols)
	for i := range values {
		values[i] = y.At(i, i)
	}
	return mat.NewDense(c.rows, c.cols, values), nil
}
