package sdp

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
)

func blocks(a, b, c, d float64) []mat.Symmetric {
	return []mat.Symmetric{mat.NewSymDense(2, []float64{a, b, b, c}), mat.NewDiagDense(1, []float64{d})}
}

func TestAssessMatchesTheDefinitions(t *testing.T) {
	// F(x) is [2 1; 1 2] ⊕ [−1]. A(Y) = (2, 0.3), ⟨F₀, Y⟩ = 2 and c'x = 7.
	for _, c := range []struct {
		slack []mat.Symmetric
		want  Errors
	}{
		{nil, Errors{math.Hypot(1, 0.2) / 2, 0.5, 0, 1.0 / 3, 0.5, 0.5}},
		{blocks(2, 4, 2, 1), Errors{math.Hypot(1, 0.2) / 2, 0.5, math.Sqrt(22) / 3, 2.0 / 3, 0.5, 2.3}},
	} {
		r := &Result{Status: Optimal, X: []float64{2, 10}, Y: blocks(1, 2, 1, 3), Slack: c.slack}
		if err := cleanProblem().Assess(r, Settings{}); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, r.Errors, cmpopts.EquateApprox(0, 1e-14)); diff != "" || r.Status != Undecided {
			t.Errorf("status %v: %s", r.Status, diff)
		}
	}
}

func TestAssessRefusesFalseClaims(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		x    []float64
		y    []mat.Symmetric
		want Status
	}{
		{[]float64{1, 20}, blocks(0.5, -0.5, 0.5, 5), Optimal},
		{[]float64{1 - 1e-5, 20 + 2e-5}, blocks(0.5, -0.5, 0.5, 5), Inaccurate}, // No gap, but S is indefinite.
		{[]float64{1, 20}, blocks(0.9, -0.5, 0.1, 5), Undecided},                // Only Y is indefinite.
		{[]float64{nan, 20}, blocks(0.5, -0.5, 0.5, 5), Undecided},
		{[]float64{1, 20}, blocks(0.5, -0.5, 0.5, nan), Undecided},
	} {
		r := &Result{X: c.x, Y: c.y}
		if err := cleanProblem().Assess(r, Settings{}); err != nil || r.Status != c.want {
			t.Errorf("x = %v: %v, %v; want %v", c.x, r.Status, err, c.want)
		}
	}
	if err := cleanProblem().Assess(&Result{X: []float64{1, 2}}, Settings{}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a missing Y gave %v", err)
	}
}

// interval is: minimise cost·x subject to a·x ≥ b and c·x ≥ d.
func interval(cost, a, b, c, d float64) *Problem {
	return &Problem{C: []float64{cost}, Blocks: []Block{{
		Size: 2, Diagonal: true, Constant: []Entry{{0, 0, b}, {1, 1, d}}, Terms: []Term{{0, []Entry{{0, 0, a}, {1, 1, c}}}},
	}}}
}

func TestRays(t *testing.T) {
	for name, c := range map[string]struct {
		p   *Problem
		y   []float64
		ray bool
	}{
		"true":             {interval(1, 1, 2, -1, -1), []float64{3, 3}, true},
		"wrong sign":       {interval(1, 1, 1, -1, -2), []float64{3, 3}, false},
		"indefinite":       {interval(1, 1, 2, 1, 1), []float64{1, -1}, false},
		"large constant":   {interval(1, 1, 1e12, 1, 0), []float64{1, 0}, false},
		"small row":        {interval(1, 1e-12, 1, 1, 0), []float64{1, 0}, false},
		"within rounding":  {interval(1, 1, 1+2e-16, -1, -1), []float64{1, 1}, false},
		"lost in rounding": {interval(1, 1, 1+1e-11, -1, -1), []float64{1, 1}, false},
		"not finite":       {interval(1, 1, 2, -1, -1), []float64{math.Inf(1), 1}, false},
	} {
		if got, err := c.p.PrimalInfeasibility([]mat.Symmetric{mat.NewDiagDense(2, c.y)}); err != nil || (got <= RayTol) != c.ray {
			t.Errorf("Y, %s: error %g, %v", name, got, err)
		}
	}
	for name, c := range map[string]struct {
		p   *Problem
		ray bool
	}{
		"true":       {interval(-1, 1, 0, 2, 0), true},
		"wrong sign": {interval(1, 1, 0, 2, 0), false},
		"large cost": {interval(-1e12, 1, 0, -1, -1), false},
		"small row":  {interval(-1, 1, 0, -1e-12, -1), false},
	} {
		if got, err := c.p.DualInfeasibility([]float64{1}); err != nil || (got <= RayTol) != c.ray {
			t.Errorf("x, %s: error %g, %v", name, got, err)
		}
	}
}

// Equilibration cannot lift a small coefficient whose row and variable both have a large one.
func TestALargeSolutionIsNoRay(t *testing.T) {
	for small, ray := range map[float64]bool{1e-12: false, 0: true} {
		// Maximise x₁ with x₁ ≥ 0, x₂ ≥ 0 and small·x₁ + x₂ ≤ 1.
		p := &Problem{C: []float64{-1, 0}, Blocks: []Block{{
			Size: 3, Diagonal: true, Constant: []Entry{{2, 2, -1}},
			Terms: []Term{{0, []Entry{{0, 0, 1}, {2, 2, -small}}}, {1, []Entry{{1, 1, 1}, {2, 2, -1}}}},
		}}}
		if got, err := p.DualInfeasibility([]float64{1e12, 0.5}); err != nil || (got <= RayTol) != ray {
			t.Errorf("x, with the coefficient %g: error %g, %v", small, got, err)
		}
		// x₁ ≥ 0, x₂ ≥ 1 and x₂ ≤ small·x₁.
		p.Blocks[0].Constant, p.Blocks[0].Terms[0].Entries[1].Value = []Entry{{1, 1, 1}}, small
		if got, err := p.PrimalInfeasibility([]mat.Symmetric{mat.NewDiagDense(3, []float64{1, 1e12, 1e12})}); err != nil || (got <= RayTol) != ray {
			t.Errorf("Y, with the coefficient %g: error %g, %v", small, got, err)
		}
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*Problem){
		"cost of variable 1 is NaN": func(p *Problem) { p.C[1] = math.NaN() },
		"block 1 has size 0":        func(p *Problem) { p.Blocks[1].Size = 0 },
		"uses variable 2":           func(p *Problem) { p.Blocks[0].Terms[0].Var = 2 },
		"(-1, 1) is outside":        func(p *Problem) { p.Blocks[0].Constant[0].Row = -1 },
		"off the diagonal":          func(p *Problem) { p.Blocks[0].Diagonal = true },
		"(0, 0) is +Inf":            func(p *Problem) { p.Blocks[0].Terms[0].Entries[0].Value = math.Inf(1) },
	} {
		p := cleanProblem()
		spoil(p)
		if err := p.Validate(); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNothingPanicsWithoutAProblem(t *testing.T) {
	broken := cleanProblem()
	broken.Blocks[0].Terms[0].Var = 7
	for _, p := range []*Problem{nil, broken} {
		_, primal := p.PrimalInfeasibility(nil)
		_, dual := p.DualInfeasibility([]float64{1, 1})
		for _, err := range []error{primal, dual, p.Assess(&Result{}, Settings{}), p.Assess(nil, Settings{})} {
			if !errors.Is(err, fault.ErrInput) || p.Equilibrate() != nil {
				t.Errorf("got %v", err)
			}
		}
	}
	if rayError, err := new(Problem).DualInfeasibility(nil); err != nil || rayError <= RayTol {
		t.Errorf("an empty problem: %v, %v", rayError, err)
	}
	if none, zero := (*Result)(nil).String(), new(Result).String(); none != "no result" || !strings.HasPrefix(zero, "undecided") {
		t.Errorf("got %q and %q", none, zero)
	}
}
